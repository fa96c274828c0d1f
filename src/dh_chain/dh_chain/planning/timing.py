"""Timing a path: from rest to rest in the least time that speed and acceleration limits allow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dh_chain.kernels.timing import maximize_speeds
from dh_chain.planning.curve import Curve
from gyrokin_core.arrays import Floats, Ints

_SEGMENTS_PER_LEG = 200
_HIGHEST_SQUARED_SPEED = 1e12
_SPARE_TIME = 1.001  # Covers what happens between the points at which the limits are checked.


class Leg(NamedTuple):
    """A curve with a stop at its end, and the limits of each coordinate, which may be infinite."""

    curve: Curve
    speeds: Floats
    accelerations: Floats


class Trajectory:
    """Legs in turn, as a function of time. The path acceleration is constant in each segment."""

    def __init__(self, legs: Sequence[Leg]) -> None:
        curves, speeds, accelerations = zip(*legs, strict=True)
        self._curve = Curve.joining(curves)
        cuts = [_segment_counts(curve) for curve in curves]
        counts, per_leg = np.concatenate(cuts), [each.sum() for each in cuts]
        self._pieces = np.repeat(np.arange(len(counts)), counts)
        self._widths = (self._curve.lengths / counts)[self._pieces]
        places = np.arange(counts.sum()) - (counts.cumsum() - counts)[self._pieces]
        self._offsets = places * self._widths

        limits = np.repeat(speeds, per_leg, axis=0), np.repeat(accelerations, per_leg, axis=0)
        near, far, x = self._constraints(*limits)
        x[np.cumsum([0, *per_leg])] = 0.0
        maximize_speeds(near, far, x)
        self._path_speeds = np.sqrt(x / self._excess(x, *limits)) / _SPARE_TIME
        durations = 2.0 * self._widths / (self._path_speeds[:-1] + self._path_speeds[1:])
        self._path_accelerations = np.diff(self._path_speeds) / durations
        self._times = np.concatenate([[0.0], durations.cumsum()])
        self.duration = float(self._times[-1])

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """(times, coordinates) positions, velocities and accelerations, from 0 to `duration`."""
        segments = np.searchsorted(self._times[1:-1], times, side="right")
        since, entry = times - self._times[segments], self._path_speeds[segments]
        acceleration = self._path_accelerations[segments]
        speed = entry + acceleration * since
        offsets = self._offsets[segments] + 0.5 * (entry + speed) * since
        points, first, second = self._curve.at(self._pieces[segments], offsets)
        speed, acceleration = speed[:, None], acceleration[:, None]
        return points, first * speed, first * acceleration + second * speed**2

    def _derivatives(self, share: float) -> tuple[Floats, Floats]:
        return self._curve.at(self._pieces, self._offsets + share * self._widths)[1:]

    def _constraints(self, speeds: Floats, accelerations: Floats) -> tuple[Floats, Floats, Floats]:
        """The kernel's constraints, and the bounds on the squared path speed x, from the limits
        at both ends of each segment.

        A coordinate's acceleration is q' (x[i + 1] - x[i]) / (2 width) + q'' x.
        """
        (first0, second0), (first1, second1) = self._derivatives(0.0), self._derivatives(1.0)
        span, limits = 2.0 * self._widths[:, None], np.tile(accelerations, 2)
        near = np.hstack([first0 / span - second0, first1 / span]) / limits
        far = np.hstack([first0 / span, first1 / span + second1]) / limits
        reverses = near * far <= 0.0  # Where a coordinate reverses, both ends are simply bounded.
        curving = np.where(reverses, np.abs(near - far), 0.0).max(axis=1)
        inverse_bounds = np.full(len(near) + 1, 1.0 / _HIGHEST_SQUARED_SPEED)
        for ends, first in ((inverse_bounds[:-1], first0), (inverse_bounds[1:], first1)):
            ends[:] = np.maximum.reduce([ends, curving, np.square(first / speeds).max(axis=1)])
        near, far = (np.where(reverses, 0.0, np.abs(each)) for each in (near, far))
        return near, far, 1.0 / inverse_bounds

    def _excess(self, x: Floats, speeds: Floats, accelerations: Floats) -> float:
        """By what factor x is too high in the middle of any segment."""
        first, second = self._derivatives(0.5)
        middle = 0.5 * (x[:-1] + x[1:])[:, None]
        path_acceleration = (np.diff(x) / (2.0 * self._widths))[:, None]
        too_fast = (np.square(first / speeds) * middle).max()
        too_sharp = (np.abs(first * path_acceleration + second * middle) / accelerations).max()
        return float(max(1.0, too_fast, too_sharp))


def _segment_counts(leg: Curve) -> Ints:
    """How many segments each piece is cut into."""
    counts: Ints = np.ceil(_SEGMENTS_PER_LEG * leg.lengths / math.fsum(leg.lengths)).astype(int) + 1
    return counts
