"""Dead reckoning from sample to sample, and the growth of its errors over an interval."""

import math

from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import accumulate, quaternion, store, vector
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import ZERO, Vector, add, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra
from imu_fusion.kernels.sensor import turning
from imu_fusion.kernels.state import (
    ACCEL_BIAS,
    ATTITUDE,
    GYRO_BIAS,
    GYRO_SCALE,
    HEADING,
    SIZE,
    TRANSIENT,
    TRAVEL,
    WHEEL_SCALE,
    Sensor,
    Track,
)
from imu_fusion.kernels.tuning import Tuning

_HARDEST_FORCE = 80.0  # m/s^2: more, over a whole interval, is a crash or a fault.
_TRAVEL_MEMORY = 100.0  # s: speed shows only in turns, and is forgotten between them.
_SCALE_WALK = 1e-5
_ACCEL_BIAS_WALK = 3e-4  # m/s^2


@jit_part
def transform(matrix: Floats, v: Vector) -> Vector:
    """The product with the 3x3 matrix whose rows start an array."""
    return (dot(vector(matrix), v), dot(vector(matrix[3:]), v), dot(vector(matrix[6:]), v))


@jit_part
def calibrated_rate(track: Track, gyr: Vector) -> Vector:
    rate = subtract(gyr, vector(track.estimate[GYRO_BIAS:]))
    return add(rate, transform(track.estimate[GYRO_SCALE:], rate))


@jit_part
def calibrated_force(track: Track, acc: Vector) -> Vector:
    return subtract(acc, vector(track.estimate[ACCEL_BIAS:]))


@jit_part
def up(track: Track) -> Vector:
    """The vertical, in the sensor's frame."""
    return rotations.to_matrix(quaternion(track.attitude))[2]


@jit_part
def turn_by(angle: Vector) -> Quaternion:
    """`rotations.from_rotation_vector`, by its series where the angle is small: that is quicker."""
    square = dot(angle, angle)
    if square > 0.01:
        return rotations.from_rotation_vector(angle)
    sine = 0.5 - square * (1.0 / 48.0 - square * (1.0 / 3840.0))
    cosine = 1.0 - square * (1.0 / 8.0 - square * (1.0 / 384.0))
    return (cosine, angle[0] * sine, angle[1] * sine, angle[2] * sine)


@jit_part
def integrate(track: Track, dt: float, gyr: Vector, acc: Vector) -> None:
    """Advance attitude and impulse by a sample, taken as the mean over the step that it ends."""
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
        track.impulse[axis] += dot(to_world[axis], force) * dt
    # attitude error' = R (scale error @ rate - bias error)
    algebra.add_sensitivity(track.transition, GYRO_BIAS, to_world, -dt, angle)


@jit_part(inline=False)
def predict(track: Track, sensor: Sensor, tuning: Tuning, blind_axis: Vector) -> None:
    """Carry the velocities and the covariance across the interval.

    The bias about `blind_axis` is taken to have no effect on the tilt.
    """
    impulse, most = vector(track.impulse), _HARDEST_FORCE * sensor.elapsed
    store(track.impulse, scale(impulse, most / max(norm(impulse), most)))
    _accelerate(track)
    if track.covariance[TRAVEL, TRAVEL] == 0.0:  # Odometry gives the whole velocity.
        _couple_heading(track)
    else:
        for state in (ATTITUDE, ATTITUDE + 1, TRANSIENT, TRANSIENT + 1):
            by_bias = track.transition[state][GYRO_BIAS:]
            accumulate(by_bias, blind_axis, -dot(vector(by_bias), blind_axis))
        _steer(track, _TRAVEL_MEMORY / (_TRAVEL_MEMORY + sensor.elapsed))
    algebra.propagate(track)

    elapsed, turn = sensor.elapsed, turning(sensor, vector(track.estimate[GYRO_BIAS:]), tuning)
    angle_walk = tuning.angle_walk**2 + turn * tuning.turning_angle_walk**2
    bias_walk = tuning.bias_walk**2 + turn * tuning.turning_bias_walk**2
    algebra.widen(track, range(ATTITUDE, TRANSIENT), angle_walk * elapsed + sensor.hidden_angle)
    algebra.wander(track, range(GYRO_BIAS, GYRO_SCALE), bias_walk * elapsed, tuning.widest_bias)
    algebra.wander(
        track, range(GYRO_SCALE, ACCEL_BIAS), _SCALE_WALK**2 * elapsed, tuning.misalignment_prior
    )
    algebra.wander(
        track,
        range(ACCEL_BIAS, WHEEL_SCALE),
        _ACCEL_BIAS_WALK**2 * elapsed,
        tuning.accel_bias_prior,
    )


