"""Sets up the compiled preprocessing: the stated units, and how each sensor is mounted."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import COMPILED
from gyrokin_core.mountings import Mounting
from gyrokin_core.records import allocate, dtype_of
from gyrokin_core.rotations import IDENTITY, Quaternion, to_matrix
from gyrokin_core.vectors import ZERO
from imu_fusion.calibration import Calibration
from imu_fusion.samples import latency, pairing, readings
from imu_fusion.samples.conventions import Conversion
from imu_fusion.samples.intervals import Intervals
from imu_fusion.samples.preprocessing import State, process_many
from imu_fusion.samples.readings import CHANNELS, GYR_CHANNEL, UNTRUSTED, Samples
from imu_fusion.samples.timing import LONGEST_REVERSAL, Timeline

_UNIT_RATIO = 30.0  # Below the 100 between gauss and microtesla, and above most disturbances.
_FIELD_RANGE = 1e18  # Fields come in any unit, from 1 / this to this.


class Preprocessor:
    """Times, pairs and converts readings, and takes the calibrated iron out of the field.

    The gyro's and the accelerometer's calibrations are left to the estimator, which refines them.

    Attributes:
        estimator_calibration: What an estimator that is fed these samples starts from.
        cell, channels: The compiled state, for a kernel that takes single readings.
        state, accelerometer, magnetometer: Records within those, which count what has happened.
    """

    def __init__(self, conversion: Conversion, calibration: Calibration) -> None:
        self.conversion, self.calibration = conversion, calibration
        self.estimator_calibration = (
            dataclasses.replace(calibration, hard_iron=ZERO)
            if any(calibration.hard_iron)
            else calibration
        )
        self.cell, self.channels = allocate(State), _new_channels()
        self.state = self.cell[0]
        self.accelerometer = self.channels[readings.ACC_CHANNEL]
        self.magnetometer = self.channels[readings.MAG_CHANNEL]
        self.state.gyro_bias[:] = calibration.gyro_bias
        self.channels[GYR_CHANNEL].matrix[:] = conversion.gyro_factor * np.eye(3)
        least, most = 1.0 / _FIELD_RANGE, _FIELD_RANGE
        if strength := calibration.field_strength:
            least = strength / _UNIT_RATIO
            most = _UNIT_RATIO * (strength + math.hypot(*calibration.hard_iron))
        self.magnetometer.least_square, self.magnetometer.most_square = least * least, most * most
        self.magnetometer.offset[:] = calibration.hard_iron
        self.mount_accelerometer(IDENTITY)
        self.mount_magnetometer(IDENTITY)
        self.mount_on_robot(Mounting())

    def mount_accelerometer(self, accel_to_gyro: Quaternion) -> None:
        """Say how a separate accelerometer, and the orientation that comes with it, is turned."""
        self.accel_to_gyro, rotation = accel_to_gyro, np.array(to_matrix(accel_to_gyro))
        self.accelerometer.matrix[:] = self.conversion.accel_factor * rotation
        self.channels[readings.UP_CHANNEL].matrix[:] = rotation

    def mount_magnetometer(self, mag_to_gyro: Quaternion) -> None:
        """Say how the magnetometer is turned. A calibration's `mag_axes` overrules this."""
        axes = self.calibration.mag_axes or to_matrix(mag_to_gyro)
        self.magnetometer.matrix[:] = np.dot(axes, self.calibration.soft_iron)

    def mount_on_robot(self, imu_in_odometry: Mounting | None) -> None:
        """Say where the IMU is in the frame whose velocity the odometry gives.

        If that is unknown, their axes are taken to agree, unless gravity shows that they do not.
        """
        self.state.assumes_upright = imu_in_odometry is None
        position, rotation = imu_in_odometry or Mounting()
        to_sensor = np.transpose(to_matrix(rotation))
        self.channels[readings.VELOCITY_CHANNEL].matrix[:] = to_sensor
        self.state.lever_arm[:] = to_sensor @ position

    def set_rewind_threshold(self, seconds: float) -> None:
        """Say how far stamps must go back for a new run to have begun."""
        self.state.timeline.rewind_threshold = max(seconds, LONGEST_REVERSAL)

    def process(self, block: Floats, check: Callable[[], bool]) -> Samples:
        """The samples of the next block of readings.

        `check()` is called for each batch of intervals. If it returns true, the corrections have
        changed, and so the samples of that batch cannot be trusted.
        """
        size, count = len(block), 0
        times, dt, flags = np.empty(size), np.empty(size), np.empty(size, np.uint8)
        values = np.empty((len(CHANNELS) - GYR_CHANNEL, size, 3))
        while len(block):
            first = count
            used, count = process_many(
                self.cell, self.channels, block, first, times, dt, values, flags
            )
            block = block[used:]
            if check():
                flags[first:count] |= UNTRUSTED
        return Samples(times[:count], dt[:count], *values[:, :count], flags[:count])  # type: ignore[call-arg,arg-type]

    def in_order(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        """A recording's readings, with those that have proved late moved back to their stamps."""
        tests = [channel.lag_test for channel in self.channels]
        late = sum(1 << index for index, test in enumerate(tests) if latency.is_late(test))
        return latency.in_stamp_order(blocks, late) if late else blocks

    def rewind(self) -> None:
        """Be ready for the same readings again: forget times and counts, and keep the rest."""
        state, timeline = self.state, allocate(Timeline)[0]
        timeline.rewind_threshold = state.timeline.rewind_threshold
        state.timeline, state.intervals = timeline, allocate(Intervals)[0]
        state.taken = state.run_start = state.not_upright = state.history.count = 0
        for channel in self.channels:
            channel.queue, channel.counts = allocate(pairing.Queue)[0], allocate(pairing.Counts)[0]

    @property
    def latest_sample(self) -> Samples:
        """The sample of the last reading that carried rates, as a block of one."""
        sample = self.state.sample
        times, dt = np.array([[sample.time], [sample.dt]])
        flags = np.array([sample.flag_bits], np.uint8)
        return Samples(times, dt, *sample.values[GYR_CHANNEL:, None].copy(), flags)  # type: ignore[call-arg,arg-type]

    def refined(self, learnt: Calibration) -> Calibration:
        """The calibration, with what the estimator has learnt since."""
        left_over = np.linalg.solve(self.magnetometer.matrix, learnt.hard_iron)
        return dataclasses.replace(
            self.calibration,
            gyro_bias=learnt.gyro_bias,
            gyro_matrix=learnt.gyro_matrix,
            accel_bias=learnt.accel_bias,
            hard_iron=tuple(left_over + self.calibration.hard_iron),
        )


def _new_channels() -> Sequence[pairing.Channel]:
    channels = [allocate(pairing.Channel)[0] for _ in CHANNELS]
    for channel, kind in zip(channels, CHANNELS, strict=True):
        channel.is_held, channel.is_world_fixed = kind
    if not COMPILED:
        return channels
    return cast(Sequence[pairing.Channel], np.array(channels, dtype_of(pairing.Channel)))
