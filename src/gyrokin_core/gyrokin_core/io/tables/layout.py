"""Finding a table's separator, header and decimal mark from its first lines."""

import csv
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gyrokin_core.io.tables import cells

SPACES = " "
"""The separator that stands for any run of blanks."""

_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # The comma comes late: it may be a decimal mark.
_COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[,;\t|])+|//+|%+|```)\s*')
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?:\s[(\[][^)\]]{0,30}[)\]])?)')
_NAME_AND_UNIT = re.compile(r"(.*?)[\s_]*[(\[]([^(\[]*)[)\]]")
_UNIT = re.compile(
    r"[(\[].*[)\]]|-|°.*|(?:[mcnuµμ]?(?:m|s|sec|g|t|rad)|deg(?:rees?)?|radians?|seconds?"
    r"|[dr]ps|gauss|tesla|hz|a\.?u\.?)(?:[/*].*| s\S*)?",
    re.IGNORECASE,
)
_VALUE = re.compile(r"[-+]?\d[^a-zA-Z]*(?:T[\d:.+-]+Z?)?|.*(?:\bpi\b|π).*|nan", re.IGNORECASE)
_MOST_LINES_IN_A_CELL = 4


class Column(NamedTuple):
    """A column's heading: `Gyro X (deg/s)` has the name `Gyro X` and the unit `deg/s`."""

    name: str
    unit: str = ""


class Row(NamedTuple):
    """The cells of a row, and its line in the file, counted from 1."""

    line: int
    cells: list[str]


class Layout(NamedTuple):
    """How a file is laid out. Without a header, the columns are named `1`, `2` and so on."""

    separator: str
    decimal: str | None
    columns: tuple[Column, ...]
    header: list[str]
    first_line: int
    ragged: bool  # Whether rows leave out their last cells as a habit.


def find_layout(lines: list[str]) -> Layout | None:
    """The layout of a file that starts with these lines; None if they hold no table."""
    separator = _find_separator(lines)
    rows = list(split_rows(lines, separator))
    if not rows:
        return None
    header = _find_header(rows) or _commented_header(lines, rows, separator)
    body = [row for row in rows if row.line > header.line] if header else _headless_body(rows)
    if header:
        units = body.pop(0).cells if body and _is_units(body[0].cells) else []
        columns = _columns(header.cells, units)
    else:
        columns = tuple(Column(str(index + 1)) for index in range(max(map(_extent, body))))
    decimal = cells.decimal_mark(cell for row in body for cell in row.cells)
    return Layout(
        separator=separator,
        decimal=decimal or _likely_decimal(separator, body),
        columns=columns,
        header=header.cells if header else [],
        first_line=body[0].line if body else len(lines) + 1,
        ragged=sum(len(row.cells) < len(columns) for row in body[:-1]) > len(body) / 10,
    )


def split_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """Split lines into cells, leaving out comments and empty rows."""
    for number, line in _join_quoted(list(lines), first_line):
        if not _COMMENT.match(line) and not line.startswith("sep="):
            row = _split(line, separator)
            if any(row):
                yield Row(number, row)


def _join_quoted(lines: list[str], first_line: int) -> Iterator[tuple[int, str]]:
    """Number the lines, joining those that a spreadsheet broke inside a quoted cell."""
    start = 0
    while start < len(lines):
        stop = start + 1
        if lines[start].count('"') % 2 and re.search(r'(?:^|[,;\t|])"[^"]*$', lines[start]):
            following = range(stop, min(start + _MOST_LINES_IN_A_CELL, len(lines)))
            stop = next((index + 1 for index in following if lines[index].count('"') % 2), stop)
        yield first_line + start, " ".join(lines[start:stop])
        start = stop


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        row = [quoted or bare for quoted, bare in _SPACED_CELL.findall(line)]
    elif '"' in line:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        row = line.split(separator)
    return [cells.clean(cell) for cell in row]


def _find_separator(lines: list[str]) -> str:
    """The first separator that splits most rows, the later ones weighing more than titles."""
    for separator in _SEPARATORS:
        rows = list(split_rows(lines, separator))
        later = rows[len(rows) // 2 :]
        splits = sum(_extent(row) > 1 for row in later) * 2 >= len(later) > 0
        if splits and not (separator == "," and _commas_are_decimal(lines, later)):
            return separator
    return "\t"


def _commas_are_decimal(lines: list[str], rows: list[Row]) -> bool:
    """Whether splitting at commas cut numbers in half, as in `0,5 1,5`."""
    return all(
        len(words := lines[row.line - 1].split()) > 1
        and all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", word) for word in words)
        for row in rows
    )


def _find_header(rows: list[Row]) -> Row | None:
    """The fullest row of names that comes before the values; of equals, the last."""
    usual = statistics.median_high(_filled(row) for row in rows)
    best = None
    for row, following in zip(rows, [*rows[1:], rows[-1]], strict=True):
        if _has_values(row):
            is_remark = _filled(row) == 2 and row.cells[0][:1].isalpha()  # Such as `Rate,100`.
            if _filled(row) >= usual and (_has_values(following) or not is_remark):
                break
        elif _is_names(row, usual) and not (best and _is_units(row.cells)):
            best = row if best is None or _filled(row) >= _filled(best) else best
    return best


def _has_values(row: Row) -> bool:
    return any(_VALUE.fullmatch(cell) or cells.is_numeral(cell) for cell in row.cells)


def _is_names(row: Row, usual: int) -> bool:
    return 2 * len(set(row.cells) - {""}) > usual


def _commented_header(lines: list[str], rows: list[Row], separator: str) -> Row | None:
    """A header in the last comment before the values, as NumPy and `rostopic echo -p` write."""
    for number in range(rows[0].line - 1, 0, -1):
        if comment := _COMMENT.match(lines[number - 1]):
            row = Row(number, _split(lines[number - 1][comment.end() :], separator))
            fits = _extent(row) == max(map(_extent, rows)) > 1
            return row if fits and not any(map(cells.is_numeral, row.cells)) else None
    return None


def _headless_body(rows: list[Row]) -> list[Row]:
    """The rows from the first of the usual width, which leaves out titles."""
    [(usual, _)] = Counter(map(_extent, reversed(rows))).most_common(1)
    return rows[next(index for index, row in enumerate(rows) if _extent(row) >= usual) :]


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    units = sum(bool(_UNIT.fullmatch(cell)) and not _VALUE.fullmatch(cell) for cell in filled)
    return 2 * units > len(filled) and not any(map(cells.is_numeral, filled))


def _columns(headings: list[str], units: list[str]) -> tuple[Column, ...]:
    columns = []
    for index, heading in enumerate(headings[: _extent(Row(0, headings))]):
        below = units[index].strip("()[]-") if index < len(units) else ""
        match = _NAME_AND_UNIT.fullmatch(heading[:200])
        if match and match[1] and not match[2].isdigit():  # `gyro[0]` has an index, not a unit.
            columns.append(Column(match[1], match[2].strip()))
        else:
            columns.append(Column(heading, below))
    return tuple(columns)


def _likely_decimal(separator: str, body: list[Row]) -> str | None:
    """Where no cell proves the mark: semicolons go with decimal commas."""
    commas = any("," in cell and cells.is_numeral(cell) for row in body for cell in row.cells)
    return "," if separator == ";" and commas else None


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return max((index + 1 for index, cell in enumerate(row.cells) if cell), default=0)
