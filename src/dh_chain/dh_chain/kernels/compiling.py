"""How the solver's kernels are compiled: lean, and with wrappers only where Python calls them."""

from typing import Any, cast

from gyrokin_core.jit import COMPILED, Kernel, compile_kernel

_LEAN = {"_nrt": False, "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def jit_entry(function: Kernel) -> Kernel:
    """For a function that Python calls."""
    return compile_kernel(function, **_LEAN)


def jit_part(function: Kernel) -> Kernel:
    """For a small function that only kernels may call. It is pasted into them."""
    return compile_kernel(function, forceinline=True, no_cpython_wrapper=True, **_LEAN)


def jit_stage(function: Kernel) -> Kernel:
    """For a large function that only kernels may call. Pasting it would take long to compile."""
    return compile_kernel(function, forceinline=False, no_cpython_wrapper=True, **_LEAN)


def without_dispatch(kernel: Kernel, *arguments: Any) -> Kernel:
    """The kernel's machine code for arguments of just these types, which it does not check."""
    if not COMPILED:
        return kernel
    dispatcher: Any = kernel
    return cast(Kernel, dispatcher.compile(tuple(map(dispatcher.typeof_pyval, arguments))))
