"""Where the tilt comes from: whatever carries the sensor does not accelerate away for ever.

A wrong tilt tips gravity into the horizontal, and so makes the velocity run away. The transient
part of that velocity is observed to be about zero. The velocity of travel is free to change only
while a sustained acceleration shows that it does.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import approach, hold_peak, quaternion, store, vector
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Z_AXIS, ZERO, Vector, add, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra, strapdown
from imu_fusion.kernels.state import (
    ATTITUDE,
    GRAVITY,
    GYRO_BIAS,
    HEADING,
    TRANSIENT,
    TRAVEL,
    Motion,
    Sensor,
    Track,
)
from imu_fusion.kernels.tuning import Tuning

UNLEVELLED_TILT = 0.3
"""rad of doubt about the tilt while levelling."""

_SHAKE_TIME = 0.15  # s: what is quicker is vibration, which goes nowhere.
_GRAVITY_MEMORY = 60.0  # s
_GRAVITY_RANGE = (9.3, 10.4)  # m/s^2 that a poor accelerometer may read
_USUAL_LENGTH_ERROR = 0.12  # m/s^2 of gravity, that the sensor's errors explain as well
_FASTEST = 120.0  # m/s: an estimate of more has run away.
_HARDEST_ACCELERATION = 2.5  # m/s^2
_SIDESLIP = 0.3  # The change of velocity across its direction, relative to that along it.
_STILL_LEAN, _MOVING_LEAN = 0.3, 2.0  # m/s^2 that may be put down to a wrong tilt
_LEANING_TIME = 2.0  # s
_SLOWEST_CIRCLE = 0.03  # rad/s
_LEVEL_GROUND = 0.06  # rad of tilting


@jit_part(inline=False)
def first_attitude(force: Vector, yaw: float) -> Quaternion:
    """The attitude that has `force` upward, and this ZYX yaw."""
    pitch = math.atan2(-force[0], math.hypot(force[1], force[2]))
    return rotations.from_rpy(math.atan2(force[1], force[2]), pitch, yaw)


@jit_part
def begin_levelling(motion: Motion) -> None:
    """For a while the force is simply averaged, since the first tilt may be far from linear."""
    motion.levelling = True
    motion.age = motion.levelled = motion.agitation = motion.leaning = motion.unseen = 0.0
    motion.uncircled = 0.0
    store(motion.smoothed, scale(Z_AXIS, GRAVITY))


@jit_part
def keep_levelling(motion: Motion, track: Track, dt: float) -> Vector:
    """The mean direction of the force since levelling began, in the sensor's present frame."""
    total = add(scale(Z_AXIS, motion.levelled), vector(track.impulse))
    motion.levelled = norm(total)
    motion.age += dt
    approach(motion.smoothed, scale(vector(track.impulse), 1.0 / dt), dt / (dt + _SHAKE_TIME))
    acceleration = subtract(vector(motion.smoothed), scale(Z_AXIS, GRAVITY))
    motion.agitation += min(dot(acceleration, acceleration), GRAVITY**2) * dt
    return rotations.rotate(rotations.conjugate(quaternion(track.attitude)), total)


@jit_part(inline=False)
def level(track: Track, force: Vector) -> None:
    """Tilt the attitude until `force` is upward."""
    turn = rotations.between(rotations.rotate(quaternion(track.attitude), force), Z_AXIS)
    store(track.attitude, rotations.normalize(rotations.multiply(turn, quaternion(track.attitude))))
    store(track.impulse, ZERO)
    track.turned = 0.0


@jit_part
def end_levelling(motion: Motion, track: Track, sensor: Sensor, tuning: Tuning) -> None:
    """Guess from the first moments what kind of motion this is."""
    motion.levelling = False
    length = motion.levelled / motion.age
    motion.gravity = _plausible_gravity(length)
    for force in (motion.smoothed, motion.trend, motion.baseline):
        store(force, scale(Z_AXIS, motion.gravity))
    motion.transient = motion.sustained = motion.tilting = 0.0
    store(motion.usual_up, strapdown.up(track))
    motion.oscillation = tuning.agitation_time**2 * motion.agitation / motion.age
    if sensor.steady_time < 0.5 * motion.age:
        tilting = norm(cross(vector(sensor.steady_gyr), strapdown.up(track)))
        motion.sustained = tuning.sustained_prior**2 / (1.0 + (tilting / tuning.calm_rate) ** 2)
    doubt = (length - GRAVITY) ** 2 / ((length - GRAVITY) ** 2 + _USUAL_LENGTH_ERROR**2)
    motion.unseen = doubt * math.sqrt(max(length**2 - GRAVITY**2, 0.0))


