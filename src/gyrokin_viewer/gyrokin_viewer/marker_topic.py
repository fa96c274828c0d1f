"""A topic on which each MarkerArray replaces the last, as Gyrokin's nodes send them."""

from collections.abc import Hashable

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from visualization_msgs.msg import Marker, MarkerArray

from gyrokin_core.errors import InputError
from gyrokin_viewer.drawing import Drawing, Item
from gyrokin_viewer.shapes import shape_of

MAX_MARKERS = 2000
MAX_BYTES = 8_000_000


class MarkerTopic:
    """Draws the latest message alone, so nothing is left over when a node restarts."""

    def __init__(self, node: Node, topic: str, qos: QoSProfile | int, drawing: Drawing) -> None:
        self.drawing = drawing
        self._node = node
        self._topic = topic
        self._qos = qos
        self._latest = self._decoded = b""
        self._items: dict[Hashable, Item] = {}
        self._problems: list[str] = []

    def subscribe(self) -> Subscription:
        return self._node.create_subscription(
            MarkerArray, self._topic, self._on_markers, self._qos, raw=True
        )

    def clear_if_unpublished(self) -> None:
        if not self._node.count_publishers(self._topic):
            self._latest = b""

    def draw(self) -> list[str]:
        """Return the reasons for leaving markers out."""
        if self._latest != self._decoded:
            self._decoded, self._items, self._problems = self._latest, {}, []
            try:
                self._read(_markers_in(self._latest))
            except InputError as error:
                self._problems.append(str(error))
        problems = self._problems + self.drawing.show(self._items)
        return [f"{self._topic}: {problem}" for problem in problems]

    def _on_markers(self, serialized: bytes) -> None:
        self._latest = serialized

    def _read(self, markers: list[Marker]) -> None:
        for marker in markers:
            if marker.action == Marker.ADD:
                try:
                    self._items[marker.ns, marker.id] = Item(
                        marker.header.frame_id, shape_of(marker)
                    )
                except InputError as error:
                    self._problems.append(f"marker {marker.ns!r:.100} {marker.id}: {error}")


def _markers_in(serialized: bytes) -> list[Marker]:
    if len(serialized) > MAX_BYTES:
        raise InputError(f"a message may hold {MAX_BYTES} bytes, not {len(serialized)}")
    try:
        markers = deserialize_message(serialized, MarkerArray).markers if serialized else []
    except (RuntimeError, ValueError) as error:
        raise InputError(f"a message cannot be read: {error}") from None
    if len(markers) > MAX_MARKERS:
        raise InputError(f"a message may hold {MAX_MARKERS} markers, not {len(markers)}")
    return list(markers)
