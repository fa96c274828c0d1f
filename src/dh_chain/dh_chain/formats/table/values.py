"""What a cell of a DH table means: a number, a joint's variable with its offset, or a range."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from dh_chain.formats.table.headings import GEOMETRY, units_in
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables import cells
from gyrokin_core.units import ANGLE, LENGTH, Scale

_SYMBOL = re.compile(r"(?<![\w.])(?!pi\b)([a-z]+)(?:[_ ]?(\d+|(?<=_)[ij]))?(?![\w.])")
_VARIABLE = re.compile(
    r"(?:(?P<before>.*?[^-+ ]) ?(?=[-+]))?(?P<sign>[-+]?) ?"
    r"(?P<name>q|d|theta|th)(?P<star>\*)?[_ ]?(?:\d+|[ij])? ?(?P<mark>\*|\(t\)|\(var\w*\))?"
    r" ?(?P<after>[-+].*)?"
)
_NUMERAL = re.compile(r"\d[\d.,']*\d(?: \d{3}\b[.,\d]*)?|\d \d{3}\b[.,\d]*|,\d+")
_RANGE = re.compile(
    r"[\[(]?(.*?[\d°a-z]) ?(?:to|\.{2,3}|~|;|, |/(?= ?[-+])| - |,(?=\+))(.+?)[\])]?"
)
_NO_LIMIT = re.compile(r"continuous|unlimited|infinite|endless|[-+±]?∞|n/?a|none|null")
_LARGEST_BARE = {"length": 10.0, "angle": math.tau + 1e-2, "travel": 15.0}
"""In m and rad. A number with no unit that is larger was more likely meant in mm or degrees."""


class Variable(NamedTuple):
    """A cell such as `pi/2 - q2`: the joint's direction, and the text of what is added to it."""

    direction: int
    offset: str
    is_marked: bool
    """Whether it is a `q` or has a star. A bare `d4` may as well be a constant's name."""


def is_blank(cell: str, key: str) -> bool:
    """Whether a cell leaves its key to the default. `N/A` may be no limit, but is never a zero."""
    return not cell.strip("-") or (
        key not in (*GEOMETRY, "offset", "type", "name") and bool(_NO_LIMIT.fullmatch(cell))
    )


def read_variable(cell: str) -> Variable | None:
    """The variable in a plain cell, if it holds one."""
    if cell in ("var", "variable", "*"):
        return Variable(1, "0", True)
    match = _VARIABLE.fullmatch(re.sub(r"^\((.*)\)$", r"\1", cell))
    if not match or (match["before"] and match["after"]):
        return None
    marked = match["name"] == "q" or bool(match["star"] or match["mark"])
    offset = match["before"] or match["after"] or "0"
    return Variable(-1 if match["sign"] == "-" else 1, offset, marked)


def split_range(cell: str) -> tuple[str, str]:
    """The two ends of `±170`, `-170 to 170` or `[-170, 170]`, in either order."""
    if cell.startswith("±"):
        return "-" + cell[1:], cell[1:]
    match = _RANGE.fullmatch(cell) or re.fullmatch(r"[\[(]([^,]+),([^,]+)[\])]", cell)
    if not match:
        raise InputError(f"range: must be a range, such as ±170 or -90 to 120, not {cell!r:.60}")
    return match[1].strip(), match[2].strip()


class Numbers:
    """Reads the numbers of one table, in its decimal mark and with the symbols of its legend."""

    def __init__(self, texts: Iterable[str], separator: str, symbols: dict[str, str]) -> None:
        self._decimal = cells.decimal_mark(n for text in texts for n in _NUMERAL.findall(text))
        self._has_semicolons = separator == ";"
        self._symbols = symbols

    def substitute(self, cell: str) -> str:
        """The cell with the legend's values for its constants; `a2 = 0.4` is its own legend."""

        def value(symbol: re.Match[str]) -> str:
            name = symbol[1] + (symbol[2] or "")
            moves = symbol[1] in ("q", "theta") or cell[symbol.end() :].startswith("*")
            return symbol[0] if moves else self._symbols.get(name, symbol[0])

        cell = re.sub(r"^(?!q|theta)[a-z]+_?\d* ?= ?", "", cell)
        return _SYMBOL.sub(value, cell).replace("--", "").replace("+-", "-") or cell

    def read(self, cell: str, scale: Scale, unit: str, key: str) -> float:
        """In metres or radians. `unit` is that of a bare number, or empty if none is known."""
        if re.fullmatch(r"[-+]? ?(?!pi|inf)[a-z]{1,5}_?\d+", cell):
            raise InputError(f"{cell} has no value; write the number, or a line '{cell} = ...'")
        text = _NUMERAL.sub(lambda numeral: self._respell(numeral[0], scale), cell)
        text = re.sub(r" ?/ ?s(?:ec)?(?:\^?2)?$", "", text)
        value = (scale.in_unit(unit) if unit else scale).read(text)
        kind = (
            "length" if scale is LENGTH else "angle" if key in (*GEOMETRY, "offset") else "travel"
        )
        is_bare = not (unit or units_in(cell) or "pi" in cell or key == "max_acceleration")
        if is_bare and _LARGEST_BARE[kind] < abs(value) < math.inf:
            si, other = ("m", "mm") if scale is LENGTH else ("rad", "deg")
            raise InputError(
                f"{cell} has no unit, and is large for {si}; "
                f"head the column '{key} ({other})' or '{key} ({si})'"
            )
        return value

    def _respell(self, numeral: str, scale: Scale) -> str:
        decimal = self._decimal
        if decimal is None and self._has_semicolons:
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", numeral) and scale is not ANGLE:
                raise InputError(
                    f"in a file with semicolons {numeral} could be {float(numeral):g} or "
                    f"{numeral.replace('.', '')}; write it as one of those"
                )
            decimal = "," if "," in numeral else "."
        try:
            return cells.standardize(numeral, decimal)
        except ValueError as error:
            raise InputError(str(error)) from None
