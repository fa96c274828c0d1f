"""Arithmetic on the columns of a series."""

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit


@jit
def value(series: Floats, column: int, t: float) -> float:
    """Horner's rule."""
    total = 0.0
    for k in range(len(series) - 1, -1, -1):
        total = total * t + series[k, column]
    return total


@jit
def value_and_slope(series: Floats, column: int, t: float) -> tuple[float, float]:
    total = slope = 0.0
    for k in range(len(series) - 1, -1, -1):
        slope = slope * t + total
        total = total * t + series[k, column]
    return total, slope


@jit
def product(series: Floats, left: int, right: int, k: int) -> float:
    """The coefficient of t^k in the product of two columns."""
    total = 0.0
    for j in range(k + 1):
        total += series[j, left] * series[k - j, right]
    return total
