"""Collects spans of 1.5 s in which the sensor turned, on which agreement.py compares sensors."""

from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Record, store, vector
from gyrokin_core.vectors import ZERO, Vector, add, norm, scale, subtract
from imu_fusion.samples.preprocessing import State

_LENGTH, _STRIDE = 15, 4  # intervals
_MOST_SPANS = 200  # Of each sensor; by then the matter is decided.
_LEAST_SWING = 0.3  # rad
_FORCE_TOLERANCE = 0.1  # The share by which the force may differ from g, at a span's ends.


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
    first, last = start % len(intervals.run), end % len(intervals.run)
    if start < 0 or start % _STRIDE or intervals.run[first] != intervals.run[last]:
        return
    before, after = _force_in_g(state, first), _force_in_g(state, last)
    if max(abs(norm(before) - 1.0), abs(norm(after) - 1.0)) < _FORCE_TOLERANCE:
        before, after = scale(before, 1.0 / norm(before)), scale(after, 1.0 / norm(after))
        if gravity.count < _MOST_SPANS and norm(subtract(after, before)) > _LEAST_SWING:
            _write(gravity, state, start, before, after)
            gravity.count += 1
    if field.count < _MOST_SPANS and intervals.field_count[first] * intervals.field_count[last]:
        before = scale(vector(intervals.field[first]), 1.0 / intervals.field_count[first])
        after = scale(vector(intervals.field[last]), 1.0 / intervals.field_count[last])
        if _write(field, state, start, before, after) > _LEAST_SWING:
            field.count += 1


@jit_part
def _force_in_g(state: State, row: int) -> Vector:
    intervals = state.intervals
    return scale(vector(intervals.delta_velocity[row]), 1.0 / (GRAVITY * intervals.duration[row]))


@jit_part(inline=False)
def _write(spans: Spans, state: State, start: int, before: Vector, after: Vector) -> float:
    """Fill the next free row, and return the angle that the sensor turned through."""
    store(spans.before[spans.count], before)
    store(spans.after[spans.count], after)
    total = ZERO
    for index in range(_LENGTH):  # From the middle of one interval to that of the next.
        step = scale(add(_angle(state, start + index), _angle(state, start + index + 1)), 0.5)
        store(spans.steps[spans.count, index], step)
        total = add(total, step)
    return norm(total)


@jit_part
def _angle(state: State, number: int) -> Vector:
    intervals, row = state.intervals, number % len(state.intervals.run)
    angle = scale(vector(intervals.stated_angle[row]), state.corrections.gyro_scale)
    return subtract(angle, scale(vector(state.gyro_bias), intervals.duration[row]))
