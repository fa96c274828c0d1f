"""Sensors on topics of their own: how each is mounted, and why its readings go unused."""

from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import Imu, MagneticField

from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.rotations import Quaternion, from_rpy
from imu_fusion.estimates import Status
from imu_fusion.ros.pipeline import Pipeline
from imu_fusion.ros.robot import Frames
from imu_fusion.ros.topics import Input
from imu_fusion.samples import cdr
from imu_fusion.samples.messages import side_reading
from imu_fusion.samples.readings import FIELD

_NO_HEADING = "so yaw follows the gyro alone"


class _MountedSensor:
    """Uses a reading only once the sensor's rotation in the gyro's frame is known."""

    def __init__(self, node: GyrokinNode[Any], frames: Frames, kind: type, topic: str) -> None:
        self._node, self._frames = node, frames
        self.input = Input(node, kind, topic, self._on_message)
        self._early = b""

    def set_gyro_frame(self, frame: str) -> None:
        """Learn the gyro's frame, and take up a reading that was waiting for it."""
        self._gyro_frame: str | None = frame
        if self._early:
            early, self._early = self._early, b""
            self._on_message(early)

    def _start(self, mount: Callable[[Quaternion], None], rpy: tuple[float, ...]) -> None:
        """Without `rpy`, the rotation comes from the frames that the messages name."""
        self._mount, self._is_given, self._gyro_frame = mount, bool(rpy), None
        self._mounted, self._unmounted, self._unknown_frame = ("", ""), 0, ""
        if rpy:
            mount(from_rpy(*rpy))

    def _on_message(self, data: bytes) -> None:
        raise NotImplementedError

    def _is_mounted(self, data: bytes, frame: str) -> bool:
        if self._gyro_frame is None:
            self._early = data
            return False
        frames = (self._gyro_frame, frame)
        if self._is_given or frames == self._mounted:
            return True
        if mounting := self._frames.find(*frames):
            self._mount(mounting.rotation)
            self._mounted, self._early = frames, b""
            return True
        self._unmounted, self._unknown_frame, self._early = self._unmounted + 1, frame, data
        return False

    def _how_to_mount(self, parameter: str) -> str:
        return (
            f"publish the transform from {self._gyro_frame!r:.100} to "
            f"{self._unknown_frame!r:.100}, or set {parameter}, "
            "to [0.0, 0.0, 0.0] if the axes agree"
        )


class Accelerometer(_MountedSensor):
    def __init__(self, node: GyrokinNode[Any], frames: Frames, topic: str) -> None:
        super().__init__(node, frames, Imu, topic)

    def start(self, pipeline: Pipeline, rpy: tuple[float, ...]) -> None:
        self._pipeline, self._reported = pipeline, 0
        self._start(pipeline.filter.preprocessor.mount_accelerometer, rpy)

    def check(self) -> dict[str, object]:
        """Once a second: report whether the accelerations are going unused."""
        if self._unmounted > self._reported and self._mounted[1] != self._unknown_frame:
            remedy = self._how_to_mount("accel_rpy")
            self._node.health.error(
                "accel frame", f"the accelerometer is in another frame: {remedy}"
            )
        else:
            self._node.health.clear("accel frame")
        self._reported = self._unmounted
        return {}

    def _on_message(self, data: bytes) -> None:
        header, imu = cdr.read_imu(data)
        self._pipeline.topic.with_force = False
        if self._is_mounted(data, header.frame):
            self._pipeline.put_acceleration(header, imu)


class Magnetometer(_MountedSensor):
    def __init__(self, node: GyrokinNode[Any], frames: Frames) -> None:
        super().__init__(node, frames, MagneticField, "imu/mag")

    def start(self, pipeline: Pipeline, rpy: tuple[float, ...]) -> None:
        self._filter, self._counts = pipeline.filter, (0, 0, 0, 0)
        self._start(self._filter.preprocessor.mount_magnetometer, rpy)
        self._is_given |= self._filter.preprocessor.calibration.mag_axes is not None

    def check(self) -> dict[str, object]:
        """Once a second: report what keeps the field from being used, and return the counts."""
        self.input.report_losses()
        if complaint := self._complaint():
            self._node.health.warn("field", complaint)
        else:
            self._node.health.clear("field")
        return {"mag received": self.input.received, "mag unusable": sum(self._counts[1:])}

    def _complaint(self) -> str:
        preprocessor = self._filter.preprocessor
        counts, before = preprocessor.magnetometer.counts, self._counts
        self._counts = (counts.used, counts.invalid, counts.out_of_range, self._unmounted)
        used, invalid, out_of_range, unmounted = (
            now > then for now, then in zip(self._counts, before, strict=True)
        )
        if silence := self.input.silence():
            return f"{silence}, {_NO_HEADING}: remap imu/mag, or start with use_mag false"
        if used and Status.FIELD_REJECTED in self._filter.status:
            return (
                f"the field does not turn as the gyro says, {_NO_HEADING}: "
                "find its axes with `imu-fusion calibrate`"
            )
        if invalid and not used:
            return (
                f"the field is zero or not finite, {_NO_HEADING}: "
                "fix the driver, or start with use_mag false"
            )
        if out_of_range and not used:
            return (
                f"the field reads {counts.out_of_range_norm:.3g} but calibration_file was made for "
                f"{preprocessor.calibration.field_strength:.3g}, {_NO_HEADING}: "
                "calibrate in the driver's unit"
            )
        if unmounted and not used:
            remedy = self._how_to_mount("mag_rpy")
            return f"the magnetometer is in another frame, {_NO_HEADING}: {remedy}"
        return ""

    def _on_message(self, data: bytes) -> None:
        header, field = cdr.read_vector(data)
        if self._is_mounted(data, header.frame):
            self._filter.take(side_reading(FIELD, header, field))
