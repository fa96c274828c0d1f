"""The sensor topics, as raw bytes and with QoS overrides, and whether input keeps coming."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.publisher import Publisher
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import Imu

from gyrokin_core.errors import InputError
from gyrokin_core.ros.node import GyrokinNode

OUTPUT = "imu/data"
DEPTH = 1000
"""Messages that may wait on a topic. Past this the oldest is dropped."""
HOLD = 5.0
"""Seconds for which a passing fault stays on /diagnostics."""

_SILENCE = 2.5
_OVERRIDES = QoSOverridingOptions(
    (
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
    )
)


def create_output(node: GyrokinNode[Any]) -> Publisher:
    with _refusing_bad_overrides(OUTPUT):
        return node.create_publisher(Imu, OUTPUT, DEPTH, qos_overriding_options=_OVERRIDES)


class Input:
    """A best-effort subscription, which hears reliable drivers too, that counts what it misses.

    `handle` gets each message's bytes, and raises InputError if they cannot be read.
    """

    def __init__(
        self, node: GyrokinNode[Any], kind: type, topic: str, handle: Callable[[bytes], None]
    ) -> None:
        self._node, self._kind, self._handle = node, kind, handle
        self.received = self.dropped = 0
        self.arrival_ns = 0
        """When the latest message reached this machine, on the system clock."""
        self._sequence = self._missed = self._rewinds = self._checked = 0
        self._heard_at = time.monotonic()
        qos = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
        callback = _for_any_executor(self._on_message)
        with _refusing_bad_overrides(topic):
            self._subscription = node.create_subscription(
                kind, topic, callback, qos, raw=True, qos_overriding_options=_OVERRIDES
            )
        self.topic: str = self._subscription.topic_name
        if self.topic == node.resolve_topic_name(OUTPUT):
            raise InputError(
                f"the input {self.topic} is this node's own output; remap {OUTPUT} to another name"
            )

    def silence(self) -> str | None:
        """Why nothing is coming, or None if something is. Call it once a second."""
        now = time.monotonic()
        if self.received != self._checked:
            self._checked, self._heard_at = self.received, now
        if now - self._heard_at < _SILENCE:
            return None
        state = "has gone silent" if self.received else "is silent"
        if self._subscription.get_publisher_count():
            return f"{self.topic} {state}, though it has a publisher"
        if self._node.count_publishers(self.topic):
            return f"{self.topic} {state}: its publisher has another type, or clashes with the QoS"
        others = f"; {self._kind.__name__} is on {found}" if (found := self._alternatives()) else ""
        return f"{self.topic} {state}: nothing publishes it{others}"

    def report_losses(self) -> None:
        """Call it once a second."""
        missed, rewinds, self._missed, self._rewinds = self._missed, self._rewinds, 0, 0
        if rewinds > 2:  # A driver that restarts rewinds once.
            message = f"{self.topic} has several publishers, whose samples are being mixed"
            self._node.health.warn(f"mixed {self.topic}", message, hold=HOLD)
        elif missed:
            self.dropped += missed
            self._node.health.warn(
                f"dropped {self.topic}",
                f"dropped {missed} messages of {self.topic}: either they came faster than this "
                "node works and the oldest gave way, or the network lost them; see qos_overrides",
                hold=HOLD,
            )

    def _on_message(self, data: bytes, info: Mapping[str, Any]) -> None:
        sequence = info.get("publication_sequence_number") or 0  # Not every middleware has it.
        if sequence > self._sequence > 0:
            self._missed += sequence - self._sequence - 1
        elif sequence and self._sequence:
            self._rewinds += 1
        self._sequence, self.arrival_ns = sequence, info["received_timestamp"]
        self.received += 1
        try:
            self._handle(data)
        except InputError as error:
            self._node.health.warn(f"unreadable {self.topic}", f"{self.topic}: {error}", hold=HOLD)

    def _alternatives(self) -> str:
        own, wanted = self._node.resolve_topic_name(OUTPUT), f"/msg/{self._kind.__name__}"
        found = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if name != own and kinds[0].endswith(wanted) and self._node.count_publishers(name)
        ]
        return ", ".join(found[:3])


def _for_any_executor(callback: Callable[..., None]) -> Callable[..., None]:
    """Jazzy's events executor passes a message and its info as one pair, and others as two."""

    @functools.wraps(callback)  # rclpy goes by the signature to decide that info is wanted.
    def either(*arguments: Any) -> None:
        callback(*(arguments[0] if len(arguments) == 1 else arguments))

    return either


@contextlib.contextmanager
def _refusing_bad_overrides(topic: str) -> Iterator[None]:
    try:
        yield
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot open {topic!r:.100}; check it and its qos_overrides: {error!s:.200}"
        ) from None
