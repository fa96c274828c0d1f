"""The accelerometer's errors from rests, and the gyro's from the turns between them.

Each fit has priors, which hold what the motion does not show at its ideal value. Its covariance
then says whether enough has been shown.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from gyrokin_core.arrays import Floats, Ints
from gyrokin_core.constants import GRAVITY
from imu_fusion.analysis.rests import Bins
from imu_fusion.checks.agreement import integrate

_FORCE_NOISE = 0.01  # m/s^2 in the mean of a rest, beyond what can be averaged away
_TURN_NOISE = 0.003  # rad in the direction of gravity after a turn
_ACCEL_PRIORS = np.array([1.0] * 3 + [0.05] * 3 + [0.01] * 3)  # Bias, scale, misalignment.
_GYRO_PRIORS = (0.02 + 0.08 * np.eye(3)).ravel()
_LONGEST_TURN = 30.0  # s; over more, the bias's wander outweighs the scale.
_MOST_TURNS = 200


class Fit(NamedTuple):
    """reading = matrix (raw - bias)."""

    bias: Floats
    matrix: Floats
    doubts: Floats
    """A standard deviation for each axis: of the accelerometer's bias, or the gyro's scale."""
    before: Floats
    after: Floats
    """The error of each rest in m/s^2, or of each turn in rad, without and with the fit."""


def fit_accelerometer(forces: Floats) -> Fit:
    """Make gravity as strong in each of the (rests, 3) mean readings."""

    def unpack(unknowns: Floats) -> tuple[Floats, Floats]:
        xx, yy, zz, xy, yz, zx = unknowns[3:]
        return unknowns[:3], np.eye(3) + np.array([[xx, xy, zx], [xy, yy, yz], [zx, yz, zz]])

    def errors(unknowns: Floats) -> Floats:
        bias, matrix = unpack(unknowns)
        lengths: Floats = np.linalg.norm((forces - bias) @ matrix.T, axis=1)
        return lengths - GRAVITY

    # Rests in one attitude share their errors, so that together they count as one.
    directions = forces / np.linalg.norm(forces, axis=1, keepdims=True)
    noise = _FORCE_NOISE * np.sqrt(np.sum(directions @ directions.T > 0.99, axis=1))
    unknowns, sigmas = _solve(lambda x: errors(x) / noise, _ACCEL_PRIORS)
    return Fit(*unpack(unknowns), sigmas[:3], errors(0.0 * unknowns), errors(unknowns))


def fit_gyro(bins: Bins, rests: Ints, ups: Floats, biases: Floats) -> Fit:
    """Make each turn carry gravity from one rest's direction, `ups`, to the next one's."""
    turns: list[tuple[Floats, Floats, Floats]] = []
    for index, (first, end) in enumerate(zip(rests[:-1, 1], rests[1:, 0], strict=True)):
        dt, bias = bins.dt[first:end, None], biases[index : index + 2].mean(axis=0)
        if dt.sum() < _LONGEST_TURN and len(turns) < _MOST_TURNS:
            turns.append(((bins.gyr[first:end] - bias) * dt, ups[index], ups[index + 1]))

    def errors(unknowns: Floats) -> Floats:
        matrix = np.eye(3)[None] + unknowns.reshape(3, 3)
        misses = [
            integrate(matrix, steps[None])[0, 0] @ before - after for steps, before, after in turns
        ]
        return np.reshape(misses, (-1, 3))

    unknowns, sigmas = _solve(lambda x: errors(x).ravel() / _TURN_NOISE, _GYRO_PRIORS)
    before, after = (np.linalg.norm(errors(x), axis=1) for x in (0.0 * unknowns, unknowns))
    return Fit(biases.mean(axis=0), np.eye(3) + unknowns.reshape(3, 3), sigmas[::4], before, after)


def _solve(misfits: Callable[[Floats], Floats], priors: Floats) -> tuple[Floats, Floats]:
    """The unknowns and their standard deviations. Outliers count for little in the end."""
    scaled = np.zeros(len(priors))
    for loss in ("soft_l1", "cauchy"):
        result = least_squares(
            lambda x: np.r_[misfits(x * priors), x], scaled, loss=loss, f_scale=3.0
        )
        scaled = result.x
    typical = (
        np.median(np.abs(result.fun[: -len(priors)])) if len(result.fun) > len(priors) else 0.0
    )
    information = result.jac.T @ result.jac + 1e-6 * np.eye(len(priors))
    sigmas = np.sqrt(np.diag(np.linalg.inv(information))) * max(1.0, 1.5 * float(typical))
    return scaled * priors, sigmas * priors
