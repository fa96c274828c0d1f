"""Writes that leave the whole result or nothing."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from gyrokin_core.errors import InputError


@contextlib.contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which becomes `target` if the block succeeds.

    The path has the target's name, for writers that go by it. An existing file is replaced; an
    existing folder never is.
    """
    target = Path(target).resolve()
    if target.is_dir():
        raise InputError(f"{target} is an existing folder; remove it or choose another name")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file; choose another name")
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    except OSError as error:
        raise InputError(f"cannot write in {target.parent}: {error.strerror}") from None
    try:
        yield scratch / target.name
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def refuse_overwriting(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `output` is one of the inputs, under any name, or an existing file inside one."""
    output = Path(output).resolve()
    if not output.exists():
        return
    for source in map(Path, inputs):
        if source.exists() and any(source.samefile(path) for path in (output, *output.parents)):
            raise InputError(f"writing {output} would overwrite the input; choose another name")
