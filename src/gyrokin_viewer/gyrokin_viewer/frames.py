"""TF as nested nodes of viser's scene, so that the browser composes the transforms."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from geometry_msgs.msg import TransformStamped

from gyrokin_core.errors import InputError
from gyrokin_viewer.shapes import Pose, pose_of

if TYPE_CHECKING:
    from viser import SceneApi, SceneNodeHandle

MAX_FRAMES = 10_000
MAX_DEPTH = 500
MAX_NAME_LENGTH = 500

ROOT = "/tf"


class Frames:
    """Keeps the transform that arrived last for each frame.

    Stamps are not read, so no clock can make a frame stale. The scene is redrawn by asking for the
    `path` of each frame that it needs and then calling `finish`; other frames cost nothing more.
    """

    def __init__(self, scene: "SceneApi", fixed_frame: str) -> None:
        self.fixed_frame = fixed_frame
        self._scene = scene
        self._latest: dict[str, TransformStamped] = {}
        self._numbers: dict[str, int] = {}  # A frame's name may hold slashes; a path's part not.
        self._unused_numbers = itertools.count()
        self._handles: dict[str, SceneNodeHandle] = {}
        self._paths_in_use: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return list(self._latest)

    def update(self, transforms: Iterable[TransformStamped]) -> None:
        for transform in transforms:
            child = transform.child_frame_id.removeprefix("/")
            if len(child) <= MAX_NAME_LENGTH:
                self._latest.pop(child, None)  # Keeps the frames in the order last received.
                self._latest[child] = transform
        while len(self._latest) > MAX_FRAMES:
            oldest = next(iter(self._latest))
            del self._latest[oldest]
            self._numbers.pop(oldest, None)

    def path(self, frame: str) -> str:
        """The scene node of a frame, brought up to date. InputError says why there is none."""
        unplaced: dict[str, None] = {}  # An ordered set, from the frame upward.
        frame = frame.removeprefix("/")
        while frame != self.fixed_frame and frame not in self._paths_in_use:
            if frame not in self._latest:
                raise InputError(
                    f"frame {frame!r:.100} is not below the fixed_frame {self.fixed_frame!r} in TF"
                )
            if frame in unplaced:
                raise InputError(f"frame {frame!r} is its own ancestor in TF")
            unplaced[frame] = None
            _check_depth(len(unplaced))
            frame = self._latest[frame].header.frame_id.removeprefix("/")
        path = self._paths_in_use.get(frame, ROOT)
        for frame in reversed(unplaced):
            path = self._paths_in_use[frame] = self._place(frame, path)
        return path

    def finish(self) -> None:
        """Remove the nodes that this redraw did not ask for, children first."""
        for path in sorted(self._handles.keys() - self._paths_in_use.values(), reverse=True):
            self._handles.pop(path).remove()
        self._paths_in_use.clear()

    def _place(self, frame: str, parent_path: str) -> str:
        _check_depth(parent_path.count("/"))
        transform = self._latest[frame].transform
        try:
            pose = pose_of(transform.translation, transform.rotation)
        except InputError as error:
            raise InputError(f"frame {frame!r}: {error}") from None
        if frame not in self._numbers:
            self._numbers[frame] = next(self._unused_numbers)
        path = f"{parent_path}/{self._numbers[frame]}"
        if path not in self._handles:
            self._handles[path] = self._scene.add_frame(path, show_axes=False)
        move(self._handles[path], pose)
        return path


def move(handle: "SceneNodeHandle", pose: Pose) -> None:
    """Assign only what differs, which is much the cheaper: most frames only turn, or rest."""
    if tuple(handle.position.tolist()) != pose.position:
        handle.position = pose.position
    if tuple(handle.wxyz.tolist()) != pose.wxyz:
        handle.wxyz = pose.wxyz


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"frames nest more than {MAX_DEPTH} deep in TF")
