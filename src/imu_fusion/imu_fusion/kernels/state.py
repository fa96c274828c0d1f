"""Everything that the filters remember between samples."""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from imu_fusion.kernels.records import Floats3, Floats3x3, Floats4, Record

# The bits of State.status.
INITIALIZED = 1
AT_REST = 2
FIELD_IN_USE = 4
FIELD_DISTURBED = 8
SKIPPED = 16

UNKNOWN_ANGLE_VARIANCE = math.pi**2 / 3.0
"""That of an angle spread evenly round the circle."""
FIELD_TIMEOUT = 2.0
"""Seconds without a sample after which the magnetometer counts as stopped."""

GYRO_BIAS = 9
GYRO_SCALE = 12
ACCEL_BIAS = 21
HARD_IRON = 30
SIZE = 36


class Track(Record):
    estimate: Annotated[Floats, (SIZE,)]


class Compass(Record):
    offset: Floats3
    unit: float


class Sensor(Record):
    gyro_variance: float
    accel_variance: float


class Slerp(Record):
    """The complementary filter's options and memory."""

    selected: bool
    small_angle: bool
    gain: float
    time_constant: float
    field: Floats3  # The latest sample, carried along by the gyro into today's sensor frame.
    mismatch: float  # rad^2: the recent mean square angle to the measured attitude.


class Output(Record):
    attitude: Floats4
    covariance: Floats3x3
    gyro_bias: Floats3
    rate: Floats3


class State(Record):
    status: int
    skipped: int
    unspent_time: float  # Of skipped samples; the next good one makes up for it.
    running: bool  # False until a sample has given the tilt, and again after a break in time.
    field_age: float
    output: Output
    sensor: Sensor
    slerp: Slerp
    compass: Compass
    inertial: Track
