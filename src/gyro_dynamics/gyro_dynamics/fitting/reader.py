"""Reading measured attitude from a table: times with either quaternions or angles."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from gyro_dynamics.fitting.measurement import Measurement
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.tables import TIME_UNITS, Table

MOST_ROWS = 1_000_000
ANGLE_UNITS = {"rad": 1.0, "deg": math.pi / 180.0}

_SYNONYMS = {
    **dict.fromkeys(("time", "timestamp", "stamp"), "t"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("radian", "radians"), "rad"),
    **dict.fromkeys(("degree", "degrees", "\N{DEGREE SIGN}"), "deg"),
    "\N{GREEK SMALL LETTER MU}s": "us",
    "alpha": "a",
    "beta": "b",
    "gamma": "c",
}
_LAYOUTS = (("t", "qw", "qx", "qy", "qz"), ("t", "a", "b", "c"), ("t", "a", "b"))


def read_measurement(
    path: str | Path,
    *,
    columns: Sequence[str] = (),
    time_unit: str | None = None,
    angle_unit: str | None = None,
    warn: Callable[[str], object] = lambda _: None,
) -> Measurement:
    """Read the columns t, qw, qx, qy, qz; or t, a, b, c; or t, a, b.

    `columns` gives the file's own names or numbers for one of these sets. A unit that is given
    overrides the headings', such as `a (deg)` or `t_ms`; without either, it is s or rad.
    Rows with a gap are left out, and `warn` hears how many.
    """
    table = Table(path)
    try:
        indices = _chosen_columns(table, columns) if columns else _known_columns(table)
        units = [_heading(table, index)[1] for index in indices]
        times, *values = _complete_rows(table, indices, warn).T
        times = times * _factor("time unit", time_unit or units[0] or "s", TIME_UNITS)
        if len(values) == 4:
            return Measurement.from_quaternions(times, np.column_stack(values))
        stated = [angle_unit or unit for unit in units[1:]]
        if not all(stated):
            _check_radians(*values[:2])
        factors = [_factor("angle unit", unit or "rad", ANGLE_UNITS) for unit in stated]
        return Measurement.from_angles(times, *map(np.multiply, values, factors))
    except InputError as error:
        named = str(error).startswith(str(table.path))
        raise InputError(str(error) if named else f"{table.path}: {error}") from None


def _heading(table: Table, index: int) -> tuple[str, str]:
    """A column's name and unit, in our spelling."""
    name, unit = (text.casefold() for text in table.columns[index])
    *stem, suffix = (_SYNONYMS.get(word, word) for word in re.split(r"[_ /]", name))
    if stem and not unit and (suffix in TIME_UNITS or suffix in ANGLE_UNITS):
        return "".join(stem), suffix
    return "".join([*stem, suffix]), _SYNONYMS.get(unit, unit)


def _known_columns(table: Table) -> list[int]:
    names = [_heading(table, index)[0] for index in range(len(table.columns))]
    for layout in _LAYOUTS:
        if set(layout) <= set(names):
            if repeated := [name for name in layout if names.count(name) > 1]:
                raise InputError(f"several columns could be {repeated[0]}; choose with --columns")
            return [names.index(name) for name in layout]
    found = ", ".join(column.name for column in table.columns) if table.has_header else "no header"
    raise InputError(
        f"needs the columns t, qw, qx, qy, qz, or t, a, b and perhaps c, but has {found:.200}; "
        "name yours with --columns"
    )


def _chosen_columns(table: Table, columns: Sequence[str]) -> list[int]:
    if len(columns) not in map(len, _LAYOUTS):
        sets = " or ".join(",".join(layout) for layout in _LAYOUTS)
        raise InputError(f"the columns must stand for {sets}, but {len(columns)} were named")
    return [table.index(name) for name in columns]


def _complete_rows(table: Table, indices: Sequence[int], warn: Callable[[str], object]) -> Floats:
    blocks, count = [np.empty((0, len(indices)))], 0
    for block in table.numbers(indices):
        if (count := count + len(block)) > MOST_ROWS:
            raise InputError(f"has more than the limit of {MOST_ROWS:,} rows")
        blocks.append(block[np.isfinite(block).all(axis=1)])
    rows = np.vstack(blocks)
    if len(rows) < count:
        names = ", ".join(table.columns[index].name for index in indices)
        gaps = f"{count - len(rows)} of {count} rows lack a number in one of {names}"
        if len(rows) == 0:
            raise InputError(gaps)
        warn(f"{table.path}: {gaps}, and are left out")
    return rows


def _factor(kind: str, unit: str, factors: Mapping[str, float]) -> float:
    if unit not in factors:
        raise InputError(unknown_name(kind, unit, factors))
    return factors[unit]


def _check_radians(a: Floats, b: Floats) -> None:
    """Refuse angles without a unit that would make no sense as radians."""
    if len(a) > 1 and (abs(b[0]) > math.tau or np.median(np.abs(np.diff(a / 2))) > math.pi / 2):
        raise InputError("the angles look like degrees; say which they are with --angle-unit")
