"""Symmetric 3x3 matrices, as tuples of rows."""

import math

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import vector
from gyrokin_core.rotations import Matrix
from gyrokin_core.vectors import X_AXIS, Y_AXIS, Z_AXIS, ZERO, Vector, add, cross, dot, scale

NOTHING = (ZERO, ZERO, ZERO)
IDENTITY = (X_AXIS, Y_AXIS, Z_AXIS)


@jit_part
def block(matrix: Floats, start: int) -> Matrix:
    """The one on a larger matrix's diagonal that begins at row and column `start`."""
    x, y, z = matrix[start], matrix[start + 1], matrix[start + 2]
    return (vector(x[start:]), vector(y[start:]), vector(z[start:]))


@jit_part
def plus(a: Matrix, b: Matrix, factor: float) -> Matrix:
    """a + factor b."""
    return (
        add(a[0], scale(b[0], factor)),
        add(a[1], scale(b[1], factor)),
        add(a[2], scale(b[2], factor)),
    )


@jit_part
def outer(v: Vector) -> Matrix:
    return (scale(v, v[0]), scale(v, v[1]), scale(v, v[2]))


@jit_part
def times(a: Matrix, v: Vector) -> Vector:
    return (dot(a[0], v), dot(a[1], v), dot(a[2], v))


@jit_part
def invert(a: Matrix) -> tuple[Matrix, float]:
    """The inverse of one that is positive definite, and its determinant."""
    x, y, z = cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1])
    determinant = max(dot(a[0], x), 1e-100)
    return plus(NOTHING, (x, y, z), 1.0 / determinant), determinant


@jit_part
def density(inverse: Matrix, determinant: float, v: Vector) -> float:
    """A Gaussian's at `v` from its mean, given its inverted covariance; less the factor 2 pi."""
    return math.exp(-0.5 * abs(dot(v, times(inverse, v)))) / math.sqrt(determinant)