@jit_part(inline=False)
def set_priors(track: Track, motion: Motion, tuning: Tuning) -> None:
    """Levelling has taken the change of velocity, over gravity times its duration, for tilt."""
    store(track.estimate[TRANSIENT:], (0.0, 0.0, 0.0, 0.0))
    variance = tuning.transient_prior**2 + tuning.start_gain**2 * motion.oscillation
    tilt = 1.0 / (GRAVITY * motion.age)
    algebra.reopen(
        track, range(ATTITUDE, HEADING), math.sqrt(tuning.tilt_prior**2 + variance * tilt**2)
    )
    algebra.reopen(track, range(TRANSIENT, TRAVEL), 0.0)
    algebra.widen_along(track, ATTITUDE, (0.0, tilt, 0.0, 1.0, 0.0), variance)
    algebra.widen_along(track, ATTITUDE, (-tilt, 0.0, 0.0, 0.0, 1.0), variance)
    algebra.reopen(track, range(TRAVEL, GYRO_BIAS), tuning.travel_prior)


@jit_part
def review(motion: Motion, track: Track, elapsed: float, tuning: Tuning) -> None:
    """Update the picture of the motion, once `track` has been predicted across the interval."""
    store(motion.impulse, vector(track.impulse))
    share = elapsed / (elapsed + tuning.trend_time)
    approach(motion.smoothed, scale(vector(track.impulse), 1.0 / elapsed), share)
    approach(motion.trend, vector(motion.smoothed), share)
    approach(motion.baseline, vector(motion.trend), elapsed / (elapsed + tuning.baseline_time))
    smoothed, trend = vector(motion.smoothed), vector(motion.trend)

    swing = _level_square(subtract(smoothed, trend))
    oscillation = tuning.trend_time**2 * swing
    motion.oscillation = hold_peak(
        motion.oscillation, oscillation, elapsed, tuning.oscillation_memory
    )
    sustained = min(
        _level_square(subtract(trend, vector(motion.baseline))), _HARDEST_ACCELERATION**2
    )
    sustained = max(sustained - tuning.reversal_gain**2 * motion.oscillation, 0.0)
    motion.sustained = hold_peak(motion.sustained, sustained, elapsed, tuning.sustained_memory)
    transient = _level_square(vector(track.estimate[TRANSIENT:]))
    motion.transient = hold_peak(motion.transient, transient, elapsed, tuning.transient_memory)
    motion.age += elapsed
    if motion.leaning == 0.0:
        surplus = track.impulse[2] - motion.gravity * elapsed
        change = surplus / min(motion.age, _GRAVITY_MEMORY)
        motion.gravity = _plausible_gravity(motion.gravity + change)


@jit_part
def watch_vertical(motion: Motion, track: Track, elapsed: float, tuning: Tuning) -> None:
    share, up = elapsed / (elapsed + min(motion.age, tuning.tilting_memory)), strapdown.up(track)
    stray = subtract(up, vector(motion.usual_up))
    motion.tilting += share * (dot(stray, stray) - motion.tilting)
    motion.turning += share * (dot(vector(track.rate), vector(track.rate)) - motion.turning)
    approach(motion.usual_up, up, share)
    straight = 1.0 / (1.0 + (circling_rate(track) / _SLOWEST_CIRCLE) ** 4)
    uneven = 1.0 - 1.0 / (1.0 + (motion.tilting / _LEVEL_GROUND**2) ** 2)
    motion.uncircled += elapsed * max(straight, uneven)


