"""Pause, resume, reset and slow motion for a gyro_dynamics node."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.client import Client
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

from gyrokin_core.ros.node import GyrokinNode
from gyrokin_viewer.card import Card
from gyrokin_viewer.page import Page

if TYPE_CHECKING:
    from viser import GuiEvent

_BUTTONS = ("Pause", "Resume", "Reset")
_TIME_SCALES = (1.0, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01)
_FAILURE_HOLD = 10.0


class GyroscopeControls:
    """The speed that is shown is the one in the node's diagnostics, whoever set it."""

    def __init__(self, node: GyrokinNode[Any], page: Page, card: Card, name: str) -> None:
        self._health = node.health
        self._page = page
        self._card = card
        self._clients: dict[str, Client] = {
            label: node.create_client(Trigger, f"{name}/{label.lower()}") for label in _BUTTONS
        }
        self._clients["Speed"] = node.create_client(
            SetParametersAtomically, f"{name}/set_parameters_atomically"
        )
        self._reported_scale = ""
        self._scales = {_in_words(scale): scale for scale in _TIME_SCALES}
        with card.folder:
            self._buttons = page.gui.add_button_group("Motion", _BUTTONS)
            self._speed = page.gui.add_dropdown("Speed", list(self._scales))
        self._buttons.on_click(self._on_button)
        self._speed.on_update(self._on_speed)

    def draw(self) -> None:
        self._buttons.visible = self._speed.visible = self._card.alive
        reported = self._card.values.get("time_scale", "")
        if reported != self._reported_scale:
            self._reported_scale = reported
            with contextlib.suppress(ValueError):
                self._show_speed(float(reported))

    def _show_speed(self, scale: float) -> None:
        scales = sorted({*_TIME_SCALES, scale}, reverse=True)
        self._scales = {_in_words(each): each for each in scales}
        self._speed.options = list(self._scales)
        self._speed.value = _in_words(scale)  # type: ignore[misc]  # mypy misses the setter.

    async def _on_button(self, event: "GuiEvent[Any]") -> None:
        self._page.defer(self._press, event.target.value)

    async def _on_speed(self, event: "GuiEvent[Any]") -> None:
        if event.client:  # Otherwise `_show_speed` set it.
            self._page.defer(self._choose_speed, event.target.value)

    def _press(self, label: str) -> None:
        self._call(label, Trigger.Request(), lambda answer: (answer.success, answer.message))

    def _choose_speed(self, words: str) -> None:
        if words in self._scales:
            scale = Parameter("time_scale", value=self._scales[words])
            self._call(
                "Speed",
                SetParametersAtomically.Request(parameters=[scale.to_parameter_msg()]),
                lambda answer: (answer.result.successful, answer.result.reason),
            )

    def _call(self, control: str, request: Any, outcome: Callable[[Any], tuple[bool, str]]) -> None:
        """Ask without waiting. `outcome` reads success and its reason from the answer."""

        def answered(future: Future) -> None:
            succeeded, reason = outcome(future.result())
            if not succeeded:
                self._fail(control, reason)

        client = self._clients.get(control)
        if client and client.service_is_ready():
            client.call_async(request).add_done_callback(answered)
        else:
            self._fail(control, "the node does not offer it")

    def _fail(self, control: str, reason: str) -> None:
        self._health.warn("control", f"{control:.20} failed: {reason:.200}", hold=_FAILURE_HOLD)
        self._reported_scale = ""  # Shows the true speed again.


def _in_words(scale: float) -> str:
    if scale == 1:
        return "Real time"
    return f"{1 / scale:.3g} times slower" if 0 < scale < 1 else f"{scale:.3g} times real time"
