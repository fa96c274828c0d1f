"""From the records of a DH table to the links of a chain file."""

import contextlib
import math
import re
from typing import NamedTuple

from dh_chain.formats.table.grid import Grid
from dh_chain.formats.table.headings import GEOMETRY, TRAVEL, Heading, units_in
from dh_chain.formats.table.notation import plain, without_markup
from dh_chain.formats.table.prose import symbols_defined, units_named
from dh_chain.formats.table.values import Numbers, is_blank, read_variable, split_range
from dh_chain.model.validation import about
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables.rows import Row
from gyrokin_core.units import ANGLE, LENGTH, Scale

_SCALES = {"a": LENGTH, "alpha": ANGLE, "d": LENGTH, "theta": ANGLE}
_PARTNERS = {"a": "d", "d": "a", "alpha": "theta", "theta": "alpha"}
_NUMERIC = (*GEOMETRY, *TRAVEL, "range", "offset")
_TYPES = {
    "revolute": r"r|rev\.?|rot\w*\.?|hinge|continuous|0",
    "prismatic": r"p|t|pris\.?|linear|slid\w+|trans\w*\.?|1",
    "fixed": r"f|fix|rigid|static|2",
}
_FLANGE = re.compile(r"(?:tool[ _])?flange|tool ?0?|tcp|eef?|end[-_ ]?effector|tip")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|sigma|∑):?")


class _Row(NamedTuple):
    place: str
    label: str
    """The first cell that is filled, which may say `Flange` or `Total`."""
    cells: dict[str, str]
    """Those that are not blank, by key: as plain text, but for the name."""


def read_links(grid: Grid) -> list[dict[str, str]]:
    """The links, with their numbers in metres and radians."""
    rows = [_row(row, grid.headings, f"{grid.place} {row.line}") for row in grid.links]
    reader = _Reader(grid, rows)
    links: list[dict[str, str]] = []
    above: list[_Row] = []
    for row in rows:
        with about(row.place):
            if not reader.is_total(row, above):
                links.append(reader.link(row))
                above.append(row)
    return links


def _row(record: Row, headings: list[Heading], place: str) -> _Row:
    """A row may leave out its empty cells after the last DH parameter."""
    needed = 1 + max(index for index, each in enumerate(headings) if each.key in GEOMETRY)
    count = f"{len(record.cells)} cells, but the table has {len(headings)} columns"
    if record.extent > len(headings):
        raise InputError(f"{place}: {count}")
    if len(record.cells) < needed and not _TOTAL.fullmatch(plain(record.cells[0])):
        raise InputError(f"{place} is cut short: {count}")
    if headings[0].key not in GEOMETRY and re.match(r"#[^\W\d]", record.cells[0]):
        raise InputError(
            f"{place}: {record.cells[0]!r:.60} could be a name or a row that is commented out; "
            "remove the #, or put a space after it"
        )
    cells = {}
    for heading, cell in zip(headings, record.cells, strict=False):
        text = without_markup(cell) if heading.key == "name" else plain(cell)
        if heading.key == "other_geometry":
            if re.search("[1-9]|pi", text):
                raise InputError(f"{place}: {heading.text!r} is not a DH parameter")
        elif heading.key and not is_blank(text, heading.key):
            cells[heading.key] = text
    label = next(filter(None, record.cells), "")
    if "name" not in cells and not headings[0].key and re.match(r"#|[^\W\d]", record.cells[0]):
        cells["name"] = without_markup(label).replace("/", "_")
    if cells.get("name", "").lower() in ("r", "p", "revolute", "prismatic") and "type" not in cells:
        cells["type"] = cells.pop("name").lower()
    return _Row(place, plain(cells.get("name", label)), cells)


def _unit_of_cells(rows: list[_Row], key: str) -> tuple[str, ...]:
    """The unit that every number in a column carries, zeros and variables aside."""
    cells = (row.cells.get(key, "") for row in rows)
    numbers = (cell for cell in cells if re.search("[1-9]", cell) and not read_variable(cell))
    units = {units_in(cell) for cell in numbers}
    return units.pop() if len(units) == 1 else ()


