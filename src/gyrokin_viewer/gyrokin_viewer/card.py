"""A node's part of the panel: what it does, and its health."""

import html
import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from gyrokin_viewer.shapes import shortened

if TYPE_CHECKING:
    from viser import GuiApi

TIMEOUT = 5.0
"""How long a node may send no diagnostics before it counts as disconnected, in seconds."""

MAX_VALUES = 60

ORANGE = "#ff9926"
_GREY = "#999fab"
_BELOW_CONTROLS = 1e9  # viser sorts by `order`, which by default counts up from 1.
_LEVELS = {
    DiagnosticStatus.OK: ("#4dbf6b", "OK"),
    DiagnosticStatus.WARN: (ORANGE, "Warning"),
    DiagnosticStatus.ERROR: ("#f0655b", "Error"),
}
_TEXT_STYLE = "font-size:0.8em;line-height:1.4;padding:0 0.75em 0.6em;overflow-wrap:anywhere"
_KEYFRAMES = (
    "<style>@keyframes expire { to { visibility: hidden; position: absolute } }"
    "@keyframes delay { from, to { visibility: hidden; position: absolute } }</style>"
)


def paragraph(text: str, colour: str = "inherit") -> str:
    """HTML that shows any text as it is."""
    return f'<div style="{_TEXT_STYLE};color:{colour}">{html.escape(shortened(text))}</div>'


def expiring(content: str, fallback: str = "") -> str:
    """HTML that the browser replaces with `fallback`, unless it is renewed within `TIMEOUT`.

    A server that has died cannot say so itself. The timestamp restarts the CSS animations.
    """
    return (
        f'{_KEYFRAMES}<div data-second="{int(time.monotonic())}" '
        f'style="animation:expire 0s {TIMEOUT}s forwards">{content}</div>'
        f'<div style="animation:delay {TIMEOUT}s">{fallback}</div>'
    )


class Card:
    """Shows a node's diagnostics, whose text it never interprets. It appears with the first.

    Attributes:
        name: The node's full name.
        folder: Where its controls go.
        state: What is shown beside OK.
    """

    def __init__(self, gui: "GuiApi", name: str, title: str, about: str) -> None:
        self.name, self.state = name, ""
        self.folder = gui.add_folder(title, visible=False)
        with self.folder:
            gui.add_html(paragraph(about), visible=bool(about))
            self._health = gui.add_html("")
            with gui.add_folder("Details", expand_by_default=False, order=_BELOW_CONTROLS):
                self._values = gui.add_html("")
        self._status: DiagnosticStatus | None = None
        self._received_at = -math.inf

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._received_at < TIMEOUT

    def update(self, status: DiagnosticStatus) -> None:
        self._status, self._received_at = status, time.monotonic()

    def refresh(self) -> None:
        if self._status is None:
            return
        self.folder.visible = True
        if self.alive:
            health = _health(self._status, self.state)
            self._values.content = _table(self._status.values[:MAX_VALUES])
        else:
            health = paragraph("● Disconnected: the node has stopped, or is cut off", _GREY)
        lost = paragraph("● Disconnected: this page has lost the viewer", _GREY)
        self._health.content = expiring(health, lost)


def _health(status: DiagnosticStatus, state: str) -> str:
    colour, level = _LEVELS.get(status.level, (_GREY, "Stale"))
    detail = state if status.message in ("", level) else status.message
    return paragraph(f"● {level}: {detail}" if detail else f"● {level}", colour)


def _table(values: Sequence[KeyValue]) -> str:
    rows = "".join(
        f'<tr><td style="color:{_GREY};width:55%">{html.escape(shortened(pair.key))}</td>'
        f"<td>{html.escape(shortened(pair.value))}</td></tr>"
        for pair in values
    )
    return f'<div style="{_TEXT_STYLE}"><table style="width:100%">{rows}</table></div>'
