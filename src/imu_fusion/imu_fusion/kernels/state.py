"""Everything that the filters remember between samples."""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.records import Floats3, Floats3x3, Floats4, Record
from imu_fusion.kernels.tuning import Tuning

# The bits of State.status.
INITIALIZED = 1
AT_REST = 2
FIELD_IN_USE = 4
FIELD_DISTURBED = 8
SKIPPED = 16
VELOCITY_IN_USE = 32
FIELD_REJECTED = 64

# The values of Odometry.verdict.
ABSENT, UNPROVEN, IN_USE, SLIPPING, WRONG_SIGN, WRONG_SCALE, SILENT = range(7)

GRAVITY = 9.81
UNKNOWN_ANGLE_VARIANCE = math.pi**2 / 3.0
"""That of an angle spread evenly round the circle."""
TIMEOUT = 2.0
"""Seconds without a sample after which the magnetometer or the odometry counts as stopped."""

# Where each of the Kalman filter's states starts. Fields are in units of Compass.unit.
# The horizontal velocity is the sum of two parts: the transient one comes and goes, as a hand's
# does, while that of travel lasts and turns with the sensor, as a vehicle's does.
ATTITUDE = 0  # 3, rad, world axes: true attitude = exp(error) * estimate
TRANSIENT = 3  # 2, m/s, world axes
TRAVEL = 5  # 2, m/s, world axes
GYRO_BIAS = 7  # 3, rad/s
GYRO_SCALE = 10  # 3x3, by rows: rate = (I + scale) (gyr - bias)
ACCEL_BIAS = 19  # 3, m/s^2
WHEEL_SCALE = 22  # 1: velocity = (1 + scale) odometry
WHEEL_DELAY = 23  # 1, s: how late the odometry is
FIELD = 24  # 3, world axes: the local field
HARD_IRON = 27  # 3
SOFT_IRON = 30  # 3x3, by rows: mag = (I + soft iron) field + hard iron
DELAY = 39  # 1, s: how late the magnetometer is
SIZE = 40

HEADING = ATTITUDE + 2
MOVING_SIZE = GYRO_BIAS
"""The states before this one change with the motion; the rest only drift."""
INERTIAL_SIZE = FIELD
"""Those that need no magnetometer. Like SIZE, it fills whole vector registers."""
MOST_OBSERVATIONS = 8
"""In one interval: three of rest, two of velocity and three of the field."""

Row = Annotated[Floats, (SIZE,)]
MovingRows = Annotated[Floats, (MOVING_SIZE, SIZE)]


class Rest(Record):
    """What one track has made of steady readings."""

    spells: int  # How many separate spells of them it has taken for rest.
    counted: bool  # Whether the present spell is among those.
    since: float  # s since it was last at rest
    quietest: float  # (m/s^2)^2: the accelerometer's least variance at rest
    turn_doubt: float  # rad/s by which the first rest may really have been a turn
    bias_doubt: float  # rad/s by which the present steady turn may really be bias
    angle_doubt: float  # rad that those two have added up to


class Journal(Record):
    """The steps of the latest correction, which the smoother retraces."""

    wanted: bool  # Without a smoother the large parts are not written, which spares the cache.
    transition: MovingRows
    count: int
    jacobians: Annotated[Floats, (MOST_OBSERVATIONS, SIZE)]
    spreads: Annotated[Floats, (MOST_OBSERVATIONS, SIZE)]  # P jacobian'
    weights: Annotated[Floats, (MOST_OBSERVATIONS,)]  # 1 / the innovation's variance
    innovations: Annotated[Floats, (MOST_OBSERVATIONS,)]
    forgotten: Row  # 1 for each state that has started afresh


class Track(Record):
    """One error-state Kalman filter."""

    size: int = INERTIAL_SIZE  # How many of the states are in use.
    attitude: Floats4  # In the track's own world, whose heading is arbitrary,
    north: Floats4  # and the turn about the vertical from there to ENU.
    estimate: Row
    correction: Row  # The mean of the estimate's error, under the widest prior on the bias.
    covariance: Annotated[Floats, (SIZE, SIZE)]  # Under that prior too.
    narrowing: Floats3x3  # Under all the priors, it is P - P[:, bias] narrowing P[bias, :].
    rate: Floats3  # Of the latest sample, calibrated.
    scale_doubt: float  # The variance that the gyro's scale has been allowed in all,
    accel_doubt: float  # and the accelerometer's bias.
    rest: Rest
    # Sums over the interval since the last correction.
    transition: MovingRows  # error += transition @ error
    impulse: Floats3  # m/s, world axes: the specific force
    turned: float  # rad, about the vertical
    # Room for the algebra.
    jacobian: Row
    spread: Row
    product: MovingRows
    journal: Journal


class Sensor(Record):
    """What the raw samples show by themselves."""

    gyr: Floats3  # The latest sample.
    acc: Floats3
    gyr_step: Floats3  # Its change from the one before.
    gyro_variance: float = 1e-5  # Of one sample, lately; a typical figure until measured.
    accel_variance: float = 2.5e-3
    reviews: int
    still_density: float  # (rad/s)^2/Hz: the gyro's noise when last steady; 0 if it never was
    peak_rate: Floats3
    rate_slope: Floats3  # rad/s^2, when each axis last changed
    clipped_time: Floats3
    steady_time: float  # s for which the readings have hardly changed
    steady_gyr: Floats3  # Their means over the last of that time.
    steady_acc: Floats3
    # Sums over the interval.
    count: int
    elapsed: float
    gyr_total: Floats3
    acc_total: Floats3
    rate_squares: float
    gyr_steps: float  # Squares of the changes from sample to sample.
    acc_steps: float
    hidden_angle: float  # rad^2 that sampling and clipping may have hidden


