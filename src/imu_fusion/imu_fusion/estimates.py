"""What the filter reports."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.arrays import Floats
from imu_fusion.kernels import state


class Status(enum.IntFlag):
    """What the filter makes of its input just now."""

    INITIALIZED = state.INITIALIZED
    """A usable sample has come, so the attitude means something."""
    AT_REST = state.AT_REST
    """The sensor is still, and the gyro's bias is read directly."""
    FIELD_IN_USE = state.FIELD_IN_USE
    """Magnetometer samples are coming, and steer the heading."""
    FIELD_DISTURBED = state.FIELD_DISTURBED
    """The field's strength or dip is off, so the heading leans on the gyro."""
    SKIPPED = state.SKIPPED
    """The latest sample was not finite, or absurdly large, and was left out."""


class Noise(NamedTuple):
    """The variance of one sample on one axis, as measured, vibration included."""

    gyro_variance: float
    """(rad/s)^2."""
    accel_variance: float
    """(m/s^2)^2."""


@dataclass(frozen=True, eq=False)
class Estimates:
    """The filter's output after each of N samples.

    Attributes:
        quaternions_wxyz: (N, 4), sensor to ENU, with magnetic north along y.
        orientation_covariances: (N, 3, 3), rad^2, about the ENU axes.
        gyro_biases: (N, 3), rad/s, in the sensor's frame.
        statuses: (N,), the bits of `Status`.
    """

    quaternions_wxyz: Floats
    orientation_covariances: Floats
    gyro_biases: Floats
    statuses: NDArray[np.uint8]
