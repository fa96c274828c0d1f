"""The controller's model as a node, with the topics of ros2_control's two position controllers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from gyrokin_bringup.controller_model import ControllerModel, Trajectory
from gyrokin_core.errors import InputError
from gyrokin_core.ros.messages import NANOSECONDS, nanoseconds_of, stamp
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.ros.parameters import parameter
from gyrokin_core.ros.spin import run_node

_PERIOD = 0.01


@dataclass(frozen=True)
class Settings:
    joints: tuple[str, ...] = parameter((), "The robot's joints.", fixed=True)
    positions: tuple[float, ...] = parameter((), "Where each starts, in rad or m.", fixed=True)
    lag: float = parameter(0.04, "The joints' time constant, in s.", within=(0.001, 10))
    speed_scaling: float = parameter(1.0, "As a teach pendant's slider.", within=(0, 1))
    blocked: bool = parameter(False, "Keep the joints from moving, as an obstacle would.")
    silent: bool = parameter(False, "Publish no joint states.")

    def __post_init__(self) -> None:
        if not 0 < len(self.joints) == len(self.positions):
            raise InputError("parameters joints and positions must be lists of the same length")


class SimulatedController(GyrokinNode[Settings]):
    def __init__(self) -> None:
        super().__init__("arm_controller", Settings)
        self._model = ControllerModel(np.array(self.settings.positions), self.settings.lag)
        self._now, self._rejected = self._time(), 0
        self._hear(JointTrajectory, "~/joint_trajectory", self._on_trajectory)
        self._hear(Float64MultiArray, "~/commands", lambda x: self._model.hold(np.array(x.data)))
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self.create_timer(_PERIOD, self._tick)

    def diagnose(self) -> Mapping[str, object]:
        return {"rejected": self._rejected}

    def _hear(self, kind: type, topic: str, obey: Callable[[Any], None]) -> None:
        def callback(message: Any) -> None:
            self._catch_up()
            try:
                obey(message)
            except InputError as error:
                self._rejected += 1
                self.health.error("command", f"a command was rejected: {error}", hold=5.0)

        self.create_subscription(kind, topic, callback, qos_profile_sensor_data)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        joints, points = self.settings.joints, message.points
        if sorted(message.joint_names) != sorted(joints):
            raise InputError("it must name exactly the controller's joints")
        if not points or any(len(each.positions) != len(joints) or each.effort for each in points):
            raise InputError("each point needs a position for each joint, and no effort")
        order = [message.joint_names.index(name) for name in joints]
        times = np.array([nanoseconds_of(each.time_from_start) for each in points]) / NANOSECONDS
        positions, velocities = np.array([each.positions for each in points])[:, order], None
        if all(len(each.velocities) == len(joints) for each in points):
            velocities = np.array([each.velocities for each in points])[:, order]
        start = nanoseconds_of(message.header.stamp) / NANOSECONDS
        self._model.follow(Trajectory(times, positions, velocities, start), self._time())

    def _time(self) -> float:
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def _tick(self) -> None:
        self._catch_up()
        if not self.settings.silent:
            state = JointState(name=self.settings.joints, position=self._model.positions.tolist())
            state.header.stamp = stamp(round(self._now * NANOSECONDS))
            self._states.publish(state)

    def _catch_up(self) -> None:
        """Do the cycles that are due. A real-time controller would have missed none of them."""
        model, settings, now = self._model, self.settings, self._time()
        model.lag, model.speed_scaling = settings.lag, settings.speed_scaling
        model.blocked, self._now = settings.blocked, min(max(self._now, now - 1.0), now)
        while self._now + _PERIOD <= now:
            self._now += _PERIOD
            model.update(self._now, _PERIOD)


def main() -> int:
    return run_node(SimulatedController)