class Spike(Record):
    """A sudden change of rate, held back until the next sample shows whether it was real."""

    dt: float  # Its step, or 0 if none is held.
    made_up: bool  # Whether the latest rate had one added to it.
    jump: Floats3  # rad/s
    acc: Floats3  # Of the sample before it.


class Motion(Record):
    """How the sensor has lately been carried, which decides how far to trust gravity."""

    usual_up: Floats3  # The vertical in the sensor's axes, averaged,
    tilting: float  # and the mean square of how far it strays from that.
    turning: float  # (rad/s)^2: the mean square rate over the same time
    levelling: bool
    age: float  # s since levelling began
    levelled: float  # m/s: the impulse that levelling has averaged
    agitation: float  # The integral, while levelling, of the squared acceleration.
    gravity: float  # m/s^2, as this accelerometer reads it
    impulse: Floats3  # m/s, world axes: over the latest interval
    smoothed: Floats3  # m/s^2, world axes: the specific force, low-passed once,
    trend: Floats3  # twice,
    baseline: Floats3  # and a third time, slowly.
    # The recent peaks of the squares of three horizontal vectors.
    sustained: float  # (m/s^2)^2: the acceleration that lasts for seconds
    transient: float  # (m/s)^2: the transient velocity, as estimated
    oscillation: float  # (m/s)^2: the velocity in the band that a wrong tilt does not reach
    leaning: float  # s for which the trend has looked like a wrong tilt
    unseen: float  # m/s^2 of acceleration from the start, which may have been taken for tilt
    uncircled: float  # s in which that would have added speed, as in a level circle it does not


class Compass(Record):
    """The magnetometer's side of the aided track."""

    active: bool
    offset: Floats3  # The hard iron that was given, in the magnetometer's unit.
    unit: float  # The strength of the first field, in the magnetometer's unit.
    previous: Floats3  # The latest sample.
    first_attitude: Floats4  # When the field was adopted.
    misfit: float  # The recent peak of the squared residual.
    misshape: float  # The same, of the part that no error of heading explains.
    trusted: float  # s for which the field has fitted
    proven: float  # s of those that were spent turning
    doubted: float  # s for which it has lately not
    stale: bool  # Whether the next sample is to be adopted as the local field.
    lost: bool  # Whether the readings have left the range that `unit` suits.
    # Sums over the interval.
    count: int
    total: Floats3  # World axes.
    jacobian: Annotated[Floats, (3, SIZE)]


class FieldCheck(Record):
    """Whether the field changes as the gyro says that it must."""

    rejected: bool
    attitude: Floats4  # Where the present step began,
    field: Floats3  # and the field there.
    drift: float  # rad of this step that may be the gyro's bias
    steps: float  # Fading sums over the steps: their number,
    moments: Annotated[Floats, (5, 5)]  # and the products that `field_check` explains.


class Odometry(Record):
    """The odometry's side of the wheeled track."""

    verdict: int
    verdicts: int  # A bit for each that there has been.
    scale: float = 1.0  # The true speed over the reported one.
    active: bool  # Whether the track is running.
    age: float = math.inf  # s since the latest velocity,
    velocity: Floats3  # which is in the sensor's axes.
    probation: float  # s for which it must yet agree, before it is used again
    faults: float  # How often it has lately disagreed.
    # Sums over the interval, in world axes, at the samples that had a velocity.
    count: int
    reported: Floats3
    impulses: Floats3
    # The acceleration by the odometry and by the IMU, in the sensor's axes.
    previous: Floats3  # The velocity at the last comparison.
    fast: Annotated[Floats, (2, 3)]  # Both, low-passed,
    slow: Annotated[Floats, (2, 3)]  # and again; the difference is compared.
    moments: Floats3  # Fading sums of odometry^2, odometry . IMU and IMU^2.
    compared: float  # s


class Slerp(Record):
    """The complementary filter's options and memory."""

    selected: bool
    small_angle: bool
    gain: float
    time_constant: float
    field: Floats3  # The latest sample, carried along by the gyro into the present sensor frame.
    mismatch: float  # rad^2: the recent mean square angle to the measured attitude


class Output(Record):
    attitude: Floats4
    covariance: Floats3x3
    gyro_bias: Floats3
    rate: Floats3
    rate_covariance: Floats3x3  # From the doubt about bias and scale; no noise.
    variances: Floats3  # The covariance's diagonal at the last correction.
    inertial_tilt_variance: float


class State(Record):
    status: int
    skipped: int
    unspent_time: float  # Of skipped samples; the next good one makes up for it.
    last_step: float  # s
    gap: float  # s that the latest break in time lasted, as far as is known
    running: bool  # False until a sample has given the tilt, and again after a break in time.
    field_age: float  # s since the last field sample
    start_yaw: float  # rad: where the heading starts without a field
    start_up: Floats3  # The vertical at the first sample, if a smoother has found it; else zero.
    corrections: int
    output: Output
    accel_matrix: Floats3x3  # From the calibration: it is given, and never learnt.
    given: Row  # The estimate that the calibration gave.
    tuning: Tuning
    sensor: Sensor
    spike: Spike
    slerp: Slerp
    motion: Motion
    compass: Compass
    field_check: FieldCheck
    odometry: Odometry
    inertial: Track  # Sees the IMU alone, so that nothing else can mislead it.
    aided: Track  # Sees the field too, and gives the heading.
    wheeled: Track  # Sees the odometry too, and gives the tilt while that agrees.
