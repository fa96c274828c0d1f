"""A client of the action `~/move` that carries a box back and forth: a demo, and an example.

When a move is interrupted, it waits until dh_chain is resumed, or its own `~/resume` is called.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

from gyrokin_msgs.action import MoveChain
from gyrokin_msgs.msg import ChainGoal, SupervisorState
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from dh_chain import from_xyz_rpy
from gyrokin_core.ros import markers, messages
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.ros.parameters import parameter
from gyrokin_core.ros.spin import run_node

_BOX = 0.07
_LIFT = 0.25


@dataclass(frozen=True)
class Settings:
    first: tuple[float, ...] = parameter((0.45, -0.3, 0.07), "The box's top, in m.", length=3)
    second: tuple[float, ...] = parameter((0.45, 0.3, 0.07), "Its other place.", length=3)
    frame: str = parameter("world", "The frame of both places.", frame=True)
    tool_frame: str = parameter("dh_tool0", "The frame that carries the box.", frame=True)


class PickAndPlace(GyrokinNode[Settings]):
    def __init__(self) -> None:
        super().__init__("pick_and_place", Settings)
        self._client, self._picture = (
            ActionClient(self, MoveChain, "dh_chain/move"),
            markers.Geometry(self),
        )
        self._places = itertools.cycle((self.settings.second, self.settings.first))
        self._place, self._carrying, self._busy = self.settings.first, False, False
        self._above: list[ChainGoal] = []
        self.create_subscription(
            SupervisorState, "dh_chain/state", self._on_state, messages.LATCHED
        )
        self._resumer = self.create_client(Trigger, "dh_chain/resume")
        self.create_command(Trigger, "~/resume", lambda _: self._resume())
        self._interrupted = self._was_stopped = False
        self._draw()

    def _resume(self) -> None:
        self._resumer.call_async(Trigger.Request())
        self._was_stopped = True

    def _on_state(self, chain: SupervisorState) -> None:
        """dh_chain itself refuses moves while it is stopped, so no stop can slip between two."""
        self._was_stopped |= chain.stop_cause != SupervisorState.NOT_STOPPED
        idle = chain.state == SupervisorState.IDLE and chain.has_robot
        if idle and (self._was_stopped or not self._interrupted):
            self._go_on()

    def _go_on(self) -> None:
        if self._client.server_is_ready() and not self._busy:
            self._interrupted = self._was_stopped = False
            self.health.clear("stopped")
            self._busy = True
            waypoints = [*self._above, self._waypoint(_LIFT), self._waypoint(0.0)]
            sent = self._client.send_goal_async(MoveChain.Goal(waypoints=waypoints, speed=0.4))
            sent.add_done_callback(self._on_accepted)

    def _on_accepted(self, sent: Any) -> None:
        sent.result().get_result_async().add_done_callback(self._on_result)

    def _on_result(self, done: Any) -> None:
        result, self._busy = done.result().result, False
        if not result.arrived:
            self._interrupted, self._above = True, []
            self.health.warn("stopped", f"{result.message}; call ~/resume to go on")
            return
        self._above, self._carrying = [self._waypoint(_LIFT)], not self._carrying
        self._place = next(self._places) if self._carrying else self._place
        self._draw()
        self._go_on()

    def _waypoint(self, height: float) -> ChainGoal:
        x, y, z = self._place
        goal = ChainGoal(pose=messages.pose(*from_xyz_rpy((x, y, z + height), (0, math.pi, 0))))
        goal.header.frame_id = self.settings.frame
        return goal

    def _draw(self) -> None:
        x, y, z = self._place
        held = (self.settings.tool_frame, (0.0, 0.0, _BOX / 2))
        where = held if self._carrying else (self.settings.frame, (x, y, z - _BOX / 2))
        self._picture.show([markers.box("box", *where, [_BOX] * 3, markers.ORANGE)])


def main() -> int:
    return run_node(PickAndPlace)
