"""The 3x3 covariances of a sensor_msgs/Imu, as nine numbers row by row."""

import functools
import math

import numpy as np

from gyrokin_core.rotations import Quaternion, to_matrix
from imu_fusion.samples.cdr import NO_READING, Covariance

_DIAGONAL = (0, 4, 8)


def isotropic(variance: float) -> Covariance:
    return tuple(variance if index in _DIAGONAL else 0.0 for index in range(9))


def completed(given: Covariance, factor: float, own_variance: float) -> Covariance:
    """A driver's covariance of readings that are multiplied by `factor`, with the gaps filled.

    A variance of zero means unknown, and becomes `own_variance`. So does all of a broken matrix.
    """
    if given[0] == NO_READING[0]:
        return NO_READING
    scale = float(factor) ** 2
    entries = [float(entry) * scale for entry in given]
    if not math.isfinite(sum(entries)) or min(entries[::4]) < 0.0:
        return isotropic(own_variance)
    for index in _DIAGONAL:
        entries[index] = entries[index] or own_variance
    return tuple(entries)


@functools.lru_cache(maxsize=4)
def turned(covariance: Covariance, rotation: Quaternion) -> Covariance:
    """The covariance of the vector after this rotation."""
    if covariance == NO_READING:
        return covariance
    turn = np.array(to_matrix(rotation))
    return tuple((turn @ np.reshape(covariance, (3, 3)) @ turn.T).ravel().tolist())
