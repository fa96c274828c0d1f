"""Circular functions by their series: as exact as the C library's, without the call."""

import math

from dh_chain.kernels.compiling import jit_part
from gyrokin_core.jit import COMPILED

# Pi as a sum, the first part so short that its whole multiples are exact.
_PI_HIGH = 3.1415926218032837
_PI_LOW = 3.178650954705639e-08

# Taylor's series, highest power first: at a quarter turn, the terms left out are below 1e-17.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1))


@jit_part
def _direction_by_series(angle: float) -> tuple[float, float]:
    half_turns = math.floor(angle * (1.0 / math.pi) + 0.5)
    rest = angle - half_turns * _PI_HIGH - half_turns * _PI_LOW
    return _sum_series(_COSINE, rest * rest), _sum_series(_SINE, rest * rest) * rest


@jit_part
def _sum_series(terms: tuple[float, ...], x: float) -> float:
    """Horner's rule, on odd and even terms apart so that the two sums run side by side."""
    even, odd = terms[0], terms[1]
    for index in range(2, len(terms) - 1, 2):
        even, odd = even * (x * x) + terms[index], odd * (x * x) + terms[index + 1]
    return even * (x * x) + (odd * x + terms[-1])


def _direction_by_library(angle: float) -> tuple[float, float]:
    return math.cos(angle), math.sin(angle)


direction = _direction_by_series if COMPILED else _direction_by_library
"""The cosine and sine of an angle, or else both negated: to a quaternion that is all the same."""


@jit_part
def angle_per_sine(squared_sine: float, cosine: float) -> float:
    """angle / sin(angle), by the series of the arcsine where the angle is small."""
    if squared_sine < 1e-4 and cosine > 0.0:
        return 1.0 + squared_sine * (1 / 6 + squared_sine * (3 / 40 + squared_sine * 5 / 112))
    sine = math.sqrt(squared_sine)
    return math.atan2(sine, cosine) / sine
