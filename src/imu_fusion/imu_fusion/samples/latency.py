"""Readings whose stamps trail the gyro's.

With R(t) the attitude by the gyro alone, a vector that is fixed in the world and read v at time s
reads R(now)^T R(s) v now. So a late reading is rotated forward. That is only exact without an
offset, so a recording's readings are sorted instead, and a live field goes through rollback.py.

The stamps may instead be on a clock that is behind. Then it is R(now) v, and not R(s) v, that stays
constant. Stamps are believed unless that is clearly so, because a steady turn fits both.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Floats3, Floats4, Record, accumulate, quaternion, store, vector
from gyrokin_core.rotations import (
    IDENTITY,
    Quaternion,
    conjugate,
    from_rotation_vector,
    multiply,
    rotate,
    slerp,
)
from gyrokin_core.vectors import Vector, dot, norm, scale, subtract
from imu_fusion.samples.readings import ABSENT, RATES, STAMP, WIDTH, carrying

LONGEST_LAG = 2.0  # s; a reading that is further off, either way, is on another clock.
SHORT_LAG = 0.08  # s of lag that the estimator can learn by itself
SIMULTANEOUS = 1e-5  # s

_HISTORY_SPACING = 0.004  # s
_HISTORY_LENGTH = 512
_SMOOTHING = 0.3  # s: the time constant of a direction's mean
_MEMORY = 30.0  # s: that of its scatter about the mean
_CLEAR_SCATTER = 0.003  # rad^2; less may be noise.
_MOST_HELD_BACK = 100_000  # Readings, which bounds the memory if stamps are stuck.


class GyroHistory(Record):
    """R(t), in a ring."""

    count: int
    attitude: Floats4
    times: Annotated[Floats, (_HISTORY_LENGTH,)]
    attitudes: Annotated[Floats, (_HISTORY_LENGTH, 4)]


class Scatter(Record):
    """The fading sum of a unit vector's squared distance from its low-passed value."""

    mean: Floats3
    total: float


class LagTest(Record):
    """Whether one sensor's readings are late, or its clock is behind."""

    longest_lag: float  # s
    last_time: float = math.inf
    at_stamp: Scatter  # Of R(s) v,
    at_arrival: Scatter  # and of R(now) v.


@jit_part(inline=False)
def integrate(history: GyroHistory, now: float, turn: Vector) -> None:
    """Turn by a rotation vector in the sensor's axes, to the attitude at `now`."""
    count = history.count
    before = quaternion(history.attitude) if count else IDENTITY
    store(history.attitude, multiply(before, from_rotation_vector(turn)))
    if not count or now >= history.times[(count - 1) % _HISTORY_LENGTH] + _HISTORY_SPACING:
        history.times[count % _HISTORY_LENGTH] = now
        store(history.attitudes[count % _HISTORY_LENGTH], quaternion(history.attitude))
        history.count += 1


@jit_part
def brought_forward(
    test: LagTest, history: GyroHistory, now: float, stamp: float, value: Vector
) -> Vector:
    """What a reading would be `now`; absent if it is too old for that to be known."""
    lag = now - stamp
    if stamp == 0.0 or not SIMULTANEOUS < lag < LONGEST_LAG:
        return value
    test.longest_lag = max(test.longest_lag, lag)
    if stamp < history.times[max(history.count - _HISTORY_LENGTH, 0) % _HISTORY_LENGTH]:
        return value if lag < SHORT_LAG or is_clock_behind(test) else ABSENT
    present = quaternion(history.attitude)
    in_world = rotate(_attitude_at(history, now, stamp), value)
    elapsed, test.last_time = now - test.last_time, now
    _add_to_scatter(test.at_stamp, elapsed, in_world)
    _add_to_scatter(test.at_arrival, elapsed, rotate(present, value))
    return value if is_clock_behind(test) else rotate(conjugate(present), in_world)


@jit_part
def is_clock_behind(test: LagTest) -> bool:
    return test.at_stamp.total > 2.0 * test.at_arrival.total + _CLEAR_SCATTER


@jit_part
def reset(test: LagTest) -> None:
    test.last_time = math.inf
    test.at_stamp.total = test.at_arrival.total = 0.0


def is_late(test: LagTest) -> bool:
    """Whether readings have trailed by more than the estimator learns, with stamps to believe."""
    return test.longest_lag > SHORT_LAG and not is_clock_behind(test)


def is_undecided(test: LagTest) -> bool:
    """Whether readings are taken as late only for want of motion that would tell."""
    return is_late(test) and test.at_arrival.total <= 2.0 * test.at_stamp.total + _CLEAR_SCATTER


def in_stamp_order(blocks: Iterable[Floats], late_sensors: int) -> Iterator[Floats]:
    """Move each reading of these sensors back to just before the gyro's reading of its time."""
    pending = np.empty((0, WIDTH))
    for block in blocks:
        rows = np.vstack([pending, block])
        is_gyro = carrying(rows, RATES) & np.isfinite(rows[:, STAMP])
        now = rows[np.maximum.accumulate(np.where(is_gyro, np.arange(len(rows)), 0)), STAMP]
        steps = np.nan_to_num(np.abs(np.diff(now, prepend=now[:1])))
        elapsed = np.cumsum(steps.clip(max=LONGEST_LAG))  # Unlike the stamps, it never goes back.
        lags = now - rows[:, STAMP] + SIMULTANEOUS
        moves = carrying(rows, late_sensors) & ~is_gyro & (lags > 0.0) & (lags < LONGEST_LAG)
        places = elapsed - np.where(moves, lags, 0.0)
        order = np.argsort(places, kind="stable")
        done = np.searchsorted(places[order], elapsed.max(initial=0.0) - LONGEST_LAG)
        ready, pending = np.split(rows[order], [max(done, len(rows) - _MOST_HELD_BACK)])
        yield ready
    yield pending


@jit_part
def _attitude_at(history: GyroHistory, now: float, time: float) -> Quaternion:
    """Interpolated between the two stored attitudes on either side of a time."""
    later_time, later, index = now, quaternion(history.attitude), history.count - 1
    while history.times[index % _HISTORY_LENGTH] > time:
        later_time = history.times[index % _HISTORY_LENGTH]
        later = quaternion(history.attitudes[index % _HISTORY_LENGTH])
        index -= 1
    earlier_time = history.times[index % _HISTORY_LENGTH]
    earlier = quaternion(history.attitudes[index % _HISTORY_LENGTH])
    return slerp(earlier, later, (time - earlier_time) / (later_time - earlier_time))


@jit_part
def _add_to_scatter(scatter: Scatter, elapsed: float, direction: Vector) -> None:
    if not 1e-30 < norm(direction) < 1e30:
        return
    offset = subtract(scale(direction, 1.0 / norm(direction)), vector(scatter.mean))
    if elapsed < 0.0:  # The first of a run.
        accumulate(scatter.mean, offset, 1.0)
        return
    weight = 1.0 - math.exp(-elapsed / _SMOOTHING)
    accumulate(scatter.mean, offset, weight)
    scatter.total = scatter.total * math.exp(-elapsed / _MEMORY) + weight * dot(offset, offset)
