"""The default filter: two error-state Kalman filters, of which only one sees the field.

The inertial track gives the tilt, so no field can ever tip it. The aided track is a copy that also
models the magnetometer, and gives the heading. Both integrate every sample, and are corrected once
an interval from sums over it.
"""

from gyrokin_core import rotations
from gyrokin_core.jit import jit
from gyrokin_core.vectors import ZERO, Vector, add, norm, scale, subtract
from imu_fusion.kernels import algebra, bias, compass, gyro_scale, report, sensor, strapdown, tilt
from imu_fusion.kernels.records import store, vector
from imu_fusion.kernels.state import (
    ACCEL_BIAS,
    AT_REST,
    FIELD,
    FIELD_TIMEOUT,
    GYRO_BIAS,
    GYRO_SCALE,
    HEADING,
    INITIALIZED,
    State,
    Track,
)
from imu_fusion.kernels.tuning import Tuning

_LOST_ANGLE = 0.2  # rad by which a tilt is typically wrong when that is noticed
_UNSEEN_TURN = 0.1  # rad of doubt that a break in time adds to the heading
_GAP_STEPS = 3.0  # A step this many times the one before is a gap.
_BLIND_ANGLE = 0.05  # rad
_CALM_TUMBLE = 0.05  # rad/s: whatever tilts more than this is hardly a vehicle.


@jit
def advance(state: State, dt: float, gyr: Vector, acc: Vector, mag: Vector) -> None:
    """Take one raw sample. A zero `mag` means that no new field has come."""
    blind = _is_blind_gap(state, dt, gyr)
    if blind:  # The mean rate is the best guess at the heading, but the tilt is taken afresh.
        _integrate(state, dt, scale(add(gyr, vector(state.sensor.gyr)), 0.5), acc)
        dt = 0.0
    if blind or not state.running:
        _restart(state, acc)
    sensor.watch(state.sensor, state.tuning, dt, gyr, acc)
    _integrate(state, dt, gyr, acc)
    if mag != ZERO:
        _take_field(state, mag)
    if sensor.is_due(state.sensor):
        sensor.review(state.sensor)
        if state.motion.age < tilt.LEVELLING_TIME:
            _keep_levelling(state)
        else:
            _correct(state)
        sensor.begin_interval(state.sensor)
        report.gauge(state)
    report.publish(state)


@jit
def _integrate(state: State, dt: float, gyr: Vector, acc: Vector) -> None:
    strapdown.integrate(state.inertial, dt, gyr, acc)
    if state.compass.active:
        strapdown.integrate(state.aided, dt, gyr, acc)


@jit
def _is_blind_gap(state: State, dt: float, gyr: Vector) -> bool:
    """Whether samples are missing, and the rate has changed too much to tell the turn between."""
    usual, state.last_step = state.last_step, dt
    doubt = 0.5 * dt * norm(subtract(gyr, vector(state.sensor.gyr)))
    return 0.0 < _GAP_STEPS * usual < dt and doubt > _BLIND_ANGLE


@jit
def _restart(state: State, acc: Vector) -> None:
    sensor.begin_interval(state.sensor)
    if state.status & INITIALIZED:
        algebra.widen(state.inertial, range(HEADING, HEADING + 1), _UNSEEN_TURN**2)
        algebra.widen(state.aided, range(HEADING, HEADING + 1), _UNSEEN_TURN**2)
    else:
        _set_priors(state.inertial, state.tuning)
    state.status &= ~AT_REST
    tilt.begin_levelling(state.motion)
    _level(state, strapdown.calibrated_force(state.inertial, acc))
    report.gauge(state)


@jit
def _set_priors(track: Track, tuning: Tuning) -> None:
    store(track.attitude, rotations.IDENTITY)
    algebra.reopen(track, range(GYRO_BIAS, GYRO_SCALE), tuning.bias_prior)
    gyro_scale.set_priors(track, tuning)
    algebra.reopen(track, range(ACCEL_BIAS, FIELD), tuning.accel_bias_prior)


@jit
def _level(state: State, force: Vector) -> None:
    """Start both tracks' tilts afresh, and the heading too once a field comes."""
    tilt.level(state.inertial, force, state.tuning)
    if state.compass.active:
        tilt.level(state.aided, force, state.tuning)
        compass.begin_interval(state.compass, state.aided)
        state.compass.stale = True


