"""Reading what was measured from a table: times with quaternions, angles or a tip's track."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gyro_dynamics.columns import ANGLES, MEASURED, TRACK
from gyro_dynamics.fitting.measurement import Measurement, Record, Track
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables import Selection, Table, find_clock, read_series, require_columns
from gyrokin_core.io.tables.headings import words
from gyrokin_core.io.tables.quantities import QUATERNION
from gyrokin_core.units import ANGLE, LENGTH

MOST_ROWS = 1_000_000


def read_measurement(
    path: str | Path,
    *,
    columns: Sequence[str] = (),
    time_unit: str | None = None,
    angle_unit: str | None = None,
    y_up: bool | None = None,
    warn: Callable[[str], object] = lambda _: None,
    **flags: Any,
) -> Record:
    """Read the columns t, qw, qx, qy, qz; or t, a, b, c; or t, a, b; or a track's t, x, y.

    Args:
        path: A table, as a spreadsheet, Tracker or `gyro-dynamics track` saves it.
        columns: The file's own names or numbers for one of those sets.
        time_unit, angle_unit: They override the headings', such as `a (deg)` or `t_ms`. Without
            either, the units are s and rad.
        y_up: Whether a track's y runs up the picture. Giving it says that the file is a track.
        warn: Hears how many rows were left out for having a gap.
        flags: The command's other flags for columns, such as `time="Zeit"` or `angles="2,3"`.

    Raises:
        InputError: Naming the file, and what is wrong or ambiguous in it.
    """
    table, problems = Table(path), dict[str, str]()
    flags |= {"time_unit": time_unit, "angle_unit": angle_unit}
    if columns:
        flags |= _flags_for(table, columns, angle_unit, y_up)
    found = require_columns([table], MEASURED if y_up is None else [TRACK], flags)
    clock = find_clock(found, flags, problems, default_unit="s")
    times, values = read_series(clock, [found], problems, MOST_ROWS)
    for problem in problems.values():
        warn(f"{table.path}: {problem}")
    try:
        if found.quantity is QUATERNION:
            return Measurement.from_quaternions(times, values)
        if found.quantity is TRACK:
            return _track(found, times, values, y_up)
        if not any(found.units):
            _check_radians(*values.T[:2])
        return Measurement.from_angles(times, *values.T)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None


def _flags_for(
    table: Table, columns: Sequence[str], angle_unit: str | None, y_up: bool | None
) -> dict[str, str]:
    """The flags that `columns` stands for. Two after the time may be angles, or a track."""
    if not 3 <= len(columns) <= 5:
        raise InputError(
            f"--columns takes t,qw,qx,qy,qz or t,a,b,c or t,a,b or t,x,y, not {len(columns)}"
        )
    flags = {"time": columns[0]}
    named = ",".join(columns[1:])
    if len(columns) > 3 or angle_unit:
        return flags | {(QUATERNION if len(columns) == 5 else ANGLES).flag: named}
    first = table.columns[table.index(columns[1])]
    name = words(first.name).split()
    if y_up is not None or LENGTH.unit_named(first.unit) or {first.unit, *name} & {"x", "u", "px"}:
        return flags | {TRACK.flag: named}
    if any(map(ANGLE.unit_named, [first.unit, *name])) or {*name} & {"a", "alpha"}:
        return flags | {ANGLES.flag: named}
    raise InputError(
        f"{table.path}: {named:.100} could be the angles a and b, or a tip's track; "
        "give --angle-unit for angles, or --y-axis for a track"
    )


def _track(found: Selection, times: Floats, points: Floats, y_up: bool | None) -> Track:
    first, second = found.units
    if first != second:
        raise InputError(f"the track's columns are in {first!r} and {second!r}")
    name = words(found.table.columns[found.columns[1]].name)
    if y_up is None and (name == "v" or name.startswith("pixel")):
        y_up = False
    return Track.from_points(times, points, y_up=y_up, unit=first)


def _check_radians(a: Floats, b: Floats) -> None:
    """Refuse angles without a unit that would make no sense as radians."""
    if len(a) > 1 and (abs(b[0]) > math.tau or np.median(np.abs(np.diff(a / 2))) > math.pi / 2):
        raise InputError("the angles look like degrees; say which they are with --angle-unit")
