"""The node's heartbeat, on the wall clock."""

import time
from collections.abc import Callable
from typing import Any

from gyrokin_core.ros.messages import NANOSECONDS
from gyrokin_core.ros.node import GyrokinNode


class Ticker:
    """Calls `catch_up` at one rate, and `publish` after it at the same rate or a lower one."""

    def __init__(
        self, node: GyrokinNode[Any], catch_up: Callable[[], None], publish: Callable[[], None]
    ) -> None:
        self._catch_up, self._publish = catch_up, publish
        self._timer = node.create_wall_timer(1.0, self._tick)
        self._rate = self._publish_rate = 1.0
        self._published_slot = 0

    def set_rates(self, catch_up: float, publish: float) -> None:
        self._rate, self._publish_rate = max(catch_up, publish), publish
        self._timer.timer_period_ns = round(NANOSECONDS / self._rate)
        self._timer.reset()

    def _tick(self) -> None:
        slot = int(time.monotonic() * self._publish_rate)
        self._catch_up()
        if self._rate == self._publish_rate or slot != self._published_slot:
            self._published_slot = slot
            self._publish()
