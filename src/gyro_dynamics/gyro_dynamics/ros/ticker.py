"""The node's heartbeat, on the wall clock."""

import time
from collections.abc import Callable
from typing import Any

from gyrokin_core.ros.messages import NANOSECONDS
from gyrokin_core.ros.node import GyrokinNode

_REST = 0.25


class Ticker:
    """Calls `catch_up` at one rate, and `publish` after it at the same rate or a lower one.

    The events executor queues every expiry of a timer, however late, and services would wait
    behind them all. So after a tick that outlasts its period, ticks are dropped for a quarter as
    long. That loses nothing, since the next one catches up.
    """

    def __init__(
        self, node: GyrokinNode[Any], catch_up: Callable[[], None], publish: Callable[[], None]
    ) -> None:
        self._catch_up, self._publish = catch_up, publish
        self._timer = node.create_wall_timer(1.0, self._tick)
        self._rate = self._publish_rate = 1.0
        self._resting_until, self._published_slot = 0.0, 0

    def set_rates(self, catch_up: float, publish: float) -> None:
        self._rate, self._publish_rate = max(catch_up, publish), publish
        self._timer.timer_period_ns = round(NANOSECONDS / self._rate)
        self._timer.reset()

    def _tick(self) -> None:
        if (began := time.monotonic()) < self._resting_until:
            return
        self._catch_up()
        slot = int(began * self._publish_rate)
        if self._rate == self._publish_rate or slot != self._published_slot:
            self._published_slot = slot
            self._publish()
        if (duration := time.monotonic() - began) * self._rate > 1.0:
            self._resting_until = began + (1.0 + _REST) * duration
