"""Reading a table a block at a time, so that its size does not matter."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.tables import cells
from gyrokin_core.io.tables.layout import SPACES, Row, find_layout, split_rows
from gyrokin_core.io.text import open_text

LONGEST_LINE = 1 << 16
"""The limit on the characters in a line."""

_BLOCK_CHARACTERS = 1 << 19
_SAMPLE_LINES = 300  # The header must be among these.


class Table:
    """A delimited text file, whatever its encoding, separator and decimal mark.

    Attributes:
        columns: The name and unit of each column.
        has_header: False if the file names no columns; they are then `1`, `2` and so on.
        has_rows: False if nothing follows the header.
        preamble: The lines above the values: titles, comments and the header.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with contextlib.closing(self._line_blocks()) as blocks:
            _, lines = next(blocks, (1, []))
        layout = find_layout(lines[:_SAMPLE_LINES])
        if layout is None:
            raise InputError(f"{self.path}: holds no table")
        self._layout = layout
        self.columns = layout.columns
        self.has_header = bool(layout.header)
        self.has_rows = layout.first_line <= len(lines)
        self.preamble = tuple(lines[: layout.first_line - 1])
        self._line_size = max(1, sum(map(len, lines)) + len(lines)) / max(1, len(lines))

    def index(self, name: str) -> int:
        """The position of the column with this name, in any case, or of this number from 1."""
        names = [column.name for column in self.columns]
        found = [index for index, have in enumerate(names) if have.lower() == name.strip().lower()]
        if len(found) > 1:
            raise InputError(f"{self.path}: {len(found)} columns are named {name!r}")
        if found:
            return found[0]
        if name in map(str, range(1, len(names) + 1)):
            return int(name) - 1
        raise InputError(f"{self.path}: {unknown_name('column', name, names)}")

    def estimate_rows(self) -> int:
        """Roughly how many rows there are, from the size of the file."""
        return round(self.path.stat().st_size / self._line_size)

    def rows(self) -> Iterator[Row]:
        """Each row as text, one cell a column, with numbers respelled for `float`."""
        for first_line, lines in self._body_blocks():
            for row in self._split(lines, first_line):
                try:
                    text = self._fit(row.cells, short_is_whole=True)
                    yield Row(row.line, [cells.standardize(c, self._layout.decimal) for c in text])
                except ValueError as error:
                    raise InputError(f"{self.path}, line {row.line}: {error}") from None

    def numbers(
        self, columns: Sequence[int], on_damage: Callable[[str], None] | None = None
    ) -> Iterator[Floats]:
        """These columns as (rows, columns) blocks. Empty cells are NaN; dates and times, seconds.

        A row that cannot be read raises InputError, or is left out and described to `on_damage`.
        """
        for first_line, lines in self._body_blocks():
            block = self._parse_regular(lines, columns)
            if block is None:
                block = self._parse_rows(self._split(lines, first_line), columns, on_damage)
            if len(block):
                yield block

    def _parse_regular(self, lines: list[str], columns: Sequence[int]) -> Floats | None:
        """Parse a block with NumPy, ten times faster; None if any row needs a closer look."""
        separator = None if self._layout.separator == SPACES else self._layout.separator
        text = "\n".join(lines)
        if separator is None:
            widths = {len(line.split()) for line in lines}
        else:
            widths = {line.removesuffix(separator).count(separator) + 1 for line in lines}
        if widths != {len(self.columns)} or not text.strip() or any(c in text for c in '"#%/'):
            return None
        if self._layout.decimal == ",":
            if "." in text:
                return None
            lines = text.replace(",", ".").split("\n")
        try:
            return np.loadtxt(lines, delimiter=separator, usecols=columns, comments=None, ndmin=2)
        except ValueError:
            return None

    def _parse_rows(
        self, rows: Iterator[Row], columns: Sequence[int], on_damage: Callable[[str], None] | None
    ) -> Floats:
        values = []
        for row in rows:
            try:
                text = self._fit(row.cells, short_is_whole=self._layout.ragged)
                values.append([self._number(text, column) for column in columns])
            except ValueError as error:
                message = f"{self.path}, line {row.line}: {error}"
                if on_damage is None:
                    raise InputError(message) from None
                on_damage(message)
        return np.array(values, dtype=np.float64).reshape(len(values), len(columns))

    def _number(self, row: list[str], column: int) -> float:
        try:
            return cells.to_number(cells.standardize(row[column], self._layout.decimal))
        except ValueError as error:
            raise ValueError(f"in column {self.columns[column].name!r}, {error}") from None

    def _fit(self, row: list[str], *, short_is_whole: bool) -> list[str]:
        width = len(self.columns)
        if any(row[width:]) or (len(row) < width and not short_is_whole):
            raise ValueError(f"{len(row)} cells, but the table has {width} columns")
        return row[:width] + [""] * (width - len(row))

    def _split(self, lines: list[str], first_line: int) -> Iterator[Row]:
        """The rows of a block, without the repeated headers of files that were joined."""
        rows = split_rows(lines, self._layout.separator, first_line)
        return (row for row in rows if row.cells != self._layout.header)

    def _body_blocks(self) -> Iterator[tuple[int, list[str]]]:
        for first_line, lines in self._line_blocks():
            above = max(0, self._layout.first_line - first_line)
            if lines[above:]:
                yield first_line + above, lines[above:]

    def _line_blocks(self) -> Generator[tuple[int, list[str]], None, None]:
        """Whole lines, a block at a time, with the number of the first."""
        first_line = 1
        with open_text(self.path) as file:
            while text := file.read(_BLOCK_CHARACTERS):
                text += file.readline(LONGEST_LINE + 1)
                lines = text.replace("\0", "").replace("\ufeff", "").removesuffix("\n").split("\n")
                if max(map(len, lines)) > LONGEST_LINE:
                    raise InputError(
                        f"{self.path}: a line is over the limit of {LONGEST_LINE:,} characters"
                    )
                yield first_line, lines
                first_line += len(lines)
