"""The front end's step: a reading in, and a sample out if the reading carried rates."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_lean, jit_part
from gyrokin_core.records import Floats3, Floats3x3, Record, store, vector
from gyrokin_core.vectors import ZERO, Vector, add, cross, dot, norm, scale, subtract
from imu_fusion.kernels.estimator import MAX_STEP
from imu_fusion.samples import judging, pairing, timing
from imu_fusion.samples import readings as columns
from imu_fusion.samples.readings import ABSENT, DOUBTED, LARGEST_READING, REWOUND, square_of
from imu_fusion.samples.units import GRAVITY

_LARGEST_RATE = 200.0  # rad/s
_UPRIGHT = 0.5  # The cosine of the most that a robot's z axis leans from the force on it.
_PIVOTING = 0.1  # rad/s, beyond which a robot whose speed is zero is turning on the spot


class Units(Record):
    """What was given of the units, and what is being applied."""

    checked: bool
    given_gyro: float
    given_accel: float
    gyro_is_free: bool  # Whether the judge's verdict decides.
    accel_is_free: bool
    gravity_is_free: bool
    gyro: float  # What the verdicts add to the given factors.
    accel: float
    restore_gravity: bool
    has_up: bool  # Whether the latest force came with the device's own up.
    wrong: bool  # Whether a verdict stands that cannot be acted on.
    revisions: int  # How often what is applied has changed.


class Magnetometer(Record):
    """field = matrix (mag - hard_iron), for a reading whose squared length is within the limits."""

    matrix: Floats3x3
    hard_iron: Floats3
    least_square: float
    most_square: float
    used: int
    dead: int  # Readings that were zero, or a message that was not finite.
    foreign: int  # Readings in another unit than the calibration's.
    foreign_strength: float


class Sample(Record):
    time: float
    dt: float
    gyr: Floats3
    acc: Floats3
    mag: Floats3
    velocity: Floats3
    marks: int  # Its flags, a word that NumPy keeps for itself in a record.


class Front(Record):
    reading: Annotated[Floats, (columns.WIDTH,)]  # Where Python puts a single one.
    taken: int  # Readings since the start,
    run_start: int  # and those of them before the last break in time.
    sample: Sample
    timeline: timing.Timeline
    units: Units
    judge: judging.Judge
    gyro_bias: Floats3
    magnetometer: Magnetometer
    odometry_to_sensor: Floats3x3
    lever_arm: Floats3  # m, sensor axes: from the odometry's origin to the sensor
    is_taken_as_upright: bool  # Whether the IMU's mounting is unknown, and so only assumed.
    not_upright: int  # Velocities that were left out, as gravity belied that.
    unusable_for: float  # s since the last sample with both rates and force
    turns: pairing.Turns
    forces: pairing.Held
    ups: pairing.Held
    fields: pairing.Queue
    velocities: pairing.Queue


@jit_lean
def convert(
    cell: Sequence[Front],
    readings: Floats,
    times: Floats,
    dt: Floats,
    gyr: Floats,
    acc: Floats,
    mag: Floats,
    velocity: Floats,
    flags: NDArray[np.uint8],
) -> int:
    """Take a block of readings, fill the arrays of a `Samples`, and return how many there are."""
    front, count = cell[0], 0
    sample = front.sample
    for row in range(len(readings)):
        if take(front, readings[row]):
            times[count], dt[count], flags[count] = sample.time, sample.dt, sample.marks
            store(gyr[count], vector(sample.gyr))
            store(acc[count], vector(sample.acc))
            store(mag[count], vector(sample.mag))
            store(velocity[count], vector(sample.velocity))
            count += 1
    return count


@jit_part
def take(front: Front, reading: Floats) -> bool:
    """Take one reading, and return whether `front.sample` holds a new sample."""
    carries, sample, units = int(reading[columns.CARRIES]), front.sample, front.units
    front.taken += 1
    if not carries & columns.RATES:
        _queue(front, carries, reading)
        return False
    dt = _advance_time(front, carries, reading)
    given_gyr = _screened(vector(reading[columns.GYR :]), units.given_gyro)
    gyr = scale(given_gyr, units.gyro)
    rate = subtract(gyr, vector(front.gyro_bias))
    turn = scale(rate, dt) if dt <= MAX_STEP and dot(rate, rate) < _LARGEST_RATE**2 else ZERO
    if front.turns.count:
        pairing.follow(front.turns, front.timeline.now, turn)

    acc, up = _paired_force(front, carries, reading, turn)
    force = scale(acc, units.accel)
    units.has_up = not math.isnan(up[0])
    if units.restore_gravity and units.has_up:
        force = add(force, scale(up, GRAVITY))
    front.unusable_for = front.unusable_for + dt if math.isnan(gyr[0] + acc[0]) else 0.0
    if units.wrong or (units.restore_gravity and not units.has_up) or front.unusable_for > MAX_STEP:
        sample.marks |= DOUBTED
    store(sample.gyr, gyr)
    store(sample.acc, force)
    store(sample.mag, _paired_field(front, carries, reading))
    store(sample.velocity, _paired_velocity(front, carries, reading, rate))
    if (
        units.checked
        and dt <= MAX_STEP
        and judging.observe(front.judge, dt, given_gyr, acc, up, force)
    ):
        _follow_verdicts(units, front.judge)
    return True


@jit_part(inline=False)
def _queue(front: Front, carries: int, reading: Floats) -> None:
    now, stamp = front.timeline.now, reading[columns.STAMP]
    if carries & columns.FORCE:
        acc = _screened(vector(reading[columns.ACC :]), front.units.given_accel)
        if not math.isnan(acc[0]):
            pairing.put(front.forces.queue, now, stamp, acc)
    if carries & columns.VERTICAL and not math.isnan(reading[columns.UP]):
        pairing.put(front.ups.queue, now, stamp, vector(reading[columns.UP :]))
    if carries & columns.FIELD:
        mag = vector(reading[columns.MAG :])
        front.magnetometer.dead += math.isnan(square_of(mag))
        field = _corrected(front.magnetometer, mag)
        if not math.isnan(field[0]):
            pairing.put(front.fields, now, stamp, field)
    if carries & columns.ODOMETRY:
        pairing.put(front.velocities, now, stamp, vector(reading[columns.VELOCITY :]))


@jit_part
def _advance_time(front: Front, carries: int, reading: Floats) -> float:
    """Set the sample's time, step and flags."""
    timeline, sample, rewinds = front.timeline, front.sample, front.timeline.rewinds
    sample.time = timing.best_time(timeline, reading[columns.STAMP], reading[columns.ARRIVAL])
    if math.isnan(reading[columns.STEP]):
        sample.dt = timing.advance_to(timeline, sample.time)
    else:
        sample.dt = timing.advance_by(timeline, reading[columns.STEP])
    if math.isnan(sample.time):
        sample.time = timeline.now
    sample.marks = REWOUND if timeline.rewinds > rewinds else 0
    if sample.dt > MAX_STEP or carries & columns.DISCONTINUITY:
        _break_off(front, timing.LONGEST_REVERSAL if sample.dt > MAX_STEP else 0.0)
    return sample.dt


