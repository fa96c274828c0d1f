"""The topics that the node hears."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from gyrokin_msgs.msg import ChainGoals
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState

from dh_chain.goals import MOST_GOALS
from dh_chain.kernels.poses import Pose, compose
from dh_chain.model.validation import check_count
from dh_chain.planning.pilot import Connection
from dh_chain.pose import ORIGIN, as_quaternion, as_vector
from dh_chain.ros import convert
from dh_chain.ros.settings import Settings
from dh_chain.ros.stage import Stage
from gyrokin_core.errors import InputError
from gyrokin_core.ros.messages import NANOSECONDS, nanoseconds_of, wxyz_of, xyz_of
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.rotations import Quaternion, rotate
from gyrokin_core.vectors import ZERO

_COMPLAINT_SECONDS = 5.0
_MOST_NAMES = 12
_COMMANDS = 10
"""Goals are heard reliably. Sensors are heard as best effort, which suits any publisher."""


class Inputs:
    def __init__(self, node: GyrokinNode[Settings], stage: Stage) -> None:
        self._node, self._stage = node, stage
        self.refused = 0
        self._known_at = -math.inf
        sensor = qos_profile_sensor_data
        self._hear(JointState, "~/joint_input", self._on_joints, sensor, "~/joint_states")
        self._hear(PoseStamped, "~/goal", self._on_goal, _COMMANDS, "~/goal_pose")
        self._hear(ChainGoals, "~/goals", self._on_goals, _COMMANDS)
        self._hear(TwistStamped, "~/jog", self._on_jog, sensor)
        self._hear(Imu, "~/goal_attitude", self._on_goal_attitude, sensor)
        self._hear(PoseStamped, "~/base_pose", self._on_base_pose, sensor)
        self._hear(Imu, "~/base_imu", self._on_base_imu, sensor)
        self._hear(TwistStamped, "~/base_twist", self._on_base_twist, sensor)

    def _hear(
        self, kind: type, topic: str, take: Callable[[Any], None], qos: Any, output: str = ""
    ) -> None:
        resolve = self._node.resolve_topic_name
        if output and resolve(topic) == resolve(output):
            raise InputError(f"{topic} and {output} must differ, but both are {resolve(topic)}")
        self._node.create_subscription(kind, topic, self.guarded(topic, take), qos)

    def guarded(self, source: str, take: Callable[[Any], None]) -> Callable[[Any], None]:
        """A bad message is reported, and changes nothing."""

        def callback(message: Any) -> None:
            try:
                take(message)
            except InputError as error:
                self.refused += 1
                self._node.health.warn(source, f"{source}: {error}", hold=_COMPLAINT_SECONDS)

        return callback

    def _on_joints(self, message: JointState) -> None:
        stage = self._stage
        # ros2_control marks a velocity that it does not have as NaN.
        velocity = [0.0 if math.isnan(rate) else rate for rate in message.velocity]
        positions = self._known("positions", message.name, message.position)
        rates = self._known("velocities", message.name, velocity)
        stage.pilot.robot.hear(positions, rates)
        if not np.isnan(positions).all():
            self._known_at = time.monotonic()
        elif message.name and time.monotonic() - self._known_at > _COMPLAINT_SECONDS:
            self._complain_of_strangers(message.name)

    def _complain_of_strangers(self, names: list[str]) -> None:
        """Other publishers may share the topic, so this is only for when none has our joints."""
        driven = self._stage.mechanism.tree.named(self._stage.mechanism.driven)
        if not set(names) & set(driven):
            heard, own = (", ".join(each[:_MOST_NAMES])[:400] for each in (names, driven))
            raise InputError(f"no joint is known: it names {heard}, and the chain has {own}")

    def _known(self, field: str, names: list[str], values: list[float]) -> Any:
        mechanism = self._stage.mechanism
        given = convert.joint_values(field, names, values)
        if isinstance(given, dict):
            given = {name: x for name, x in given.items() if name in mechanism.tree.joint_numbers}
        return mechanism.expand(field, given)

    def _on_goal(self, message: PoseStamped) -> None:
        self._stage.check_fresh(message.header.stamp)
        self._stage.move_main_goal(convert.pose_of(message.pose), message.header.frame_id)

    def _on_jog(self, message: TwistStamped) -> None:
        self._stage.check_fresh(message.header.stamp)
        self._stage.jog(convert.twist_of(message.twist), message.header.frame_id)

    def _on_goals(self, message: ChainGoals) -> None:
        stage = self._stage
        check_count("goals", len(message.goals), MOST_GOALS)
        for goal in message.goals:
            stage.check_fresh(goal.header.stamp)
        twists = convert.twists_for(message.goals, message.twists)
        stage.set_goals(
            [
                stage.framed(convert.goal_of(goal, stage.mode, ORIGIN, twist), goal.header.frame_id)
                for goal, twist in zip(message.goals, twists, strict=True)
            ]
        )

    def _on_goal_attitude(self, message: Imu) -> None:
        if self._stage.pilot.connection is not Connection.NO_ROBOT:  # A model may follow a bag.
            self._stage.check_fresh(message.header.stamp)
        self._stage.turn_main_goal(_attitude(message))

    def _on_base_pose(self, message: PoseStamped) -> None:
        pose = compose(self._stage.locate(message.header.frame_id), convert.pose_of(message.pose))
        self._move_platform(pose, message)

    def _on_base_imu(self, message: Imu) -> None:
        platform, attitude = self._stage.platform, _attitude(message)
        spin = rotate(attitude, as_vector("angular_velocity", xyz_of(message.angular_velocity)))
        self._move_platform(Pose(platform.pose.position, attitude), message)
        if any(spin) and message.angular_velocity_covariance[0] != -1.0:
            platform.give_twist(np.array((*ZERO, *spin)), self._stage.now)

    def _on_base_twist(self, message: TwistStamped) -> None:
        twist = convert.twist_of(message.twist)
        axes = self._stage.locate(message.header.frame_id).rotation
        turned = [rotate(axes, as_vector("twist", part)) for part in (twist[:3], twist[3:])]
        self._stage.platform.give_twist(np.ravel(turned), self._stage.now)

    def _move_platform(self, pose: Pose, message: PoseStamped | Imu) -> None:
        if self._stage.settings.base_frame:
            raise InputError("ignored, because the parameter base_frame moves the platform")
        stamp = nanoseconds_of(message.header.stamp) / NANOSECONDS
        self._stage.platform.move(pose, self._stage.now, stamp)


def _attitude(message: Imu) -> Quaternion:
    if message.orientation_covariance[0] == -1.0:
        raise InputError("this IMU gives no orientation; pass it through imu_fusion first")
    return as_quaternion("orientation", wxyz_of(message.orientation))
