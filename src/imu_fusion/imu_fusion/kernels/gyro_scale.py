"""How far the gyro's scale may be off: little on most, but by several percent on some.

One Gaussian prior cannot say both. So the doubt starts small, and grows with the error that is
found, as if the prior had heavy tails.
"""

from gyrokin_core.jit import jit
from gyrokin_core.vectors import Vector, dot, subtract
from imu_fusion.kernels import algebra
from imu_fusion.kernels.records import store, vector
from imu_fusion.kernels.state import ACCEL_BIAS, GYRO_SCALE, Sensor, Track
from imu_fusion.kernels.tuning import Tuning

_BRISK_RATE = 0.4  # rad/s


@jit
def set_priors(track: Track, tuning: Tuning) -> None:
    algebra.reopen(track, range(GYRO_SCALE, ACCEL_BIAS), tuning.misalignment_prior)
    algebra.reopen(track, range(GYRO_SCALE, ACCEL_BIAS, 4), tuning.scale_prior)  # The diagonal.
    store(track.given_scale, _scale(track))
    track.scale_doubt = tuning.scale_prior**2


@jit
def reconsider(track: Track, sensor: Sensor, tuning: Tuning) -> None:
    """Only in brisk turning: a slow roll far from its axis, as a ship's, mimics a wrong scale."""
    if sensor.rate_squares < _BRISK_RATE**2 * sensor.elapsed:
        return
    found = subtract(_scale(track), vector(track.given_scale))
    doubt = min(dot(found, found), tuning.widest_scale_prior**2)
    if doubt > track.scale_doubt:
        algebra.widen(track, range(GYRO_SCALE, ACCEL_BIAS, 4), doubt - track.scale_doubt)
        track.scale_doubt = doubt


@jit
def _scale(track: Track) -> Vector:
    matrix = track.estimate[GYRO_SCALE:ACCEL_BIAS]
    return (matrix[0], matrix[4], matrix[8])
