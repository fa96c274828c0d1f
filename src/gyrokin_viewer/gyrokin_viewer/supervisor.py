"""The state of a dh_chain node's supervisor, and the buttons that stop and resume it."""

from typing import Any

from gyrokin_msgs.msg import SupervisorState

from gyrokin_core.ros import messages
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_viewer.calls import TriggerButtons
from gyrokin_viewer.card import ORANGE, Card, expiring, paragraph
from gyrokin_viewer.page import Page

_LABELS = {
    SupervisorState.WAITING: "Waiting for the robot",
    SupervisorState.IDLE: "Idle",
    SupervisorState.TRACKING: "Tracking its goal",
    SupervisorState.JOGGING: "Jogging",
    SupervisorState.PLANNING: "Planning a move",
    SupervisorState.MOVING: "Moving",
    SupervisorState.BRAKING: "Braking",
    SupervisorState.STOPPING: "Stopping",
    SupervisorState.STOPPED: "Stopped until it is resumed",
}
_REFUSING_COMMANDS = (SupervisorState.WAITING, SupervisorState.STOPPING, SupervisorState.STOPPED)


class SupervisorPanel:
    """Heads the panel, so that Stop stays in view and no text above it can move it.

    Args:
        card: The chain's.
        task: The full name of a node that is resumed after the chain; empty for none.

    Attributes:
        status: The latest message on the chain's `~/state`.
    """

    def __init__(self, node: GyrokinNode[Any], page: Page, card: Card, task: str) -> None:
        self._card, self.status = card, SupervisorState()
        node.create_subscription(
            SupervisorState, f"{card.name}/state", self._on_status, messages.LATCHED
        )
        self._folder = page.gui.add_folder(None, order=0, visible=False)
        with self._folder:
            if node.settings.has_controls:
                resumes = [f"{name}/resume" for name in (card.name, task) if name]
                services = {"Stop": [f"{card.name}/stop"], "Resume": resumes}
                TriggerButtons(node, page, "Robot", services)
            self._text, self._bar = page.gui.add_html(""), page.gui.add_progress_bar(0.0)

    @property
    def accepts_commands(self) -> bool:
        return self._card.alive and self.status.state not in _REFUSING_COMMANDS

    def draw(self) -> None:
        status = self.status
        self._folder.visible = self._card.alive
        colour = "inherit" if self.accepts_commands else ORANGE
        self._text.content = expiring(paragraph(describe(status), colour))
        is_shown = status.state == SupervisorState.MOVING and 0.0 <= status.progress <= 1.0
        percent = round(100.0 * status.progress) if is_shown else 0
        self._bar.value = percent  # type: ignore[misc]  # mypy misses the setter.

    def _on_status(self, status: SupervisorState) -> None:
        self.status = status


def describe(status: SupervisorState) -> str:
    """The state, and the reason for it unless the user gave that reason by pressing Stop."""
    details = []
    if status.state == SupervisorState.MOVING:
        details.append(f"{status.time_left:.0f} s left")
    if status.stop_cause != SupervisorState.REQUESTED:
        if status.out_of_reach and status.state not in _REFUSING_COMMANDS:
            details.append("out of reach, and the ghost is the closest pose")
        elif status.message:
            details.append(status.message)
    label = _LABELS.get(status.state, f"State {status.state}")
    return f"{label}: {'; '.join(details)}" if details else label
