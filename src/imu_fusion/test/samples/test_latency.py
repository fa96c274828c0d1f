"""Late readings are used at their stamps, and no reading is lost."""

import numpy as np
import pytest

from imu_fusion import Filter, Status, fuse
from imu_fusion.samples.latency import in_stamp_order
from imu_fusion.samples.readings import (
    ACC,
    CARRIES,
    FIELD,
    FORCE,
    GYR,
    MAG,
    RATES,
    STAMP,
    Samples,
    blank,
)
from support import trials
from support.tumble import tumble

MOTION = tumble(8.0, rate=50.0)


def as_recorded(delay, clock_offset=0.0, block_size=100, motion=MOTION):
    """Blocks of readings in the order of their arrival."""
    times = 1.7e9 + motion.times
    imu, field = blank(400, RATES | FORCE, times), blank(400, FIELD, times + clock_offset)
    imu[:, GYR : GYR + 3], imu[:, ACC : ACC + 3], field[:, MAG : MAG + 3] = motion[1:4]
    rows = np.vstack([field, imu])[np.argsort(np.r_[times + delay, times], kind="stable")]
    return np.split(rows, np.arange(block_size, len(rows), block_size))


@pytest.mark.parametrize(
    ("delay", "clock_offset"), [(0.15, 0.0), (0.7, 0.0), (1.9, 0.0), (0.0, -0.7)]
)
def test_a_late_field_and_one_whose_clock_is_behind_give_what_the_arrays_give(delay, clock_offset):
    driver, blocks = Filter(), as_recorded(delay, clock_offset)
    driver.checks.settle(lambda: blocks)
    samples = Samples.joined(map(driver.checks.preprocess, driver.preprocessor.in_order(blocks)))
    expected = fuse(*MOTION[1:4], times=1.7e9 + MOTION.times).quaternions_wxyz
    np.testing.assert_allclose(driver.estimate(samples).quaternions_wxyz, expected, atol=1e-9)


@pytest.mark.kernel
def test_live_a_late_field_with_hard_iron_gives_what_the_arrays_give():
    driver, motion = Filter(), tumble(20.0, rate=20.0, sway=1.2)
    motion = motion._replace(mag=motion.mag + np.array([1e-5, -5e-6, 3e-6]))
    for reading in np.vstack(as_recorded(0.7, motion=motion))[:-14].tolist():
        driver.take(reading)
    expected = fuse(*motion[1:4], rate=20.0).quaternions_wxyz[-1]
    assert trials.errors(driver.quaternion_wxyz, expected).total < 1.0
    assert Status.FIELD_IN_USE in driver.status


@pytest.mark.parametrize("block_size", [1, 77, 5000])
def test_each_lap_of_a_looping_recording_is_put_in_order(block_size):
    laps = 2 * as_recorded(0.7, block_size=block_size)
    ordered = np.vstack(list(in_stamp_order(laps, FIELD)))
    expected = np.vstack(2 * as_recorded(0.0))
    np.testing.assert_array_equal(ordered[:, [CARRIES, STAMP]], expected[:, [CARRIES, STAMP]])
