"""A smooth curve through points: cubic pieces whose slopes agree where they meet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gyrokin_core.arrays import Floats, Ints

_STENCIL = 5


class Curve(NamedTuple):
    """Each piece is c0 + c1 u + c2 u^2 + c3 u^3, for u from 0 to the piece's length."""

    coefficients: Floats
    """(4, pieces, coordinates)"""
    lengths: Floats

    @classmethod
    def through(cls, points: Floats, units: Floats) -> "Curve":
        """Through two or more distinct (points, coordinates), by their distance in these units.

        That parameter stays regular at a singularity, where the tool's own progress does not.
        """
        steps = np.diff(points, axis=0)
        lengths = np.linalg.norm(steps / units, axis=1)
        slopes = _slopes(points, np.concatenate([[0.0], lengths.cumsum()]))
        slopes[:-1][steps == 0.0] = slopes[1:][steps == 0.0] = 0.0  # A joint rests on its limit.
        length = lengths[:, None]
        chord, first, last = steps / length, slopes[:-1], slopes[1:]
        bend = (3.0 * chord - 2.0 * first - last) / length
        twist = (first + last - 2.0 * chord) / length**2
        return cls(np.array([points[:-1], first, bend, twist]), lengths)

    @classmethod
    def joining(cls, curves: Sequence["Curve"]) -> "Curve":
        coefficients, lengths = zip(*curves, strict=True)
        return cls(np.concatenate(coefficients, axis=1), np.concatenate(lengths))

    def at(self, pieces: Ints, offsets: Floats) -> tuple[Floats, Floats, Floats]:
        """The points at these offsets into these pieces, with first and second derivatives."""
        (c0, c1, c2, c3), u = self.coefficients[:, pieces], offsets[:, None]
        return (
            c0 + u * (c1 + u * (c2 + u * c3)),
            c1 + u * (2.0 * c2 + 3.0 * u * c3),
            2.0 * c2 + 6.0 * u * c3,
        )


def _slopes(points: Floats, places: Floats) -> Floats:
    """At each point, the slope of the polynomial through it and its nearest neighbours."""
    count, size = len(points), min(_STENCIL, len(points))
    windows = np.clip(np.arange(count) - size // 2, 0, count - size)[:, None] + np.arange(size)
    offsets = places[windows] - places[:, None]
    spans = np.ptp(offsets, axis=1)[:, None]
    powers = (offsets / spans)[:, :, None] ** np.arange(size)
    slopes: Floats = np.linalg.solve(powers, points[windows] - points[:, None])[:, 1] / spans
    return slopes
