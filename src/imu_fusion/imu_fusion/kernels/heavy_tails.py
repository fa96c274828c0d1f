"""The gyro's scale and the accelerometer's bias: close on most sensors, but far off on some.

One Gaussian prior cannot say both. So the doubt starts small, and grows with the error that is
found, as if the prior had heavy tails.
"""

from gyrokin_core.jit import jit_part
from gyrokin_core.records import vector
from gyrokin_core.vectors import norm
from imu_fusion.kernels import algebra, strapdown
from imu_fusion.kernels.state import ACCEL_BIAS, GRAVITY, GYRO_SCALE, WHEEL_SCALE, State, Track
from imu_fusion.kernels.tuning import Tuning

_BRISK_RATE = 0.4  # rad/s
_USUAL_GRAVITY_ERROR = 0.15  # m/s^2, from latitude and a sound accelerometer's scale


@jit_part
def set_priors(track: Track, tuning: Tuning) -> None:
    algebra.reopen(track, range(GYRO_SCALE, ACCEL_BIAS), tuning.misalignment_prior)
    algebra.reopen(track, range(GYRO_SCALE, ACCEL_BIAS, 4), tuning.scale_prior)  # The diagonal.
    algebra.reopen(track, range(ACCEL_BIAS, WHEEL_SCALE), tuning.accel_bias_prior)
    track.scale_doubt, track.accel_doubt = tuning.scale_prior**2, tuning.accel_bias_prior**2


@jit_part
def reconsider(state: State, track: Track, at_rest: bool) -> None:
    """Only in brisk turning: a slow roll far from its axis, as a ship's, mimics both errors.

    At rest, gravity of the wrong length also gives the accelerometer away.
    """
    sensor, tuning, accel_error = state.sensor, state.tuning, 0.0
    if sensor.rate_squares > _BRISK_RATE**2 * sensor.elapsed:
        diagonal = range(GYRO_SCALE, ACCEL_BIAS, 4)
        doubt = min(_found(state, track, diagonal), tuning.widest_scale_prior**2)
        track.scale_doubt = _grow(track, diagonal, track.scale_doubt, doubt)
        accel_error = tuning.accel_growth * _found(state, track, range(ACCEL_BIAS, WHEEL_SCALE))
    elif at_rest:
        length = norm(strapdown.calibrated_force(track, vector(sensor.steady_acc)))
        accel_error = (2.0 * max(abs(length - GRAVITY) - _USUAL_GRAVITY_ERROR, 0.0)) ** 2
    doubt = min(accel_error, tuning.widest_accel_bias**2)
    track.accel_doubt = _grow(track, range(ACCEL_BIAS, WHEEL_SCALE), track.accel_doubt, doubt)


@jit_part
def _found(state: State, track: Track, states: range) -> float:
    """The squared distance from what the calibration gave."""
    total = 0.0
    for index in states:
        total += (track.estimate[index] - state.given[index]) ** 2
    return total


@jit_part
def _grow(track: Track, states: range, allowed: float, wanted: float) -> float:
    algebra.widen(track, states, max(wanted - allowed, 0.0))
    return max(allowed, wanted)
