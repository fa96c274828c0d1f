"""The topics that the node publishes, but for its drawing."""

import time

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from gyrokin_msgs.msg import ChainMotion, ChainStatus, LinkStates
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from dh_chain.formats.urdf_writer import to_urdf
from dh_chain.kernels.poses import compose
from dh_chain.model.frames import edges, root_frame
from dh_chain.planning.activities import State
from dh_chain.ros import convert
from dh_chain.ros.settings import Settings
from dh_chain.ros.stage import Stage
from dh_chain.solution import Reason
from gyrokin_core.arrays import Floats
from gyrokin_core.ros import messages, tf
from gyrokin_core.ros.node import GyrokinNode

_REPEAT_SECONDS = 1.0
_MANY_LINKS = 200
_LINKS_SHARE = 0.25
"""The share of the node's time that the frames and states of that many links may take."""


class Outputs:
    def __init__(self, node: GyrokinNode[Settings], stage: Stage) -> None:
        self._stage, self._broadcaster = stage, tf.Broadcaster(node)
        self._joints = node.create_publisher(JointState, "~/joint_states", 10)
        self._links = node.create_publisher(LinkStates, "~/link_states", 10)
        self._status = node.create_publisher(ChainStatus, "~/status", messages.LATCHED)
        self._motion = node.create_publisher(ChainMotion, "~/motion", messages.LATCHED)
        self._goal = node.create_publisher(PoseStamped, "~/goal_pose", messages.LATCHED)
        self._urdf = node.create_publisher(String, "~/robot_description", messages.LATCHED)
        self._said: dict[str, tuple[tuple[object, ...], float]] = {}
        self._rest_until = 0.0
        self.describe()

    def describe(self) -> None:
        """Call this whenever the chain or the frames' names change."""
        tree, settings = self._stage.mechanism.tree, self._stage.settings
        prefix = settings.frame_prefix
        self._urdf.publish(String(data=to_urdf(tree, prefix)))
        self._root = tf.transform(settings.parent_frame, prefix + root_frame(tree))
        self._frames = [
            (edge, tf.transform(prefix + edge.parent, prefix + edge.child, *edge.origin))
            for edge in edges(tree)
        ]
        self._placed: Floats | None = None

    def publish(self, stamp: Time) -> None:
        stage = self._stage
        header = Header(stamp=stamp, frame_id=stage.settings.parent_frame)
        joints = JointState(header=header, name=stage.mechanism.tree.joint_names)
        joints.position = convert.doubles(stage.q)
        joints.velocity = convert.doubles(stage.qd)
        self._joints.publish(joints)
        self._publish_status(header)
        self._publish_motion(header)
        pose = stage.main_goal().world_pose
        if self._is_news("goal", pose, header.frame_id):
            self._goal.publish(PoseStamped(header=header, pose=messages.pose(*pose)))
        if (started := time.monotonic()) >= self._rest_until:
            self._publish_links(header)
            if len(stage.mechanism.tree.links) > _MANY_LINKS:
                self._rest_until = started + (time.monotonic() - started) / _LINKS_SHARE

    def _publish_status(self, header: Header) -> None:
        solution, rates = self._stage.progress, self._stage.rates
        if self._is_news("status", solution.q.tobytes(), solution[1:], rates[1:]):
            status = ChainStatus(header=header, unsolved=not solution.solved)
            status.unsolved_reason = solution.message
            status.velocity_scale, status.velocity_message = rates.scale, rates.message
            convert.fill_solution(status.solution, solution, self._stage.mechanism.tree.joint_names)
            self._status.publish(status)

    def _publish_motion(self, header: Header) -> None:
        stage, pilot = self._stage, self._stage.pilot
        solution, move = stage.solution, pilot.last_move
        searching = solution.reason in (Reason.SOLVED, Reason.PENDING, Reason.BAD_REQUEST)
        fields = {
            "state": int(pilot.state),
            "robot": int(pilot.connection),
            "solved": solution.solved,
            "arrived": solution.solved and pilot.arrived,
            "out_of_reach": pilot.state is State.TRACKING and not searching,
            "message": solution.message or stage.rates.message,
            "progress": move.progress if move else 0.0,
            "time_left": move.time_left if move and not move.outcome else 0.0,
            "following_error": pilot.following_error,
        }
        if self._is_news("motion", fields):
            self._motion.publish(ChainMotion(header=header, **fields))

    def _is_news(self, topic: str, *content: object) -> bool:
        """Whether to publish: on a change, and now and then for subscribers that are volatile."""
        now = time.monotonic()
        said, said_at = self._said.get(topic, ((), now))
        due = content != said or now - said_at >= _REPEAT_SECONDS
        if due:
            self._said[topic] = (content, now)
        return due

    def _publish_links(self, header: Header) -> None:
        if self._stage.settings.publish_tf:
            self._move_frames()
            frames = [self._root, *(message for _, message in self._frames)]
            self._broadcaster.send(header.stamp, frames)
        if self._links.get_subscription_count():
            states = LinkStates(header=header)
            convert.fill_link_states(states, self._stage.link_states())
            self._links.publish(states)

    def _move_frames(self) -> None:
        q, tree = self._stage.q, self._stage.mechanism.tree
        tf.move(self._root, *self._stage.base)
        if self._placed is not q:
            self._placed = q
            for edge, message in self._frames:
                if edge.joint:
                    shift = edge.joint.shift(tree.value_of(edge.joint.link, q))
                    tf.move(message, *compose(edge.origin, shift))
