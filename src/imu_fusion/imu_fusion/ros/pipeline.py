"""From a driver's messages, one at a time, to what is published: all of the node but ROS."""

import math
from collections.abc import Callable

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.mountings import Mounting
from gyrokin_core.rotations import IDENTITY, conjugate, multiply, rotate, to_matrix
from gyrokin_core.vectors import ZERO, Vector, subtract
from imu_fusion.calibration import Calibration
from imu_fusion.filter import Filter
from imu_fusion.ros import covariances
from imu_fusion.ros.settings import Settings
from imu_fusion.samples import cdr
from imu_fusion.samples.base_frame import BaseFrame
from imu_fusion.samples.cdr import NO_READING, Covariance, Header, Imu
from imu_fusion.samples.messages import ImuTopic, Reading, force_reading
from imu_fusion.samples.mounts import Mounts
from imu_fusion.samples.readings import ACC_CHANNEL, GYR_CHANNEL, MAG_CHANNEL, VELOCITY_CHANNEL

_COVARIANCE_PERIOD = 0.045  # Seconds for which covariances are reused.
_ODOMETRY_PATIENCE = 20  # Messages that wait for a transform, before the IMU is taken as upright.


class Pipeline:
    """Feeds a filter, and turns its estimates into messages.

    `find` gives the pose of its second frame in its first, if that is known.

    Attributes:
        settings: May be replaced by others that have the same `filter_settings`.
        acc: The latest acceleration, with gravity, in m/s^2.
        field: The latest field that was used, corrected and in the IMU's axes.
    """

    def __init__(
        self, estimator: Filter, settings: Settings, find: Callable[[str, str], Mounting | None]
    ) -> None:
        self.filter, self.settings = estimator, settings
        self.topic = ImuTopic(frame=settings.imu_frame)
        self.mounts = Mounts(estimator.preprocessor, settings, find)
        self._unplaced: dict[int, tuple[str, Reading]] = {}
        self._odometry_waited = 0
        self._base: BaseFrame | None = None
        self.acc = ZERO
        self.field: Vector | None = None
        self._sample = estimator.preprocessor.state.sample
        self._values = self._sample.values
        given = estimator.preprocessor.calibration
        self._calibration = None if given == Calibration() else given
        self._separate_covariance: Covariance | None = None
        self._covariances = (NO_READING, NO_READING, NO_READING)
        self._covariances_from: object = None
        self._covariances_age = math.inf

    def put(self, channel: int, frame: str, reading: Reading) -> None:
        """Take a reading that comes apart from the rates, once its frame's pose is known."""
        is_usable = self.mounts.place(channel, frame)
        if not is_usable and channel == VELOCITY_CHANNEL:
            self._odometry_waited += 1
            is_usable = self._odometry_waited > _ODOMETRY_PATIENCE
        if is_usable:
            self._unplaced.pop(channel, None)
            self.filter.take(reading)
        else:
            self._unplaced[channel] = (frame, reading)

    def put_acceleration(self, header: Header, imu: Imu) -> None:
        """Take accelerations from such messages from now on, in place of the gyro's own."""
        self.topic.with_force = False
        self.put(ACC_CHANNEL, header.frame, force_reading(header, imu))
        self._separate_covariance = imu.acc_covariance

    def step(self, header: Header, imu: Imu, arrival: float) -> tuple[Header, Imu] | None:
        """The fused message, or None if this one cannot be used. `arrival` is in seconds."""
        settings, estimator, sample = self.settings, self.filter, self._sample
        if not self.topic.accepts(header.frame):
            return None
        if header.frame != self.mounts.gyro_frame:
            self._set_gyro_frame(header.frame)
        reading = self.topic.reading(header, imu, arrival, settings.constant_dt or math.nan)
        if not estimator.take(reading):
            self._covariances_age = math.inf  # A skipped sample widens them.
            return None
        values, dt, flags = self._values.tolist(), sample.dt, sample.flag_bits
        raw_gyr, acc, mag = values[GYR_CHANNEL], values[ACC_CHANNEL], values[MAG_CHANNEL]
        if self._calibration:
            acc = self._calibration.force(acc).tolist()
        self.acc = force = (acc[0], acc[1], acc[2])
        if mag[0] == mag[0]:
            self.field = (mag[0], mag[1], mag[2])

        self._covariances_age += dt
        of_force = self._separate_covariance or imu.acc_covariance
        source = (settings, imu.gyr_covariance, of_force, flags)
        if self._covariances_age >= _COVARIANCE_PERIOD or source != self._covariances_from:
            self._covariances_age, self._covariances_from = 0.0, source
            self._covariances = self._fresh_covariances(imu.gyr_covariance, of_force)

        attitude = estimator.quaternion_wxyz
        gyr = estimator.angular_velocity if settings.remove_gyro_bias else tuple(raw_gyr)
        if settings.remove_gravity_vector:
            force = subtract(force, rotate(conjugate(attitude), (0.0, 0.0, GRAVITY)))
        if settings.enu_to_world != IDENTITY:
            attitude = multiply(settings.enu_to_world, attitude)
        if (time := float(sample.time)) != header.stamp:  # Its stamp is zero, or is stuck.
            header = cdr.new_header(*divmod(round(time * 1e9), 10**9), header.frame)
        of_attitude, of_gyr, of_acc = self._covariances
        return header, Imu(attitude, of_attitude, gyr, of_gyr, force, of_acc)

    def of_base(self, fused: Imu, frame: str) -> Imu | None:
        """The latest fused message for a frame of the robot, if the IMU's pose in it is known."""
        if not self._base and (mounting := self.mounts.imu_in(frame)):
            self._base = BaseFrame(mounting)
        if not (base := self._base):
            return None
        motion = (float(self._sample.dt), fused.orientation, fused.gyr, fused.acc)
        attitude, gyr, acc = base.convert(*motion)
        of_gyr, of_acc = (
            covariances.turned(each, base.mounting.rotation)
            for each in (fused.gyr_covariance, fused.acc_covariance)
        )
        return Imu(attitude, fused.orientation_covariance, gyr, of_gyr, acc, of_acc)

    def _set_gyro_frame(self, gyro_frame: str) -> None:
        self.mounts.gyro_frame, self._base = gyro_frame, None
        for channel, (frame, reading) in list(self._unplaced.items()):
            self.put(channel, frame, reading)

    def _fresh_covariances(
        self, of_gyr: Covariance, of_acc: Covariance
    ) -> tuple[Covariance, Covariance, Covariance]:
        applied, noise = self.filter.checks.conversion, self.filter.noise
        of_gyr = covariances.completed(of_gyr, applied.gyro_factor, noise.gyro_variance)
        if of_gyr != NO_READING:
            of_gyr = _flat(np.reshape(of_gyr, (3, 3)) + self.filter.angular_velocity_covariance)
        of_acc = covariances.completed(of_acc, applied.accel_factor, noise.accel_variance)
        if self._separate_covariance:
            of_acc = covariances.turned(of_acc, self.filter.preprocessor.accel_to_gyro)
        return self._orientation_covariance(), of_gyr, of_acc

    def _orientation_covariance(self) -> Covariance:
        if self.settings.orientation_stddev and self.filter.checks.is_trusted:
            return covariances.isotropic(self.settings.orientation_stddev**2)
        turn = np.array(to_matrix(self.settings.enu_to_world))
        return _flat(turn @ self.filter.orientation_covariance @ turn.T)


def _flat(matrix: Floats) -> Covariance:
    return tuple(matrix.ravel().tolist())
