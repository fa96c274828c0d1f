"""Collects spans of 1.5 s in which the sensor turned, on which agreement.py compares sensors."""

from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Record, store, vector
from gyrokin_core.vectors import ZERO, Vector, add, norm, scale, subtract
from imu_fusion.samples.intervals import Intervals
from imu_fusion.samples.preprocessing import State

_LENGTH, _STRIDE = 15, 4  # intervals
_MOST_SPANS = 200  # Of each sensor; by then the matter is decided.
_LEAST_SWING = 0.3  # rad
_FORCE_TOLERANCE = 0.1 * GRAVITY  # By which the force may differ from g, at a span's ends.


class Spans(Record):
    """A vector that is fixed in the world at both ends of each span, and the gyro's steps."""

    count: int
    before: Annotated[Floats, (_MOST_SPANS, 3)]
    after: Annotated[Floats, (_MOST_SPANS, 3)]
    steps: Annotated[Floats, (_MOST_SPANS, _LENGTH, 3)]  # Rotation vectors, rad.


@jit_part
def collect(gravity: Spans, field: Spans, state: State, end: int) -> None:
    """Keep the span that ends with the interval of this number, if it shows anything."""
    intervals, start = state.intervals, end - _LENGTH
    if start % _STRIDE or not is_one_run(intervals, start, end):
        return
    before, after = mean_force(intervals, start), mean_force(intervals, end)
    if max(abs(norm(before) - GRAVITY), abs(norm(after) - GRAVITY)) < _FORCE_TOLERANCE:
        before, after = direction(before), direction(after)
        if gravity.count < _MOST_SPANS and norm(subtract(after, before)) > _LEAST_SWING:
            _write(gravity, state, start, before, after)
            gravity.count += 1
    first, last = start % len(intervals.run), end % len(intervals.run)
    if field.count < _MOST_SPANS and intervals.field_count[first] * intervals.field_count[last]:
        before = scale(vector(intervals.field[first]), 1.0 / intervals.field_count[first])
        after = scale(vector(intervals.field[last]), 1.0 / intervals.field_count[last])
        if _write(field, state, start, before, after) > _LEAST_SWING:
            field.count += 1


@jit_part
def is_one_run(intervals: Intervals, start: int, end: int) -> bool:
    """Whether no break in time lies between the intervals of these numbers."""
    run = intervals.run
    return bool(start >= 0 and run[start % len(run)] == run[end % len(run)])


@jit_part
def mean_force(intervals: Intervals, number: int) -> Vector:
    row = number % len(intervals.run)
    return scale(vector(intervals.delta_velocity[row]), 1.0 / intervals.duration[row])


@jit_part
def direction(force: Vector) -> Vector:
    return scale(force, 1.0 / max(norm(force), 1e-9))


@jit_part
def stated_step(intervals: Intervals, number: int) -> tuple[Vector, float]:
    """The gyro's angle and the time from the middle of the interval before to that of this one."""
    row = number % len(intervals.run)
    angle = add(vector(intervals.stated_angle[row - 1]), vector(intervals.stated_angle[row]))
    return scale(angle, 0.5), 0.5 * (intervals.duration[row - 1] + intervals.duration[row])


@jit_part(inline=False)
def _write(spans: Spans, state: State, start: int, before: Vector, after: Vector) -> float:
    """Fill the next free row, and return the angle that the sensor turned through."""
    store(spans.before[spans.count], before)
    store(spans.after[spans.count], after)
    total = ZERO
    for index in range(_LENGTH):
        angle, duration = stated_step(state.intervals, start + index + 1)
        drift = scale(vector(state.gyro_bias), duration)
        step = subtract(scale(angle, state.corrections.gyro_scale), drift)
        store(spans.steps[spans.count, index], step)
        total = add(total, step)
    return norm(total)