@jit_part(inline=False)
def _break_off(front: Front, slack: float) -> None:
    """Nothing from more than `slack` seconds before this sample says where the sensor is now."""
    now = front.timeline.now
    pairing.release(front.forces, now, slack)
    pairing.release(front.ups, now, slack)
    pairing.forget_before(front.fields, now, slack)
    pairing.forget_before(front.velocities, now, slack)
    judging.reopen(front.judge)
    front.sample.dt = math.inf
    front.turns.count = 0
    front.run_start = front.taken - 1


@jit_part
def _paired_force(
    front: Front, carries: int, reading: Floats, turn: Vector
) -> tuple[Vector, Vector]:
    """The acceleration in the unit that was given, and the device's own up."""
    now, dt = front.timeline.now, front.sample.dt
    acc = _screened(vector(reading[columns.ACC :]), front.units.given_accel)
    up = vector(reading[columns.UP :])
    if not carries & columns.FORCE:
        acc = pairing.latest(front.forces, front.turns, now, dt, turn)
        if front.forces.age > pairing.LONGEST_HOLD:
            front.sample.marks |= DOUBTED
    if not carries & columns.VERTICAL:
        up = (
            pairing.latest(front.ups, front.turns, now, dt, turn) if front.ups.queue.end else ABSENT
        )
    return acc, up