@jit
def _keep_levelling(state: State) -> None:
    motion, tuning = state.motion, state.tuning
    _level(state, tilt.keep_levelling(motion, state.inertial, state.sensor))
    if motion.age < tilt.LEVELLING_TIME:
        return
    tumbling = tilt.tumbling(motion, state.inertial)
    if vector(state.reserve.up) == ZERO:
        bias.hold_back(state.reserve, state.inertial, tumbling, tuning)
    if state.sensor.steady_time < 0.5 * tilt.LEVELLING_TIME:
        motion.push = tuning.push_prior**2 / (1.0 + (tumbling / _CALM_TUMBLE) ** 2)


@jit
def _take_field(state: State, mag: Vector) -> None:
    if state.compass.lost or not state.compass.active:
        algebra.copy(state.aided, state.inertial)
        bias.grant(state.reserve, state.aided, state.reserve.share)
        compass.start(state.compass, state.aided, mag, state.tuning)
    # A reading that repeats exactly is held over from earlier, unless nothing moves.
    is_new = mag != vector(state.compass.previous) or state.sensor.steady_time > 0.0
    store(state.compass.previous, mag)
    if is_new or state.compass.stale:
        compass.collect(state.compass, state.aided, mag)
    if state.compass.stale:
        compass.adopt(state.compass, state.aided)
        report.gauge(state)


@jit
def _correct(state: State) -> None:
    at_rest = _correct_inertial(state)
    if state.compass.active:
        at_rest = _correct_aided(state)
    state.status = state.status | AT_REST if at_rest else state.status & ~AT_REST
    steady = bias.may_be_rest(state.sensor)
    if tilt.is_lost(state.motion, state.inertial, state.sensor.elapsed, steady):
        # The sooner the tilt was lost, the larger the bias that may have been the cause.
        doubt = _LOST_ANGLE / min(max(state.motion.age, 5.0), 60.0)
        bias.doubt_level_axes(state.inertial, doubt)
        bias.doubt_level_axes(state.aided, doubt)
        tilt.begin_levelling(state.motion)


@jit
def _correct_inertial(state: State) -> bool:
    """Return whether the sensor is at rest, as this track sees it."""
    track, motion, tuning = state.inertial, state.motion, state.tuning
    gyro_scale.reconsider(track, state.sensor, tuning)
    strapdown.predict(track, state.sensor, tuning)
    tilt.review(motion, track, state.sensor, tuning)
    if state.reserve.share > 0.0:
        bias.release(state.reserve, track, state.sensor, tilt.tumbling(motion, track), tuning)
    at_rest = bias.may_be_rest(state.sensor) and bias.observe_rest(track, state.sensor, tuning, 3)
    tilt.observe(track, motion, state.sensor.elapsed, tuning)
    strapdown.begin_interval(track)
    return at_rest


@jit
def _correct_aided(state: State) -> bool:
    """Return whether the sensor is at rest, as this track sees it."""
    track, tuning = state.aided, state.tuning
    gyro_scale.reconsider(track, state.sensor, tuning)
    strapdown.predict(track, state.sensor, tuning)
    steady = bias.may_be_rest(state.sensor)
    at_rest = steady and _observe_aided_rest(state)
    disputed = steady and not at_rest
    tilt.observe(track, state.motion, state.sensor.elapsed, tuning)
    if state.compass.count > 0:
        if disputed:
            bias.leave_to_field(track, state.sensor)
        compass.observe(state.compass, track, state.sensor, disputed, tuning)
    strapdown.begin_interval(track)
    compass.begin_interval(state.compass, track)
    return at_rest


@jit
def _observe_aided_rest(state: State) -> bool:
    """The field has a say in whether the steady rate about the vertical is bias or a turn."""
    agreed = bias.field_agrees(state.aided, state.sensor) and not compass.is_slipping(state.compass)
    agreed |= state.field_age > FIELD_TIMEOUT
    accepted = bias.observe_rest(state.aided, state.sensor, state.tuning, 3 if agreed else 2)
    return accepted and agreed
