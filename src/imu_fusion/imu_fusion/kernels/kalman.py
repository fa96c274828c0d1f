"""The default filter: up to three error-state Kalman filters, called tracks, side by side.

The inertial track sees the IMU alone, so no other sensor can tip it. The aided track is a copy
that also models the magnetometer, and gives the heading. The wheeled track is one that also sees
the odometry. All integrate every sample, and are corrected once an interval from sums over it.
"""

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.vectors import ZERO, Vector, add, norm, scale, subtract
from imu_fusion.kernels import (
    algebra,
    bias_prior,
    compass,
    field_check,
    heavy_tails,
    odometry,
    report,
    rest,
    sensor,
    strapdown,
    tilt,
)
from imu_fusion.kernels.state import (
    ABSENT,
    AT_REST,
    ATTITUDE,
    GYRO_BIAS,
    GYRO_SCALE,
    HEADING,
    INITIALIZED,
    TIMEOUT,
    State,
    Track,
)

_LOST_ANGLE = 0.2  # rad by which a tilt is typically wrong when that is noticed
_UNSEEN_TURN = 0.1  # rad of doubt that any break in time adds to the heading
_GAP_STEPS = 3.0  # A step this many times the one before is a gap.
_SURPRISE = 0.04  # rad/s of bias, found at once
_BLIND_ANGLE = 0.05  # rad


@jit_part
def advance(state: State, dt: float, gyr: Vector, acc: Vector, mag: Vector) -> None:
    """Take one raw sample. A zero `mag` means that no new field has come."""
    if _is_blind_gap(state, dt, gyr) or not state.running:
        _restart(state, dt, gyr, acc)
        dt = 0.0
    sensor.watch(state.sensor, state.tuning, dt, gyr, acc)
    strapdown.integrate(state.inertial, dt, gyr, acc)
    if state.compass.active:
        strapdown.integrate(state.aided, dt, gyr, acc)
    if state.odometry.active:
        strapdown.integrate(state.wheeled, dt, gyr, acc)
    if state.motion.levelling and dt > 0.0:
        force = tilt.keep_levelling(state.motion, state.inertial, dt)
        _level(state, force if vector(state.start_up) == ZERO else strapdown.up(state.inertial))
    if mag != ZERO:
        _take_field(state, mag)
    if state.odometry.age == 0.0:
        _take_velocity(state)
    if sensor.is_due(state.sensor):
        _end_interval(state)
    report.publish(state)


@jit_part
def _is_blind_gap(state: State, dt: float, gyr: Vector) -> bool:
    """Whether samples are missing, and the rate has changed too much to tell the turn between."""
    usual, state.last_step = state.last_step, dt
    if not 0.0 < _GAP_STEPS * usual < dt:
        return False
    return 0.5 * dt * norm(subtract(gyr, vector(state.sensor.gyr))) > _BLIND_ANGLE


@jit_part(inline=False)
def _restart(state: State, dt: float, gyr: Vector, acc: Vector) -> None:
    """Take the tilt afresh, after a gap of `dt` seconds, or after a break in time if that is 0."""
    inertial = state.inertial
    force = strapdown.calibrated_force(inertial, acc)
    if state.status & INITIALIZED:
        before, after = vector(inertial.rate), strapdown.calibrated_rate(inertial, gyr)
        doubt = _UNSEEN_TURN + 0.5 * dt * norm(subtract(after, before))
        doubt += state.gap * max(norm(before), norm(after))
        turn = rotations.from_rotation_vector(scale(add(before, after), 0.5 * dt))
        for track in (inertial, state.aided):
            store(track.attitude, rotations.multiply(quaternion(track.attitude), turn))
            algebra.widen(track, range(HEADING, HEADING + 1), min(doubt, 3.0) ** 2)
    else:
        force = force if vector(state.start_up) == ZERO else vector(state.start_up)
        store(inertial.attitude, tilt.first_attitude(force, state.start_yaw))
        store(inertial.north, rotations.IDENTITY)
        algebra.reopen(inertial, range(GYRO_BIAS, GYRO_SCALE), state.tuning.widest_bias)
        heavy_tails.set_priors(inertial, state.tuning)
        bias_prior.settle(state, inertial)
    state.gap = 0.0
    state.status &= ~AT_REST
    state.odometry.active = False
    store(state.field_check.attitude, (0.0, 0.0, 0.0, 0.0))
    sensor.begin_interval(state.sensor)
    tilt.begin_levelling(state.motion)
    _level(state, force)
    report.gauge(state)


@jit_part(inline=False)
def _level(state: State, force: Vector) -> None:
    """Start the tilt afresh, and the heading too once a field comes."""
    tilt.level(state.inertial, force)
    if state.compass.active:
        tilt.level(state.aided, force)
        algebra.reopen(state.aided, range(ATTITUDE, HEADING), tilt.UNLEVELLED_TILT)
        compass.begin_interval(state.compass, state.aided)
        state.compass.stale = True


@jit_part
def _take_field(state: State, mag: Vector) -> None:
    if state.compass.lost or not state.compass.active:
        algebra.copy(state.aided, state.inertial)
        compass.start(state.compass, state.aided, mag, state.tuning)
    # A reading that repeats exactly is held over from earlier, unless nothing moves.
    is_new = mag != vector(state.compass.previous) or state.sensor.steady_time > 0.0
    store(state.compass.previous, mag)
    if is_new or state.compass.stale:
        compass.collect(state.compass, state.aided, mag)
    if state.compass.stale:
        compass.adopt(state.compass, state.aided)
        report.gauge(state)