class _Reader:
    """Reads each row in the light of the whole table: its units, and how it marks variables."""

    def __init__(self, grid: Grid, rows: list[_Row]) -> None:
        texts = (cell for row in rows for key, cell in row.cells.items() if key in _NUMERIC)
        self._numbers = Numbers(texts, grid.separator, symbols_defined(grid.prose))
        self._units = {heading.key: heading.units for heading in grid.headings}
        for key in GEOMETRY:
            self._units[key] = self._units[key] or _unit_of_cells(rows, key)
        self._units_in_prose = units_named(grid.prose)
        joint_cells = (row.cells.get(key, "") for row in rows for key in ("theta", "d", "variable"))
        variables = list(
            filter(None, map(read_variable, map(self._numbers.substitute, joint_cells)))
        )
        self._has_variables = bool(variables)
        self._marks_variables = any(variable.is_marked for variable in variables)

    def link(self, row: _Row) -> dict[str, str]:
        cells = {
            key: self._numbers.substitute(cell) if key in _NUMERIC else cell
            for key, cell in row.cells.items()
        }
        link: dict[str, str] = {key: cells[key] for key in ("name", "direction") if key in cells}
        if link.get("direction") in ("+", "-"):
            link["direction"] += "1"
        kind = self._take_variable(cells, link) or self._unmarked_type(row)
        moving = "d" if kind == "prismatic" else "theta"
        values = {key: self._value(cells[key], key, key) for key in GEOMETRY if key in cells}
        values |= {key: self._value(cells[key], key, moving) for key in TRAVEL if key in cells}
        if "offset" in cells:
            values[moving] = values.get(moving, 0.0) + self._value(
                cells["offset"], "offset", moving
            )
        if "range" in cells:
            ends = split_range(cells["range"])
            values["min"], values["max"] = sorted(self._value(x, "range", moving) for x in ends)
        return {**link, "type": kind, **{key: repr(value) for key, value in values.items()}}

    def is_total(self, row: _Row, above: list[_Row]) -> bool:
        """Whether a row is a spreadsheet's total: it says so, and holds the sums of those above."""
        if not _TOTAL.fullmatch(row.label) or "type" in row.cells:
            return False
        keys = [key for key in GEOMETRY if row.cells.get(key, row.label) != row.label]
        if any(read_variable(row.cells[key]) for key in keys):
            return False
        if len(above) > 1 and all(self._holds_sum(row, above, key) for key in keys):
            return True
        if row.label == "sum" and len(keys) == len(GEOMETRY):
            return False
        raise InputError("this total is not the sum of the rows above; remove it, or rename it")

    def _holds_sum(self, row: _Row, above: list[_Row], key: str) -> bool:
        """A spreadsheet passes over cells such as `pi/2`, so the sum may be with them or not."""
        everything = numerals = 0.0
        for cell in (each.cells.get(key, "0") for each in above):
            with contextlib.suppress(InputError):
                everything += (value := self._value(cell, key, key))
                numerals += 0.0 if re.search("[a-z°]", cell) else value
        total = self._value(row.cells[key], key, key)
        return any(
            math.isclose(total, s, rel_tol=2e-3, abs_tol=1e-9) for s in (everything, numerals)
        )

    def _take_variable(self, cells: dict[str, str], link: dict[str, str]) -> str | None:
        """Leave only the offset of the row's variable in `cells`; return the type, if it shows."""
        said = cells.get("type", "")
        kind = next((kind for kind, words in _TYPES.items() if re.fullmatch(words, said)), said)
        if not kind and (named := cells.get("variable", "")).startswith(("theta", "d")):
            kind = "prismatic" if named.startswith("d") else "revolute"
        for key, implied in (("theta", "revolute"), ("d", "prismatic")):
            if not (variable := read_variable(cells.get(key, ""))):
                continue
            doubtful = self._marks_variables and kind != implied and key == "d"
            if key == "d" and not variable.is_marked and (doubtful or kind == "revolute"):
                continue  # The name of a constant, whose missing value is reported when it is read.
            if kind and kind != implied:
                raise InputError(f"{key} is the joint's variable, but the joint is {kind}")
            kind, cells[key] = implied, variable.offset
            if variable.direction < 0 and link.setdefault("direction", "-1") != "-1":
                raise InputError(f"{key} has a minus sign, but direction is {link['direction']}")
        return kind or None

    def _unmarked_type(self, row: _Row) -> str:
        if row.cells.keys() & {*TRAVEL, "range", "variable"}:
            return "revolute"
        return "fixed" if self._has_variables or _FLANGE.fullmatch(row.label) else "revolute"

    def _value(self, cell: str, key: str, like: str) -> float:
        """A cell under `key`, which is a length or an angle as the parameter `like` is."""
        with about(key):
            return self._numbers.read(cell, _SCALES[like], self._unit(key, like), key)

    def _unit(self, key: str, like: str) -> str:
        """From the column's own heading, or those of its kind, or else the prose."""
        scale = _SCALES[like]
        other: Scale = ANGLE if scale is LENGTH else LENGTH
        own = self._units.get(key, ())
        if key in GEOMETRY and own:
            return next((unit for unit in own if unit in scale.units), own[0])
        for units in (own, self._units[like], self._units[_PARTNERS[like]]):
            if fitting := [unit for unit in units if unit not in other.units]:
                return fitting[0]
        stated = sorted(self._units_in_prose.intersection(scale.units))
        if len(stated) > 1:
            raise InputError(f"the text names {' and '.join(stated)}; head {key} with its unit")
        return stated[0] if stated else ""