@jit_part
def _accelerate(track: Track) -> None:
    """velocity error' = tilt error x force - R accel bias error.

    Heading is left out, as velocities are kept in the estimated frame: so no mistaken idea of the
    motion can turn the heading.
    """
    transition, lift = track.transition, track.impulse[2]
    for axis, tilt_axis, gain in ((0, 1, lift), (1, 0, -lift)):
        track.estimate[TRANSIENT + axis] += track.impulse[axis]
        velocity_by = transition[TRANSIENT + axis]
        velocity_by[ATTITUDE + tilt_axis] = gain
        for column in range(GYRO_BIAS, ACCEL_BIAS):  # On average, half the new tilt error acted.
            velocity_by[column] = 0.5 * gain * transition[ATTITUDE + tilt_axis, column]
        store(
            velocity_by[ACCEL_BIAS:], vector(transition[ATTITUDE + axis][GYRO_BIAS:])
        )  # -R dt too.


@jit_part
def _couple_heading(track: Track) -> None:
    """A wrong rate about the vertical turns the world under the velocity: error' = v x rate."""
    by_bias = vector(track.transition[HEADING][GYRO_BIAS:])
    for axis, lever in ((0, track.estimate[TRANSIENT + 1]), (1, -track.estimate[TRANSIENT])):
        accumulate(track.transition[TRANSIENT + axis][GYRO_BIAS:], by_bias, lever)


@jit_part
def _steer(track: Track, kept: float) -> None:
    """The velocity of travel turns with the sensor, which accounts for that much of the force.

    It also fades, to the share `kept`.
    """
    estimate, transition = track.estimate, track.transition
    along, across = math.cos(track.turned) - 1.0, math.sin(track.turned)
    east, north = estimate[TRAVEL], estimate[TRAVEL + 1]
    for axis, by_east, by_north in ((0, along, -across), (1, across, along)):
        change = by_east * east + by_north * north
        estimate[TRAVEL + axis] = kept * estimate[TRAVEL + axis] + change
        estimate[TRANSIENT + axis] -= change
        store(transition[TRAVEL + axis][TRAVEL:], (by_east, by_north))
        store(transition[TRANSIENT + axis][TRAVEL:], (-by_east, -by_north))
        transition[TRAVEL + axis, TRAVEL + axis] += kept - 1.0


@jit_part(inline=False)
def absorb(track: Track, change: Floats) -> None:
    """Move `change` out of the correction and into the estimate, and begin the next interval.

    Only a field ties the track's world to anything. Without one, a change of heading goes to
    `north`, which spares turning the velocities and the covariance.
    """
    east, north, heading = vector(change[ATTITUDE:])
    if track.size < SIZE:
        turn_north(track, heading)
        heading = 0.0
    attitude = rotations.multiply(turn_by((east, north, heading)), quaternion(track.attitude))
    store(track.attitude, rotations.normalize(attitude))
    for index in range(SIZE):
        track.correction[index] -= change[index]
    for index in range(TRANSIENT, SIZE):
        track.estimate[index] += change[index]
    store(track.impulse, ZERO)
    track.turned = 0.0


@jit_part
def turn_north(track: Track, angle: float) -> None:
    north = rotations.multiply(turn_by((0.0, 0.0, angle)), quaternion(track.north))
    store(track.north, rotations.normalize(north))


@jit_part
def hold_heading(track: Track) -> None:
    """Undo the interval's turn about the vertical, and the error that came with it."""
    back = turn_by((0.0, 0.0, -track.turned))
    store(track.attitude, rotations.multiply(back, quaternion(track.attitude)))
    track.turned = 0.0
    for column in range(GYRO_BIAS, ACCEL_BIAS):
        track.transition[HEADING, column] = 0.0
