"""Telling rest, where the gyro reads its own bias, from a steady turn, which looks much the same.

A turn that leaves the accelerometer steady can only be about the vertical. So the two are weighed
as hypotheses: the reading is the bias, or the bias plus a rate about the vertical. The one that
loses is not forgotten, but widens the covariance that is reported.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.vectors import Vector, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra, bias_prior, odometry, strapdown
from imu_fusion.kernels.sensor import REST_TIME
from imu_fusion.kernels.state import (
    AT_REST,
    FIELD_IN_USE,
    GYRO_BIAS,
    HEADING,
    SIZE,
    TIMEOUT,
    Sensor,
    State,
    Track,
)
from imu_fusion.kernels.symmetric import IDENTITY, NOTHING, outer, plus

_LARGEST_BIAS = math.radians(15.0)  # rad/s, on any axis
_USUAL_BIAS = math.radians(1.0)
_TURN_RATE = math.radians(12.0)  # rad/s: the prior on a steady turn
# The odds on such a turn: with the wheels still, with no odometry, and with the wheels turning.
_TURN_ODDS = (0.01, 0.03, 1.0)
_SLOWEST_TURN = 0.002  # rad/s: anything slower is always taken for bias.
_BIAS_STEP = (math.radians(0.33), math.radians(3.0))  # rad/s: at once, and in the end
_BIAS_DRIFT = (math.radians(0.005), math.radians(0.0005))  # rad/s^2: unwatched, and while steady
_SECOND_THOUGHTS = 3.0  # s of steady readings that can overturn what was learnt
_QUIET = 4.0  # Up to this many times the variance at rest, nothing shakes the accelerometer.
_LEVEL_ERROR = 0.05  # rad
_CREEP = 0.005  # rad that the sensor may turn while its readings count as steady
_DISPUTED_WALK = 3e-4  # rad/s, while the field is to tell a steady turn from a change of bias
_LARGEST_DOUBT = 0.45  # Of a rate that may or may not be real: that puts both within 3 sigma.


@jit_part
def is_steady(sensor: Sensor) -> bool:
    """Whether the readings have hardly changed, and could be those of a gyro at rest."""
    x, y, z = vector(sensor.steady_gyr)
    return sensor.steady_time > REST_TIME and max(abs(x), abs(y), abs(z)) < _LARGEST_BIAS


@jit_part(inline=False)
def judge(state: State, track: Track, allowed: bool) -> bool:
    """Whether the interval was rest, which it can be only if `allowed`."""
    rest, sensor = track.rest, state.sensor
    rest.angle_doubt += (rest.turn_doubt + rest.bias_doubt) * sensor.elapsed
    rest.since += sensor.elapsed
    rest.bias_doubt = 0.0
    if not is_steady(sensor):
        rest.counted = False
        return False
    if not allowed:
        return False
    if sensor.steady_time > _SECOND_THOUGHTS:
        _reconsider(state, track)
    excess = _excess(track, sensor)
    vertical, chance = abs(dot(strapdown.up(track), excess)), 1.0
    field_shows_rest = state.status & FIELD_IN_USE and state.status & AT_REST
    if norm(excess) > _SLOWEST_TURN and not (field_shows_rest and track.size < SIZE):
        chance = _chance_of_rest(state, track)
    if chance < 0.5:
        stepped = 1.0 / (1.0 + (vertical / _BIAS_STEP[1]) ** 4)
        rest.bias_doubt = _doubt(vertical, max(chance, stepped))
        return False

    if not rest.counted:
        rest.spells += 1
        rest.turn_doubt = _doubt(vertical, 1.0 - chance) if rest.spells == 1 else 0.0
        rest.angle_doubt += rest.turn_doubt * (sensor.steady_time + sensor.elapsed)
    if rest.quietest == 0.0 or sensor.accel_variance < rest.quietest:
        rest.quietest = sensor.accel_variance + 1e-9
    rest.counted, rest.since = True, 0.0
    return True


@jit_part
def _doubt(rate: float, chance: float) -> float:
    return rate * min(2.0 * math.sqrt(chance), _LARGEST_DOUBT)


@jit_part
def _chance_of_rest(state: State, track: Track) -> float:
    sensor = state.sensor
    reading = vector(sensor.steady_gyr)
    noise = plus(NOTHING, IDENTITY, _steady_noise(sensor) + (0.25 * _SLOWEST_TURN) ** 2)
    turn_noise = plus(noise, outer(strapdown.up(track)), _TURN_RATE**2)
    odds = _TURN_ODDS[1]
    if state.odometry.age <= TIMEOUT:
        odds = _TURN_ODDS[2] if odometry.is_driving(state.odometry) else _TURN_ODDS[0]
    resting = bias_prior.likelihood(state, track, reading, noise)
    turning = odds * bias_prior.likelihood(state, track, reading, turn_noise)
    return resting / (resting + turning + 1e-9)


@jit_part
def _reconsider(state: State, track: Track) -> None:
    """Reopen a bias that steady readings contradict, where a turn is not the likely cause."""
    sensor, up, excess = state.sensor, strapdown.up(track), _excess(track, state.sensor)
    if dot(excess, excess) < 12.0 * _steady_noise(sensor):
        return
    learnt = dot(up, subtract(vector(track.estimate[GYRO_BIAS:]), vector(state.given[GYRO_BIAS:])))
    vertical = dot(up, excess)
    if track.rest.spells <= 1 and abs(learnt) > _USUAL_BIAS + 4.0 * abs(learnt + vertical):
        # The first rest was a turn, and the heading has been losing that rate ever since.
        lost = -vertical * state.motion.age
        algebra.widen_along(track, HEADING, (lost, 0.0, 0.0, 0.0, 0.0, *scale(up, vertical)), 1.0)
        track.rest.angle_doubt = 0.0
    would_tilt = norm(cross(up, excess)) > max(2.0 * _SLOWEST_TURN, 0.5 * abs(vertical))
    if would_tilt or norm(excess) < _possible_step(state, track):
        algebra.widen_along(track, GYRO_BIAS, excess, 1.0)


@jit_part
def _possible_step(state: State, track: Track) -> float:
    """How far the bias may have moved since the last rest, as it does with the temperature."""
    sensor, rest = state.sensor, track.rest
    if sensor.accel_variance > _QUIET * rest.quietest or odometry.is_driving(state.odometry):
        return 0.0
    watched = min(sensor.steady_time, rest.since)
    drift = _BIAS_DRIFT[0] * (rest.since - watched) + _BIAS_DRIFT[1] * watched
    return min(_BIAS_STEP[0] + drift, _BIAS_STEP[1])


@jit_part(inline=False)
def observe(state: State, track: Track, axes: int) -> None:
    """Take the steady reading for the bias: with `axes` 2 rather than 3, only about level axes."""
    sensor, excess = state.sensor, _excess(track, state.sensor)
    noise = sensor.gyro_variance / sensor.count + state.tuning.rest_noise**2 / sensor.elapsed
    noise += (_CREEP / sensor.steady_time) ** 2
    if axes < 3:  # The vertical rate leaks in through the tilt's error.
        noise += _LEVEL_ERROR**2 * dot(excess, excess)
    world_axes = rotations.to_matrix(quaternion(track.attitude))
    for axis in range(axes):
        store(track.jacobian[GYRO_BIAS:], world_axes[axis])
        algebra.observe(track, dot(world_axes[axis], excess), noise)


@jit_part
def field_agrees(track: Track, sensor: Sensor) -> bool:
    """Whether the bias that the field has led to accounts for most of the steady vertical rate."""
    up = strapdown.up(track)
    allowed = 0.3 * abs(dot(up, vector(sensor.steady_gyr))) + _SLOWEST_TURN
    allowed += 3.0 * math.sqrt(_steady_noise(sensor))
    return abs(dot(up, _excess(track, sensor))) < allowed


@jit_part
def leave_to_field(track: Track, sensor: Sensor) -> None:
    algebra.widen_along(track, GYRO_BIAS, strapdown.up(track), _DISPUTED_WALK**2 * sensor.elapsed)


@jit_part
def doubt_level_axes(track: Track, sigma: float) -> None:
    east, north, _ = rotations.to_matrix(quaternion(track.attitude))
    algebra.widen_along(track, GYRO_BIAS, east, sigma**2)
    algebra.widen_along(track, GYRO_BIAS, north, sigma**2)


@jit_part
def _steady_noise(sensor: Sensor) -> float:
    """The variance of the steady mean."""
    return sensor.still_density / min(max(sensor.steady_time, REST_TIME), _SECOND_THOUGHTS)


@jit_part
def _excess(track: Track, sensor: Sensor) -> Vector:
    return subtract(vector(sensor.steady_gyr), vector(track.estimate[GYRO_BIAS:]))
