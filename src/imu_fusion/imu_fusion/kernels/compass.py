"""Where the heading comes from: the magnetic field, as far as it can be believed.

The local field is estimated as a free vector in the aided track's own world, whose heading is
arbitrary. That keeps the model linear however wrong the first idea of north was.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import hold_peak, quaternion, store, vector
from gyrokin_core.vectors import Z_AXIS, ZERO, Vector, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra
from imu_fusion.kernels.sensor import turning
from imu_fusion.kernels.state import (
    ATTITUDE,
    DELAY,
    FIELD,
    GYRO_BIAS,
    GYRO_SCALE,
    HARD_IRON,
    HEADING,
    SIZE,
    SOFT_IRON,
    Compass,
    Sensor,
    Track,
)
from imu_fusion.kernels.strapdown import transform, turn_by
from imu_fusion.kernels.tuning import Tuning

_GROSS_MISFIT = 0.15**2
_SLIP = (0.035**2, 0.08**2)
_WEAKEST, _STRONGEST = 0.05, 4.0  # Beyond these, a reading is not a field in this unit at all.
_PATIENCE = (2.0, 30.0)  # s before a misfitting field is adopted: at least, and at most in motion
_PROOF_TIME = 5.0  # s of turning that would have shown up hard iron from the start
_FARTHEST_IRON_WALK = 0.02
_DISPUTED_NOISE = 0.2  # Steady readings have steady errors, so a rate shows more sharply in them.
_BIAS_DOUBT = 0.002  # rad/s, added when a field is given up: the gyro may have been to blame.


@jit_part(inline=False)
def start(compass: Compass, track: Track, mag: Vector, tuning: Tuning) -> None:
    """Extend a copy of the inertial track with the field's states."""
    field = subtract(mag, vector(compass.offset))
    compass.unit = max(norm(field), 1e-3 * norm(mag))
    compass.active, compass.stale, compass.lost = True, True, False
    track.size = SIZE
    algebra.reopen(track, range(HEADING, HEADING + 1), 0.0)
    algebra.reopen(track, range(HARD_IRON, SOFT_IRON), tuning.hard_iron_prior)
    algebra.reopen(track, range(SOFT_IRON, DELAY), tuning.soft_iron_prior)
    algebra.reopen(track, range(DELAY, DELAY + 1), tuning.delay_prior)
    begin_interval(compass, track)


@jit_part(inline=False)
def adopt(compass: Compass, track: Track) -> None:
    """Take the mean of the interval's samples for the local field."""
    field = _mean_field(compass)
    store(track.estimate[FIELD:], scale(field, _STRONGEST / max(norm(field), _STRONGEST)))
    compass.stale = False
    algebra.reopen(track, range(FIELD, HARD_IRON), 1.0)
    store(compass.first_attitude, quaternion(track.attitude))
    compass.misfit = compass.misshape = 0.0
    compass.trusted = compass.proven = compass.doubted = 0.0
    _face_north(track)


@jit_part
def collect(compass: Compass, track: Track, mag: Vector) -> None:
    """Add one sample to the interval's sums: field = R(t - delay) (mag - hard - soft field)."""
    estimate, rate = track.estimate, vector(track.rate)
    then = rotations.multiply(quaternion(track.attitude), turn_by(scale(rate, -estimate[DELAY])))
    # Derivatives use the expected field: the measured one would correlate with its own noise.
    expected = rotations.rotate(rotations.conjugate(then), vector(estimate[FIELD:]))
    field = scale(subtract(mag, vector(compass.offset)), 1.0 / compass.unit)
    field = subtract(field, vector(estimate[HARD_IRON:]))
    field = subtract(field, transform(estimate[SOFT_IRON:], expected))

    compass.count += 1
    to_world, sweep = rotations.to_matrix(then), cross(rate, expected)
    for axis in range(3):
        compass.total[axis] += dot(to_world[axis], field)
        compass.jacobian[axis, DELAY] += dot(to_world[axis], sweep)
    algebra.add_sensitivity(compass.jacobian, HARD_IRON, to_world, 1.0, expected)


@jit_part
def _mean_field(compass: Compass) -> Vector:
    return scale(vector(compass.total), 1.0 / compass.count)


@jit_part
def is_disturbed(compass: Compass) -> bool:
    return compass.misfit > _GROSS_MISFIT


@jit_part
def is_slipping(compass: Compass) -> bool:
    """Whether the field is a few degrees off, as a slow turn leaves it, and no more."""
    return _SLIP[0] < compass.misfit < _SLIP[1]


@jit_part(inline=False)
def observe(compass: Compass, track: Track, sensor: Sensor, disputed: bool, tuning: Tuning) -> None:
    """Correct by the interval's samples. `disputed`: they are steady, but may not be at rest."""
    measured = _mean_field(compass)
    plausible = _WEAKEST < norm(measured) < _STRONGEST
    if (
        plausible
        and max(track.covariance[ATTITUDE, ATTITUDE], sensor.hidden_angle) > tuning.settled_tilt**2
    ):
        adopt(compass, track)
        return
    residual = subtract(measured, vector(track.estimate[FIELD:]))
    turn = turning(sensor, vector(track.estimate[GYRO_BIAS:]), tuning)
    misfit = dot(residual, residual) if plausible else 1.0
    if _outlasts_patience(compass, misfit, sensor.elapsed, turn, tuning):
        compass.lost = not plausible
        if plausible:
            algebra.widen(track, range(GYRO_BIAS, GYRO_SCALE), _BIAS_DOUBT**2)
            adopt(compass, track)
    elif plausible:
        _let_field_change(track, sensor.elapsed * turn, tuning)
        _let_heading_drift(track, sensor, 1.0 if disputed else turn, tuning)
        _suspect_iron(compass, track, turn * sensor.elapsed, tuning)
        for axis in range(3):
            noise = tuning.field_noise if axis < 2 else tuning.vertical_field_noise
            noise *= _DISPUTED_NOISE if disputed else 1.0
            variance = noise**2 + tuning.misfit_gain**2 * _gross_part(compass.misfit) / (
                turn + tuning.still_misfit
            )
            _load_jacobian(compass, track, axis)
            algebra.observe(track, residual[axis], variance / sensor.elapsed)


