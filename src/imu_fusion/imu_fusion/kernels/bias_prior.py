"""Three priors on the gyro's bias, weighed by their evidence, at the cost of one filter.

A wide prior takes motion for bias, and a narrow one cannot follow a gyro that is far off. The
Kalman filter runs under the widest, of variance w, and finds the bias b with covariance B. A
narrower prior of variance n is the same as one more observation, that b is the given b0, with

    noise r = 1 / (1/n - 1/w)        S = B + r I        evidence = N(b0 - b; S) / N(0; (w + r) I)

Under it the states' mean moves by P[:, bias] S^-1 (b0 - b). The estimate follows the mean of the
mixture, while `correction` keeps the way back to the filter's own, so that nothing counts twice.
"""

import math

from gyrokin_core.jit import jit_part
from gyrokin_core.records import store, vector
from gyrokin_core.rotations import Matrix
from gyrokin_core.vectors import ZERO, Vector, add, dot, scale, subtract
from imu_fusion.kernels import strapdown, symmetric
from imu_fusion.kernels.state import GYRO_BIAS, SIZE, State, Track
from imu_fusion.kernels.symmetric import IDENTITY, NOTHING, outer, plus, times
from imu_fusion.kernels.tuning import Tuning


@jit_part(inline=False)
def settle(state: State, track: Track) -> None:
    """End a correction, by moving the estimate to the mixture's mean."""
    offset, covariance = _offset(state, track), symmetric.block(track.covariance, GYRO_BIAS)
    total, pull, narrowing = state.tuning.widest_share, ZERO, NOTHING
    for sigma, share in _narrower(state.tuning):
        _, weight, inverse = _weigh(state.tuning, sigma, share, offset, covariance)
        own_pull = times(inverse, offset)
        total += weight
        pull = add(pull, scale(own_pull, weight))
        narrowing = plus(narrowing, plus(inverse, outer(own_pull), -1.0), weight)
    pull = scale(pull, 1.0 / total)
    narrowing = plus(outer(pull), narrowing, 1.0 / total)
    for axis in range(3):
        store(track.narrowing[axis], narrowing[axis])

    x, y, z = (
        track.covariance[GYRO_BIAS],
        track.covariance[GYRO_BIAS + 1],
        track.covariance[GYRO_BIAS + 2],
    )
    for index in range(SIZE):
        track.spread[index] = track.correction[index] + dot((x[index], y[index], z[index]), pull)
    strapdown.absorb(track, track.spread)


@jit_part
def covariance_of(track: Track, first: int, second: int) -> float:
    """That of two states, under the mixture."""
    left, right = track.covariance[first], track.covariance[second]
    narrowed = times(symmetric.block(track.narrowing, 0), vector(right[GYRO_BIAS:]))
    return float(left[second] - dot(vector(left[GYRO_BIAS:]), narrowed))


@jit_part(inline=False)
def likelihood(state: State, track: Track, reading: Vector, noise: Matrix) -> float:
    """The density, up to a factor, of a reading that is the bias plus noise of this covariance."""
    offset, covariance = _offset(state, track), symmetric.block(track.covariance, GYRO_BIAS)
    reading = subtract(reading, vector(state.given[GYRO_BIAS:]))
    inverse, determinant = symmetric.invert(plus(noise, covariance, 1.0))
    total = state.tuning.widest_share * symmetric.density(
        inverse, determinant, add(reading, offset)
    )
    for sigma, share in _narrower(state.tuning):
        # Under this prior, the bias is b0 - r S^-1 (b0 - b), with covariance r I - r^2 S^-1.
        r, weight, inverse = _weigh(state.tuning, sigma, share, offset, covariance)
        misfit = add(reading, scale(times(inverse, offset), r))
        inverse, determinant = symmetric.invert(plus(plus(noise, IDENTITY, r), inverse, -r * r))
        total += weight * symmetric.density(inverse, determinant, misfit)
    return total


@jit_part
def _narrower(tuning: Tuning) -> tuple[tuple[float, float], tuple[float, float]]:
    trimmed_share = 1.0 - tuning.typical_share - tuning.widest_share
    return (tuning.trimmed_bias, trimmed_share), (tuning.typical_bias, tuning.typical_share)


@jit_part
def _offset(state: State, track: Track) -> Vector:
    """b0 - b."""
    bias = add(vector(track.estimate[GYRO_BIAS:]), vector(track.correction[GYRO_BIAS:]))
    return subtract(vector(state.given[GYRO_BIAS:]), bias)


@jit_part
def _weigh(
    tuning: Tuning, sigma: float, share: float, offset: Vector, covariance: Matrix
) -> tuple[float, float, Matrix]:
    """For one narrower prior: r, its probability times its evidence, and S^-1."""
    widest = tuning.widest_bias**2
    r = 1.0 / (1.0 / sigma**2 - 1.0 / widest)
    inverse, determinant = symmetric.invert(plus(covariance, IDENTITY, r))
    evidence = symmetric.density(inverse, determinant, offset) * math.sqrt((widest + r) ** 3)
    return r, share * evidence, inverse
