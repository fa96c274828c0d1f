"""Measuring a sensor's noise, against a known truth and a peer."""

import numpy as np
import pytest

from gyrokin_core.errors import InputError
from imu_fusion import Conversion, InputWarning, noise
from support import vehicles

pytestmark = pytest.mark.filterwarnings("error::imu_fusion.InputWarning")


def still_for(seconds, rate=20.0):
    """Noise densities of 2e-4 and 2e-3, and random walks of 4e-6 and 6e-5."""
    white, walk = np.random.default_rng(0).normal(size=(2, round(seconds * rate), 6))
    readings = white * np.repeat([2e-4, 2e-3], 3) * np.sqrt(rate)
    readings += np.cumsum(walk, axis=0) * np.repeat([4e-6, 6e-5], 3) / np.sqrt(rate)
    return readings[:, :3], readings[:, 3:] + vehicles.GRAVITY


def test_three_hours_give_the_densities_and_the_random_walks():
    found = noise(*still_for(3 * 3600, 10.0), rate=10.0)
    densities = (found.gyroscope_noise_density.value, found.accelerometer_noise_density.value)
    walks = (found.gyroscope_random_walk.value, found.accelerometer_random_walk.value)
    np.testing.assert_allclose(densities, (2e-4, 2e-3), 0.03)
    np.testing.assert_allclose(walks, (4e-6, 6e-5), 0.3)


def test_the_deviation_is_that_of_allantools():
    allantools = pytest.importorskip("allantools")
    gyr, acc = still_for(600)
    found = noise(gyr, acc, rate=20.0)
    _, theirs, *_ = allantools.oadev(gyr[:, 0], 20.0, "freq", found.taus)
    np.testing.assert_allclose(found.gyro[:, 0], theirs, rtol=0.05)


def test_a_short_recording_gives_no_random_walk_and_one_that_moved_is_refused():
    gyr, acc = still_for(60)
    assert noise(gyr, acc, rate=20.0).gyroscope_random_walk.value is None
    gyr[600:640, 2] += 0.3
    with pytest.raises(InputError, match=r"moved, from (29|30) s to 3[23] s"):
        noise(gyr, acc, rate=20.0)


@pytest.mark.parametrize(("size", "bias"), [(1.0, 0.0), (0.1, 0.0), (1.0, 0.5)])
def test_rates_that_could_be_in_degrees_need_their_unit(size, bias):
    gyr, acc = still_for(60)
    gyr = np.degrees(size * gyr) + bias
    with pytest.raises(InputError, match=r"gyro.unit"):
        noise(gyr, acc, rate=20.0)
    found = noise(gyr, acc, rate=20.0, conversion=Conversion(gyro_unit="deg/s"))
    assert found.gyroscope_noise_density.value == pytest.approx(size * 2e-4, rel=0.1)


def test_arrays_are_in_radians_whatever_their_mean():
    gyr, acc = still_for(60)
    found = noise(gyr + np.array([0.0, 0.0027, 0.0032]), acc, rate=20.0)
    assert found.gyroscope_noise_density.value == pytest.approx(2e-4, rel=0.1)


def test_a_few_bad_rows_are_counted_and_change_nothing():
    gyr, acc = still_for(120)
    clean = noise(gyr, acc, rate=20.0)
    acc[0], acc[700:702], gyr[1500, 1], gyr[2000] = 156.9, 0.0, -34.9, np.nan
    with pytest.warns(InputWarning, match="left out 5 samples"):
        found = noise(gyr, acc, rate=20.0)
    for name in ("gyroscope_noise_density", "accelerometer_noise_density"):
        assert getattr(found, name).value == pytest.approx(getattr(clean, name).value, rel=0.01)


def test_a_run_of_failed_reads_is_no_motion():
    gyr, acc = still_for(60)
    gyr[500:520], acc[500:520] = 0.0, 0.0
    with pytest.warns(InputWarning, match="left out 20 samples"):
        assert noise(gyr, acc, rate=20.0).gyroscope_noise_density.value < 2.2e-4


def test_coarse_counts_are_noise_and_constant_rates_are_refused():
    gyr, acc = still_for(60)
    counts, in_si = 0.004 * np.round(gyr / 0.004), Conversion(gyro_unit="rad/s")
    found = noise(counts, acc, rate=20.0, conversion=in_si).gyroscope_noise_density.value
    assert found == pytest.approx(counts.std() / np.sqrt(20.0), rel=0.15)
    with pytest.raises(InputError, match="never change"):
        noise(0.0 * gyr, acc, rate=20.0)


def test_rates_that_shake_with_the_accelerometer_are_in_radians():
    gyr, acc = still_for(60)
    found = noise(4.0 * gyr, 4.0 * acc - 3.0 * np.array(vehicles.GRAVITY), rate=20.0)
    assert found.gyroscope_noise_density.value == pytest.approx(8e-4, rel=0.1)


def test_warm_up_is_named_and_leaving_it_out_restores_the_random_walk():
    gyr, acc = still_for(3 * 3600, 10.0)
    gyr += 0.002 * np.exp(-np.arange(len(gyr)) / 6000)[:, None]
    with pytest.warns(InputWarning, match="warm-up: the bias of the gyro drifts"):
        found = noise(gyr, acc, rate=10.0)
    assert found.gyroscope_random_walk.value > 6e-6
    first = 10 * int(found.problems["warm-up"].rpartition("--start ")[2])
    settled = noise(gyr[first:], acc[first:], rate=10.0)
    assert settled.gyroscope_random_walk.value == pytest.approx(4e-6, rel=0.3)
