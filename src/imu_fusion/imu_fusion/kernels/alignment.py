"""Coarse alignment: at first the force is only averaged, as the tilt may be far from linear."""

import math

from gyrokin_core import rotations
from gyrokin_core.constants import GRAVITY
from gyrokin_core.jit import jit_part
from gyrokin_core.records import store, vector
from gyrokin_core.vectors import Z_AXIS, ZERO, Vector, add, dot, norm, scale, subtract
from imu_fusion.kernels import kalman, motion
from imu_fusion.kernels.state import TILT, TIMEOUT, TRAVEL, VELOCITY, State
from imu_fusion.kernels.strapdown import Interval, level_square, times
from imu_fusion.kernels.tuning import FASTEST, HARDEST_ACCELERATION


@jit_part(inline=False)
def to_vertical(force: Vector) -> Vector:
    """The rotation vector that makes a force in world axes point up."""
    return rotations.to_rotation_vector(rotations.between(force, Z_AXIS))


@jit_part(inline=False)
def begin(state: State) -> None:
    state.motion.aligning, state.odometry.active = True, False
    state.motion.age = state.motion.aligned_velocity = 0.0
    state.motion.oscillation = state.motion.tilting = 0.0
    state.rest.at_rest = state.rest.unaccelerated = False
    kalman.reset(state.inertial, TILT, 2, state.tuning.lost_angle)


@jit_part(inline=False)
def align(state: State, interval: Interval) -> Vector:
    """The correction, as a rotation vector in world axes, that makes the mean force vertical."""
    history, acceleration = state.motion, interval.acceleration
    velocity = vector(state.odometry.velocity)
    if state.odometry.age <= TIMEOUT and norm(velocity) < FASTEST:
        acceleration = subtract(acceleration, times(interval.turning, velocity))
    total = scale(add(acceleration, (0.0, 0.0, GRAVITY)), interval.elapsed)
    total = add(total, (0.0, 0.0, history.aligned_velocity))
    history.aligned_velocity = norm(total)
    share = interval.elapsed / history.age
    square = min(dot(acceleration, acceleration), HARDEST_ACCELERATION**2)
    history.oscillation += share * (state.tuning.start_time**2 * square - history.oscillation)
    history.tilting += share * (level_square(interval.rate) - history.tilting)
    if history.age >= state.tuning.alignment_time:
        _end(state, interval)
    return to_vertical(total)


@jit_part
def _end(state: State, interval: Interval) -> None:
    """Alignment has taken the change of velocity, over gravity times its duration, for tilt."""
    inertial, tuning, age = state.inertial, state.tuning, state.motion.age
    state.motion.aligning = False
    store(inertial.estimate[VELOCITY:], ZERO)
    store(inertial.estimate[TRAVEL:], ZERO)
    kalman.reset(inertial, TILT, 2, tuning.tilt_prior)
    variance = tuning.velocity_prior**2 + state.motion.oscillation
    kalman.reset(inertial, VELOCITY, 3, math.sqrt(variance))
    for axis in range(2):
        inertial.row[VELOCITY + 1 - axis] = (2 * axis - 1) / (GRAVITY * age)
        kalman.propagate(inertial, TILT + axis)
    motion.restart_travel(inertial, interval, tuning.travel_prior)
    steady = state.sensor.steadiness.duration >= 0.5 * age
    motion.begin(state, interval, 0.0 if steady else tuning.sustained_prior)
