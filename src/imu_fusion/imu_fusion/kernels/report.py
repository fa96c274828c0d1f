"""From the Kalman filter's tracks to one attitude, with covariances that can be believed."""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.rotations import Quaternion
from imu_fusion.kernels import compass, odometry, strapdown, tilt
from imu_fusion.kernels.bias_prior import covariance_of
from imu_fusion.kernels.state import (
    ATTITUDE,
    FIELD_DISTURBED,
    FIELD_REJECTED,
    GRAVITY,
    GYRO_BIAS,
    GYRO_SCALE,
    HEADING,
    UNKNOWN_ANGLE_VARIANCE,
    VELOCITY_IN_USE,
    Motion,
    State,
    Track,
)

_LEAST_VARIANCE = math.radians(0.05) ** 2
_LATENCY = 0.002  # s: how far a sample's stamp may be from the moment that it describes.
_GREATEST_SPEED = 60.0  # m/s: an acceleration that would have led to more was not one.
_CIRCLING_SPEED = 12.0  # m/s, which a vehicle that has circled from the start may have
_HIDDEN_ACCELERATION = 1.7  # m/s^2: more would show in the length of the force.
_CIRCLE_ENDS = 5.0  # s of other motion
_COVER = 2.5  # An error that may or may not be there is reported as this many sigmas.


@jit_part
def uses_field(state: State) -> bool:
    return state.compass.active and not state.field_check.rejected


@jit_part(inline="source")
def _knows_gyro(state: State) -> Track:
    """The track whose bias and rates are reported."""
    if uses_field(state):
        return state.aided
    return state.wheeled if odometry.is_used(state.odometry) else state.inertial


@jit_part(inline=False)
def gauge(state: State) -> None:
    """After a correction, work out the variances and the status."""
    output, inertial = state.output, state.inertial
    tilt_variance = _tilt_variance(inertial) * state.tuning.inflation**2
    tilt_variance += _unmodelled_tilt(state.motion, inertial) ** 2
    if state.motion.levelling:
        tilt_variance = tilt.UNLEVELLED_TILT**2
    output.inertial_tilt_variance = tilt_variance
    state.status &= ~(FIELD_DISTURBED | FIELD_REJECTED | VELOCITY_IN_USE)
    if odometry.is_used(state.odometry):
        state.status |= VELOCITY_IN_USE
        tilt_variance = _tilt_variance(state.wheeled)
    if uses_field(state):
        heading = compass.heading_variance(state.aided)
        state.status |= FIELD_DISTURBED if compass.is_disturbed(state.compass) else 0
    else:
        heading = covariance_of(inertial, HEADING, HEADING) + inertial.rest.angle_doubt**2
        state.status |= FIELD_REJECTED if state.compass.active else 0
    for axis, variance in enumerate((tilt_variance, tilt_variance, heading)):
        output.variances[axis] = min(max(variance, 0.0) + _LEAST_VARIANCE, UNKNOWN_ANGLE_VARIANCE)
    _gauge_rate(state, _knows_gyro(state))


@jit_part
def _tilt_variance(track: Track) -> float:
    """The track's own east and north need not be the world's, so take the worse of the two."""
    return max(
        covariance_of(track, ATTITUDE, ATTITUDE), covariance_of(track, ATTITUDE + 1, ATTITUDE + 1)
    )


@jit_part
def _unmodelled_tilt(motion: Motion, track: Track) -> float:
    """The tilt that an acceleration from the start would have left, or that the force suggests."""
    speed = motion.unseen * motion.uncircled
    acceleration = motion.unseen / (1.0 + (speed / _GREATEST_SPEED) ** 4)
    centripetal = min(_CIRCLING_SPEED * tilt.circling_rate(track), _HIDDEN_ACCELERATION)
    acceleration = max(acceleration, centripetal / (1.0 + (motion.uncircled / _CIRCLE_ENDS) ** 4))
    if motion.leaning > 0.0:
        acceleration = max(acceleration, math.hypot(motion.trend[0], motion.trend[1]))
    return acceleration / GRAVITY / _COVER


@jit_part
def _gauge_rate(state: State, track: Track) -> None:
    covariance, up = state.output.rate_covariance, strapdown.up(track)
    doubt = (track.rest.turn_doubt + track.rest.bias_doubt) ** 2
    for row in range(3):
        for column in range(row + 1):
            of_bias = covariance_of(track, GYRO_BIAS + row, GYRO_BIAS + column)
            covariance[row, column] = covariance[column, row] = (
                of_bias + doubt * up[row] * up[column]
            )
        scale = GYRO_SCALE + 4 * row
        covariance[row, row] += track.covariance[scale, scale] * track.rate[row] ** 2


@jit_part
def publish(state: State) -> None:
    """After each sample: one track's tilt, turned to the heading of another."""
    output = state.output
    steering = state.aided if uses_field(state) else state.inertial
    attitude = rotations.multiply(quaternion(steering.north), quaternion(steering.attitude))
    if odometry.is_used(state.odometry):
        attitude = with_heading(quaternion(state.wheeled.attitude), attitude)
    elif uses_field(state):
        attitude = with_heading(quaternion(state.inertial.attitude), attitude)
    store(output.attitude, attitude)
    store(output.gyro_bias, vector(_knows_gyro(state).estimate[GYRO_BIAS:]))
    store(output.rate, vector(_knows_gyro(state).rate))

    rate = rotations.rotate(attitude, vector(steering.rate))
    for row in range(3):
        for column in range(3):
            output.covariance[row, column] = rate[row] * rate[column] * _LATENCY**2
        output.covariance[row, row] += output.variances[row]


@jit_part
def with_heading(attitude: Quaternion, other: Quaternion) -> Quaternion:
    """Turn `attitude` about the vertical, until it is as near to `other` as can be."""
    w, _, _, z = rotations.multiply(other, rotations.conjugate(attitude))
    turn = (w + 1e-100, 0.0, 0.0, z)  # Never all zeros.
    return rotations.normalize(rotations.multiply(turn, attitude))
