"""Stamps as drivers give them become time steps that are safe to integrate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imu_fusion import Filter
from imu_fusion.samples.readings import ARRIVAL, RATES, blank
from imu_fusion.samples.timing import BURSTY_SHARE

pytestmark = pytest.mark.kernel

PERIOD = 0.005
EPOCH = 1.7e9
INDEX = np.arange(2000)
EVEN = EPOCH + INDEX * PERIOD
YEAR = 3.15e7


def timed(stamps, arrivals=np.nan, driver=None):
    """The samples of readings with these stamps, and the timeline after them."""
    driver, readings = driver or Filter(), blank(len(stamps), RATES, stamps)
    readings[:, ARRIVAL] = arrivals
    return driver.checks.preprocess(readings), driver.preprocessor.state.timeline


def steps_of(stamps):
    samples, timeline = timed(stamps)
    return samples.dt, timeline


def test_honest_stamps_give_their_differences_however_uneven():
    kept = np.random.default_rng(0).random(len(EVEN)) > 0.3
    steps, _ = steps_of(EVEN[kept])
    np.testing.assert_array_equal(steps, np.diff(EVEN[kept], prepend=EVEN[kept][0]))


@pytest.mark.parametrize(
    "stamps",
    [
        pytest.param(INDEX // 10 * 10 * PERIOD + INDEX % 10 * 2e-5, id="bursts of ten"),
        pytest.param(INDEX // 2 * 2 * PERIOD + INDEX % 2 * 3e-4, id="pairs"),
        pytest.param(INDEX // 4 * 4 * PERIOD, id="each stamp four times"),
    ],
)
def test_crowded_stamps_are_evened_out_and_keep_the_total(stamps):
    steps, timeline = steps_of(EPOCH + stamps)
    np.testing.assert_allclose(steps[500:], PERIOD, rtol=0.1)
    assert steps.sum() == pytest.approx(stamps[-1], abs=10 * PERIOD)
    assert timeline.crowded_share > BURSTY_SHARE
    assert timeline.period == pytest.approx(PERIOD, rel=0.02)


def test_a_gap_is_one_long_step_and_leaves_the_rhythm_alone():
    steps, timeline = steps_of(np.delete(EVEN, slice(1000, 1099)))
    assert steps[1000] == pytest.approx(100 * PERIOD)
    np.testing.assert_allclose(steps[1001:], PERIOD, atol=1e-6)
    assert (timeline.gaps, timeline.jumps) == (1, 0)


@pytest.mark.parametrize("jump", [1.5, 50 * YEAR, -0.5, -10.0, -50 * YEAR])
def test_a_jump_is_never_integrated(jump):
    steps, timeline = steps_of(EVEN + jump * (INDEX >= 1000))
    assert steps[1000] == np.inf
    np.testing.assert_allclose(steps[1001:], PERIOD, atol=1e-6)
    assert timeline.jumps == 1


def test_samples_that_overtake_each_other_count_no_time_twice():
    stamps = EVEN.copy()
    stamps[[1000, 1001]] = stamps[[1001, 1000]]
    steps, timeline = steps_of(stamps)
    assert steps.sum() == pytest.approx(EVEN[-1] - EVEN[0])
    assert (timeline.reversed, timeline.jumps) == (1, 0)


def test_a_missing_stamp_takes_no_time_until_the_next():
    np.testing.assert_allclose(steps_of([1.0, 1.01, np.nan, 1.03])[0], [0, 0.01, 0, 0.02])


@given(st.lists(st.floats() | st.floats(0.0, 2.0), max_size=30))
def test_any_stamps_give_the_same_sane_steps_live_and_in_batch(stamps):
    live = Filter()
    steps, _ = steps_of(stamps)
    assert steps.tolist() == [timed([stamp], driver=live)[0].dt[0] for stamp in stamps]
    assert (((steps >= 0.0) & (steps <= 1.0)) | (steps == np.inf)).all()


@pytest.mark.parametrize(
    ("stamps", "arrivals", "times"),
    [
        pytest.param([0, 0, 3], [7, 7.1, 7.2], [7, 7.1, 3], id="zero, until real ones come"),
        pytest.param([3, 3, 3, 3], [9.9, 10, 10.9, 12], [3, 3, 3, 12], id="coarse, then frozen"),
        pytest.param([3, 0, 3.2], EPOCH, [3, 3, 3.2], id="one zero among good ones"),
    ],
)
def test_arrival_stands_in_only_for_useless_stamps(stamps, arrivals, times):
    assert timed(stamps, arrivals)[0].times.tolist() == times
