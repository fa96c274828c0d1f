"""Finding readings that are at the limit of a sensor's range."""

import math

import numpy as np

from gyrokin_core.arrays import Ints
from gyrokin_core.constants import GRAVITY
from imu_fusion.samples.readings import Samples

# The usual ranges. ST's gyros go 15% beyond theirs, as far as their counts reach.
_GYRO_RANGES = np.radians(np.outer([125.0, 143.4], 2.0 ** np.arange(6)).ravel())
_ACCEL_RANGES = GRAVITY * 2.0 ** np.arange(1, 6)
_SMALLEST = 0.9 * np.repeat([_GYRO_RANGES[0], _ACCEL_RANGES[0]], 3)
_BIN = 2e-4  # of the logarithm of a reading
_BINS = 28_000
_NEAR, _BELOW = round(0.025 / _BIN), round(0.09 / _BIN)
_FEWEST = 5


class Extremes:
    """Counts large readings by their size. Smooth motion thins them out toward its peak.

    A hard limit shows as a spike at the extreme, however many readings lie just under it. Where a
    filter or a calibration has blurred that spike, they are still crowded around a usual range.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((6, 2, _BINS), dtype=np.int64)  # By axis, sign and size.

    def add(self, samples: Samples) -> None:
        readings = np.hstack([samples.gyr, samples.acc]) / _SMALLEST
        sizes = np.abs(readings)
        rows, axes = np.nonzero((sizes > 1.0) & (sizes < math.exp(_BIN * (_BINS - 1))))
        signs = (readings[rows, axes] < 0.0).astype(np.int64)
        np.add.at(self._counts, (axes, signs, (np.log(sizes[rows, axes]) / _BIN).astype(int)), 1)

    def limits(self) -> dict[int, tuple[float, int]]:
        """For each of the six axes that clips: its limit in SI units, and the samples there."""
        found = {}
        for axis, both_signs in enumerate(self._counts):
            sensor = self._counts[:3] if axis < 3 else self._counts[3:]
            if not both_signs.any():
                continue
            ranges = np.log((_GYRO_RANGES if axis < 3 else _ACCEL_RANGES) / _SMALLEST[axis]) / _BIN
            piles = [_spike(x) or _crowd(x, sensor, ranges.astype(np.int64)) for x in both_signs]
            if clipped := [pile for pile in piles if pile]:
                limit = _SMALLEST[axis] * math.exp((min(clipped)[0] + 0.5) * _BIN)
                found[axis] = limit, sum(count for _, count in clipped)
        return found


def _spike(counts: Ints) -> tuple[int, int] | None:
    """The bin at the extreme and its count, if that is far more than its neighbours have."""
    highest = np.flatnonzero(counts)[:-10:-1]
    for rank, top in enumerate(highest[:3]):  # A stray or two may lie beyond the limit.
        others = np.delete(counts[highest], rank)
        if counts[top] >= max(_FEWEST, 4 * others.max(initial=0)):
            return int(top), int(counts[top])
    return None


def _crowd(counts: Ints, sensor: Ints, ranges: Ints) -> tuple[int, int] | None:
    """The bin of a range and the count near it, if few are below, and hardly any axis is above."""
    for centre in ranges.tolist():
        near = int(counts[centre - _NEAR : centre + _NEAR].sum())
        is_crowded = near >= 2 * counts[centre - _BELOW : centre - _NEAR].sum() + 4 * _FEWEST
        if is_crowded and near > 50 * sensor[..., centre + _NEAR :].sum():
            return centre, near
    return None
