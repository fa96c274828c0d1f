"""A handle in the scene that moves a dh_chain node's main goal."""

import contextlib
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PoseStamped

from gyrokin_core.errors import InputError
from gyrokin_core.ros import messages
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_viewer.card import Card
from gyrokin_viewer.frames import Frames
from gyrokin_viewer.page import Page
from gyrokin_viewer.shapes import Pose, pose_of
from gyrokin_viewer.supervisor import SupervisorPanel

if TYPE_CHECKING:
    from viser import TransformControlsEvent, TransformControlsHandle

_ARROW_PIXELS = 90.0
_RING_PIXELS = 105.0  # Clear of the squares between the arrows.


class GoalHandle:
    """Follows `~/goal_pose`, and publishes on `~/goal` while it is dragged.

    Arrows move the goal and rings turn it. The rings are hidden while the goal cannot be turned,
    and the whole handle while the supervisor refuses goals.
    """

    def __init__(
        self,
        node: GyrokinNode[Any],
        page: Page,
        card: Card,
        supervisor: SupervisorPanel,
        frames: Frames,
    ) -> None:
        self._node, self._page, self._card = node, page, card
        self._supervisor, self._frames = supervisor, frames
        self._publisher = node.create_publisher(PoseStamped, f"{card.name}/goal", 1)
        node.create_subscription(
            PoseStamped, f"{card.name}/goal_pose", self._on_goal, messages.LATCHED
        )
        with card.folder:
            self._wanted = page.gui.add_checkbox(
                "Goal handle", True, hint="Drag an arrow to move the goal, or a ring to turn it."
            )
        self._goal: tuple[str, Pose] | None = None
        self._path: str | None = None
        self._handles: list[TransformControlsHandle] = []
        self._dragged: TransformControlsHandle | None = None

    def draw(self) -> None:
        self._wanted.visible = self._card.alive
        path = None
        if self._goal and self._supervisor.accepts_commands and self._wanted.value:
            with contextlib.suppress(InputError):  # The chain's markers report a missing frame.
                path = self._frames.path(self._goal[0])
        if path != self._path:
            self._rebuild(path)
        if self._goal and self._handles:
            (arrows, rings), pose = self._handles, self._goal[1]
            rings.visible = self._supervisor.status.goal_can_be_turned
            if arrows is not self._dragged:
                arrows.position = pose.position
            if rings is not self._dragged:
                rings.position, rings.wxyz = pose

    def _on_goal(self, goal: PoseStamped) -> None:
        try:
            self._goal = goal.header.frame_id, pose_of(goal.pose.position, goal.pose.orientation)
        except InputError as error:
            self._node.health.warn("goal", f"goal_pose is ignored: {error}", hold=5.0)

    def _rebuild(self, path: str | None) -> None:
        for handle in self._handles:
            handle.remove()
        self._path, self._handles, self._dragged = path, [], None
        if path:
            self._handles = [
                self._add(f"{path}/goal-arrows", _ARROW_PIXELS, disable_rotations=True),
                self._add(
                    f"{path}/goal-rings", _RING_PIXELS, disable_axes=True, disable_sliders=True
                ),
            ]

    def _add(self, name: str, pixels: float, **parts: Any) -> "TransformControlsHandle":
        handle = self._page.scene.add_transform_controls(
            name, pixels, fixed=True, depth_test=False, **parts
        )
        handle.on_update(self._on_drag)
        return handle

    async def _on_drag(self, event: "TransformControlsEvent") -> None:
        self._page.defer(self._drag, event)

    def _drag(self, event: "TransformControlsEvent") -> None:
        if not self._goal or event.target not in self._handles:
            return
        self._dragged = None if event.phase == "end" else event.target
        if event.phase != "update":
            return
        frame, (position, wxyz) = self._goal
        if event.target is self._handles[0]:
            pose = messages.pose(event.target.position, wxyz)
        else:
            pose = messages.pose(position, event.target.wxyz)
        goal = PoseStamped(pose=pose)  # Stamp zero: the latest transform, on any clock.
        goal.header.frame_id = frame
        self._publisher.publish(goal)
