"""Estimates that use the whole recording. `test_filter_recordings` has their scores."""

import numpy as np
import pytest

from imu_fusion import fuse, smooth
from support import trials, vehicles


def test_a_start_in_motion_is_mended_from_what_follows():
    trial = vehicles.deck(0, seconds=60.0)._replace(movement=np.arange(6000) < 500)
    first, second = (job(*trial[:3], rate=100.0).quaternions_wxyz for job in (fuse, smooth))
    assert trials.rmse(trial, second).total < trials.rmse(trial, first).total


def test_breaks_in_time_and_bad_samples_leave_a_row_for_each_sample():
    trial = vehicles.precessing(0, seconds=60.0)
    trial.gyr[[0, 3000]] = np.nan
    times = np.arange(6000) / 100 + 50.0 * (np.arange(6000) >= 2000)
    attitudes = smooth(*trial[:3], times=times).quaternions_wxyz
    np.testing.assert_allclose(np.linalg.norm(attitudes, axis=1), np.ones(6000))
    assert trials.rmse(trial, attitudes).total < 2.0


@pytest.mark.parametrize("field", [False, True])
def test_a_long_recording_has_no_seam_between_its_windows(field):
    trial = vehicles.car(0, vehicles.Mems(rate=20.0), seconds=2600.0)
    mag = trial.mag if field else None
    first, second = (job(*trial[:2], mag, rate=20.0).quaternions_wxyz for job in (fuse, smooth))
    assert trials.largest_jump(trial, second) < 0.5
    assert trials.rmse(trial, second).inclination < trials.rmse(trial, first).inclination


@pytest.mark.kernel
def test_a_short_recording_is_smoothed_compiled_or_not():
    trial = vehicles.precessing(0, vehicles.Mems(rate=25.0), seconds=12.0)
    attitudes = smooth(*trial[:3], rate=25.0).quaternions_wxyz
    assert trials.errors(attitudes, trial.quat_ref).total.max() < 3.0
