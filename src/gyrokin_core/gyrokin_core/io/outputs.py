"""Whether a command may write a file: decided before the work, so that no data is ever replaced."""

import argparse
import contextlib
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gyrokin_core.errors import GyrokinError, InputError
from gyrokin_core.io.bags import Bag, open_bag
from gyrokin_core.io.bags.formats import METADATA, STORAGE_OF_SUFFIX

_SIGNED_BYTES = 1 << 16


class OutputKind(NamedTuple):
    """A kind of file that a verb writes.

    Attributes:
        suffixes: The endings that suit it, in lower case. An empty one stands for a folder.
        is_own: Whether an existing file is an earlier output of that verb, of any release.
            It may raise an error of Gyrokin's, or a ValueError, for "no". None is for a kind that
            people go on to edit, such as a chain file: it is never replaced unasked.
    """

    suffixes: tuple[str, ...]
    is_own: Callable[[Path], bool] | None = None


def add_force(parser: argparse.ArgumentParser) -> None:
    """Declare the flag that `check_output` speaks of."""
    parser.add_argument(
        "--force", action="store_true", help="replace a file that may hold your own work"
    )


def check_output(
    path: str | Path | None,
    *kinds: OutputKind,
    inputs: Iterable[str | Path | None] = (),
    force: bool = False,
) -> None:
    """Refuse a name that suits none of the `kinds`, or whose file holds somebody's data.

    The verb's own earlier output may be replaced, and with `force` any file but one that the
    `inputs` consist of. None and `-`, which is standard output, pass.
    """
    if path is None or path == "-":
        return
    path = Path(path)
    kind = next((kind for kind in kinds if path.suffix.lower() in kind.suffixes), None)
    target = path.resolve()
    own = kind is not None and target.is_file() and _is_own(kind, target)
    if target.exists():
        _refuse_inputs(target, map(Path, filter(None, inputs)), own)
    if kind is None:
        suffixes = [suffix or "nothing, for a folder" for each in kinds for suffix in each.suffixes]
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no such folder")
    if force or not target.is_file() or not target.stat().st_size:
        return
    if not own:
        why = "is no earlier output of this command" if kind.is_own else "may have been edited"
        raise InputError(f"{path} exists, and {why}; choose another name, or use --force")
    if not os.access(target, os.W_OK):
        raise InputError(f"{path} is write-protected; choose another name, or use --force")


def signed(suffixes: tuple[str, ...], signature: bytes) -> OutputKind:
    """A kind that is known by these bytes."""
    return OutputKind(suffixes, lambda path: is_signed(path, signature))


def is_signed(path: Path, signature: bytes) -> bool:
    """Whether these bytes stand near the start or the end of a file."""
    return signature in _both_ends(path)


def csv_kind(first_columns: Sequence[str]) -> OutputKind:
    """A table that is known by how its header begins."""
    header = ",".join(first_columns).encode()
    return OutputKind((".csv", ".txt"), lambda path: _both_ends(path).startswith(header))


def bag_kind(holds_own_topics: Callable[[Bag], bool]) -> OutputKind:
    """A ROS 2 bag that is known by what it holds, and by not having come from a recorder."""

    def is_own(path: Path) -> bool:
        if b"rosbags" not in _both_ends(path) or _whole_input(path) != path:
            return False
        with open_bag(path) as bag:
            return holds_own_topics(bag)

    return OutputKind((*STORAGE_OF_SUFFIX, ""), is_own)


def _is_own(kind: OutputKind, path: Path) -> bool:
    with contextlib.suppress(GyrokinError, ValueError):
        return kind.is_own is not None and kind.is_own(path)
    return False


def _refuse_inputs(target: Path, inputs: Iterable[Path], own: bool) -> None:
    """An input is known under any name. A folder's is all but the verb's own outputs in it."""
    places = [target] if own else [target, *target.parents]
    for source in filter(Path.exists, inputs):
        if any(map(source.samefile, places)) or any(map(_whole_input(source).samefile, places)):
            raise InputError(f"writing {target} would overwrite the input; choose another name")


def _whole_input(path: Path) -> Path:
    """The bag's folder for one of a ROS 2 bag's files, and else the path itself."""
    folder = path.resolve().parent
    in_bag = path.name == METADATA or path.suffix in STORAGE_OF_SUFFIX
    return folder if in_bag and (folder / METADATA).is_file() else path


def _both_ends(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SIGNED_BYTES)
        file.seek(max(len(start), path.stat().st_size - _SIGNED_BYTES))
        return start + file.read()
