"""The streaming interface, for both algorithms. Small enough to run uncompiled too."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gyrokin_core.errors import InputError
from imu_fusion import MAX_STEP, Calibration, Filter, Options, Status, fuse
from support import trials, vehicles

pytestmark = pytest.mark.kernel

STILL, UP, FIELD = (0.0, 0.0, 0.0), (0.0, 0.0, 9.81), (0.0, 20.0, -40.0)
SLOW = vehicles.Mems(rate=25.0)


@pytest.fixture(params=["kalman", "slerp"])
def options(request):
    return Options(request.param)


@pytest.fixture(scope="module")
def trial():
    return vehicles.precessing(0, SLOW, seconds=12.0)


def error(quaternion, rotation):
    return trials.errors(quaternion, trials.wxyz(rotation))


def feed(fusion, seconds, *sample):
    return [fusion.update(0.05, *sample) for _ in range(round(seconds / 0.05))][-1]


def test_one_at_a_time_in_chunks_and_all_at_once_agree(options, trial):
    whole = fuse(*trial[:3], rate=trial.rate, options=options)
    live, chunked = Filter(options), Filter(options)
    singles = [live.update(1 / trial.rate, *row) for row in zip(*trial[:3], strict=True)]
    chunks = [
        chunked.update_many(1 / trial.rate, *(column[start : start + 77] for column in trial[:3]))
        for start in range(0, len(trial.gyr), 77)
    ]
    np.testing.assert_allclose(singles, whole.quaternions_wxyz, atol=1e-12)
    np.testing.assert_array_equal(
        np.concatenate([chunk.quaternions_wxyz for chunk in chunks]), whole.quaternions_wxyz
    )
    np.testing.assert_allclose(live.orientation_covariance, whole.orientation_covariances[-1])
    np.testing.assert_allclose(live.gyro_bias, whole.gyro_biases[-1])
    assert live.status == whole.statuses[-1] == Status.INITIALIZED | Status.FIELD_IN_USE
    assert live.quaternion_wxyz == singles[-1]


def test_times_give_the_same_as_a_rate(trial):
    times = 100.0 + np.arange(len(trial.gyr)) / trial.rate
    np.testing.assert_allclose(
        fuse(*trial[:3], times=times).quaternions_wxyz,
        fuse(*trial[:3], rate=trial.rate).quaternions_wxyz,
        atol=1e-8,
    )


@pytest.mark.parametrize(
    "mounting", [*Rotation.create_group("O")[::4], *Rotation.random(4, random_state=1)]
)
def test_any_mounting_is_known_from_the_first_sample(options, mounting):
    acc, mag = mounting.inv().apply([UP, FIELD])
    assert error(Filter(options).update(0.0, STILL, acc, mag), mounting).total < 1e-6
    assert error(Filter(options).update(0.0, STILL, acc), mounting).inclination < 1e-6


def test_a_late_field_sets_the_heading_at_once(options):
    fusion, turned = Filter(options), Rotation.from_euler("z", 2.0)
    feed(fusion, 3.0, STILL, UP)
    assert Status.FIELD_IN_USE not in fusion.status
    assert error(fusion.update(0.05, STILL, UP, turned.inv().apply(FIELD)), turned).total < 1e-3
    assert Status.FIELD_IN_USE in fusion.status
    assert error(feed(fusion, 3.0, STILL, UP), turned).total < 1e-3
    assert Status.FIELD_IN_USE not in fusion.status


@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_the_fields_unit_does_not_matter(options, trial, unit):
    usual, scaled = (
        fuse(trial.gyr, trial.acc, mag, rate=trial.rate, options=options).quaternions_wxyz
        for mag in (trial.mag, trial.mag * unit)
    )
    np.testing.assert_allclose(scaled, usual, atol=1e-9)


@pytest.mark.parametrize("nothing", [0.0, math.nan, math.inf])
def test_an_empty_field_is_no_field(options, trial, nothing):
    absent, empty = (
        fuse(trial.gyr, trial.acc, mag, rate=trial.rate, options=options).quaternions_wxyz
        for mag in (None, np.full_like(trial.mag, nothing))
    )
    np.testing.assert_array_equal(empty, absent)


@pytest.mark.parametrize("bad", [math.nan, -math.inf, 1e300, 1e4])
def test_a_bad_sample_is_skipped_and_its_time_made_up(options, bad):
    fusion, spin = Filter(options), (0.0, 0.0, 1.0)
    before = fusion.update(0.0, spin, UP)
    assert fusion.update(0.05, (bad, 0.0, 0.0), UP) == before
    assert fusion.update(0.05, spin, (0.0, bad, 9.8)) == before
    assert Status.SKIPPED in fusion.status
    assert error(fusion.update(0.05, spin, UP), Rotation.from_euler("z", 0.15)).total < 1e-6
    assert Status.SKIPPED not in fusion.status
    assert fusion.skipped == 2


def test_nothing_is_claimed_before_a_usable_sample(options):
    fusion = Filter(options)
    assert fusion.update(0.01, STILL, STILL) == (1.0, 0.0, 0.0, 0.0)
    assert not fusion.status
    assert fusion.orientation_covariance.diagonal().min() > 1.0
    assert min(fusion.noise) > 0.0


@pytest.mark.parametrize("dt", [-1.0, math.nan, math.inf, 1.01 * MAX_STEP, 3e7])
def test_a_break_in_time_is_not_integrated_and_keeps_the_heading(options, dt):
    fusion = Filter(options)
    fusion.update(0.0, STILL, UP)
    feed(fusion, 0.5, (0.0, 0.0, 1.0), UP)
    rolled = Rotation.from_euler("ZX", [0.5, 1.0])
    assert error(fusion.update(dt, (3.0, 2.0, 1.0), rolled.inv().apply(UP)), rolled).total < 1e-6


def test_a_restart_keeps_the_bias_and_a_reset_forgets_it():
    fusion, bias, moved = Filter(), (0.02, -0.03, 0.01), Rotation.from_euler("xyz", [1, 2, 3])
    feed(fusion, 8.0, bias, UP, FIELD)
    fusion.restart()
    assert error(fusion.update(0.05, bias, *moved.inv().apply([UP, FIELD])), moved).total < 0.1
    assert fusion.gyro_bias == pytest.approx(bias, abs=1e-3)
    fusion.reset()
    assert fusion.calibration == Calibration()
    assert not fusion.status


def test_a_given_calibration_applies_from_the_first_sample(options):
    given = Calibration((0.1, 0.0, 0.0), np.diag([1.0, 1.0, 1.25]), (0.0, 0.5, 0.0), (30, 0, 0))
    fusion = Filter(options, given)
    attitude = fusion.update(0.0, (0.1, 0.0, 1.0), (0.0, 0.5, 9.81), (30.0, 20.0, -40.0))
    assert error(attitude, Rotation.identity()).total < 1e-6
    assert fusion.angular_velocity == pytest.approx((0.0, 0.0, 1.25))
    assert fusion.calibration == given


def test_noise_is_measured(options):
    fusion = Filter(options)
    fusion.update_many(0.01, *vehicles.still(0, 5.0)[:2])
    densities = np.array([vehicles.TYPICAL.gyro_density, vehicles.TYPICAL.accel_density])
    assert fusion.noise == pytest.approx(100.0 * densities**2, rel=0.3)


numbers = st.floats() | st.floats(-20, 20) | st.sampled_from([0.0, 1e-300, 199.0, -4999.0, 1e29])
vectors = st.tuples(numbers, numbers, numbers)
steps = st.floats() | st.floats(0.0, MAX_STEP) | st.just(0.1)


@settings(max_examples=60)
@given(
    st.sampled_from(["kalman", "slerp"]),
    st.lists(st.tuples(st.integers(1, 8), steps, vectors, vectors, vectors), max_size=10),
)
@pytest.mark.filterwarnings("error", "ignore::imu_fusion.InputWarning")
def test_hostile_samples_never_give_nan(algorithm, bursts):
    fusion = Filter(Options(algorithm))
    feed(fusion, 1.5, STILL, UP, FIELD)
    for count, *sample in bursts:
        for _ in range(count):
            assert np.linalg.norm(fusion.update(*sample)) == pytest.approx(1.0)
        assert np.linalg.eigvalsh(fusion.orientation_covariance).min() > 0.0
        assert np.isfinite([*fusion.gyro_bias, *fusion.angular_velocity, *fusion.noise]).all()
    Filter(calibration=fusion.calibration)


ROWS = np.zeros((4, 3))


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: Options("kalmann"), "did you mean 'kalman'"),
        (lambda: Options(motion="car"), "unknown motion"),
        (lambda: Options(slerp_gain=1.5), "slerp_gain must be from 0 to 1"),
        (lambda: Options(slerp_time_constant=math.nan), "slerp_time_constant must be finite"),
        (lambda: Calibration(gyro_bias=(1.0, 2.0)), "gyro_bias must have shape"),
        (lambda: Calibration(gyro_matrix=50 * np.eye(3)), "close to the identity"),
        (lambda: Filter().update(0.01, (0.0, 0.0), UP), "gyr, acc and mag three"),
        (lambda: fuse(ROWS, ROWS), "either rate or times"),
        (lambda: fuse(ROWS, ROWS, rate=0.0), "rate must be at least 1 Hz"),
        (lambda: fuse(ROWS, ROWS[:2], rate=10.0), "acc must have shape"),
        (lambda: fuse(ROWS, ROWS, times=[0.0, 1.0]), "times must have shape"),
        (lambda: fuse(ROWS, ROWS, times=np.zeros(4)), "times never advance"),
    ],
)
def test_bad_arguments_are_named(call, complaint):
    with pytest.raises(InputError, match=complaint):
        call()


def test_no_samples_give_no_estimates():
    assert fuse(ROWS[:0], ROWS[:0], ROWS[:0], times=[]).quaternions_wxyz.shape == (0, 4)
