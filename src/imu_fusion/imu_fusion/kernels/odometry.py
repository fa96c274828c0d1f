"""The wheeled track: the velocity is measured, so the vehicle's acceleration is no longer tilt.

It is a copy of the inertial track, which never sees the odometry. Whenever the odometry is at
fault the copy is thrown away, and the output is just what it would have been with none.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import accumulate, approach, quaternion, store, vector
from gyrokin_core.vectors import ZERO, cross, dot, norm, scale, subtract
from imu_fusion.kernels import algebra, strapdown, tilt
from imu_fusion.kernels.sensor import mean_rate
from imu_fusion.kernels.state import (
    ATTITUDE,
    GRAVITY,
    GYRO_BIAS,
    HEADING,
    IN_USE,
    SILENT,
    SLIPPING,
    TIMEOUT,
    TRANSIENT,
    TRAVEL,
    UNPROVEN,
    WHEEL_DELAY,
    WHEEL_SCALE,
    WRONG_SCALE,
    WRONG_SIGN,
    Odometry,
    State,
)

_CREEPING = 0.02  # m/s: anything slower is standing still.
_FASTEST = 120.0  # m/s
_LARGEST_INNOVATION = 4.0  # Standard deviations.
_LARGEST_DISAGREEMENT = 4.0  # Of the tilts, in the inertial track's standard deviations.
_PROBATION = (4.0, 30.0)  # s: after one fault, and at most
_FAULT_MEMORY = 60.0  # s
_BAND = (0.5, 2.0)  # s: the time constants between which accelerations are compared
_COMPARISON_MEMORY = 60.0  # s
_ENOUGH_ACCELERATION = 0.03  # (m/s^2)^2 s, in that band
_CLOSE_CORRELATION = 0.85
_GROSS_SCALE, _SLIGHT_SCALE = 1.25, 0.07


@jit_part
def is_driving(odometry: Odometry) -> bool:
    fresh = odometry.age <= TIMEOUT and odometry.verdict != SLIPPING
    return fresh and norm(vector(odometry.velocity)) > _CREEPING


@jit_part
def is_used(odometry: Odometry) -> bool:
    return odometry.active and odometry.probation <= 0.0


@jit_part(inline=False)
def start(state: State) -> None:
    """Copy the inertial track at the start of an interval, and give it the measured velocity."""
    odometry, track, tuning = state.odometry, state.wheeled, state.tuning
    velocity = vector(odometry.velocity)
    if norm(velocity) > _FASTEST:
        odometry.verdict = WRONG_SCALE
        return
    algebra.copy(track, state.inertial)
    if state.motion.levelling:
        force = strapdown.calibrated_force(track, vector(state.sensor.acc))
        tilt.level(track, subtract(force, cross(vector(track.rate), velocity)))
    east, north, _ = rotations.rotate(quaternion(track.attitude), velocity)
    store(track.estimate[TRANSIENT:], (east, north, 0.0, 0.0))
    algebra.reopen(track, range(TRANSIENT, TRAVEL), 1.0 + 0.1 * norm(velocity))
    algebra.reopen(track, range(TRAVEL, GYRO_BIAS), 0.0)
    algebra.reopen(track, range(WHEEL_SCALE, WHEEL_DELAY), tuning.wheel_scale_prior)
    algebra.reopen(track, range(WHEEL_DELAY, WHEEL_DELAY + 1), tuning.wheel_delay_prior)
    # The inertial track's errors are no white noise, so its covariance alone would be too sure.
    doubt = max(state.output.inertial_tilt_variance, 4.0 * track.covariance[0, 0])
    algebra.widen(track, range(ATTITUDE, HEADING), min(doubt, tilt.UNLEVELLED_TILT**2))
    odometry.active = True
    odometry.verdict = odometry.verdict if odometry.probation > 0.0 else UNPROVEN
    _begin_interval(odometry)


@jit_part
def collect(state: State) -> None:
    """Add the velocity that has just come to the interval's sums."""
    odometry, track = state.odometry, state.wheeled
    odometry.count += 1
    reported = rotations.rotate(quaternion(track.attitude), vector(odometry.velocity))
    accumulate(odometry.reported, reported, 1.0)
    accumulate(odometry.impulses, vector(track.impulse), 1.0)


@jit_part
def _begin_interval(odometry: Odometry) -> None:
    odometry.count = 0
    store(odometry.reported, ZERO)
    store(odometry.impulses, ZERO)


@jit_part(inline=False)
def observe(state: State) -> bool:
    """velocity - delay acceleration = (1 + scale) odometry. Return whether that nearly holds."""
    odometry, track, tuning, elapsed = (
        state.odometry,
        state.wheeled,
        state.tuning,
        state.sensor.elapsed,
    )
    walk = tuning.velocity_walk**2 + state.sensor.accel_variance * elapsed / state.sensor.count
    algebra.widen(track, range(TRANSIENT, TRAVEL), walk * elapsed)
    if odometry.count == 0:
        return True
    reported = scale(vector(odometry.reported), 1.0 / odometry.count)
    since = subtract(vector(track.impulse), scale(vector(odometry.impulses), 1.0 / odometry.count))
    _begin_interval(odometry)
    speed, rate = norm(reported), vector(track.rate)
    # Only the speed is late; its direction is the gyro's.
    speeding = scale(reported, dot(reported, vector(track.impulse)) / elapsed / (speed**2 + 0.01))
    noise = tuning.wheel_noise**2 + (tuning.wheel_speed_noise * speed) ** 2
    noise = (noise + tuning.wheel_lever**2 * dot(rate, rate)) / elapsed
    surprise = 0.0
    for axis in range(2):
        track.jacobian[TRANSIENT + axis] = 1.0
        store(track.jacobian[WHEEL_SCALE:], (-reported[axis], -speeding[axis]))
        expected = track.estimate[TRANSIENT + axis] - since[axis]
        expected -= track.estimate[WHEEL_DELAY] * speeding[axis]
        algebra.observe(
            track, (1.0 + track.estimate[WHEEL_SCALE]) * reported[axis] - expected, noise
        )
        entry = track.journal.count - 1
        surprise += track.journal.innovations[entry] ** 2 * track.journal.weights[entry]
    return surprise < _LARGEST_INNOVATION**2


