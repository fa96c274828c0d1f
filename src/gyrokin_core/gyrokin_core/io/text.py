"""Text files in the encodings that editors and spreadsheets save."""

from pathlib import Path
from typing import TextIO

from gyrokin_core.errors import InputError
from gyrokin_core.optional import require

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_SAMPLE_BYTES = 1 << 16


def open_text(path: str | Path) -> TextIO:
    """Open a file in UTF-8, UTF-16 or Windows-1252 for reading, whatever its line endings."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file")
        return path.open(encoding=_encoding(path), errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: str | Path, most_characters: int) -> str:
    """Read a whole file, refusing one past the limit without reading the rest."""
    with open_text(path) as file:
        text = file.read(most_characters + 1)
    if len(text) > most_characters:
        raise InputError(f"{path}: longer than the limit of {most_characters:,} characters")
    return text.removeprefix("\N{BYTE ORDER MARK}")


def _encoding(path: Path) -> str:
    """UTF-8 if charset-normalizer finds it possible, else its first choice."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # The last character may be cut in half.
    sample = sample.replace(bytes(4), b"")  # A power cut leaves blocks of zeros.
    from_bytes = require("charset_normalizer", "Reading a text file").from_bytes
    if not (matches := from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)):
        raise InputError(f"{path}: not a text file")
    return str(max(matches, key=lambda match: match.encoding == "utf_8").encoding)