@jit_part
def _outlasts_patience(
    compass: Compass, misfit: float, elapsed: float, turn: float, tuning: Tuning
) -> bool:
    """A field is given up once doubted for twice as long as trusted; sooner if the gyro is busy."""
    compass.misfit = hold_peak(compass.misfit, misfit, elapsed, tuning.misfit_memory)
    if misfit > _GROSS_MISFIT:
        compass.doubted += elapsed
    else:
        compass.trusted += elapsed
        compass.proven += turn * elapsed
        compass.doubted = max(compass.doubted - elapsed, 0.0)
    least, most = _PATIENCE
    return compass.doubted > least + 2.0 * compass.trusted or turn * compass.doubted > most


@jit_part
def _gross_part(misfit: float) -> float:
    return misfit * misfit / (misfit + _GROSS_MISFIT)


@jit_part
def _let_field_change(track: Track, turning_time: float, tuning: Tuning) -> None:
    """Strength and dip vary from place to place, and the hard iron a little with them."""
    east, north, _ = vector(track.estimate[FIELD:])
    walk = tuning.dip_walk**2 * turning_time
    algebra.widen_along(track, FIELD, Z_AXIS, walk)
    algebra.widen_along(track, FIELD, (east, north, 0.0), walk / (east**2 + north**2 + 1e-9))
    iron_walk = tuning.hard_iron_walk**2 * turning_time
    algebra.wander(track, range(HARD_IRON, SOFT_IRON), iron_walk, _FARTHEST_IRON_WALK)


@jit_part
def _let_heading_drift(track: Track, sensor: Sensor, turn: float, tuning: Tuning) -> None:
    """A noisy gyro is likely poor in other ways too, and so leans more on the field."""
    heading_walk = tuning.heading_walk**2
    if sensor.still_density > 0.0:
        heading_walk = min(tuning.heading_walk_gain**2 * sensor.still_density, 2.0 * heading_walk)
    algebra.widen(track, range(HEADING, HEADING + 1), heading_walk * turn * sensor.elapsed)


@jit_part
def _suspect_iron(compass: Compass, track: Track, turning_time: float, tuning: Tuning) -> None:
    """A field of the wrong strength or dip may be a magnet on the sensor: turning will tell."""
    east, north, up = _mean_field(compass)
    local_east, local_north, local_up = vector(track.estimate[FIELD:])
    level_error = math.hypot(east, north) - math.hypot(local_east, local_north)
    misshape = level_error**2 + (up - local_up) ** 2
    compass.misshape = hold_peak(compass.misshape, misshape, turning_time, tuning.misshape_memory)
    suspicion = _gross_part(compass.misshape) * turning_time
    algebra.widen(track, range(HARD_IRON, SOFT_IRON), tuning.new_iron_gain**2 * suspicion)
    # If it was there from the start, the adopted field is wrong by just as much.
    suspicion *= tuning.old_iron_gain**2 * math.exp(-compass.proven / _PROOF_TIME)
    if suspicion > 1e-10:
        for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
            in_field = rotations.rotate(quaternion(compass.first_attitude), scale(axis, -1.0))
            algebra.widen_along(track, FIELD, in_field + axis, suspicion)


@jit_part
def _load_jacobian(compass: Compass, track: Track, axis: int) -> None:
    """residual = field error + field x attitude error + the sensor's errors, as summed."""
    east, north, up = vector(track.estimate[FIELD:])
    by_attitude = ((0.0, -up, north), (up, 0.0, -east), (-north, east, 0.0))
    store(track.jacobian[ATTITUDE:], by_attitude[axis])
    track.jacobian[FIELD + axis] = 1.0
    for index in range(HARD_IRON, SIZE):
        track.jacobian[index] = compass.jacobian[axis, index] / compass.count


@jit_part
def begin_interval(compass: Compass, track: Track) -> None:
    compass.count = 0
    store(compass.total, ZERO)
    for axis in range(3):
        for index in range(HARD_IRON, SIZE):
            compass.jacobian[axis, index] = 0.0
    _face_north(track)


@jit_part
def _face_north(track: Track) -> None:
    bearing = math.atan2(track.estimate[FIELD], track.estimate[FIELD + 1])
    store(track.north, (math.cos(0.5 * bearing), 0.0, 0.0, math.sin(0.5 * bearing)))


@jit_part
def heading_variance(track: Track) -> float:
    """That of the track's heading plus the bearing of its field."""
    east, north, _ = vector(track.estimate[FIELD:])
    level = east**2 + north**2 + 1e-12
    bearing_by = (north / level, -east / level, 0.0)
    return float(
        track.covariance[HEADING, HEADING]
        + 2.0 * dot(bearing_by, vector(track.covariance[HEADING][FIELD:]))
        + algebra.variance_along(track, FIELD, bearing_by)
        + 1e-9 / level  # A vertical field has no bearing.
    )
