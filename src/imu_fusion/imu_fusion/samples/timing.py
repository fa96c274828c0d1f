"""Stamps to time steps, using only the past.

Sound stamps give their plain differences. A driver that stamps on arrival, or with a coarse
clock, crowds several samples onto one instant though they were measured evenly: those get steps
near the mean period, which still add up to the time that the stamps span.
"""

import math

from gyrokin_core.jit import jit_part
from gyrokin_core.records import Record
from imu_fusion.kernels.estimator import MAX_STEP

LONGEST_REVERSAL = 0.1
"""Seconds backward beyond which stamps have jumped, rather than samples overtaken each other."""
BURSTY_SHARE = 0.05
"""Steps are evened out once this share of them is crowded."""

_CROWDED = 0.25  # A step shorter than this many periods is crowded.
_GAP_RATIO = 3.0  # A step this many times the longest of late is a gap.
_MEMORY = 500.0  # Samples over which the statistics are averaged.
_CATCH_UP = 0.1  # The share of the backlog that is handed out over one burst.
_LATEST = 1e18  # Seconds; a difference of anything larger could overflow.
_FROZEN_AFTER = 1.5  # Seconds; a clock that counts whole seconds still runs.


class Timeline(Record):
    """The gyro's clock."""

    now: float = math.nan  # s: the time of the latest sample
    rewind_threshold: float = 1.0  # s back, beyond which a new run has begun
    # The time of arrival, standing in for stamps.
    on_arrival: bool
    last_stamp: float
    stuck_since: float = math.nan
    # The statistics since the last jump.
    period: float  # s: the mean of recent steps, gaps aside
    longest: float  # s: the recent peak
    crowded_share: float
    averaged: float  # How many steps these cover.
    backlog: float  # s that the stamps are ahead of the steps handed out
    # Counts since the start.
    repeated: int
    reversed: int  # Stamps a little earlier than the one before.
    gaps: int  # Steps that are far longer than the recent ones, but no jump.
    jumps: int  # Steps beyond MAX_STEP or LONGEST_REVERSAL, which are never integrated.
    rewinds: int  # Those of the jumps that began a new run.


@jit_part
def best_time(timeline: Timeline, stamp: float, arrival: float) -> float:
    """The stamp, or the time of arrival once stamps stay zero or have stopped advancing."""
    if math.isnan(arrival):
        return stamp
    if stamp != 0.0 and stamp != timeline.last_stamp:
        timeline.last_stamp, timeline.stuck_since, timeline.on_arrival = stamp, math.nan, False
        return stamp
    if math.isnan(timeline.stuck_since):
        timeline.stuck_since = arrival
    if timeline.last_stamp == 0.0 or abs(arrival - timeline.stuck_since) > _FROZEN_AFTER:
        timeline.on_arrival = True
    return arrival if timeline.on_arrival else timeline.last_stamp


@jit_part
def advance_by(timeline: Timeline, dt: float) -> float:
    """Take a step of known length. Return it, or infinity if it is a break in time."""
    usable = 0.0 <= dt <= MAX_STEP
    timeline.now = 0.0 if math.isnan(timeline.now) else timeline.now + (dt if usable else 0.0)
    return dt if usable else math.inf


@jit_part
def advance_to(timeline: Timeline, time: float) -> float:
    """The seconds to integrate for the sample of this time: 0 for the first, infinite at a jump."""
    if not abs(time) < _LATEST:
        return 0.0
    elapsed, timeline.now = time - timeline.now, time
    if math.isnan(elapsed):
        return 0.0
    if not -LONGEST_REVERSAL <= elapsed <= MAX_STEP:
        timeline.jumps += 1
        timeline.rewinds += elapsed < -timeline.rewind_threshold
        timeline.period = timeline.longest = timeline.crowded_share = 0.0
        timeline.averaged = timeline.backlog = 0.0
        return math.inf
    pending = timeline.backlog + elapsed
    dt = _smoothed_step(timeline, pending) if timeline.crowded_share > BURSTY_SHARE else pending
    dt = min(max(dt, 0.0), MAX_STEP)
    timeline.backlog = pending - dt
    _update_statistics(timeline, elapsed)
    return dt


@jit_part
def _smoothed_step(timeline: Timeline, pending: float) -> float:
    """period + gain (pending - period), kept within one burst of the stamps."""
    period, burst = timeline.period, timeline.longest
    if not 0.0 < period < burst:
        return pending
    dt = period + _CATCH_UP * period / burst * (pending - period)
    return min(max(dt, pending - burst), pending + burst)


@jit_part
def _update_statistics(timeline: Timeline, elapsed: float) -> None:
    """Count what is odd about this step, and add it to the statistics unless it is a gap."""
    timeline.repeated += elapsed == 0.0
    timeline.reversed += elapsed < 0.0
    longest = timeline.longest
    timeline.longest = max(elapsed, longest * (1.0 - 1.0 / _MEMORY))
    if elapsed > _GAP_RATIO * longest > 0.0:
        timeline.gaps += 1
        return
    timeline.averaged = min(timeline.averaged + 1.0, _MEMORY)
    weight = 1.0 / timeline.averaged
    timeline.period += weight * (elapsed - timeline.period)
    crowded = 1.0 if elapsed <= _CROWDED * timeline.period else 0.0
    timeline.crowded_share += weight * (crowded - timeline.crowded_share)
