"""Integrals of the samples over each tenth of a second, in which noise and vibration average out.

The checks read these in place of the samples, and so cost nearly nothing for each sample.
"""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Record, accumulate, store
from gyrokin_core.vectors import ZERO, Vector, dot

RING_LENGTH = 512

_DURATION = 0.1 - 1e-4  # s; the margin keeps rounding from adding a sample

_Scalars = Annotated[Floats, (RING_LENGTH,)]
_Vectors = Annotated[Floats, (RING_LENGTH, 3)]


class Intervals(Record):
    """A ring, in which the row after the last complete one is being summed.

    "As stated" is before any conversion that the checks themselves have called for.
    """

    count: int  # Complete intervals,
    checked: int  # and how many of them the checks have seen.
    skipped_time: float  # s of unusable samples, which the next usable one stands in for
    run: _Scalars  # How many breaks in time came before it.
    duration: _Scalars  # s
    stated_angle: _Vectors
    stated_delta_velocity: _Vectors
    along_up: _Scalars  # The same along the device's own up; NaN if that is unknown.
    delta_velocity: _Vectors  # m/s, with gravity
    field: _Vectors  # The sum of the fields,
    field_count: _Scalars  # and their number.


@jit_part
def add(
    intervals: Intervals,
    dt: float,
    stated_gyr: Vector,
    stated_acc: Vector,
    up: Vector,
    force: Vector,
    field: Vector,
) -> None:
    """Add one sample, whose `dt` is infinite after a break in time."""
    row, dt = intervals.count % RING_LENGTH, dt + intervals.skipped_time
    intervals.skipped_time = 0.0
    if dt == math.inf:
        _begin(intervals, intervals.run[row] + 1.0)
        return
    if math.isnan(stated_gyr[0] + force[0]):
        intervals.skipped_time = dt
        return
    intervals.duration[row] += dt
    accumulate(intervals.stated_angle[row], stated_gyr, dt)
    accumulate(intervals.stated_delta_velocity[row], stated_acc, dt)
    intervals.along_up[row] += dot(stated_acc, up) * dt
    accumulate(intervals.delta_velocity[row], force, dt)
    if not math.isnan(field[0]):
        accumulate(intervals.field[row], field, 1.0)
        intervals.field_count[row] += 1.0
    if intervals.duration[row] >= _DURATION:
        intervals.count += 1
        _begin(intervals, intervals.run[row])


@jit_part
def _begin(intervals: Intervals, run: float) -> None:
    row = intervals.count % RING_LENGTH
    intervals.run[row] = run
    intervals.duration[row] = intervals.along_up[row] = intervals.field_count[row] = 0.0
    store(intervals.stated_angle[row], ZERO)
    store(intervals.stated_delta_velocity[row], ZERO)
    store(intervals.delta_velocity[row], ZERO)
    store(intervals.field[row], ZERO)
