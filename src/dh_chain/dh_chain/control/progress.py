"""How far a controller has got with a whole move, which it may play slower than planned.

The robot is taken to follow the controller's reference r with a first-order lag d:

    r(tau(t)) = q(t) + d q'(t),    tau' = s

where tau is the plan's time and s the controller's speed scaling. The lag is fitted to the start
of each move, where tau = s t. The last samples then give tau and s, and so where a stop must begin.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from dh_chain.control.feedback import Sample
from dh_chain.control.spline import KNOT_PERIOD
from dh_chain.planning.moves import Plan
from gyrokin_core.arrays import Floats

_SEARCH_POINTS = 101
_DISTANCE_COST = 0.05  # Of two equally near parts of a path, the one that comes first is chosen.
_START_DELAY = 0.01  # Until the controller begins, s. Too long a guess errs on the slow side.
_FIT_TIME = 0.8  # s
_FIT_TOLERANCE = 0.02  # Of the travel. Beyond that, the scaling has changed meanwhile.
_SCALINGS = np.linspace(0.005, 1.0, 200)
_RECENT = 7  # samples


class Estimate(NamedTuple):
    """Where the controller's reference is, at some instant."""

    time: float
    """The plan's time."""
    scaling: float
    off_path: float = 0.0
    """How far the last sample is from the path, in the units of the tolerances."""


class Progress:
    """Places samples of the driven joints on a plan's path."""

    def __init__(self, plan: Plan, started: float, units: Floats, max_lag: float) -> None:
        self.plan, self.started, self._units, self._max_lag = plan, started, units, max_lag
        self.time = 0.0
        """The plan's time at the last sample's place."""
        self._first: list[Sample] = []
        self._recent: deque[tuple[float, Floats, float]] = deque(maxlen=_RECENT)

    @property
    def heard(self) -> float:
        return self._recent[-1][0] if self._recent else self.started

    def observe(self, sample: Sample) -> None:
        if sample.time > self.heard + 1e-4:
            span = sample.time - self.heard + 2.0 * self._max_lag
            self.time = self._project(sample.positions, self.time, self.time + span)
            self.time = min(self.time, sample.time - self.started)
            self._recent.append((*sample, self.time))
            if sample.time < self.started + _FIT_TIME:
                self._first.append(sample)

    def fit_lag(self, default: float) -> float:
        """The lag d, s, by least squares for each candidate scaling."""
        if len(self._first) < 3:
            return default
        times, q = (np.array(each) for each in zip(*self._first, strict=True))
        rates = np.gradient(q / self._units, times, axis=0, edge_order=2).ravel()
        taus = np.outer(_SCALINGS, times - self.started - _START_DELAY) - 0.5 * KNOT_PERIOD
        references = self.plan.at(taus.ravel())
        leads = ((references.reshape(-1, *q.shape) - q) / self._units).reshape(len(_SCALINGS), -1)
        lags = np.clip(leads @ rates / max(rates @ rates, 1e-100), -self._max_lag, self._max_lag)
        residuals = np.linalg.norm(leads - lags[:, None] * rates, axis=1)
        fits = residuals.min() < _FIT_TOLERANCE * np.linalg.norm((q - q[0]) / self._units)
        return float(lags[residuals.argmin()]) if fits else default

    def estimate(self, at: float, lag: float) -> Estimate:
        """The reference at the node's time `at`. With too few samples, it is on schedule."""
        if len(self._recent) < 3:
            return Estimate(at - self.started, 1.0)
        times, q, places = (np.array(each) for each in zip(*self._recent, strict=True))
        references = q + lag * np.gradient(q, times, axis=0, edge_order=2)
        taus = [
            self._project(reference, place + min(2.0 * lag, 0.0), place + max(2.0 * lag, 1e-3))
            for reference, place in zip(references, places, strict=True)
        ]
        scaling = float(np.clip(np.polyfit(times - times[-1], taus, 1)[0], 0.0, 1.0))
        time = min(float(np.mean(taus) + scaling * (at - times.mean())), at - self.started)
        miss = (references[-1] - self.plan.at(np.array(taus[-1:]))[0]) / self._units
        return Estimate(time, scaling, float(np.abs(miss).max()))

    def extrapolate(self, times: Floats, lag: float) -> Floats:
        """The reference at these times from the last two samples, for a robot off the path."""
        (earlier, before, _), (later, latest, _) = self._recent[-2], self._recent[-1]
        points: Floats = latest + np.outer(times + lag - later, latest - before) / (later - earlier)
        return points

    def _project(self, positions: Floats, earliest: float, latest: float) -> float:
        """The plan's time, within this range, at which its path is nearest to the positions."""
        times = np.clip(np.linspace(earliest, latest, _SEARCH_POINTS), 0.0, self.plan.duration)
        points = (self.plan.at(times) - positions) / self._units
        steps = np.diff(points, axis=0)
        lengths = np.linalg.norm(steps, axis=1)
        shares = np.clip(-(points[:-1] * steps).sum(axis=1) / np.maximum(lengths**2, 1e-100), 0, 1)
        misses = np.linalg.norm(points[:-1] + shares[:, None] * steps, axis=1)
        best = int((misses + _DISTANCE_COST * (lengths.cumsum() - (1 - shares) * lengths)).argmin())
        return float(times[best] + shares[best] * (times[best + 1] - times[best]))
