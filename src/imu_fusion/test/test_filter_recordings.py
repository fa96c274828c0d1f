"""The default filter and the smoother on every set of recordings. Errors are in degrees."""

import functools

import numpy as np
import pytest

from imu_fusion import Conversion, Filter, OdometryVerdict, Options, Status, fuse, smooth
from support import trials
from support.shortfalls import missed_case

# Tilt, drift and total with the field by VQF 2.1.2 with its defaults, and offline VQF's tilt.
VQF = {
    "broad": (0.70, 4.0, 2.22, 0.52),
    "tyrex": (4.48, 125.5, 32.0, 1.31),
    "repoimu": (0.67, 0.9, 0.99, 0.63),
    "handheld": (1.37, 6.6, None, 0.64),
    "biased": (5.22, 212.0, None, 1.03),
    "drone": (4.82, 5.4, None, 3.30),
    "car": (2.67, 15.8, None, 2.50),
    "model_car": (None, 1.8, None, None),
    "fiu": (3.57, 15.6, 77.7, 2.38),
    "huawei": (0.63, 1.4, 22.9, 0.58),
    "leiria": (5.55, 7.8, 52.2, 3.96),
    "fixed_wing": (22.3, 101.0, 53.3, 17.5),
    "quadcopter": (0.93, 33.3, 2.44, 0.82),
    "kitti": (6.02, 23.2, None, 5.42),
}
WITH_TILT = [name for name in VQF if VQF[name][0]]
WITH_FIELD = [name for name in VQF if VQF[name][2]]
UNCHECKED = Conversion(check_input=False)


@functools.cache
def results(name, job=fuse, field=False):
    return [
        (t, job(t.gyr, t.acc, t.mag if field else None, rate=t.rate, conversion=UNCHECKED))
        for t in trials.recorded(name)
    ]


def mean(score, *arguments):
    return np.mean([score(t, each.quaternions_wxyz) for t, each in results(*arguments)])


def tilt(trial, quaternions):
    return trials.rmse(trial, quaternions).inclination


def total(trial, quaternions):
    return trials.rmse(trial, quaternions).total


@pytest.mark.parametrize("name", WITH_TILT)
def test_tilt_is_level_with_vqf(name):
    assert mean(tilt, name) <= 1.05 * VQF[name][0]
    assert mean(tilt, name, smooth) <= 1.1 * min(VQF[name][3], mean(tilt, name))


@pytest.mark.parametrize("name", VQF)
def test_drift_is_level_with_vqf(name):
    assert mean(trials.heading_drift, name) <= 1.25 * VQF[name][1]


@pytest.mark.parametrize("name", VQF)
def test_smoothing_adds_no_drift(name):
    drift = mean(trials.heading_drift, name)
    assert mean(trials.heading_drift, name, smooth) <= 1.1 * drift + 0.5


@pytest.mark.parametrize(("name", "bound"), [("broad", 2.13), ("tyrex", 15.7), ("repoimu", 0.84)])
def test_smoothing_with_a_field_is_ahead_of_offline_vqf(name, bound):
    assert mean(tilt, name, smooth, True) <= 1.1 * VQF[name][3]
    assert mean(total, name, smooth, True) < bound


@pytest.mark.parametrize("name", WITH_FIELD)
def test_the_total_is_no_worse_than_vqfs(name):
    assert mean(total, name, fuse, True) <= VQF[name][2]
    assert mean(total, name, smooth, True) <= 1.15 * mean(total, name, fuse, True)


@pytest.mark.parametrize(
    ("name", "score", "field", "bound"),
    [
        ("broad", tilt, False, 0.66),
        ("tyrex", tilt, False, 1.73),
        ("handheld", tilt, False, 0.56),
        ("biased", tilt, False, 1.11),
        ("biased", trials.heading_drift, False, 11.5),
        missed_case("biased", trials.heading_drift, False, 1.25 * 4.6, measured="10.8"),
        ("car", tilt, False, 0.7),
        ("car", trials.heading_drift, False, 2.75),
        ("fixed_wing", tilt, False, 2.8),
        ("kitti", tilt, False, 3.25),
        ("kitti", trials.heading_drift, False, 10.0),
    ],
)
def test_the_large_leads_are_kept(name, score, field, bound):
    assert mean(score, name, fuse, field) < bound


@pytest.mark.parametrize("name", WITH_TILT)
def test_the_covariance_holds_the_error_and_is_not_far_wider(name):
    inside, sigma_over_rmse = trials.honesty_without_field(*zip(*results(name), strict=True))
    assert inside.min() >= 0.9
    assert sigma_over_rmse[0] < 4.0
    if name in WITH_FIELD:
        assert trials.honesty(*zip(*results(name, fuse, True), strict=True))[0].min() >= 0.9


@pytest.mark.parametrize(
    ("name", "heading_factor"),
    [
        missed_case("handheld", 3.0, measured="24"),
        missed_case("biased", 3.0, measured="5.3"),
        missed_case("drone", 3.0, measured="6.8"),
        missed_case("car", 3.0, measured="20"),
        ("handheld", 26.0),
        ("biased", 5.8),
        ("drone", 7.4),
        ("car", 22.0),
    ],
)
def test_the_covariance_matches_the_errors(name, heading_factor):
    _, sigma_over_rmse = trials.honesty_without_field(*zip(*results(name), strict=True))
    assert (np.abs(np.log(sigma_over_rmse)) <= np.log([3.0, heading_factor])).all()


@pytest.mark.parametrize("name", ["kitti", "fixed_wing", "drone", "fiu", "biased", "model_car"])
def test_the_output_never_jumps(name):
    assert max(trials.largest_jump(t, each.quaternions_wxyz) for t, each in results(name)) < 3.0


def test_a_car_under_way_is_never_at_rest():
    for trial, estimates in results("kitti"):
        at_rest = estimates.statuses & Status.AT_REST > 0
        assert np.linalg.norm(trial.velocity[at_rest], axis=1).max(initial=0.0) < 1.0


@pytest.mark.parametrize(("name", "bound"), [("car", 0.4), ("kitti", 0.7)])
def test_sound_odometry_is_used_and_takes_out_the_cars_acceleration(name, bound):
    tilts = []
    for trial in trials.recorded(name):
        live = Filter()
        estimates = live.update_many(1 / trial.rate, trial.gyr, trial.acc, None, trial.velocity)
        assert np.mean(estimates.statuses & Status.VELOCITY_IN_USE > 0) > 0.97
        assert set(live.odometry_faults) <= {OdometryVerdict.SLIPPING}  # One speed is wrong once.
        tilts.append(tilt(trial, estimates.quaternions_wxyz))
    assert np.mean(tilts) < bound


def test_the_vehicle_hint_helps_cars_that_start_under_way():
    hinted = [
        tilt(t, fuse(t.gyr, t.acc, rate=t.rate, options=Options(motion="vehicle")).quaternions_wxyz)
        for t in trials.recorded("kitti")
    ]
    assert np.mean(hinted) < 0.95 * mean(tilt, "kitti")


@pytest.mark.parametrize("name", ["quadcopter", "drone", "model_car"])
def test_no_scale_error_is_invented_where_the_force_stays_along_one_axis(name):
    trial, live = trials.recorded(name)[0], Filter()
    live.update_many(1 / trial.rate, trial.gyr, trial.acc)
    np.testing.assert_allclose(live.calibration.gyro_matrix, np.eye(3), atol=0.01)
