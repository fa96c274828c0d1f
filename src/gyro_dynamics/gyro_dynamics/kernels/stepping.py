"""Steps along the motion, and samples between the steps.

The steps depend on the state alone, so the motion is the same whichever times are sampled.
"""

import math
from typing import NamedTuple

from gyro_dynamics.kernels.angles import angle_rates, attitude, body_rate, follow
from gyro_dynamics.kernels.layout import (
    COLUMNS,
    QW,
    QX,
    QY,
    QZ,
    ROTOR_ANGLE,
    SPIN,
    WX,
    WY,
    WZ,
    Body,
    Loads,
)
from gyro_dynamics.kernels.polynomials import value, value_and_slope
from gyro_dynamics.kernels.taylor import expand, fastest_rate, step_size
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.vectors import Vector

RUNAWAY_RATE = 2e5
"""In rad/s. Only an applied torque can drive a valid start this far."""
_FALL_PROBES = 16
_FALL_BISECTIONS = 50


class Problem(NamedTuple):
    body: Body
    loads: Loads
    tolerance: float
    fall_tilt: float
    """The motion ends at this angle from upright; never, if it is pi."""


class Cursor(NamedTuple):
    """Where the integration stands. All times are simulated seconds."""

    origin: float
    """The series is in powers of the time since this."""
    end: float
    """The series holds until this time."""
    falls: bool
    """Whether the gyroscope reaches the fall tilt at `end`."""
    rate: float
    """The fastest rate in the motion at `origin`, in rad/s."""
    time: float
    angles: Vector
    """a, b and c at `time`."""


class Samples(NamedTuple):
    """One row for each time."""

    states: Floats
    """a, b, c, d and their rates."""
    values: Floats
    """The columns of the series."""
    slopes: Floats
    """Their rates of change."""


@jit
def launch(series: Floats, problem: Problem, state: Floats, time: float) -> Cursor:
    """Begin at a state: a, b, c, d and their rates."""
    a, b, c, d, a_rate, b_rate, c_rate, d_rate = state
    series[0, QW], series[0, QX], series[0, QY], series[0, QZ] = attitude((a, b, c))
    series[0, WX], series[0, WY], series[0, WZ] = body_rate((a, b, c), (a_rate, b_rate, c_rate))
    series[0, SPIN] = series[0, WZ] + d_rate
    series[0, ROTOR_ANGLE] = d
    return _open_step(series, problem, time, (a, b, c))


@jit
def restart(series: Floats, problem: Problem, cursor: Cursor, time: float) -> Cursor:
    """Begin a new step at a time within the present one."""
    elapsed = time - cursor.origin
    angles = follow(series, cursor.angles, cursor.time - cursor.origin, elapsed)
    for column in range(COLUMNS):
        series[0, column] = value(series, column, elapsed)
    return _open_step(series, problem, time, angles)


@jit
def advance(
    series: Floats,
    problem: Problem,
    cursor: Cursor,
    times: Floats,
    samples: Samples,
    row: int,
    steps: int,
) -> tuple[Cursor, int]:
    """Fill the samples from `row` on, and return the first row that is still empty.

    It stops early at a fall, at a runaway, or when the allowance of steps is spent.
    """
    while row < len(times):
        if times[row] <= cursor.end:
            cursor = _sample(series, cursor, times[row], samples, row)
            row += 1
        elif cursor.falls or cursor.rate > RUNAWAY_RATE or steps == 0:
            break
        else:
            cursor = restart(series, problem, cursor, cursor.end)
            steps -= 1
    return cursor, row


@jit
def _open_step(series: Floats, problem: Problem, time: float, angles: Vector) -> Cursor:
    expand(series, problem.body, problem.loads)
    rate = fastest_rate(series, problem.body)
    step = step_size(series, rate, problem.tolerance)
    fall = _time_to_fall(series, step, problem.fall_tilt) if problem.fall_tilt < math.pi else step
    return Cursor(time, time + fall, fall < step, rate, time, angles)


@jit
def _sample(series: Floats, cursor: Cursor, time: float, samples: Samples, row: int) -> Cursor:
    states, values, slopes = samples
    elapsed = time - cursor.origin
    for column in range(COLUMNS):
        values[row, column], slopes[row, column] = value_and_slope(series, column, elapsed)
    angles = follow(series, cursor.angles, cursor.time - cursor.origin, elapsed)
    rates = angle_rates(angles, (values[row, WX], values[row, WY], values[row, WZ]))
    state = (*angles, values[row, ROTOR_ANGLE], *rates, values[row, SPIN] - values[row, WZ])
    for column in range(len(state)):
        states[row, column] = state[column]
    return Cursor(cursor.origin, cursor.end, cursor.falls, cursor.rate, time, angles)


@jit
def _time_to_fall(series: Floats, step: float, fall_tilt: float) -> float:
    """When the tilt first passes `fall_tilt`; the whole step if it does not."""
    before = 0.0
    for probe in range(1, _FALL_PROBES + 1):
        after = step * probe / _FALL_PROBES
        if _tilt(series, after) > fall_tilt:
            for _ in range(_FALL_BISECTIONS):
                middle = 0.5 * (before + after)
                fallen = _tilt(series, middle) > fall_tilt
                before, after = (before, middle) if fallen else (middle, after)
            return before
        before = after
    return step


@jit
def _tilt(series: Floats, t: float) -> float:
    inverted = math.hypot(value(series, QX, t), value(series, QY, t))
    return 2.0 * math.atan2(inverted, math.hypot(value(series, QW, t), value(series, QZ, t)))
