"""Compiling a function and caching the result. Only this module uses private names of numba.

numba's own cache misses a change in a function called from another file, cannot be read where it
cannot be written, and crashes on a damaged file. Here an entry is named by all that its machine
code depends on, so that one which is stale, or from another CPU, is simply never asked for.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from gyrokin_core.compiler import store

_CORE = Path(__file__).parents[1]
_UNSEEN_BY_KERNELS = {"__init__.py", "cli.py", "errors.py", "optional.py", "units.py", "vendor.py"}
_LEAN = {"_nrt": False, "fastmath": {"contract"}}
"""No reference counts, and multiplications fused with additions."""


def compile_kernel(function: Callable[..., Any], *, lean: bool = False, **options: Any) -> Any:
    """A function that compiles itself for each new signature, unless the cache has it.

    The options are numba's. Those left unset are inherited from the kernel that calls it first.
    """
    options.update(_LEAN if lean else {})
    kernel = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    kernel._cache = _Cache(function, options)
    if options.get("no_cpython_wrapper"):  # numba would let Python jump to a null pointer.
        kernel._insert = lambda *_: None
        kernel._compile_for_args = functools.partial(_refuse_python, function.__name__)
    return kernel


def _refuse_python(name: str, *_: object) -> None:
    raise TypeError(f"{name} is a part of a kernel, and cannot be called from Python")


class _Cache:
    """The interface that numba's dispatcher expects of its cache."""

    cache_path = None

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        self._function, self._options = function, options
        self._sources = _digest_sources(Path(function.__code__.co_filename).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if content := store.read(self._name(signature, context.codegen())):
            stored_signature, parts = pickle.loads(content)
            if stored_signature == signature:  # Two types can print alike.
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # Such addresses hold in this process alone.
            store.write(self._name(signature, result.codegen), dumps((signature, result._reduce())))

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        place = (function.__module__, function.__qualname__, function.__code__.co_firstlineno)
        cpu = codegen.magic_tuple()
        key = hashlib.sha256(repr((place, self._options, signature, cpu)).encode())
        for cell in function.__closure__ or ():
            key.update(dumps(cell.cell_contents))
        return f"{self._sources}/{function.__name__}-{key.hexdigest()[:16]}"


@functools.cache
def _digest_sources(folder: Path) -> str:
    """A hash of the compiler, and of every file that a kernel in this folder may draw on.

    Those are its neighbours, its package's kernels/, and the top level of gyrokin_core.
    """
    files = {path for path in _CORE.glob("*.py") if path.name not in _UNSEEN_BY_KERNELS}
    if folder != _CORE:
        files.update(folder.glob("*.py"))
        for parent in (folder, *folder.parents):
            if (parent / "__init__.py").exists():
                files.update(parent.glob("kernels/**/*.py"))
    versions = (sys.implementation.cache_tag, numba.__version__, np.__version__)
    digest = hashlib.sha256(repr(versions).encode())
    for source in sorted(path.read_bytes() for path in (*files, Path(__file__))):
        digest.update(source)
    return digest.hexdigest()[:16]
