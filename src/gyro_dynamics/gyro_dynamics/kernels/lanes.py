"""The first eight columns of a row of a series, handled as one value.

Uncompiled, that is a small NumPy array. Compiled, it is a SIMD register, because numba does not
vectorise loops this short by itself.
"""

from typing import TYPE_CHECKING

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import COMPILED

Lanes = Floats

if COMPILED and not TYPE_CHECKING:
    from gyro_dynamics.kernels.simd import load, multiply_add, store, zeros
else:

    def zeros() -> Lanes:
        return np.zeros(8)

    def load(series: Floats, row: int) -> Lanes:
        return series[row, :8]

    def store(series: Floats, row: int, numbers: tuple[float, ...]) -> None:
        series[row, :8] = numbers

    def multiply_add(lanes: Lanes, factor: float, addend: Lanes) -> Lanes:
        return lanes * factor + addend


__all__ = ["Lanes", "load", "multiply_add", "store", "zeros"]
