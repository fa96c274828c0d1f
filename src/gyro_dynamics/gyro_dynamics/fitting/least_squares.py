"""Levenberg-Marquardt within bounds, with a second-order correction.

Each step solves min |r + J x|^2 + damping^2 |D x|^2 within the bounds exactly. SciPy's
`least_squares` does not, and stalls in the long valleys between friction coefficients that act
alike and lie at their bound of zero. Where a valley bends, the step is corrected for the curvature
that it met (Transtrum and Sethna, 2012, geodesic acceleration).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from gyrokin_core.arrays import Floats

Batched = Callable[[Floats], Floats]
"""A function that takes M points as rows, and returns a row for each."""

_DAMPINGS = (0.0, *np.logspace(-5.0, 1.0, 9))
_TOLERANCE = 0.02
"""The gain in chi-squared that is not worth another step."""


class Minimum(NamedTuple):
    unknowns: Floats
    residuals: Floats
    jacobian: Floats

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)


def minimize(residuals: Batched, start: Floats, low: Floats, high: Floats, steps: int) -> Minimum:
    """Lower the sum of the squared `residuals`, in at most this many steps."""
    here, lightest = linearize(residuals, np.clip(start, low, high)), 0
    for _ in range(steps):
        scale = np.linalg.norm(here.jacobian, axis=0) + 1e-12
        basis, triangle = np.linalg.qr(here.jacobian / scale)
        room = ((low - here.unknowns) * scale, (high - here.unknowns) * scale)
        target = -here.residuals @ basis
        for level in range(lightest, len(_DAMPINGS)):
            step = _bounded_step(triangle, target, _DAMPINGS[level], room)
            gain = target @ target - np.sum((triangle @ step - target) ** 2)
            if gain < _TOLERANCE * max(here.cost / len(here.residuals), 0.1):
                return here
            trial = np.clip(here.unknowns + step / scale, low, high)
            (value,) = residuals(trial[np.newaxis])
            if value @ value > here.cost - 0.5 * gain:
                corrected = triangle @ step - value @ basis
                step = _bounded_step(triangle, corrected, _DAMPINGS[level], room)
                trials = np.array([trial, np.clip(here.unknowns + step / scale, low, high)])
                values = np.vstack([value, residuals(trials[1:])])
                better = np.argmin(np.sum(values**2, axis=1))
                trial, value = trials[better], values[better]
            if value @ value < here.cost:
                break
        else:
            return here
        here, lightest = linearize(residuals, trial), max(level - 2, 0)
    return here


def linearize(function: Batched, point: Floats) -> Minimum:
    """A function's value and Jacobian at a point, by forward differences."""
    nudges = 1e-7 * np.maximum(np.abs(point), 1.0)
    values = function(np.vstack([point, point + np.diag(nudges)]))
    return Minimum(point, values[0], (values[1:] - values[0]).T / nudges)


def _bounded_step(
    triangle: Floats, target: Floats, damping: float, room: tuple[Floats, Floats]
) -> Floats:
    system = np.vstack([triangle, damping * np.eye(len(target))])
    step: Floats = lsq_linear(system, np.append(target, 0.0 * target), room, method="bvls").x
    return step
