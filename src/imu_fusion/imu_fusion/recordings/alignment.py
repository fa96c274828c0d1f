"""Bringing a sensor that has times of its own onto the gyroscope's."""

from collections.abc import Iterator

import numpy as np

from gyrokin_core.arrays import Floats
from imu_fusion.kernels.timing import LONGEST_GAP


class Follower:
    """Reads (time, x, y, z) blocks just far enough to answer for each block of later times.

    Both clocks must run forward. A reading never stands in for one over `LONGEST_GAP` away.
    """

    def __init__(self, blocks: Iterator[Floats]) -> None:
        self._blocks = blocks
        self._rows = np.empty((0, 4))
        self._delivered = -np.inf

    def interpolated(self, times: Floats) -> Floats:
        """The (N, 3) readings at these times."""
        rows = self._rows_around(times)
        if not len(rows):
            return np.full((len(times), 3), np.nan)
        values = np.column_stack([np.interp(times, rows[:, 0], axis) for axis in rows[:, 1:].T])
        latest = np.maximum(np.searchsorted(rows[:, 0], times, side="right") - 1, 0)
        values[np.abs(times - rows[latest, 0]) > LONGEST_GAP] = np.nan
        return values

    def fresh(self, times: Floats) -> Floats:
        """The latest reading at each of these times, or NaN where none has come since the last."""
        rows = np.vstack([[-np.inf, np.nan, np.nan, np.nan], self._rows_around(times)])
        latest: Floats = rows[np.searchsorted(rows[:, 0], times, side="right") - 1]
        stamps = latest[:, 0]
        stale = (stamps <= np.append(self._delivered, stamps[:-1])) | (times - stamps > LONGEST_GAP)
        self._delivered = stamps[-1]
        latest[stale] = np.nan
        return latest[:, 1:]

    def _rows_around(self, times: Floats) -> Floats:
        """The readings next to these times, and no others, so that memory stays bounded."""
        kept = []
        while not len(self._rows) or self._rows[-1, 0] <= times.max():
            if (block := next(self._blocks, None)) is None:
                break
            kept.append(self._neighbours(times))
            self._rows = np.vstack([self._rows[-1:], block])
            self._rows[:, 0] = np.maximum.accumulate(self._rows[:, 0])
        return np.vstack([*kept, self._neighbours(times)])

    def _neighbours(self, times: Floats) -> Floats:
        after = np.searchsorted(self._rows[:, 0], times, side="right")
        wanted = np.unique(np.concatenate([after - 1, after]))
        rows: Floats = self._rows[wanted[(wanted >= 0) & (wanted < len(self._rows))]]
        return rows
