"""The sensor topics, as raw bytes and with QoS overrides, and whether input keeps coming."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.publisher import Publisher
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import Imu

from gyrokin_core.errors import InputError
from gyrokin_core.ros.node import GyrokinNode

OUTPUT = "imu/data"
LONGEST_WAIT = 1.0
"""Seconds that a message may wait for its turn. After that it is dropped unread."""
HOLD = 5.0
"""Seconds for which a passing fault stays on /diagnostics."""

_INPUT_DEPTH = 4000  # Fast DDS holds 5000 at most, and past that would refuse the newest.
_OUTPUT_DEPTH = 1000
_BEHIND, _FAR_BEHIND = 0.002, 0.1  # Seconds that a message has waited.
_BATCH = 10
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
        return node.create_publisher(Imu, OUTPUT, _OUTPUT_DEPTH, qos_overriding_options=_OVERRIDES)


class Input:
    """A best-effort subscription, which hears reliable drivers too, that counts what it misses.

    `handle` gets each message's bytes, and raises InputError if they cannot be read.
    """

    def __init__(
        self, node: GyrokinNode[Any], kind: type, topic: str, handle: Callable[[bytes], None]
    ) -> None:
        self._node, self._kind, self._handle = node, kind, handle
        self.received = self.dropped = 0
        self.arrival = 0.0
        """When the latest message reached this machine, in seconds on the system clock."""
        self._sequence = self._stale = self._missed = self._rewinds = self._checked = 0
        self._patience = LONGEST_WAIT
        self._heard_at = time.monotonic()
        qos = QoSProfile(depth=_INPUT_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
        callback = _for_any_executor(self._on_ready)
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
        health, topic = self._node.health, self.topic
        if self._stale:
            message = (
                f"overloaded: dropped the oldest {self._stale} messages of {topic}; "
                "lower the driver's rate, or free the processor"
            )
            health.warn(f"overloaded {topic}", message, hold=HOLD)
        if self._rewinds > 2:  # A driver that restarts rewinds once.
            message = f"{topic} has several publishers, whose samples are being mixed"
            health.warn(f"mixed {topic}", message, hold=HOLD)
        elif self._missed:
            self.dropped += self._missed
            message = (
                f"{self._missed} messages of {topic} were lost on the way or dropped from a full "
                "queue: see reliability and depth in qos_overrides"
            )
            health.warn(f"lost {topic}", message, hold=HOLD)
        self.dropped += self._stale
        self._stale = self._missed = self._rewinds = 0

    def _on_ready(self, data: bytes, info: Mapping[str, Any]) -> None:
        waited = self._receive(data, info)
        if waited > _BEHIND and isinstance(self._node.executor, SingleThreadedExecutor):
            self._catch_up()

    def _catch_up(self) -> None:
        """The default executor spends more on a wake-up than a message costs, so take a batch.

        Stale messages do not count toward it, or a fast driver would leave nothing but those.
        """
        enough = self.received - self._stale + _BATCH
        backlog = iter(lambda: self._subscription.handle.take_message(self._kind, True), None)
        for message in itertools.islice(backlog, _INPUT_DEPTH):
            self._receive(*message)
            if self.received - self._stale >= enough:
                return

    def _receive(self, data: bytes, info: Mapping[str, Any]) -> float:
        """Return how long the message had waited. Not every middleware fills in `info`."""
        now = time.time()
        self.arrival = 1e-9 * info["received_timestamp"] or now
        waited = now - self.arrival
        after_loss = self._count(info.get("publication_sequence_number") or 0)
        if waited < _BEHIND:
            self._patience = LONGEST_WAIT
        elif after_loss and waited > _FAR_BEHIND:
            # The queue overflows. The events executor keeps an event for each message that is
            # lost so, and its timers would fall ever further behind: drop them here instead.
            self._patience = min(self._patience, 0.5 * waited)
        if waited > self._patience:
            self._stale += 1
            return waited
        try:
            self._handle(data)
        except InputError as error:
            self._node.health.warn(f"unreadable {self.topic}", f"{self.topic}: {error}", hold=HOLD)
        return waited

    def _count(self, sequence: int) -> bool:
        """Count a message by its publisher's number, and say whether any before it are missing."""
        last, self._sequence = self._sequence, sequence
        self.received += 1
        if 0 < sequence <= last:
            self._rewinds += 1
        missing = max(sequence - last - 1, 0) if last else 0
        self._missed += missing
        return missing > 0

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
