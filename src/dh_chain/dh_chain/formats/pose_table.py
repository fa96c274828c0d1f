"""A table of poses, a row for each."""

import math
import re
from pathlib import Path

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables import Table
from gyrokin_core.optional import require
from gyrokin_core.rotations import UNIT_TOLERANCE
from gyrokin_core.units import LENGTH, NUMBER, Scale

_POSITION, _ANGLES, _QUATERNION = (
    ("x", "y", "z"),
    ("roll", "pitch", "yaw"),
    ("qx", "qy", "qz", "qw"),
)
_TURN_LIKE = re.compile(r"q\w|[rw][xyz]?|p|[abc]|roll|pitch|yaw|(quat|orient|rot).*")


def read_pose_table(path: str | Path, angle: Scale, zyx: bool) -> tuple[Floats, bool]:
    """(N, 4, 4) poses, and whether the table gives their orientations.

    A heading may have a unit, as in `x (mm)`. Without one, lengths are metres and angles `angle`.
    """
    table = Table(path)
    names = [column.name.lower() for column in table.columns]
    turn = next((group for group in (_QUATERNION, _ANGLES) if set(group) <= set(names)), ())
    if not set(_POSITION) <= set(names) or (not turn and any(map(_TURN_LIKE.fullmatch, names))):
        raise InputError(
            f"{path}: the columns must be named x, y, z, and for an orientation either "
            f"roll, pitch, yaw or qw, qx, qy, qz; they are {', '.join(names[:20])}"
        )
    columns = [table.index(name) for name in (*_POSITION, *turn)]
    scales = [LENGTH] * 3 + [angle if turn is _ANGLES else NUMBER] * len(turn)
    rows = np.concatenate([np.empty((0, len(columns))), *table.numbers(columns)])
    rows *= [_size(table, *each) for each in zip(columns, scales, strict=True)]
    if not len(rows):
        raise InputError(f"{path}: holds no poses")
    _refuse_rows(path, ~np.isfinite(rows).all(axis=1), "has a cell without a finite number")
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, 3] = rows[:, :3]
    if turn:
        poses[:, :3, :3] = _rotations(path, rows[:, 3:], zyx)
    return poses, bool(turn)


def _size(table: Table, column: int, scale: Scale) -> float:
    unit = table.columns[column].unit
    return scale.size(unit) if unit and scale.units else scale.default


def _rotations(path: str | Path, values: Floats, zyx: bool) -> Floats:
    rotation = require("scipy.spatial.transform", "reading orientations").Rotation
    if values.shape[1] == 4:
        lengths = np.linalg.norm(values, axis=1)
        _refuse_rows(path, abs(lengths - 1.0) > UNIT_TOLERANCE, "has no unit quaternion")
        return np.asarray(rotation.from_quat(values).as_matrix())
    beyond = np.abs(values).max(axis=1) > math.tau + 1e-2
    _refuse_rows(path, beyond, "turns by more than 2 pi; if that is degrees, add --degrees")
    return np.asarray(rotation.from_euler("XYZ" if zyx else "xyz", values).as_matrix())


def _refuse_rows(path: str | Path, faulty: Floats, problem: str) -> None:
    if faulty.any():
        raise InputError(f"{path}: pose {faulty.argmax() + 1} {problem}")
