"""What the rest of the robot tells the node: where the sensors are mounted, and its speed."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TwistStamped, TwistWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.subscription import Subscription

from gyrokin_core.mountings import Mounting, Mountings
from gyrokin_core.ros import tf
from gyrokin_core.ros.node import GyrokinNode
from imu_fusion.estimates import OdometryVerdict
from imu_fusion.filter import Filter
from imu_fusion.ros.topics import Input
from imu_fusion.samples import cdr
from imu_fusion.samples.messages import side_reading
from imu_fusion.samples.readings import ODOMETRY

_KINDS = dict(
    zip(cdr.VELOCITY_TYPES, (Odometry, TwistStamped, TwistWithCovarianceStamped), strict=True)
)
_LOOKING_PERIOD = 0.2  # s
_PATIENCE = 20  # Odometry messages that go by while its transform may still be on its way.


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

    def rest(self) -> None:
        """Stop listening, if nothing was missed since the last call."""
        while self._subscriptions and not self._is_wanted:
            self._node.destroy_subscription(self._subscriptions.pop())
        self._is_wanted = False


class Wheels:
    """The odometry's topic, whichever of its types the robot has.

    `imu_in(frame)` gives the IMU's pose in a frame, if it is known.
    """

    def __init__(
        self,
        node: GyrokinNode[Any],
        topic: str,
        gyro: Input,
        imu_in: Callable[[str], Mounting | None],
    ) -> None:
        self._node, self._topic, self._imu_in = node, node.resolve_topic_name(topic), imu_in
        self._gyro = gyro
        self._input: Input | None = None
        self._type = ""
        self._timer = node.create_wall_timer(_LOOKING_PERIOD, self._look)

    def start(self, estimator: Filter) -> None:
        self._filter, self._mounted_in, self._unmounted = estimator, None, 0
        self._not_upright = 0
        estimator.preprocessor.mount_on_robot(None)

    def check(self) -> dict[str, object]:
        """Once a second: report what is wrong with the odometry, and return its state."""
        verdict, health = self._filter.odometry, self._node.health
        before, self._not_upright = self._not_upright, self._filter.preprocessor.state.not_upright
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
            hint = "" if self._mounted_in is not None else "; no transform gives the IMU's mounting"
            health.warn("odometry", verdict.advice + hint)
        else:
            health.clear("odometry")
        return {"odometry": verdict.name.lower().replace("_", " ")}

    def _look(self) -> None:
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            if self._input is None and publisher.topic_type in _KINDS:
                self._type = publisher.topic_type
                self._input = Input(self._node, _KINDS[self._type], self._topic, self._on_velocity)
                self._gyro.lead(self._input)
                self._timer.cancel()

    def _on_velocity(self, data: bytes) -> None:
        header, velocity = cdr.read_velocity(data, self._type)
        if header.frame != self._mounted_in:
            if mounting := self._imu_in(header.frame):
                self._filter.preprocessor.mount_on_robot(mounting)
                self._mounted_in = header.frame  # type: ignore[assignment]
            elif self._unmounted < _PATIENCE:
                self._unmounted += 1
                return
        self._filter.take(side_reading(ODOMETRY, header, velocity))
