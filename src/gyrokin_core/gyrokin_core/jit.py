"""The decorator that compiles kernels with numba, or leaves them as Python where it is absent.

numba checks only a function's own file before it reuses cached code, and so misses a change in
a function called from another. Here the cache folder is named by a hash of every source that a
kernel may call: its own folder, and the top level of gyrokin_core.
"""

import contextlib
import functools
import hashlib
import importlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from gyrokin_core.optional import install_command

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_log = logging.getLogger("gyrokin")


def _import_numba() -> Any:
    if os.environ.get("GYROKIN_NO_NUMBA", "0") not in ("", "0"):
        return None
    try:
        import numba
    except ImportError as error:
        _log.warning(
            f"numba is not usable ({error}), so Gyrokin runs uncompiled: the same answers, "
            f"more slowly. Add it with: {install_command('numba')}"
        )
        return None
    return numba


_numba = _import_numba()

COMPILED = _numba is not None
"""Whether kernels are compiled. GYROKIN_NO_NUMBA=1 turns that off."""


def jit(function: Kernel) -> Kernel:
    """Compile `function` at its first call, and keep the result on disk.

    Compiled, `1 / 0`, `acos(1 + eps)` and `sin(inf)` give infinity or NaN; uncompiled they raise.
    A kernel must guard against them to behave alike both ways.
    """
    return compile_kernel(function)


def jit_inline(function: Kernel) -> Kernel:
    """Like `jit`, but pasted into its callers: for small hot helpers that take arrays."""
    return compile_kernel(function, inline="always")


def jit_lean(function: Kernel) -> Kernel:
    """Like `jit`, for kernels that allocate nothing: their arrays are not reference-counted."""
    return compile_kernel(function, _nrt=False, forceinline=True, fastmath={"contract"})


def compile_kernel(function: Kernel, **options: Any) -> Kernel:
    """Like `jit`, with further options for numba."""
    if not COMPILED:
        return function
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    users_folder = _numba.config.CACHE_DIR
    _numba.config.CACHE_DIR = str(folder or users_folder)
    try:
        decorate = _numba.njit(cache=folder is not None, error_model="numpy", **options)
        return cast(Kernel, decorate(function))
    finally:
        _numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(kernels: Path) -> Path | None:
    """A writable folder for what is compiled from these sources; None if there is none."""
    digest = hashlib.sha256(_numba.__version__.encode())
    for source in (*sorted(kernels.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))):
        digest.update(source.read_bytes())
    for root in _cache_roots():
        with contextlib.suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if hasattr(os, "getuid") and root.stat().st_uid != os.getuid():
                continue  # Cached code gets executed, so it must be this user's own.
            folder = root / digest.hexdigest()[:16]
            folder.mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _cache_roots() -> Iterator[Path]:
    if chosen := os.environ.get("GYROKIN_CACHE_DIR"):
        yield Path(chosen)
    with contextlib.suppress(RuntimeError):  # No home.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gyrokin"
    with contextlib.suppress(OSError, AttributeError):  # No temporary folder, or no user IDs.
        yield Path(tempfile.gettempdir()) / f"gyrokin-cache-{os.getuid()}"


def forgo_blas() -> None:
    """Spare a process of our own the import of scipy.linalg, a fifth of a node's start.

    numba loads it with the first kernel, only to learn whether it has BLAS. No kernel uses that.
    """
    blas = "scipy.linalg.cython_blas"
    if COMPILED and blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]  # It makes the import fail.
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


@contextlib.contextmanager
def announce_compiling(say: Callable[[str], object]) -> Iterator[None]:
    """Within this block, call `say` once if a kernel is missing from the cache."""
    if not COMPILED:
        yield
        return
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, _event: object) -> None:
            if not self.said:
                self.said = True
                say("compiling kernels that are not cached yet; this can take half a minute")

        def on_end(self, _event: object) -> None:
            """numba requires this half of the interface too."""

    with event.install_listener("numba:compile", Announcer()):
        yield
