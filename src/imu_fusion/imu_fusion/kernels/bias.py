"""Learning the gyro's bias, and refusing to learn it from what only looks like one.

At rest the gyro reads its own bias, but a steady turn looks much the same. In motion, the bias
about an axis that stays vertical leaves so faint a trace that any misjudged acceleration would
swamp it: so the doubt about it is held in reserve until the sensor rests or tumbles.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit
from gyrokin_core.vectors import Vector, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra, strapdown
from imu_fusion.kernels.records import quaternion, store, vector
from imu_fusion.kernels.sensor import REST_TIME
from imu_fusion.kernels.state import GYRO_BIAS, GYRO_SCALE, Reserve, Sensor, Track
from imu_fusion.kernels.tuning import Tuning

_LARGEST_BIAS = math.radians(12.0)  # rad/s, on any axis
_USUAL_BIAS = math.radians(1.0)
_UNKNOWN_BIAS = 0.02  # rad/s of doubt, above which any steady reading is believed
_SLOWEST_TURN = 0.002  # rad/s: anything slower is always taken for bias.
_SECOND_THOUGHTS = 3.0  # s of steady readings that can overturn what was learnt
_LEVEL_ERROR = 0.05  # rad
_CREEP = 0.005  # rad that the sensor may turn while its readings count as steady
_TILTED = math.cos(math.radians(45.0))
_DISPUTED_WALK = 3e-4  # rad/s, while the field is to tell a steady turn from a change of bias


@jit
def hold_back(reserve: Reserve, track: Track, tumbling: float, tuning: Tuning) -> None:
    """Set the first doubt: about level axes, the bias cannot be much more than what they read."""
    prior = tuning.bias_prior**2
    level = min(tuning.level_bias_prior**2 + tumbling**2, prior)
    reserve.any_axis = prior - level
    reserve.vertical = level - tuning.vertical_bias_prior**2
    reserve.share = 1.0
    store(reserve.up, strapdown.up(track))
    grant(reserve, track, -1.0)


@jit
def grant(reserve: Reserve, track: Track, share: float) -> None:
    algebra.widen(track, range(GYRO_BIAS, GYRO_SCALE), share * reserve.any_axis)
    algebra.widen_along(track, GYRO_BIAS, vector(reserve.up), share * reserve.vertical)


@jit
def release(
    reserve: Reserve, track: Track, sensor: Sensor, tumbling: float, tuning: Tuning
) -> None:
    """Grant as much of the reserve as the motion can now settle."""
    keep = max(1.0 - (tumbling / tuning.tumble_rate) ** 4, 0.0)
    if may_be_rest(sensor) or dot(strapdown.up(track), vector(reserve.up)) < _TILTED:
        keep = 0.0
    if keep < reserve.share:
        grant(reserve, track, reserve.share - keep)
        reserve.share = keep


@jit
def doubt_level_axes(track: Track, sigma: float) -> None:
    east, north, _ = rotations.to_matrix(quaternion(track.attitude))
    algebra.widen_along(track, GYRO_BIAS, east, sigma**2)
    algebra.widen_along(track, GYRO_BIAS, north, sigma**2)


@jit
def may_be_rest(sensor: Sensor) -> bool:
    x, y, z = vector(sensor.steady_gyr)
    return sensor.steady_time > REST_TIME and max(abs(x), abs(y), abs(z)) < _LARGEST_BIAS


@jit
def field_agrees(track: Track, sensor: Sensor) -> bool:
    """Whether the bias that the field has led to accounts for most of the steady vertical rate."""
    up = strapdown.up(track)
    allowed = 0.3 * abs(dot(up, vector(sensor.steady_gyr))) + _SLOWEST_TURN
    allowed += 3.0 * math.sqrt(_steady_noise(sensor))
    return abs(dot(up, _excess(track, sensor))) < allowed


@jit
def leave_to_field(track: Track, sensor: Sensor) -> None:
    algebra.widen_along(track, GYRO_BIAS, strapdown.up(track), _DISPUTED_WALK**2 * sensor.elapsed)


@jit
def observe_rest(track: Track, sensor: Sensor, tuning: Tuning, axes: int) -> bool:
    """Take steady readings for the bias, if they are near enough to it; say whether they were.

    With `axes` 2 rather than 3, only the part about level axes is taken.
    """
    if sensor.steady_time > _SECOND_THOUGHTS:
        _reconsider(track, sensor)
    excess = _excess(track, sensor)
    size = norm(excess)
    doubt = algebra.variance_along(track, GYRO_BIAS, scale(excess, 1.0 / (size + 1e-12)))
    allowed = 16.0 * (doubt + _steady_noise(sensor)) + _SLOWEST_TURN**2
    if doubt < _UNKNOWN_BIAS**2 and size**2 > allowed:
        return False

    noise = sensor.gyro_variance / sensor.count + tuning.rest_noise**2 / sensor.elapsed
    noise += (_CREEP / sensor.steady_time) ** 2
    if axes < 3:  # The vertical rate leaks in through the tilt's error.
        noise += (_LEVEL_ERROR * size) ** 2
    world_axes = rotations.to_matrix(quaternion(track.attitude))
    for axis in range(axes):
        store(track.jacobian[GYRO_BIAS:], world_axes[axis])
        algebra.observe(track, dot(world_axes[axis], excess), noise)
    return True


@jit
def _reconsider(track: Track, sensor: Sensor) -> None:
    """Reopen a bias that steady readings contradict in a way that no turn can explain."""
    up, excess = strapdown.up(track), _excess(track, sensor)
    learnt, read = dot(up, vector(track.estimate[GYRO_BIAS:])), dot(up, vector(sensor.steady_gyr))
    was_a_turn = abs(learnt) > _USUAL_BIAS + 4.0 * abs(read)
    would_tilt = norm(cross(up, excess)) > max(2.0 * _SLOWEST_TURN, 0.5 * abs(dot(up, excess)))
    if was_a_turn or would_tilt:
        algebra.widen_along(track, GYRO_BIAS, excess, 1.0)


@jit
def _steady_noise(sensor: Sensor) -> float:
    """The variance of the steady mean."""
    return sensor.still_density / min(max(sensor.steady_time, REST_TIME), _SECOND_THOUGHTS)


@jit
def _excess(track: Track, sensor: Sensor) -> Vector:
    return subtract(vector(sensor.steady_gyr), vector(track.estimate[GYRO_BIAS:]))
