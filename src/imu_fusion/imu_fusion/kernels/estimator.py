"""The estimator's way in and out: screen a sample, and hand it to the chosen filter."""

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.vectors import ZERO, Vector, dot
from imu_fusion.kernels import kalman, slerp, spikes
from imu_fusion.kernels.state import (
    FIELD_DISTURBED,
    FIELD_IN_USE,
    FIELD_REJECTED,
    INITIALIZED,
    SKIPPED,
    TIMEOUT,
    State,
)

NO_VELOCITY = (np.nan, np.nan, np.nan)
MAX_STEP = 1.0
"""The longest time, in seconds, that is integrated across. After more, the filter restarts."""

_LARGEST_RATE = 200.0  # rad/s
_LARGEST_FORCE = 5000.0  # m/s^2
_SMALLEST_FORCE = 1e-6  # m/s^2: anything less has no direction to start from.
_USUAL_GAP = 2.0  # s that a break in time is taken to last, when nothing says
_LARGEST_SPEED = 1e9  # In any unit, so that a wrong one can be named.
_FIELD_RANGE = 1e30  # Fields come in any unit, from 1 / this to this.


@jit_part(inline=False)
def step(state: State, dt: float, gyr: Vector, acc: Vector, mag: Vector, velocity: Vector) -> None:
    """Take one sample, in SI units and the sensor's axes, and update `state.output`.

    A `mag` that is NaN or zero, or a `velocity` that is NaN, means that no new one has come. A `dt`
    that is negative, not finite or above `MAX_STEP` is a break in time.
    """
    # Each comparison is written so that NaN fails it.
    if dt >= 0.0 and state.unspent_time + dt <= MAX_STEP:
        state.unspent_time += dt
    else:
        state.running = False
        state.gap = state.unspent_time + dt if 0.0 <= dt < np.inf else _USUAL_GAP
    if not (_within(gyr, 0.0, _LARGEST_RATE) and _within(acc, 0.0, _LARGEST_FORCE)):
        state.skipped += 1
        state.status |= SKIPPED
        return
    dt, state.unspent_time = state.unspent_time, 0.0
    if not state.running:
        if not _within(acc, _SMALLEST_FORCE, _LARGEST_FORCE):
            return
        dt, state.field_age = 0.0, np.inf

    rows = state.accel_matrix
    acc = (dot(vector(rows[0]), acc), dot(vector(rows[1]), acc), dot(vector(rows[2]), acc))
    has_field = _within(mag, 1.0 / _FIELD_RANGE, _FIELD_RANGE)
    state.field_age = 0.0 if has_field else state.field_age + dt
    field = mag if has_field else ZERO
    if _within(velocity, 0.0, _LARGEST_SPEED):
        store(state.odometry.velocity, velocity)
        state.odometry.age = 0.0
    else:
        state.odometry.age += max(dt, 1e-9)
    gyr = spikes.screen(state, dt, gyr, acc)
    if state.slerp.selected:
        slerp.advance(state, dt, gyr, acc, field)
    else:
        kalman.advance(state, dt, gyr, acc, field)
    state.running = True
    state.status = state.status & ~(SKIPPED | FIELD_IN_USE) | INITIALIZED
    if state.field_age <= TIMEOUT and not state.status & FIELD_REJECTED:
        state.status |= FIELD_IN_USE
    else:
        state.status &= ~FIELD_DISTURBED


@jit_part
def record(
    state: State,
    row: int,
    attitudes: Floats,
    covariances: Floats,
    gyro_biases: Floats,
    rates: Floats,
    statuses: NDArray[np.uint8],
) -> None:
    """Copy the latest output into one row of the arrays of an `Estimates`."""
    output = state.output
    store(attitudes[row], quaternion(output.attitude))
    for axis in range(3):
        store(covariances[row, axis], vector(output.covariance[axis]))
    store(gyro_biases[row], vector(output.gyro_bias))
    store(rates[row], vector(output.rate))
    statuses[row] = state.status


@jit_part
def _within(v: Vector, shortest: float, longest: float) -> bool:
    small = abs(v[0]) <= longest and abs(v[1]) <= longest and abs(v[2]) <= longest
    return small and dot(v, v) >= shortest * shortest