@jit_part
def circling_rate(track: Track) -> float:
    """The rate about the vertical, with what may wrongly have been taken for bias."""
    return abs(dot(vector(track.rate), strapdown.up(track))) + 2.0 * track.rest.turn_doubt


@jit_part
def blind_axis(motion: Motion, tuning: Tuning) -> Vector:
    """The usual vertical, as far as the bias about it is not to be learnt from the tilt.

    That bias tips the attitude in time with a slow rocking. But so does a lever arm, such as a
    ship's, move the sensor in time with it, and far more.
    """
    share = 1.0 - 1.0 / (1.0 + (motion.tilting / tuning.least_rocking**2) ** 2)
    share /= 1.0 + (motion.turning / tuning.brisk_rate**2) ** 3
    return scale(vector(motion.usual_up), math.sqrt(share) / (norm(vector(motion.usual_up)) + 1e-9))


@jit_part
def follow(motion: Motion, correction: Vector) -> None:
    """Tilt the remembered forces with the attitude, so that no correction looks like motion."""
    for force in (motion.smoothed, motion.trend, motion.baseline):
        force[0] += correction[1] * force[2]
        force[1] -= correction[0] * force[2]


@jit_part
def _level_square(v: Vector) -> float:
    return v[0] * v[0] + v[1] * v[1]


@jit_part
def _plausible_gravity(reading: float) -> float:
    return min(max(reading, _GRAVITY_RANGE[0]), _GRAVITY_RANGE[1])


@jit_part(inline=False)
def observe(track: Track, motion: Motion, elapsed: float, tuning: Tuning) -> None:
    """The transient velocity is about zero, give or take what it has lately been."""
    _let_travel_change(track, motion, elapsed, tuning)
    noise = tuning.transient_noise**2 + tuning.transient_gain**2 * motion.transient
    noise += tuning.oscillation_gain**2 * motion.oscillation
    for state in range(TRANSIENT, TRAVEL):
        track.jacobian[state] = 1.0
        algebra.observe(track, -track.estimate[state], noise / elapsed)


@jit_part
def _let_travel_change(track: Track, motion: Motion, elapsed: float, tuning: Tuning) -> None:
    """What travel gains, the transient loses; mostly along its direction, as far as is known."""
    sustained = motion.sustained**2 / (motion.sustained + tuning.sustained_knee**2)
    variance = (tuning.travel_walk**2 + tuning.sustained_gain**2 * sustained) * elapsed

    east, north = track.estimate[TRAVEL], track.estimate[TRAVEL + 1]
    along = east**2 + north**2
    any_way = 1.0 + track.covariance[TRAVEL, TRAVEL] + track.covariance[TRAVEL + 1, TRAVEL + 1]
    any_way += _SIDESLIP**2 * along
    variance /= along + any_way
    algebra.widen_along(track, TRANSIENT, (-east, -north, east, north), variance)
    algebra.widen_along(track, TRANSIENT, (-1.0, 0.0, 1.0, 0.0), variance * any_way)
    algebra.widen_along(track, TRANSIENT, (0.0, -1.0, 0.0, 1.0), variance * any_way)


@jit_part
def is_lost(motion: Motion, track: Track, elapsed: float, steady: bool) -> bool:
    """Whether the tilt is plainly wrong, as after a shock that the gyro missed.

    A real acceleration lengthens the force and leaves its vertical part; a wrong tilt only turns
    it. What was learnt as gravity may itself have been lengthened so.
    """
    east, north, vertical = trend = vector(motion.trend)
    lean, length = math.sqrt(east**2 + north**2), norm(trend)
    gravity = min(max(length, GRAVITY), motion.gravity)
    only_turned = abs(length - gravity) < 0.5 * (gravity - vertical)
    if vertical < 0.0:
        motion.leaning += elapsed
    elif only_turned and lean > _STILL_LEAN:
        motion.leaning += elapsed * (1.0 if steady else min(lean / _MOVING_LEAN, 1.0) ** 3)
    else:
        motion.leaning = 0.0
    speed_square = _level_square(vector(track.estimate[TRAVEL:])) + motion.transient
    return motion.leaning > _LEANING_TIME or speed_square > _FASTEST**2
