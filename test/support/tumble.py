"""A sensor that sways about all three axes, with readings and an attitude that are exact."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

GRAVITY = np.array([0.0, 0.0, 9.80665])
FIELD = np.array([0.0, 20e-6, -42e-6])
LEVEL = Rotation.identity()


class Tumble(NamedTuple):
    times: np.ndarray
    gyr: np.ndarray
    acc: np.ndarray
    mag: np.ndarray
    attitude: Rotation


def tumble(seconds=4.0, rate=100.0, mounting=LEVEL, sway=0.6):
    """Each rate is the mean over the step that ends at its sample."""
    times = np.arange(-1, round(seconds * rate)) / rate
    angles = sway * np.sin(np.outer(times, [0.9, 1.3, 1.7])) + [0.8, 0.0, 0.0]
    attitude = Rotation.from_euler("ZYX", angles) * mounting
    gyr = (attitude[:-1].inv() * attitude[1:]).as_rotvec() * rate
    to_sensor = attitude[1:].inv()
    return Tumble(times[1:], gyr, to_sensor.apply(GRAVITY), to_sensor.apply(FIELD), attitude[1:])


def degrees_off(estimate, truth):
    return np.degrees((estimate * truth.inv()).magnitude())


def degrees_tilted(estimate, truth):
    up = (estimate * truth.inv()).apply([0.0, 0.0, 1.0])
    return np.degrees(np.arctan2(np.hypot(up[..., 0], up[..., 1]), up[..., 2]))
