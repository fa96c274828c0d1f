"""The interactive marker that moves the main goal, where interactive_markers is installed."""

import math

from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    Marker,
)

from dh_chain.control.supervisor import Supervisor
from dh_chain.kernels.poses import Pose
from dh_chain.ros.inputs import Inputs
from dh_chain.ros.settings import Settings
from gyrokin_core.ros import markers, messages
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.vectors import ZERO

try:
    from interactive_markers import InteractiveMarkerServer
except ImportError:
    InteractiveMarkerServer = None

_NAME = "goal"
_FOLLOW_PERIOD = 0.1
_HALF = math.sqrt(0.5)
# A control acts along or about the x axis of its orientation.
_CONTROL_AXES = {"x": (1, 0, 0, 0), "y": (_HALF, 0, 0, _HALF), "z": (_HALF, 0, -_HALF, 0)}


class Handle:
    def __init__(self, node: GyrokinNode[Settings], supervisor: Supervisor, inputs: Inputs) -> None:
        self._node, self._supervisor, self._inputs = node, supervisor, inputs
        self._shape: tuple[str, float, bool] | None = None
        self._pose: Pose | None = None
        if InteractiveMarkerServer:
            self._server = InteractiveMarkerServer(node, node.resolve_topic_name("~/goal_marker"))
            self._feedback = inputs.guarded("~/goal_marker", self._on_feedback)
            node.create_wall_timer(_FOLLOW_PERIOD, self._follow)

    def _follow(self) -> None:
        """Keep the handle on the main goal, whatever moves that."""
        frames, targets = self._supervisor.frames, self._supervisor.targets
        size = 0.16 * frames.mechanism.tree.reach * self._node.settings.marker_scale
        shape = (frames.options.parent_frame, size, targets.can_be_turned)
        pose = targets.main.world_pose
        if shape != self._shape:
            self._server.insert(_marker(pose, *shape), feedback_callback=self._feedback)
        elif pose != self._pose:
            self._server.setPose(_NAME, messages.pose(*pose))
        self._shape, self._pose = shape, pose
        self._server.applyChanges()

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        if feedback.event_type == InteractiveMarkerFeedback.POSE_UPDATE:
            self._pose = None
            self._inputs.move_main_goal(feedback.pose, feedback.header.frame_id)


def _marker(pose: Pose, frame: str, size: float, turns: bool) -> InteractiveMarker:
    marker = InteractiveMarker(name=_NAME, scale=size, pose=messages.pose(*pose))
    marker.header.frame_id = frame
    ball = markers.shape(Marker.SPHERE, "", "", [0.35 * size] * 3, (1.0, 1.0, 1.0, 0.25), ZERO)
    marker.controls = [
        InteractiveMarkerControl(
            name="drag",
            interaction_mode=InteractiveMarkerControl.MOVE_3D,
            always_visible=True,
            markers=[ball],
        )
    ]
    modes = {"move": InteractiveMarkerControl.MOVE_AXIS}
    if turns:
        modes["turn"] = InteractiveMarkerControl.ROTATE_AXIS
    marker.controls += [
        InteractiveMarkerControl(
            name=f"{verb}_{axis}",
            interaction_mode=mode,
            orientation=messages.quaternion(wxyz),
            orientation_mode=InteractiveMarkerControl.FIXED,
        )
        for verb, mode in modes.items()
        for axis, wxyz in _CONTROL_AXES.items()
    ]
    return marker