@jit_part
def _take_velocity(state: State) -> None:
    if state.odometry.active:
        odometry.collect(state)
    elif state.sensor.elapsed == 0.0:
        odometry.start(state)
        report.gauge(state)


@jit_part(inline=False)
def _end_interval(state: State) -> None:
    sensor.review(state.sensor)
    if not state.motion.levelling:
        _correct(state)
    elif state.motion.age >= state.tuning.levelling_time:
        store(state.start_up, ZERO)
        tilt.end_levelling(state.motion, state.inertial, state.sensor, state.tuning)
        tilt.set_priors(state.inertial, state.motion, state.tuning)
        if state.compass.active:
            tilt.set_priors(state.aided, state.motion, state.tuning)
    if state.odometry.age <= TIMEOUT or state.odometry.verdict != ABSENT:
        _correct_wheeled(state)
    sensor.begin_interval(state.sensor)
    report.gauge(state)
    state.corrections += 1


@jit_part
def _correct(state: State) -> None:
    at_rest = _correct_inertial(state)
    if state.compass.active:
        with_field = _correct_aided(state)
        at_rest = at_rest if state.field_check.rejected else with_field
    at_rest &= not odometry.is_driving(state.odometry)
    state.status = state.status | AT_REST if at_rest else state.status & ~AT_REST
    steady = rest.is_steady(state.sensor)
    if tilt.is_lost(state.motion, state.inertial, state.sensor.elapsed, steady):
        # The sooner the tilt was lost, the larger the bias that may have been the cause.
        doubt = _LOST_ANGLE / min(max(state.motion.age, 5.0), 60.0)
        rest.doubt_level_axes(state.inertial, doubt)
        rest.doubt_level_axes(state.aided, doubt)
        tilt.begin_levelling(state.motion)


@jit_part(inline=False)
def _predict(state: State, track: Track, may_rest: bool) -> bool:
    """Carry a track across the interval, and return whether it was at rest."""
    at_rest = rest.judge(state, track, may_rest)
    heavy_tails.reconsider(state, track, at_rest)
    if at_rest:
        strapdown.hold_heading(track)
    strapdown.predict(
        track, state.sensor, state.tuning, tilt.blind_axis(state.motion, state.tuning)
    )
    if at_rest:
        rest.observe(state, track, 3)
    return at_rest


@jit_part
def _correct_inertial(state: State) -> bool:
    track, motion, elapsed = state.inertial, state.motion, state.sensor.elapsed
    tilt.watch_vertical(motion, track, elapsed, state.tuning)
    at_rest = _predict(state, track, True)
    tilt.review(motion, track, elapsed, state.tuning)
    tilt.observe(track, motion, elapsed, state.tuning)
    bias_prior.settle(state, track)
    share = state.tuning.resting_follow if at_rest else state.tuning.follow
    tilt.follow(motion, scale(vector(track.spread[ATTITUDE:]), share))
    _level_if_surprised(state, track, at_rest)
    return at_rest


@jit_part
def _correct_aided(state: State) -> bool:
    """The field has a say in whether a steady rate about the vertical is bias or a turn."""
    track, tuning = state.aided, state.tuning
    agreed = rest.field_agrees(track, state.sensor) and not compass.is_slipping(state.compass)
    at_rest = _predict(state, track, agreed or state.field_age > TIMEOUT)
    disputed = rest.is_steady(state.sensor) and not at_rest
    if disputed and state.inertial.rest.since == 0.0:
        rest.observe(state, track, 2)
    tilt.observe(track, state.motion, state.sensor.elapsed, tuning)
    if state.compass.count > 0:
        if disputed:
            rest.leave_to_field(track, state.sensor)
        compass.observe(state.compass, track, state.sensor, disputed, tuning)
        if state.field_age < 0.1 and not state.compass.lost:
            _check_field(state)
    bias_prior.settle(state, track)
    _level_if_surprised(state, track, at_rest)
    compass.begin_interval(state.compass, track)
    return at_rest


@jit_part
def _level_if_surprised(state: State, track: Track, at_rest: bool) -> None:
    """What a large bias did to the tilt, before it was found, has been taken for motion."""
    if at_rest and norm(vector(track.spread[GYRO_BIAS:])) > _SURPRISE:
        tilt.begin_levelling(state.motion)


@jit_part
def _check_field(state: State) -> None:
    inertial, field = (
        state.inertial,
        scale(vector(state.compass.previous), 1.0 / state.compass.unit),
    )
    variance = 0.0
    for index in range(GYRO_BIAS, GYRO_SCALE):
        variance += bias_prior.covariance_of(inertial, index, index)
    dispute = subtract(vector(inertial.rate), vector(state.aided.rate))
    drift = (variance**0.5 + inertial.rest.bias_doubt + norm(dispute)) * state.sensor.elapsed
    field_check.review(state.field_check, quaternion(inertial.attitude), field, drift)


@jit_part(inline=False)
def _correct_wheeled(state: State) -> None:
    fitted = True
    if state.odometry.active:
        _predict(state, state.wheeled, not odometry.is_driving(state.odometry))
        fitted = odometry.observe(state)
        bias_prior.settle(state, state.wheeled)
    odometry.judge(state, fitted)
    state.odometry.verdicts |= 1 << state.odometry.verdict
    if not state.odometry.active and state.odometry.age <= TIMEOUT:
        odometry.start(state)
