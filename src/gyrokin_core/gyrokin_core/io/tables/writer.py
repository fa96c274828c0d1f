"""Writing a CSV file of numbers a block at a time."""

import contextlib
import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from numpy.typing import ArrayLike

from gyrokin_core.arrays import as_floats
from gyrokin_core.io.atomic import atomic_path

_ROWS_AT_ONCE = 4096


class CsvWriter:
    """Rows of numbers under one header row."""

    def __init__(self, file: TextIO, header: Sequence[str], formats: Sequence[str] | None) -> None:
        self._file = file
        self._width = len(header)
        self._row_format = ",".join(formats or ["%r"] * len(header)) + "\n"
        csv.writer(file, lineterminator="\n").writerow(map(_as_text, header))

    def write(self, rows: ArrayLike) -> None:
        """Append a (rows, columns) block."""
        block = as_floats("rows", rows, (None, self._width), finite=False)
        for start in range(0, len(block), _ROWS_AT_ONCE):
            part = block[start : start + _ROWS_AT_ONCE]
            self._file.write(self._row_format * len(part) % tuple(part.ravel().tolist()))


@contextlib.contextmanager
def write_csv(
    path: str | Path, header: Sequence[str], formats: Sequence[str] | None = None
) -> Iterator[CsvWriter]:
    """Yield a writer whose file appears when the block succeeds. `-` is standard output.

    `formats` has a %-format for each column; by default numbers read back exactly.
    """
    if str(path) == "-":
        yield CsvWriter(sys.stdout, header, formats)
        return
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield CsvWriter(file, header, formats)


def _as_text(heading: str) -> str:
    """Keep a spreadsheet from running a heading as a formula."""
    return f"'{heading}" if heading.startswith(("=", "+", "-", "@", "\t", "\r")) else heading
