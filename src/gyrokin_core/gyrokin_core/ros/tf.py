"""All of TF: through tf2_ros where it is installed, and by plain messages where it is not."""

from collections.abc import Callable, Iterable, Sequence

from builtin_interfaces.msg import Time as Stamp
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

from gyrokin_core.errors import InputError
from gyrokin_core.ros.messages import wxyz_of, xyz_of
from gyrokin_core.rotations import IDENTITY, Quaternion
from gyrokin_core.vectors import ZERO, Vector

try:
    import tf2_ros
except ImportError:
    tf2_ros = None

_DEPTH = 100


def transform(
    parent: str, child: str, xyz: Iterable[float] = ZERO, wxyz: Iterable[float] = IDENTITY
) -> TransformStamped:
    """The pose of `child` in `parent`. On a hot path, make it once and `move` it."""
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    move(message, xyz, wxyz)
    return message


def move(message: TransformStamped, xyz: Iterable[float], wxyz: Iterable[float]) -> None:
    offset, turn = message.transform.translation, message.transform.rotation
    offset.x, offset.y, offset.z = map(float, xyz)
    turn.w, turn.x, turn.y, turn.z = map(float, wxyz)


class Broadcaster:
    """Sends a tick's transforms as one message on /tf."""

    def __init__(self, node: Node) -> None:
        if tf2_ros:
            self._send = tf2_ros.TransformBroadcaster(node).sendTransform
        else:
            publisher = node.create_publisher(TFMessage, "/tf", _DEPTH)
            self._send = lambda transforms: publisher.publish(TFMessage(transforms=transforms))

    def send(self, stamp: Stamp, transforms: Sequence[TransformStamped]) -> None:
        for each in transforms:
            each.header.stamp = stamp
        self._send(list(transforms))


class Lookup:
    """Finds one frame in another. It hears all of /tf, so make one only where it is needed."""

    def __init__(self, node: Node) -> None:
        if tf2_ros:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)
            self._clock = node.get_clock()
            self._last_time = self._clock.now()

    def find(self, parent: str, child: str, at: Stamp | None = None) -> tuple[Vector, Quaternion]:
        """The pose of `child` in `parent`, without waiting; the latest if `at` is zero or None."""
        if parent == child:
            return ZERO, IDENTITY
        problem = f"cannot find frame {child!r:.100} in {parent!r:.100}"
        if not tf2_ros:
            raise InputError(f"{problem}: that needs tf2_ros, which is not installed")
        self._forget_after_rewind()
        try:
            time = Time() if at is None else Time.from_msg(at)
            found = self._buffer.lookup_transform(parent, child, time).transform
        except (tf2_ros.TransformException, ValueError, OverflowError) as error:
            raise InputError(f"{problem}: {error}") from None
        return xyz_of(found.translation), wxyz_of(found.rotation)

    def close(self) -> None:
        """Stop hearing /tf."""
        if tf2_ros:
            self._listener.unregister()

    def _forget_after_rewind(self) -> None:
        """A looping bag would otherwise leave the old pass as the latest for ever."""
        now = self._clock.now()
        if now < self._last_time:
            self._buffer.clear()
        self._last_time = now


def listen_serialized(node: Node, callback: Callable[[bytes], None]) -> list[Subscription]:
    """Hand every TFMessage, static ones too, to a caller that decodes only those it needs."""
    static = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return [
        node.create_subscription(TFMessage, topic, callback, qos, raw=True)
        for topic, qos in (("/tf", _DEPTH), ("/tf_static", static))
    ]
