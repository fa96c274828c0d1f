"""The complementary filter, against SciPy's rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from imu_fusion import Filter, Options, fuse
from support import trials

pytestmark = pytest.mark.kernel

STILL, UP, FIELD = (0.0, 0.0, 0.0), (0.0, 0.0, 9.81), (0.0, 20.0, -40.0)
TARGET = Rotation.from_euler("xyz", [0.4, -0.3, 1.0])


def started(mag=FIELD, **options):
    fusion = Filter(Options("slerp", **options))
    fusion.update(0.0, STILL, UP, mag)
    return fusion


def angle(quaternion, rotation):
    return np.radians(trials.errors(quaternion, trials.wxyz(rotation)).total)


def test_a_step_integrates_and_then_goes_a_twentieth_of_the_way_to_the_measurement():
    rate = np.array([1.0, -2.0, 0.5])
    result = started().update(0.1, rate, *TARGET.inv().apply([UP, FIELD]))
    ends = Rotation.concatenate([Rotation.from_rotvec(0.1 * rate), TARGET])
    assert angle(result, Slerp([0, 1], ends)(0.05)) < 1e-12


def test_a_gain_of_one_is_the_measurement_alone():
    result = started(slerp_gain=1.0).update(0.1, (5, 5, 5), *TARGET.inv().apply([UP, FIELD]))
    assert angle(result, TARGET) < 1e-12


@pytest.mark.parametrize(("integration", "turn"), [("exact", 1.0), ("small_angle", 0.927295218)])
def test_a_gain_of_zero_is_the_gyro_alone(integration, turn):
    """The small-angle step turns by 2 atan(angle / 2)."""
    fusion = started(slerp_gain=0.0, slerp_integration=integration)
    assert angle(fusion.update(0.5, (2, 0, 0), UP, FIELD), Rotation.from_euler("x", turn)) < 1e-8


@pytest.mark.parametrize(("rate", "field_every"), [(20, 1), (400, 1), (400, 40)])
def test_the_time_constant_does_not_depend_on_the_rates(rate, field_every):
    fusion = started(slerp_time_constant=0.5)
    acc, mag = TARGET.inv().apply([UP, FIELD])
    for index in range(rate):
        result = fusion.update(1 / rate, STILL, acc, None if index % field_every else mag)
    assert angle(result, TARGET) == pytest.approx(TARGET.magnitude() * np.exp(-2.0))


def test_without_a_field_only_the_tilt_is_corrected():
    fusion = started(mag=None)
    fusion.update(1.0, (0, 0, 1.0), UP)
    expected = Rotation.from_euler("ZX", [1.0, 0.5])
    yaw_variance = fusion.orientation_covariance[2, 2]
    for _ in range(400):
        result = fusion.update(0.01, STILL, expected.inv().apply(UP))
    assert angle(result, expected) < 1e-6
    assert fusion.orientation_covariance[2, 2] > yaw_variance


def test_a_wild_field_does_not_tilt():
    mag = np.random.default_rng(0).normal(size=(200, 3))
    level = np.tile(UP, (200, 1))
    result = fuse(0 * level, level, mag, rate=100.0, options=Options("slerp")).quaternions_wxyz
    assert np.abs(result[:, 1:3]).max() < 1e-12
