"""Saving matplotlib figures."""

from pathlib import Path
from typing import Any

from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.atomic import atomic_path

FORMATS = (".png", ".svg", ".pdf")


def check_figure_path(path: Path) -> None:
    """Refuse a name that `save_figure` would, before the work that leads up to it."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: {unknown_name('plot format', path.suffix, FORMATS)}")
    if not path.resolve().parent.is_dir():
        raise InputError(f"{path}: there is no such folder")


def save_figure(figure: Any, path: Path) -> None:
    """Write the whole picture or nothing, in the format that the suffix names."""
    check_figure_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=120)
