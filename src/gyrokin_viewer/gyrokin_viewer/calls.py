"""Service calls that do not block, and whose failures are shown on the viewer's own card."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.client import Client
from std_srvs.srv import Trigger

from gyrokin_core.ros.node import GyrokinNode
from gyrokin_viewer.page import Page

_FAILURE_SHOWN_FOR = 10.0  # s


def call(
    node: GyrokinNode[Any],
    control: str,
    client: Client,
    request: Any,
    on_response: Callable[[Any], None],
) -> None:
    """Call a service on behalf of the named control, or report that it is absent."""
    if client.service_is_ready():
        client.call_async(request).add_done_callback(lambda done: on_response(done.result()))
    else:
        report_failure(node, control, f"no node offers {client.srv_name}")


def report_failure(node: GyrokinNode[Any], control: str, reason: str) -> None:
    node.health.warn("control", f"{control} failed: {reason:.200}", hold=_FAILURE_SHOWN_FOR)


class TriggerButtons:
    """A row of buttons.

    Args:
        services: For each button's label, the Trigger services that it calls in turn. A failure
            ends the sequence. So does another press, or the rest of a Resume could undo a Stop.
    """

    def __init__(
        self, node: GyrokinNode[Any], page: Page, title: str, services: Mapping[str, Sequence[str]]
    ) -> None:
        self._node, self._presses = node, 0
        self._clients = {
            label: [node.create_client(Trigger, name) for name in names]
            for label, names in services.items()
        }
        self.row = page.gui.add_button_group(title, list(services))
        self.row.on_click(page.on_input(self._press))

    def _press(self, label: str) -> None:
        self._presses += 1
        self._call_in_turn(label, self._clients.get(label, []))

    def _call_in_turn(self, label: str, clients: Sequence[Client]) -> None:
        press = self._presses

        def proceed(response: Trigger.Response) -> None:
            if not response.success:
                report_failure(self._node, label, response.message)
            elif press == self._presses:
                self._call_in_turn(label, clients[1:])

        if clients:
            call(self._node, label, clients[0], Trigger.Request(), proceed)