@jit_part(inline=False)
def judge(state: State, fitted: bool) -> None:
    """After an interval, give the verdict; `fitted` is what `observe` returned."""
    odometry, elapsed = state.odometry, state.sensor.elapsed
    if odometry.age > TIMEOUT:
        odometry.verdict, odometry.active, odometry.compared = SILENT, False, 0.0
        return
    _compare(state)
    odometry.faults *= _FAULT_MEMORY / (_FAULT_MEMORY + elapsed)
    ratio = _ratio_of_accelerations(odometry)
    if ratio < 0.0 or ratio > _GROSS_SCALE or 0.0 < ratio < 1.0 / _GROSS_SCALE:
        odometry.verdict, odometry.scale = WRONG_SIGN if ratio < 0.0 else WRONG_SCALE, ratio
        odometry.active, odometry.probation = False, _PROBATION[1]
    elif odometry.active and not (fitted and _tilts_agree(state)):
        odometry.faults += 1.0
        odometry.verdict, odometry.active = SLIPPING, False
        odometry.probation = min(_PROBATION[0] * odometry.faults**2, _PROBATION[1])
    elif odometry.active:
        odometry.probation -= elapsed
        if odometry.probation <= 0.0:
            error = state.wheeled.estimate[WHEEL_SCALE]
            sigma = math.sqrt(abs(state.wheeled.covariance[WHEEL_SCALE, WHEEL_SCALE]))
            odometry.scale = 1.0 + error
            odometry.verdict = IN_USE if sigma < 0.5 * state.tuning.wheel_scale_prior else UNPROVEN
            if abs(error) > _SLIGHT_SCALE + sigma:  # It is corrected, and so stays in use.
                odometry.verdict = WRONG_SCALE


@jit_part
def _tilts_agree(state: State) -> bool:
    inertial = state.inertial
    apart = subtract(strapdown.up(state.wheeled), strapdown.up(inertial))
    # A turn that the inertial track takes for bias leaves it tilted by the centripetal force.
    # So does one that has lasted from the start.
    disputed = vector(state.wheeled.rate)
    if state.motion.uncircled > 0.5 * state.motion.age:
        disputed = subtract(disputed, vector(inertial.rate))
    allowed = (norm(cross(disputed, vector(state.odometry.velocity))) / GRAVITY * 1.5) ** 2
    allowed += _LARGEST_DISAGREEMENT**2 * state.output.inertial_tilt_variance
    return state.motion.levelling or dot(apart, apart) < allowed + 0.05**2


@jit_part
def _compare(state: State) -> None:
    """Correlate the odometry's and the IMU's accelerations, in a band that tilt hardly reaches."""
    odometry, sensor, track = state.odometry, state.sensor, state.inertial
    velocity, elapsed = vector(odometry.velocity), sensor.elapsed
    rate = strapdown.calibrated_rate(track, mean_rate(sensor))
    change = scale(subtract(velocity, vector(odometry.previous)), 1.0 / elapsed)
    store(odometry.previous, velocity)
    force = scale(vector(state.motion.impulse), 1.0 / elapsed)
    felt = rotations.rotate(
        rotations.conjugate(quaternion(track.attitude)), (force[0], force[1], 0.0)
    )
    for row, acceleration in enumerate((subtract(change, cross(velocity, rate)), felt)):
        # At first each low-pass takes its input whole.
        approach(
            odometry.fast[row],
            acceleration,
            elapsed / (elapsed + min(max(odometry.compared - 1.0, 0.0), _BAND[0])),
        )
        approach(
            odometry.slow[row],
            vector(odometry.fast[row]),
            elapsed / (elapsed + min(max(odometry.compared - 1.0, 0.0), _BAND[1])),
        )
    odometry.compared = 0.0 if state.motion.levelling else odometry.compared + elapsed
    wheels = subtract(vector(odometry.fast[0]), vector(odometry.slow[0]))
    imu = subtract(vector(odometry.fast[1]), vector(odometry.slow[1]))
    products = (dot(wheels, wheels), dot(wheels, imu), dot(imu, imu))
    approach(odometry.moments, scale(products, _COMPARISON_MEMORY), elapsed / _COMPARISON_MEMORY)


@jit_part
def _ratio_of_accelerations(odometry: Odometry) -> float:
    """The IMU's over the odometry's, or 0 unless they have been large and in proportion."""
    wheels, shared, imu = vector(odometry.moments)
    if imu < _ENOUGH_ACCELERATION or shared**2 <= _CLOSE_CORRELATION**2 * wheels * imu:
        return 0.0
    return math.copysign(math.sqrt(imu / wheels), shared)
