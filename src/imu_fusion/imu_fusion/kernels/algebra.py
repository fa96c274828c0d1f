"""The Kalman filter's matrix steps, which know nothing of what the states mean.

The two heavy ones stand twice: as NumPy, which states them plainly and is quick uncompiled, and
as loops over whole rows, which skip the zeros and need no BLAS compiled.
"""

import math

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import COMPILED, jit, jit_lean
from gyrokin_core.lanes import Lanes, load, multiply_add, store, zeros
from imu_fusion.kernels.state import INERTIAL_SIZE, MOVING_SIZE, SIZE, Track

_CORNER = 8  # MOVING_SIZE, rounded up to whole lanes.


def _propagate_arrays(track: Track) -> None:
    """P = (I + G) P (I + G)', where `transition` holds the rows of G that are not zero."""
    covariance = track.covariance
    covariance[:MOVING_SIZE] += track.transition @ covariance
    covariance[:, :MOVING_SIZE] += covariance @ track.transition.T
    covariance[:] = 0.5 * (covariance + covariance.T)


def _observe_arrays(track: Track, residual: float, noise: float) -> None:
    """Take in residual = jacobian . error + noise; add to `correction`, and clear `jacobian`."""
    spread = track.jacobian @ track.covariance
    weight = 1.0 / (track.jacobian @ spread + noise)
    track.correction += spread * (residual - track.jacobian @ track.correction) * weight
    track.covariance -= np.outer(spread, spread) * weight
    track.jacobian.fill(0.0)


@jit
def _propagate_loops(track: Track) -> None:
    """With F = I + G and P symmetric, that is F (F P)'."""
    covariance, transition, product = track.covariance, track.transition, track.product
    for row in range(MOVING_SIZE):
        own = load(covariance[row], SIZE)
        store(product[row], _add_rows(own, transition[row], covariance, INERTIAL_SIZE))
    for row in range(MOVING_SIZE):
        store(covariance[row], load(product[row], SIZE))
    for column in range(track.size):
        for row in range(MOVING_SIZE):
            covariance[column, row] = product[row, column]
    # Only the corner where moving rows meet moving columns is left.
    for row in range(MOVING_SIZE):
        corner = load(covariance[row], _CORNER)
        for other in range(INERTIAL_SIZE):
            corner = multiply_add(load(covariance[other], _CORNER), transition[row, other], corner)
        store(product[row], corner)
    for row in range(MOVING_SIZE):
        for column in range(row + 1):
            covariance[row, column] = covariance[column, row] = product[row, column]


@jit
def _observe_loops(track: Track, residual: float, noise: float) -> None:
    jacobian, spread, covariance = track.jacobian, track.spread, track.covariance
    lanes = _add_rows(zeros(SIZE), jacobian, covariance, track.size)
    store(spread, lanes)
    weight = 1.0 / (_dot(jacobian, spread, track.size) + noise)
    surprise = (residual - _dot(jacobian, track.correction, track.size)) * weight
    store(track.correction, multiply_add(lanes, surprise, load(track.correction, SIZE)))
    store(jacobian, zeros(SIZE))
    # Half of the weight goes to each factor, so that P stays exactly symmetric.
    lanes = multiply_add(lanes, math.sqrt(max(weight, 0.0)), zeros(SIZE))
    store(spread, lanes)
    for row in range(track.size):
        store(covariance[row], multiply_add(lanes, -spread[row], load(covariance[row], SIZE)))


propagate = _propagate_loops if COMPILED else _propagate_arrays
observe = _observe_loops if COMPILED else _observe_arrays


@jit_lean
def _add_rows(total: Lanes, weights: Floats, matrix: Floats, count: int) -> Lanes:
    """total + weights @ matrix, over the first `count` rows."""
    for row in range(count):
        if weights[row] != 0.0:
            total = multiply_add(load(matrix[row], SIZE), weights[row], total)
    return total


@jit_lean
def _dot(u: Floats, v: Floats, count: int) -> float:
    """Over `count` elements, rounded up to four: the sums of each four need not wait in turn."""
    total = 0.0
    for i in range(0, count, 4):
        total += (u[i] * v[i] + u[i + 1] * v[i + 1]) + (u[i + 2] * v[i + 2] + u[i + 3] * v[i + 3])
    return total


@jit
def widen(track: Track, states: range, variance: float) -> None:
    """Let each of some states stray by itself."""
    for index in states:
        track.covariance[index, index] += variance


@jit
def wander(track: Track, states: range, variance: float, farthest: float) -> None:
    """Like `widen`, but only up to the standard deviation `farthest`."""
    for index in states:
        if track.covariance[index, index] < farthest**2:
            track.covariance[index, index] += variance


@jit
def widen_along(track: Track, start: int, direction: tuple[float, ...], variance: float) -> None:
    """Let neighbouring states stray together: P += variance * direction direction'."""
    for row in range(len(direction)):
        for column in range(len(direction)):
            part = direction[row] * direction[column] * variance
            track.covariance[start + row, start + column] += part


@jit
def variance_along(track: Track, start: int, direction: tuple[float, ...]) -> float:
    """direction' P direction, over neighbouring states."""
    total = 0.0
    for row in range(len(direction)):
        for column in range(len(direction)):
            covariance = track.covariance[start + row, start + column]
            total += direction[row] * direction[column] * covariance
    return total


@jit
def reopen(track: Track, states: range, sigma: float) -> None:
    """Forget what is known of some states' errors."""
    for index in states:
        for other in range(SIZE):
            track.covariance[index, other] = track.covariance[other, index] = 0.0
        track.covariance[index, index] = sigma**2


@jit
def shrink(track: Track, states: range, factor: float) -> None:
    """Scale some states, and their errors with them."""
    for index in states:
        track.estimate[index] *= factor
        for other in range(track.size):
            track.covariance[index, other] *= factor
            track.covariance[other, index] *= factor


@jit
def copy(target: Track, source: Track) -> None:
    target.turned, target.scale_doubt = source.turned, source.scale_doubt
    for index in range(4):
        target.attitude[index] = source.attitude[index]
    for index in range(3):
        target.rate[index], target.impulse[index] = source.rate[index], source.impulse[index]
        target.given_scale[index] = source.given_scale[index]
    for column in range(SIZE):
        target.estimate[column] = source.estimate[column]
        for row in range(SIZE):
            target.covariance[row, column] = source.covariance[row, column]
        for row in range(MOVING_SIZE):
            target.transition[row, column] = source.transition[row, column]
