"""The magnetometer's and the odometry's topics, why they go unused, and their frames on TF."""

from typing import Any

from geometry_msgs.msg import TwistStamped, TwistWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.subscription import Subscription
from sensor_msgs.msg import MagneticField

from gyrokin_core.mountings import Mounting, Mountings
from gyrokin_core.ros import tf
from gyrokin_core.ros.node import GyrokinNode
from imu_fusion.estimates import OdometryVerdict, Status
from imu_fusion.ros.pipeline import Pipeline
from imu_fusion.ros.topics import Input
from imu_fusion.samples import cdr
from imu_fusion.samples.messages import side_reading
from imu_fusion.samples.readings import FIELD, MAG_CHANNEL, ODOMETRY, VELOCITY_CHANNEL

_KINDS = dict(
    zip(cdr.VELOCITY_TYPES, (Odometry, TwistStamped, TwistWithCovarianceStamped), strict=True)
)
_DISCOVERY_PERIOD = 0.2  # s
_NO_HEADING = "so yaw follows the gyro alone"


class Frames:
    """Finds mountings on TF. They are fixed, and hearing all of /tf costs more than the filter,
    so it listens only while one is being asked for in vain."""

    def __init__(self, node: GyrokinNode[Any]) -> None:
        self._node, self._mountings = node, Mountings()
        self._subscriptions: list[Subscription] = []
        self._is_wanted = False

    def find(self, parent: str, child: str) -> Mounting | None:
        found = self._mountings.find(parent, child)
        if found is None:
            self._is_wanted = True
            self._subscriptions = self._subscriptions or tf.listen(self._node, self._mountings.add)
        return found

    def stop_if_idle(self) -> None:
        """Stop listening, if nothing was missed since the last call."""
        while self._subscriptions and not self._is_wanted:
            self._node.destroy_subscription(self._subscriptions.pop())
        self._is_wanted = False


class Magnetometer:
    def __init__(self, node: GyrokinNode[Any], gyro: Input) -> None:
        self._node, self._input = node, Input(node, MagneticField, "imu/mag", self._on_field)
        gyro.lead(self._input)

    def start(self, pipeline: Pipeline) -> None:
        self._pipeline, self._counts = pipeline, (0, 0, 0)

    def check(self) -> dict[str, object]:
        """Once a second: report what keeps the field from being used, and return the counts."""
        self._input.report_losses()
        if complaint := self._complaint():
            self._node.health.warn("field", complaint)
        else:
            self._node.health.clear("field")
        return {"mag received": self._input.received, "mag unusable": sum(self._counts[1:])}

    def _complaint(self) -> str:
        preprocessor = self._pipeline.filter.preprocessor
        counts, before = preprocessor.magnetometer.counts, self._counts
        self._counts = (counts.used, counts.invalid, counts.out_of_range)
        used, invalid, out_of_range = (
            now > then for now, then in zip(self._counts, before, strict=True)
        )
        if silence := self._input.silence():
            return f"{silence}, {_NO_HEADING}: remap imu/mag, or start with use_mag false"
        if used and Status.FIELD_REJECTED in self._pipeline.filter.status:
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
        return ""

    def _on_field(self, data: bytes) -> None:
        header, field = cdr.read_vector(data)
        self._pipeline.put(MAG_CHANNEL, header.frame, side_reading(FIELD, header, field))


class Wheels:
    """The odometry's topic, whichever of its types the robot has."""

    def __init__(self, node: GyrokinNode[Any], gyro: Input, topic: str) -> None:
        self._node, self._gyro, self._topic = node, gyro, node.resolve_topic_name(topic)
        self._input: Input | None = None
        self._timer = node.create_wall_timer(_DISCOVERY_PERIOD, self._discover)

    def start(self, pipeline: Pipeline) -> None:
        self._pipeline, self._not_upright = pipeline, 0

    def check(self) -> dict[str, object]:
        """Once a second: report what is wrong with the odometry, and return its state."""
        verdict, state = self._pipeline.filter.odometry, self._pipeline.filter.preprocessor.state
        before, self._not_upright, health = self._not_upright, state.not_upright, self._node.health
        if self._input:
            self._input.report_losses()
        if self._input is None:
            kinds = ", ".join(kind.__name__ for kind in _KINDS.values())
            health.warn("odometry", f"nothing publishes {self._topic} as one of {kinds}")
        elif silence := self._input.silence():
            health.warn("odometry", f"{silence}, so the IMU works alone")
        elif self._not_upright > before + 1:
            message = "the odometry is left out, as the IMU is not upright and no transform gives"
            health.warn("odometry", f"{message} its mounting: publish one, or set mount_rpy")
        elif verdict > OdometryVerdict.IN_USE:
            hint = "; no transform gives the IMU's mounting" if state.assumes_upright else ""
            health.warn("odometry", verdict.advice + hint)
        else:
            health.clear("odometry")
        return {"odometry": verdict.name.lower().replace("_", " ")}

    def _discover(self) -> None:
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            if self._input is None and publisher.topic_type in _KINDS:
                self._type = publisher.topic_type
                self._input = Input(self._node, _KINDS[self._type], self._topic, self._on_velocity)
                self._gyro.lead(self._input)
                self._timer.cancel()

    def _on_velocity(self, data: bytes) -> None:
        header, velocity = cdr.read_velocity(data, self._type)
        self._pipeline.put(VELOCITY_CHANNEL, header.frame, side_reading(ODOMETRY, header, velocity))
