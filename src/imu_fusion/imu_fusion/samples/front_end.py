"""The one way from readings to samples, for the node, the command and the library alike."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.mountings import Mounting
from gyrokin_core.records import allocate
from gyrokin_core.rotations import IDENTITY, Quaternion, to_matrix
from gyrokin_core.vectors import ZERO
from imu_fusion.calibration import Calibration
from imu_fusion.samples.conventions import AUTO, Conversion
from imu_fusion.samples.conversion import Front, convert
from imu_fusion.samples.findings import Finding, judged
from imu_fusion.samples.judging import is_settled
from imu_fusion.samples.readings import Samples
from imu_fusion.samples.timing import LONGEST_REVERSAL

_UNIT_RATIO = 30.0  # Below the 100 between gauss and microtesla, and above most disturbances.
_FIELD_RANGE = 1e18  # Fields come in any unit, from 1 / this to this.
_KEPT_ON_REWIND = (
    "reading",
    "sample",
    "units",
    "judge",
    "gyro_bias",
    "odometry_to_sensor",
    "lever_arm",
    "is_taken_as_upright",
)


class FrontEnd:
    """Pairs, times, converts and judges readings, and takes the iron out of the field.

    The gyro's and the accelerometer's calibrations are left to the estimator, which refines them.

    Attributes:
        cell: The compiled state, for a kernel that takes single readings.
        state: The record in that cell, which holds the counts of what has happened.
    """

    def __init__(self, conversion: Conversion, calibration: Calibration | None = None) -> None:
        self.conversion, self.calibration = conversion, calibration or Calibration()
        self.cell = allocate(Front)
        self.state = self.cell[0]
        units = self.state.units
        units.checked = conversion.check_input
        units.given_gyro, units.given_accel = conversion.gyro_factor, conversion.accel_factor
        units.gyro = units.accel = 1.0
        units.gyro_is_free = conversion.gyro_unit == AUTO
        units.accel_is_free = conversion.accel_unit == AUTO
        units.gravity_is_free = conversion.accel_gravity == AUTO
        units.restore_gravity = conversion.accel_gravity == "removed"
        self.state.gyro_bias[:] = self.calibration.gyro_bias
        self.mount_magnetometer(IDENTITY)
        self.mount_on_robot(Mounting())

    def mount_magnetometer(self, mag_to_imu: Quaternion) -> None:
        """Say how the magnetometer is turned. A calibration's `mag_axes` overrules this."""
        self._mag_to_imu, given = mag_to_imu, self.calibration
        magnetometer = self.state.magnetometer
        magnetometer.matrix[:] = np.dot(given.mag_axes or to_matrix(mag_to_imu), given.soft_iron)
        magnetometer.hard_iron[:] = given.hard_iron
        least, most = 1.0 / _FIELD_RANGE, _FIELD_RANGE
        if given.field_strength:
            least = given.field_strength / _UNIT_RATIO
            most = _UNIT_RATIO * (given.field_strength + math.hypot(*given.hard_iron))
        magnetometer.least_square, magnetometer.most_square = least * least, most * most

    def mount_on_robot(self, imu_in_odometry: Mounting | None) -> None:
        """Say where the IMU is in the frame whose velocity the odometry gives.

        If that is unknown, their axes are taken to agree, unless gravity shows that they do not.
        """
        self.state.is_taken_as_upright = imu_in_odometry is None
        imu_in_odometry = imu_in_odometry or Mounting()
        to_sensor = np.transpose(to_matrix(imu_in_odometry.rotation))
        self.state.odometry_to_sensor[:] = to_sensor
        self.state.lever_arm[:] = to_sensor @ imu_in_odometry.position

    def set_rewind_threshold(self, seconds: float) -> None:
        """Say how far stamps must go back for a new run to have begun."""
        self.state.timeline.rewind_threshold = max(seconds, LONGEST_REVERSAL)

    def convert(self, readings: Floats) -> Samples:
        """The samples of the next block of readings."""
        samples = Samples.empty(len(readings))
        return samples.part(slice(convert(self.cell, readings, *samples[:-1])))

    def settle(self, blocks: Iterable[Floats]) -> list[Finding]:
        """Read ahead until the units are beyond doubt, rewind, and return what was found."""
        for readings in blocks:
            self.convert(readings)
            if not self.conversion.check_input or is_settled(self.state.judge):
                break
        findings = self.findings
        self.rewind()
        return findings

    def rewind(self) -> None:
        """Be ready for the same readings again: forget times and counts, and keep the verdicts."""
        new = allocate(Front)[0]
        for name in _KEPT_ON_REWIND:
            setattr(new, name, getattr(self.state, name))
        new.timeline.rewind_threshold = self.state.timeline.rewind_threshold
        self.cell[0] = new  # type: ignore[index]
        self.state = self.cell[0]
        self.mount_magnetometer(self._mag_to_imu)

    @property
    def latest_sample(self) -> Samples:
        """The sample of the last reading that carried rates, as a block of one."""
        sample = self.state.sample
        values = (sample.time, sample.dt, sample.gyr, sample.acc, sample.mag, sample.velocity)
        times, dt, gyr, acc, mag, velocity = (np.array([value]) for value in values)
        return Samples(times, dt, gyr, acc, mag, velocity, np.array([sample.marks], np.uint8))

    @property
    def findings(self) -> list[Finding]:
        """What the readings so far show to be wrong with their units or their gravity."""
        return judged(self.state)

    @property
    def estimator_calibration(self) -> Calibration:
        """What an estimator that is fed these samples starts from."""
        return dataclasses.replace(self.calibration, hard_iron=ZERO)

    def refined(self, learnt: Calibration) -> Calibration:
        """The calibration, with what such an estimator has learnt since."""
        left_over = np.linalg.solve(self.state.magnetometer.matrix, learnt.hard_iron)
        return dataclasses.replace(
            self.calibration,
            gyro_bias=learnt.gyro_bias,
            gyro_matrix=learnt.gyro_matrix,
            accel_bias=learnt.accel_bias,
            hard_iron=tuple(left_over + self.calibration.hard_iron),
        )
