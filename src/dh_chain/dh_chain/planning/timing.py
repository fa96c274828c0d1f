"""Timing a path: from rest to rest in the least time that speed and acceleration limits allow."""

import math
from collections.abc import Sequence

import numpy as np

from dh_chain.kernels.timing import fastest
from dh_chain.planning.curve import Curve
from gyrokin_core.arrays import Floats, Ints

_CELLS_PER_LEG = 200
_HIGHEST_SQUARE = 1e12
_SPARE_TIME = 1.001  # Covers what happens between the points at which the limits are checked.


class Trajectory:
    """Legs, each a curve with a stop at its end, as a function of time.

    `speeds` and `accelerations` limit each coordinate, and may be infinite.
    """

    def __init__(self, legs: Sequence[Curve], speeds: Floats, accelerations: Floats) -> None:
        self._curve = Curve.joining(legs)
        cuts = [_cuts(leg) for leg in legs]
        counts = np.concatenate(cuts)
        self._pieces = np.repeat(np.arange(len(counts)), counts)
        self._widths = (self._curve.lengths / counts)[self._pieces]
        places = np.arange(counts.sum()) - (counts.cumsum() - counts)[self._pieces]
        self._offsets = places * self._widths

        near, far, squares = self._constraints(speeds, accelerations)
        squares[np.cumsum([0, *(each.sum() for each in cuts)])] = 0.0
        fastest(near, far, squares)
        self._rates = np.sqrt(squares / self._excess(squares, speeds, accelerations)) / _SPARE_TIME
        durations = 2.0 * self._widths / (self._rates[:-1] + self._rates[1:])
        self._gains = np.diff(self._rates) / durations
        self._times = np.concatenate([[0.0], durations.cumsum()])
        self.duration = float(self._times[-1])

    def at(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """(times, coordinates) positions, velocities and accelerations, from 0 to `duration`."""
        cells = np.searchsorted(self._times[1:-1], times, side="right")
        since, gain = times - self._times[cells], self._gains[cells]
        rate = self._rates[cells] + gain * since
        offsets = self._offsets[cells] + 0.5 * (self._rates[cells] + rate) * since
        points, slopes, bends = self._curve.at(self._pieces[cells], offsets)
        return points, slopes * rate[:, None], slopes * gain[:, None] + bends * rate[:, None] ** 2

    def _derivatives(self, share: float) -> tuple[Floats, Floats]:
        return self._curve.at(self._pieces, self._offsets + share * self._widths)[1:]

    def _constraints(self, speeds: Floats, accelerations: Floats) -> tuple[Floats, Floats, Floats]:
        """The kernel's ties and bounds, from the limits at both ends of each cell.

        A coordinate's acceleration is slope * (x[i + 1] - x[i]) / (2 width) + bend * x.
        """
        (slope0, bend0), (slope1, bend1) = self._derivatives(0.0), self._derivatives(1.0)
        span, limits = 2.0 * self._widths[:, None], np.tile(accelerations, 2)
        near = np.hstack([slope0 / span - bend0, slope1 / span]) / limits
        far = np.hstack([slope0 / span, slope1 / span + bend1]) / limits
        turning = near * far <= 0.0  # Where a coordinate turns back, both ends are simply bounded.
        bending = (np.abs(near - far) * turning).max(axis=1)
        loads = np.full(len(near) + 1, 1.0 / _HIGHEST_SQUARE)
        for ends, slope in ((loads[:-1], slope0), (loads[1:], slope1)):
            ends[:] = np.maximum.reduce([ends, bending, np.square(slope / speeds).max(axis=1)])
        return np.abs(near) * ~turning, np.abs(far) * ~turning, 1.0 / loads

    def _excess(self, squares: Floats, speeds: Floats, accelerations: Floats) -> float:
        """By what factor x is too high in the middle of any cell."""
        slope, bend = self._derivatives(0.5)
        middle = 0.5 * (squares[:-1] + squares[1:])[:, None]
        gain = (np.diff(squares) / (2.0 * self._widths))[:, None]
        too_fast = (np.square(slope / speeds) * middle).max()
        return float(
            max(1.0, too_fast, (np.abs(slope * gain + bend * middle) / accelerations).max())
        )


def _cuts(leg: Curve) -> Ints:
    """How many cells each piece is cut into."""
    cells: Ints = np.ceil(_CELLS_PER_LEG * leg.lengths / math.fsum(leg.lengths)).astype(int) + 1
    return cells
