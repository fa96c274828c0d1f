"""Where the tilt comes from: whatever carries the sensor does not accelerate away for ever.

A wrong tilt tips gravity into the horizontal, and so makes the velocity run away. That velocity is
split in two: sway, which is observed to be about zero, and cruise, which is free to change only
while a sustained push shows that it does.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit
from gyrokin_core.vectors import Z_AXIS, Vector, add, cross, norm, scale
from imu_fusion.kernels import algebra, strapdown
from imu_fusion.kernels.records import approach, hold_peak, quaternion, store, vector
from imu_fusion.kernels.sensor import mean_rate
from imu_fusion.kernels.state import (
    ATTITUDE,
    CRUISE,
    GYRO_BIAS,
    HEADING,
    SWAY,
    Motion,
    Sensor,
    Track,
)
from imu_fusion.kernels.tuning import Tuning

LEVELLING_TIME = 0.9
"""Seconds for which the force is simply averaged, since the first tilt may be far from linear."""

_TREND_TIME = 1.5  # s, twice over: hands move faster, and vehicles push for longer.
_TUMBLE_MEMORY = 2.0  # s
_GRAVITY_MEMORY = 60.0  # s
_GRAVITY_RANGE = (9.3, 10.4)  # m/s^2 that a poor accelerometer may read
_FASTEST = 80.0  # m/s: an estimate of more has run away.
_CRUISE_MEMORY = 100.0  # s: speed shows only in turns, and is forgotten between them.
_HARDEST_PUSH = 2.5  # m/s^2
_SIDESLIP = 0.3  # The change of velocity across its direction, relative to that along it.
_STILL_LEAN, _MOVING_LEAN = 0.3, 2.0  # m/s^2 that may be put down to a wrong tilt
_LEANING_TIME = 2.0  # s


@jit
def begin_levelling(motion: Motion) -> None:
    motion.age = motion.levelled = motion.push = motion.sway = motion.leaning = 0.0


@jit
def keep_levelling(motion: Motion, track: Track, sensor: Sensor) -> Vector:
    """The mean direction of the force since levelling began, in the sensor's present frame."""
    total = add(scale(Z_AXIS, motion.levelled), vector(track.impulse))
    motion.levelled = norm(total)
    motion.age += sensor.elapsed
    motion.gravity = _plausible_gravity(motion.levelled / motion.age)
    store(motion.smoothed, scale(Z_AXIS, motion.gravity))
    store(motion.trend, scale(Z_AXIS, motion.gravity))
    approach(motion.tumble, mean_rate(sensor), sensor.elapsed / motion.age)
    return rotations.rotate(rotations.conjugate(quaternion(track.attitude)), total)


@jit
def level(track: Track, force: Vector, tuning: Tuning) -> None:
    """Start the tilt afresh, with `force` upward."""
    turn = rotations.between(rotations.rotate(quaternion(track.attitude), force), Z_AXIS)
    store(track.attitude, rotations.multiply(turn, quaternion(track.attitude)))
    strapdown.begin_interval(track)
    track.estimate[SWAY:GYRO_BIAS].fill(0.0)
    algebra.reopen(track, range(ATTITUDE, HEADING), tuning.tilt_prior)
    algebra.reopen(track, range(SWAY, CRUISE), tuning.sway_prior)
    algebra.reopen(track, range(CRUISE, GYRO_BIAS), tuning.cruise_prior)


@jit
def tumbling(motion: Motion, track: Track) -> float:
    """The sustained raw rate about level axes, in rad/s: either real tilting, or a large bias."""
    return norm(cross(vector(motion.tumble), strapdown.up(track)))


@jit
def review(motion: Motion, track: Track, sensor: Sensor, tuning: Tuning) -> None:
    """Update the picture of the motion, once `track` has been predicted across the interval."""
    elapsed = sensor.elapsed
    share = elapsed / (elapsed + _TREND_TIME)
    approach(motion.smoothed, scale(vector(track.impulse), 1.0 / elapsed), share)
    approach(motion.trend, vector(motion.smoothed), share)
    approach(motion.tumble, mean_rate(sensor), elapsed / (elapsed + _TUMBLE_MEMORY))
    push = min(motion.trend[0] ** 2 + motion.trend[1] ** 2, _HARDEST_PUSH**2)
    sway = track.estimate[SWAY] ** 2 + track.estimate[SWAY + 1] ** 2
    motion.push = hold_peak(motion.push, push, elapsed, tuning.push_memory)
    motion.sway = hold_peak(motion.sway, sway, elapsed, tuning.sway_memory)
    motion.age += elapsed
    if motion.leaning == 0.0:
        surplus = track.impulse[2] - motion.gravity * elapsed
        change = surplus / min(motion.age, _GRAVITY_MEMORY)
        motion.gravity = _plausible_gravity(motion.gravity + change)


@jit
def _plausible_gravity(reading: float) -> float:
    return min(max(reading, _GRAVITY_RANGE[0]), _GRAVITY_RANGE[1])


@jit
def observe(track: Track, motion: Motion, elapsed: float, tuning: Tuning) -> None:
    """The sway is about zero, give or take what it has lately been."""
    _let_cruise_change(track, motion, elapsed, tuning)
    noise = (tuning.sway_noise**2 + tuning.sway_gain**2 * motion.sway) / elapsed
    for state in range(SWAY, CRUISE):
        track.jacobian[state] = 1.0
        algebra.observe(track, -track.estimate[state], noise)


@jit
def _let_cruise_change(track: Track, motion: Motion, elapsed: float, tuning: Tuning) -> None:
    """What the cruise gains the sway loses; mostly along its direction, as far as that is known."""
    algebra.shrink(track, range(CRUISE, GYRO_BIAS), _CRUISE_MEMORY / (_CRUISE_MEMORY + elapsed))
    lasting_push = motion.push**2 / (motion.push + tuning.push_knee**2)
    variance = (tuning.cruise_walk**2 + tuning.push_gain**2 * lasting_push) * elapsed

    east, north = track.estimate[CRUISE], track.estimate[CRUISE + 1]
    along = east**2 + north**2
    any_way = 1.0 + track.covariance[CRUISE, CRUISE] + track.covariance[CRUISE + 1, CRUISE + 1]
    any_way += _SIDESLIP**2 * along
    variance /= along + any_way
    algebra.widen_along(track, SWAY, (-east, -north, east, north), variance)
    algebra.widen_along(track, SWAY, (-1.0, 0.0, 1.0, 0.0), variance * any_way)
    algebra.widen_along(track, SWAY, (0.0, -1.0, 0.0, 1.0), variance * any_way)


@jit
def is_lost(motion: Motion, track: Track, elapsed: float, steady: bool) -> bool:
    """Whether the tilt is plainly wrong, as after a shock that the gyro missed.

    A real push lengthens the force and leaves its vertical part; a wrong tilt only turns it.
    """
    east, north, vertical = trend = vector(motion.trend)
    lean = math.hypot(east, north)
    only_turned = abs(norm(trend) - motion.gravity) < 0.5 * (motion.gravity - vertical)
    if vertical < 0.0:
        motion.leaning += elapsed
    elif only_turned and lean > _STILL_LEAN:
        motion.leaning += elapsed * (1.0 if steady else min(lean / _MOVING_LEAN, 1.0) ** 3)
    else:
        motion.leaning = 0.0
    speed = math.hypot(track.estimate[CRUISE], track.estimate[CRUISE + 1]) + math.sqrt(motion.sway)
    return motion.leaning > _LEANING_TIME or speed > _FASTEST
