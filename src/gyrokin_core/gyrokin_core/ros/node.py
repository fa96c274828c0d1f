"""The base of Gyrokin's nodes."""

from collections.abc import Callable, Mapping
from typing import Generic

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.timer import Timer

from gyrokin_core.jit import announce_compiling
from gyrokin_core.ros.health import Health
from gyrokin_core.ros.parameters import Parameters, SettingsT


class GyrokinNode(Node, Generic[SettingsT]):  # type: ignore[misc]
    """A node with checked parameters and its health on /diagnostics.

    `warm` compiles the node's kernels, or loads them from the cache, before it hears anything.
    """

    def __init__(
        self, name: str, settings_type: type[SettingsT], warm: Callable[[], None] | None = None
    ) -> None:
        super().__init__(name)
        self._settings = Parameters(self, settings_type, self.reconfigure)
        if warm:
            with announce_compiling(self.get_logger().info):
                warm()
        self._wall_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.health = Health(self, self.diagnose)
        self.create_wall_timer(1.0, self.health.publish)

    @property
    def settings(self) -> SettingsT:
        return self._settings.current

    def reconfigure(self, new: SettingsT) -> None:
        """Prepare for new settings, while `settings` still holds the old.

        To refuse them, raise GyrokinError before changing anything.
        """

    def diagnose(self) -> Mapping[str, object]:
        """Called once a second: update `health`, and return the values to show beside it."""
        return {}

    def create_wall_timer(self, period: float, callback: Callable[[], object]) -> Timer:
        """A timer that keeps running when simulated time pauses or jumps."""
        return self.create_timer(period, callback, clock=self._wall_clock)
