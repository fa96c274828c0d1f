"""The result of a fit, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime

from gyro_dynamics.fitting.descent import Guess
from gyro_dynamics.fitting.measurement import Measurement
from gyro_dynamics.fitting.problem import FRICTION, SPIN, Problem
from gyro_dynamics.model import Friction, Gyroscope
from gyro_dynamics.quantities import quantities
from gyro_dynamics.trajectory import STATE_NAMES, Trajectory
from gyrokin_core.arrays import Floats

SYSTEMATIC = 3.0
"""Residuals that resemble each other over more samples than this are more than noise."""
_ANGLE_SCALE, _RATE_SCALE = 1.0, 3.0
"""The size against which an angle, and a rate near zero, are judged."""
_RIVAL_MARGIN = 16.0
"""A minimum whose chi-squared is within this of the best is not ruled out."""
_ROUND_OFF = 1e-9  # rad
_CONFUSED = 0.9
"""A correlation above this is worth naming."""


class Estimate(NamedTuple):
    value: float
    uncertainty: float
    """One standard deviation."""
    unit: str
    determined: bool
    """False if the data leave the value open: its uncertainty is over a third of its size."""
    confused_with: str
    """For an open value, another whose effect on the motion is nearly the same; or empty."""


@dataclass(frozen=True)
class Fit:
    estimates: dict[str, Estimate]
    """The starting angles and rates, the rotor's absolute `spin`, and the fitted friction."""
    gyroscope: Gyroscope
    """With the fitted friction."""
    trajectory: Trajectory
    """The fitted motion, at every measured time."""
    residuals: Floats
    """At every measured time: the lean about x and y and, if seen, the turn about z; in rad."""
    fitted_until: float
    """The last time that was fitted. If the model lost the motion, later ones were left out."""
    rms: float
    """Of the fitted residuals, in rad."""
    correlated_samples: float
    """Over how many samples the residuals resemble each other; 1 for pure noise."""

    @property
    def systematic(self) -> bool:
        """Whether the residuals are more than noise, or than round-off."""
        return self.correlated_samples > SYSTEMATIC and self.rms > _ROUND_OFF

    @property
    def initial_state(self) -> Floats:
        return self.trajectory.states[0, :]


def summarize(
    problem: Problem, ranked: Sequence[Guess], used: Measurement, measured: Measurement
) -> Fit:
    """Describe the best of the guesses, which were fitted to `used`, a part of `measured`."""
    best = ranked[0]
    residuals = problem.residuals(best.unknowns, used)
    correlated = correlation_length(best.misfit[: residuals.size].reshape(residuals.shape))
    as_good = best.cost + _RIVAL_MARGIN * correlated * max(best.cost / residuals.size, 1.0)
    rivals = [guess.unknowns for guess in ranked if guess.cost <= as_good or used.axis_only]
    trajectory = problem.trajectory(best.unknowns, measured.times)
    return Fit(
        estimates=_estimates(problem, best.unknowns, _spread(best, len(used), correlated), rivals),
        gyroscope=trajectory.gyroscope,
        trajectory=trajectory,
        residuals=measured.residuals(trajectory.quaternions_wxyz),
        fitted_until=float(used.times[-1]),
        rms=float(np.sqrt(np.mean(residuals**2))),
        correlated_samples=correlated,
    )


def _spread(best: Guess, samples: int, correlated: float) -> Floats:
    """A matrix S whose S S^T is the covariance of the unknowns.

    It sums how far each sample's residual has pulled the solution (the sandwich estimator), so it
    does not assume that the noise is the same for every sample or axis.
    """
    count = len(best.unknowns)
    scale = np.linalg.norm(best.jacobian, axis=0)
    influence = np.linalg.pinv(best.jacobian / scale) / scale[:, np.newaxis]
    # A residual is smaller than its noise by the share of it that the fit has absorbed.
    absorbed = np.einsum("ij,ji->i", best.jacobian, influence)[:-count]
    errors = best.misfit[:-count] / np.sqrt(np.maximum(1.0 - absorbed, 1e-3))
    pulls = (influence[:, :-count] * errors).reshape(count, samples, -1).sum(axis=2)
    return np.hstack([pulls * np.sqrt(correlated), influence[:, -count:]])


def correlation_length(residuals: Floats) -> float:
    """1 + 2 (the sum of the autocorrelations, up to the first that chance could explain)."""
    count = len(residuals)
    power = np.abs(np.fft.rfft(residuals, 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(power.sum(axis=1))[:count]
    significant = covariance[1:] > 2.0 * covariance[0] / np.sqrt(count)
    lags = int(np.argmin(np.append(significant, False)))
    return float(1.0 + 2.0 * covariance[1 : lags + 1].sum() / covariance[0]) if lags else 1.0


def _estimates(
    problem: Problem, unknowns: Floats, spread: Floats, rivals: Sequence[Floats]
) -> dict[str, Estimate]:
    def reported(vector: Floats) -> Floats:
        friction = vector[FRICTION] * problem.friction_units
        return np.concatenate([np.delete(problem.state(vector), 3), [vector[SPIN]], friction])

    kinds = {
        **dict.fromkeys(STATE_NAMES[:3], ("rad", _ANGLE_SCALE)),
        **dict.fromkeys((*STATE_NAMES[4:], "spin"), ("rad/s", _RATE_SCALE)),
        **{name: (quantities(Friction)[name].unit, 0.0) for name in problem.friction},
    }
    values, names = reported(unknowns), list(kinds)

    def change(vector: Floats) -> Floats:
        difference = reported(vector) - values
        difference[:3] = np.angle(np.exp(1j * difference[:3]))
        return difference

    # The uncertainty is widened to take in every other minimum that fits as well.
    farthest = np.abs([change(rival) for rival in rivals]).max(axis=0)
    spread = approx_fprime(unknowns, change) @ spread
    deviations = np.linalg.norm(spread, axis=1)
    correlation = np.abs(spread @ spread.T) / np.outer(deviations, deviations) - np.eye(len(names))
    estimates = {}
    for index, (name, (unit, scale)) in enumerate(kinds.items()):
        value, deviation = (
            float(values[index]),
            float(max(deviations[index], 0.5 * farthest[index])),
        )
        determined = 3.0 * deviation < (scale if unit == "rad" else max(abs(value), scale))
        confused = not determined and correlation[index].max() > _CONFUSED
        other = names[correlation[index].argmax()] if confused else ""
        estimates[name] = Estimate(value, deviation, unit, determined, other)
    return estimates
