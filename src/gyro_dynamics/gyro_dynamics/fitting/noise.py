"""What residuals say about the measurement: its noise, its outliers, and any systematic error."""

import numpy as np

from gyrokin_core.arrays import Bools, Floats

SYSTEMATIC = 3.0
"""Residuals that resemble each other over more samples than this are more than noise."""
OUTLIER_SIGMAS = 5.5
"""A sample further than this many standard deviations from the model is an outlier."""
_LEAST_NOISE = 1e-5
_CAUCHY_WIDTH = 4.0
"""Beyond this many standard deviations, the pull of a residual on a robust fit fades."""


def robust_sigma(residuals: Floats, unknowns: int) -> Floats:
    """The standard deviation of each column, outliers aside, after fitting so many unknowns.

    The first two columns, the two ways to lean, share theirs.
    """
    squares = residuals**2
    squares[:, :2] = squares[:, :2].mean(axis=1, keepdims=True)
    rough = 1.5 * np.sqrt(np.median(squares, axis=0)) + _LEAST_NOISE
    kept = squares[is_inlier(residuals, OUTLIER_SIGMAS * rough)]
    absorbed = min(unknowns / kept.size, 0.5)
    noise: Floats = np.sqrt(kept.mean(axis=0) / (1.0 - absorbed)) + _LEAST_NOISE
    return noise


def cauchy(errors: Floats) -> Floats:
    """Rows whose squares sum to Cauchy's loss, c^2 log(1 + e^2 / c^2), rather than to e^2."""
    squares = np.einsum("...i,...i", errors, errors)[..., np.newaxis] / _CAUCHY_WIDTH**2 + 1e-300
    return np.asarray(errors * np.sqrt(np.log1p(squares) / squares))


def is_inlier(residuals: Floats, limit: Floats) -> Bools:
    """Which rows lie within an ellipsoid that has these half axes."""
    near: Bools = np.sum((residuals / limit) ** 2, axis=1) <= 1.0
    return near


def leading_inliers(near: Bools) -> int:
    """How many leading samples the model follows: the most by which near ones outnumber others."""
    return int(np.argmax(np.cumsum(np.append(0.0, near - 0.499))))


def correlation_length(residuals: Floats) -> float:
    """1 + 2 (the sum of the autocorrelations, up to the first that chance could explain)."""
    count = len(residuals)
    power = np.abs(np.fft.rfft(residuals, 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1))[:count]
    significant = covariance[1:] > 2.0 * covariance[0] / np.sqrt(count)
    lags = int(np.argmin(np.append(significant, False)))
    return float(1.0 + 2.0 * covariance[1 : lags + 1].sum() / covariance[0]) if lags else 1.0
