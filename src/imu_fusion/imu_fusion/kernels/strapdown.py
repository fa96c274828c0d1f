"""Dead reckoning from sample to sample, and the growth of its errors over an interval."""

import math

from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Vector, add, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra
from imu_fusion.kernels.records import accumulate, quaternion, store, vector
from imu_fusion.kernels.sensor import turning
from imu_fusion.kernels.state import (
    ACCEL_BIAS,
    ATTITUDE,
    CRUISE,
    FIELD,
    GYRO_BIAS,
    GYRO_SCALE,
    SIZE,
    SWAY,
    Sensor,
    Track,
)
from imu_fusion.kernels.tuning import Tuning

_HARDEST_FORCE = 80.0  # m/s^2: more, over a whole interval, is a crash or a fault.
_SCALE_WALK = 1e-5
_ACCEL_BIAS_WALK = 3e-4  # m/s^2


@jit
def transform(matrix: Floats, v: Vector) -> Vector:
    """The product with the 3x3 matrix whose rows start an array."""
    return (dot(vector(matrix), v), dot(vector(matrix[3:]), v), dot(vector(matrix[6:]), v))


@jit
def calibrated_rate(track: Track, gyr: Vector) -> Vector:
    rate = subtract(gyr, vector(track.estimate[GYRO_BIAS:]))
    return add(rate, transform(track.estimate[GYRO_SCALE:], rate))


@jit
def calibrated_force(track: Track, acc: Vector) -> Vector:
    return subtract(acc, vector(track.estimate[ACCEL_BIAS:]))


@jit
def up(track: Track) -> Vector:
    """The vertical, in the sensor's frame."""
    return rotations.to_matrix(quaternion(track.attitude))[2]


@jit
def turn_by(angle: Vector) -> Quaternion:
    """`rotations.from_rotation_vector`, by its series where the angle is small: that is quicker."""
    square = dot(angle, angle)
    if square > 0.01:
        return rotations.from_rotation_vector(angle)
    sine = 0.5 - square * (1.0 / 48.0 - square * (1.0 / 3840.0))
    cosine = 1.0 - square * (1.0 / 8.0 - square * (1.0 / 384.0))
    return (cosine, angle[0] * sine, angle[1] * sine, angle[2] * sine)


@jit
def integrate(track: Track, dt: float, gyr: Vector, acc: Vector) -> None:
    """Advance attitude and sway by a sample, taken as the mean over the step that it ends."""
    rate, force = calibrated_rate(track, gyr), calibrated_force(track, acc)
    coning = scale(cross(vector(track.rate), rate), dt / 12.0)
    angle = scale(add(rate, coning), dt)
    half = turn_by(scale(angle, 0.5))
    midway = rotations.multiply(quaternion(track.attitude), half)
    store(track.attitude, rotations.multiply(midway, half))
    store(track.rate, rate)

    to_world = rotations.to_matrix(midway)
    track.turned += dot(to_world[2], angle)
    for axis in range(3):
        row = to_world[axis]
        track.impulse[axis] += dot(row, force) * dt
        # attitude error' = R (scale error @ rate - bias error)
        attitude_by = track.transition[ATTITUDE + axis]
        accumulate(attitude_by[GYRO_BIAS:], row, -dt)
        for gyro_axis in range(3):
            accumulate(attitude_by[GYRO_SCALE + 3 * gyro_axis :], angle, row[gyro_axis])


@jit
def predict(track: Track, sensor: Sensor, tuning: Tuning) -> None:
    """Carry the velocities and the covariance across the interval."""
    impulse, most = vector(track.impulse), _HARDEST_FORCE * sensor.elapsed
    store(track.impulse, scale(impulse, most / max(norm(impulse), most)))
    _accelerate(track)
    _steer(track)
    algebra.propagate(track)

    elapsed, turn = sensor.elapsed, turning(sensor, vector(track.estimate[GYRO_BIAS:]), tuning)
    angle_walk = tuning.angle_walk**2 + turn * tuning.turning_angle_walk**2
    bias_walk = tuning.bias_walk**2 + turn * tuning.turning_bias_walk**2
    algebra.widen(track, range(ATTITUDE, SWAY), angle_walk * elapsed + sensor.hidden_angle)
    algebra.wander(track, range(GYRO_BIAS, GYRO_SCALE), bias_walk * elapsed, tuning.bias_prior)
    algebra.wander(
        track, range(GYRO_SCALE, ACCEL_BIAS), _SCALE_WALK**2 * elapsed, tuning.misalignment_prior
    )
    algebra.wander(
        track, range(ACCEL_BIAS, FIELD), _ACCEL_BIAS_WALK**2 * elapsed, tuning.accel_bias_prior
    )


@jit
def _accelerate(track: Track) -> None:
    """sway error' = tilt error x force - R accel bias error.

    Heading is left out, as velocities are kept in the estimated frame: so no mistaken idea of the
    motion can turn the heading.
    """
    transition, lift = track.transition, track.impulse[2]
    for axis, tilt_axis, gain in ((0, 1, lift), (1, 0, -lift)):
        track.estimate[SWAY + axis] += track.impulse[axis]
        sway_by = transition[SWAY + axis]
        sway_by[ATTITUDE + tilt_axis] = gain
        for column in range(GYRO_BIAS, ACCEL_BIAS):  # On average, half the new tilt error acted.
            sway_by[column] = 0.5 * gain * transition[ATTITUDE + tilt_axis, column]
        store(sway_by[ACCEL_BIAS:], vector(transition[ATTITUDE + axis][GYRO_BIAS:]))  # -R dt too.


@jit
def _steer(track: Track) -> None:
    """The cruise velocity turns with the sensor, which accounts for that much of the force."""
    estimate, transition = track.estimate, track.transition
    along, across = math.cos(track.turned) - 1.0, math.sin(track.turned)
    east, north = estimate[CRUISE], estimate[CRUISE + 1]
    for axis, by_east, by_north in ((0, along, -across), (1, across, along)):
        change = by_east * east + by_north * north
        for state, sign in ((CRUISE + axis, 1.0), (SWAY + axis, -1.0)):
            estimate[state] += sign * change
            transition[state, CRUISE] = sign * by_east
            transition[state, CRUISE + 1] = sign * by_north


@jit
def begin_interval(track: Track) -> None:
    """Move the correction into the estimate, and clear the sums."""
    turn = turn_by(vector(track.correction[ATTITUDE:]))
    store(track.attitude, rotations.normalize(rotations.multiply(turn, quaternion(track.attitude))))
    for index in range(SWAY, SIZE):
        track.estimate[index] += track.correction[index]
    track.correction.fill(0.0)
    track.transition.fill(0.0)
    track.impulse.fill(0.0)
    track.turned = 0.0
