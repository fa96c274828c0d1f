"""The triangles of a robot's mesh files."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.errors import InputError
from gyrokin_core.io.resources import mesh_file
from gyrokin_core.optional import require

MAX_BYTES = 50_000_000

_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb")


def load_mesh(address: str) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """Vertices in metres, and faces, from a package:// or file:// address on this machine."""
    if (path := mesh_file(address)) is None or path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{address!r:.200} is not a file here that ends in {', '.join(_SUFFIXES)}")
    if (status := path.stat()).st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes")
    return _read(path, status.st_mtime_ns)


@functools.lru_cache(maxsize=256)
def _read(path: Path, _version: int) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    try:
        scene = require("trimesh", "A mesh").load_scene(path)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception as error:  # Each format's parser has errors of its own.
        raise InputError(f"{path} cannot be read: {error!s:.200}") from None
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path} holds no triangles, or some that are not finite")
    return np.asarray(mesh.vertices, np.float32), np.asarray(mesh.faces, np.uint32)
