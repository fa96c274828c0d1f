"""Shapes attached to TF frames, kept in the scene with as few updates as possible."""

import itertools
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gyrokin_core.errors import InputError
from gyrokin_viewer.frames import Frames, move
from gyrokin_viewer.shapes import Shape

if TYPE_CHECKING:
    from viser import SceneApi, SceneNodeHandle

_drawing_numbers = itertools.count()


class Item(NamedTuple):
    frame: str
    shape: Shape


class _Drawn(NamedTuple):
    path: str
    shape: Shape
    handle: "SceneNodeHandle"


class Drawing:
    """A set of shapes. An item that keeps its key keeps its node in the scene."""

    def __init__(self, scene: "SceneApi", frames: Frames) -> None:
        self._scene = scene
        self._frames = frames
        self._name = f"drawing{next(_drawing_numbers)}"
        self._drawn: dict[Hashable, _Drawn] = {}

    def __len__(self) -> int:
        return len(self._drawn)

    def show(self, items: Mapping[Hashable, Item]) -> list[str]:
        """Replace the shapes, and return the reasons for leaving items out."""
        paths, problems = {}, []
        for key, item in items.items():
            try:
                paths[key] = self._frames.path(item.frame)
            except InputError as error:
                problems.append(str(error))
        for key, drawn in list(self._drawn.items()):
            if paths.get(key) != drawn.path or items[key].shape.kind != drawn.shape.kind:
                self._drawn.pop(key).handle.remove()
        for key, path in paths.items():
            shape = items[key].shape
            if key not in self._drawn:
                self._drawn[key] = _Drawn(path, shape, self._add(path, shape))
            elif shape is not self._drawn[key].shape:
                _update(self._drawn[key].handle, self._drawn[key].shape, shape)
                self._drawn[key] = self._drawn[key]._replace(shape=shape)
        return problems

    def _add(self, path: str, shape: Shape) -> "SceneNodeHandle":
        # Names are used again, because viser remembers every name that it has removed.
        names = (f"{path}/{self._name}-{number}" for number in itertools.count())
        name = next(name for name in names if not self._scene.get_handle_by_name(name))
        add = getattr(self._scene, f"add_{shape.kind}")
        handle: SceneNodeHandle = add(name, **shape.pose._asdict(), **shape.properties)
        return handle


def _update(handle: "SceneNodeHandle", old: Shape, new: Shape) -> None:
    """viser also skips a value that is the same, but takes longer to find that out."""
    move(handle, new.pose)
    for name, value in new.properties.items():
        if isinstance(value, np.ndarray) or value != old.properties.get(name):
            setattr(handle, name, value)
