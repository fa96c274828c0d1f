"""The axes and name of every TF frame, behind a checkbox."""

from collections.abc import Hashable

from gyrokin_core.rotations import IDENTITY
from gyrokin_core.vectors import ZERO
from gyrokin_viewer.card import Card
from gyrokin_viewer.drawing import Drawing, Item
from gyrokin_viewer.frames import Frames
from gyrokin_viewer.page import Page
from gyrokin_viewer.shapes import Pose, Shape

MAX_FRAMES_SHOWN = 200

_AT_ORIGIN = Pose(ZERO, IDENTITY)
_AXES = Shape("frame", _AT_ORIGIN, {"axes_length": 0.12, "axes_radius": 0.003})


class FrameAxes:
    def __init__(self, page: Page, frames: Frames, card: Card) -> None:
        self._frames = frames
        self._drawing = Drawing(page.scene, frames)
        with card.folder:
            self._wanted = page.gui.add_checkbox("TF frames", False)

    def draw(self) -> None:
        items: dict[Hashable, Item] = {}
        for frame in self._frames.names[-MAX_FRAMES_SHOWN:] if self._wanted.value else ():
            label = Shape("label", _AT_ORIGIN, {"text": frame, "font_screen_scale": 0.7})
            items[frame, "axes"], items[frame, "name"] = Item(frame, _AXES), Item(frame, label)
        self._drawing.show(items)
