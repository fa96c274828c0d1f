"""From the Kalman filter's two tracks to one attitude, with a covariance that can be believed."""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit
from imu_fusion.kernels import compass
from imu_fusion.kernels.records import quaternion, store, vector
from imu_fusion.kernels.state import (
    ATTITUDE,
    FIELD_DISTURBED,
    GYRO_BIAS,
    HEADING,
    UNKNOWN_ANGLE_VARIANCE,
    State,
)

_LEAST_VARIANCE = math.radians(0.05) ** 2
_LATENCY = 0.002  # s: how far a sample's stamp may be from the moment that it describes.


@jit
def gauge(state: State) -> None:
    """After a correction, work out the variances."""
    covariance, reserve = state.inertial.covariance, state.reserve
    if state.compass.active:
        heading = compass.heading_variance(state.aided)
    else:
        unlearnt_bias = reserve.share * (reserve.any_axis + reserve.vertical)
        heading = covariance[HEADING, HEADING] + unlearnt_bias * state.motion.age**2
    # The track's own east and north need not be the world's, so take the worse of the two.
    tilt = max(covariance[ATTITUDE, ATTITUDE], covariance[ATTITUDE + 1, ATTITUDE + 1])
    for axis, variance in enumerate((tilt, tilt, heading)):
        state.output.variances[axis] = min(variance + _LEAST_VARIANCE, UNKNOWN_ANGLE_VARIANCE)
    state.status &= ~FIELD_DISTURBED
    if compass.is_disturbed(state.compass):
        state.status |= FIELD_DISTURBED


@jit
def publish(state: State) -> None:
    """After each sample: the inertial track's tilt, turned to the aided track's heading."""
    output, attitude = state.output, quaternion(state.inertial.attitude)
    best = state.aided if state.compass.active else state.inertial
    if state.compass.active:
        aided = rotations.multiply(quaternion(state.compass.north), quaternion(best.attitude))
        w, _, _, z = rotations.multiply(aided, rotations.conjugate(attitude))
        attitude = rotations.multiply((w + 1e-100, 0.0, 0.0, z), attitude)  # Never all zeros.
    attitude = rotations.normalize(attitude)
    store(output.attitude, attitude)
    store(output.gyro_bias, vector(best.estimate[GYRO_BIAS:]))
    store(output.rate, vector(best.rate))

    rate = rotations.rotate(attitude, vector(best.rate))
    for row in range(3):
        for column in range(3):
            output.covariance[row, column] = rate[row] * rate[column] * _LATENCY**2
        output.covariance[row, row] += output.variances[row]
