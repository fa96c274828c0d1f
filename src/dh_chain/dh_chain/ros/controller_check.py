"""Finds out whether a controller is there, active and made for these joints, or what is wrong."""

import math
import time
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.publisher import Publisher

from dh_chain.control.drives import Controller
from dh_chain.ros.settings import Settings
from gyrokin_core.ros.node import GyrokinNode

try:
    from controller_manager_msgs.srv import ListControllers
except ImportError:
    ListControllers = None

_SURVEY_PERIOD = 0.25  # s
_PATIENCE = 2.0  # For an answer, s.
_NOT_CONTROLLERS = ("rosbag2", "_NODE_NAME_UNKNOWN_")
_COMMAND_TOPICS = ("joint_trajectory", "commands")


class ControllerCheck:
    def __init__(
        self,
        node: GyrokinNode[Settings],
        facts: Controller,
        trajectories: Publisher,
        positions: Publisher,
    ) -> None:
        self._node, self._facts = node, facts
        self._publishers = [trajectories, positions]
        owners = [each.topic_name.rpartition("/")[0] for each in self._publishers]
        remapped = [each for each in owners if each != node.get_fully_qualified_name()]
        self.prefix = facts.name or next(iter(remapped), "")
        """The controller's node, as named or as a command topic is remapped."""
        if facts.name:
            self._publishers = [self._publishers[owners.index(facts.name)]]
        self._positions, self._listened = positions, [False] * len(self._publishers)
        self._answers: dict[str, Any] = {}
        self._questions: dict[str, tuple[Any, Any]] = {}
        self._asked: dict[str, tuple[Any, float]] = {}
        self._surveyed_at, self._absent_at, self._others = -math.inf, time.monotonic(), ""
        for name in ("joints", "allow_partial_joints_goal") if self.prefix else ():
            client = node.create_client(GetParameters, f"{self.prefix}/get_parameters")
            self._questions[name] = (client, GetParameters.Request(names=[name]))
        if self.prefix and ListControllers:
            service = f"{self.prefix.rpartition('/')[0]}/controller_manager/list_controllers"
            client = node.create_client(ListControllers, service)
            self._questions["controllers"] = (client, ListControllers.Request())

    @property
    def order(self) -> list[str]:
        """Of the controller's joints; empty if it is not known."""
        return list(self._parameter("joints") or self._node.settings.controller_joints)

    def update(self, joints: list[str]) -> None:
        facts, now = self._facts, time.monotonic()
        if now - self._surveyed_at >= _SURVEY_PERIOD:
            self._surveyed_at = now
            self._survey(now)
        heard = [
            publisher
            for publisher, listened in zip(self._publishers, self._listened, strict=True)
            if listened and publisher.get_subscription_count()
        ]
        facts.listens, facts.takes_positions = bool(heard), self._positions in heard
        if not heard:  # The next one may have other parameters.
            self._absent_at = now
            self._answers.pop("joints", None)
        facts.problem = self._state_problem() or self._joints_problem(joints, now)

    def _survey(self, now: float) -> None:
        node = self._node
        self._listened = [
            bool(x.get_subscription_count()) and self._has_controller(x.topic_name)
            for x in self._publishers
        ]
        if self._facts.name and not any(self._listened):
            topics = (name.rpartition("/") for name, _ in node.get_topic_names_and_types())
            found = (
                a for a, _, b in topics if b in _COMMAND_TOPICS and self._has_controller(f"{a}/{b}")
            )
            self._others = ", ".join(found)
        for key, (client, request) in self._questions.items():
            future, asked_at = self._asked.get(key, (None, -math.inf))
            if future and future.done():
                self._answers[key] = self._asked.pop(key)[0].result()
            elif future and now > asked_at + _PATIENCE:
                client.remove_pending_request(self._asked.pop(key)[0])
            wanted = (
                key == "controllers" or "joints" not in self._answers or key not in self._answers
            )
            if not client.service_is_ready():
                self._answers.pop(key, None)
            elif wanted and key not in self._asked:
                self._asked[key] = (client.call_async(request), now)

    def _has_controller(self, topic: str) -> bool:
        subscribers = self._node.get_subscriptions_info_by_topic(topic)
        return any(not each.node_name.startswith(_NOT_CONTROLLERS) for each in subscribers)

    def _parameter(self, name: str) -> Any:
        values = self._answers[name].values if name in self._answers else ()
        return parameter_value_to_python(values[0]) if values else None

    def _state_problem(self) -> str:
        facts, listed = self._facts, self._answers.get("controllers")
        controllers = {each.name: each for each in listed.controller} if listed else {}
        own = controllers.get(self.prefix.rpartition("/")[2])
        active = ", ".join(name for name, each in controllers.items() if each.state == "active")
        others = (
            f"active are: {active or 'none'}" if listed else f"found are: {self._others or 'none'}"
        )
        if own and own.state != "active":
            return f"the controller {self.prefix} is {own.state}; {others}"
        if own and not facts.listens:
            topic = self._publishers[0].topic_name
            return f"the controller is a {own.type}, and does not hear {topic}; see controller_type"
        if not facts.listens:
            return f"there is no controller on {self._publishers[0].topic_name}; {others}"
        if own and facts.takes_positions:
            wrong = [each for each in own.claimed_interfaces if not each.endswith("/position")]
            return f"the controller commands {wrong[0]}, which is no position" if wrong else ""
        return ""

    def _joints_problem(self, joints: list[str], now: float) -> str:
        """A trajectory names its joints, but positions must be in the controller's order."""
        facts, order = self._facts, self.order
        partial = self._parameter("allow_partial_joints_goal") and set(joints) <= set(order)
        if order and sorted(order) != sorted(joints) and not partial:
            theirs, ours = ", ".join(order[:20]), ", ".join(joints[:20])
            return f"the controller has the joints {theirs}, but the chain drives {ours}"
        needed = ["joints"] if facts.takes_positions and self.prefix else []
        needed += [x for x in ["controllers"] if x in self._asked]
        if now < self._absent_at + _PATIENCE and any(key not in self._answers for key in needed):
            return f"waiting for the controller {self.prefix} to answer"
        if facts.name and facts.takes_positions and not order:
            return f"{self.prefix} gives no parameter `joints`; give its order in controller_joints"
        return ""