@jit_part
def _paired_field(front: Front, carries: int, reading: Floats) -> Vector:
    if carries & columns.FIELD:
        return _corrected(front.magnetometer, vector(reading[columns.MAG :]))
    field = pairing.take(front.fields, front.timeline.now)
    if math.isnan(field[0]):
        return field
    return pairing.up_to_date(front.fields, front.turns, front.timeline.now, field)


@jit_part
def _paired_velocity(front: Front, carries: int, reading: Floats, rate: Vector) -> Vector:
    """The sensor's own velocity: R velocity + rate x lever_arm."""
    if carries & columns.ODOMETRY:
        velocity = vector(reading[columns.VELOCITY :])
    else:
        velocity = pairing.take(front.velocities, front.timeline.now)
    if not square_of(velocity) < LARGEST_READING:
        return ABSENT
    if front.is_taken_as_upright and front.sample.acc[2] < _UPRIGHT * norm(
        vector(front.sample.acc)
    ):
        front.not_upright += 1
        return ABSENT
    if dot(velocity, velocity) == 0.0 and norm(rate) < _PIVOTING:
        return ZERO  # The gyro's bias must not make a standing robot creep.
    return add(_times(front.odometry_to_sensor, velocity), cross(rate, vector(front.lever_arm)))


@jit_part
def _corrected(magnetometer: Magnetometer, mag: Vector) -> Vector:
    square = square_of(mag)
    if magnetometer.least_square < square < magnetometer.most_square:
        magnetometer.used += 1
        return _times(magnetometer.matrix, subtract(mag, vector(magnetometer.hard_iron)))
    if square == 0.0 or square > LARGEST_READING**4:
        magnetometer.dead += 1
    elif not math.isnan(square):
        magnetometer.foreign += 1
        magnetometer.foreign_strength = math.sqrt(square)
    return ABSENT


@jit_part(inline=False)
def _follow_verdicts(units: Units, judge: judging.Judge) -> None:
    """Convert as the readings prove, wherever the user has not said otherwise."""
    before = (units.gyro, units.accel, units.restore_gravity)
    in_degrees, gravity = judge.rates == judging.IN_DEGREES, judge.gravity
    units.gyro = judging.DEGREE if in_degrees and units.gyro_is_free else 1.0
    units.accel = 1.0
    if units.accel_is_free and gravity in (judging.IN_G, judging.IN_MG):
        units.accel = GRAVITY if gravity == judging.IN_G else GRAVITY / 1000.0
    if units.gravity_is_free:
        units.restore_gravity = gravity == judging.REMOVED
    elif units.restore_gravity:
        units.accel = 1.0  # Without gravity, nothing shows the unit.
    mended = units.accel != 1.0 or units.restore_gravity
    units.wrong = (gravity > judging.IN_SI and not mended) or (in_degrees and units.gyro == 1.0)
    units.revisions += before != (units.gyro, units.accel, units.restore_gravity)


@jit_part
def _screened(reading: Vector, factor: float) -> Vector:
    return scale(reading, factor) if square_of(reading) < LARGEST_READING**2 else ABSENT


@jit_part
def _times(matrix: Floats, v: Vector) -> Vector:
    return (dot(vector(matrix[0]), v), dot(vector(matrix[1]), v), dot(vector(matrix[2]), v))
