"""Importing numba, which may be absent or broken."""

import logging
import os
import sys
from typing import Any

from gyrokin_core.optional import how_to_add


def load_numba() -> Any:
    """numba, or None if it is turned off or fails in any way. A failure is logged."""
    if os.environ.get("GYROKIN_NO_NUMBA", "0") not in ("", "0"):
        return None
    try:
        numba = _import_without_coverage()
    except Exception as error:
        logging.getLogger("gyrokin").warning(
            f"numba is not usable ({type(error).__name__}: {' '.join(str(error).split())}), so "
            f"Gyrokin runs uncompiled: the same answers, more slowly. {how_to_add()}"
        )
        return None
    return None if numba.config.DISABLE_JIT else numba


def _import_without_coverage() -> Any:
    """numba plugs into coverage if that imports, and fails on the version in Ubuntu 24.04."""
    modules: dict[str, Any] = sys.modules
    coverage = modules.get("coverage")
    modules["coverage"] = None  # This makes its import raise ImportError.
    try:
        import numba
    finally:
        del modules["coverage"]
        if coverage:
            modules["coverage"] = coverage
    return numba
