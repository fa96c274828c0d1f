"""Text files in the encodings that editors and spreadsheets save."""

import codecs
from pathlib import Path
from typing import TextIO

from gyrokin_core.errors import InputError

_SAMPLE_BYTES = 1 << 16


def open_text(path: str | Path) -> TextIO:
    """Open a file for reading, whatever its encoding and line endings."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file")
        with path.open("rb") as file:
            encoding = _encoding(file.read(_SAMPLE_BYTES))
        if encoding is None:
            raise InputError(f"{path}: not a text file")
        return path.open(encoding=encoding, errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: str | Path, most_characters: int) -> str:
    """Read a whole file, refusing one past the limit without reading the rest."""
    with open_text(path) as file:
        text = file.read(most_characters + 1)
    if len(text) > most_characters:
        raise InputError(f"{path}: longer than the limit of {most_characters:,} characters")
    return text


def _encoding(sample: bytes) -> str | None:
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in sample.rstrip(b"\0"):  # Trailing zeros are what a power cut leaves.
        even, odd = sample[0::2].count(0), sample[1::2].count(0)
        if max(even, odd) < len(sample) / 4 or min(even, odd) > len(sample) / 50:
            return None
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"
