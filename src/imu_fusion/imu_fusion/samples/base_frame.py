"""From the IMU's motion to that of the frame which it is fixed to, such as base_link."""

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.mountings import Mounting
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.rotations import Quaternion, conjugate, multiply, rotate
from gyrokin_core.vectors import Vector, add, cross, norm, scale, subtract
from imu_fusion.kernels.estimator import MAX_STEP

_SMOOTHING = 0.03  # s over which rates are differentiated, so that their noise stays small


class BaseFrame:
    """Converts consecutive samples. `imu_in_base` is the IMU's pose in the frame."""

    def __init__(self, imu_in_base: Mounting) -> None:
        self.mounting = imu_in_base
        self._filtered_rate = np.full(3, np.nan)

    def convert(
        self, dt: float, attitude: Quaternion, rate: Vector, force: Vector
    ) -> tuple[Quaternion, Vector, Vector]:
        """The frame's attitude, and in its axes its rates and the acceleration of its origin."""
        return _convert(*self.mounting, self._filtered_rate, dt, attitude, rate, force)

    def convert_many(self, dt: Floats, attitudes: Floats, rates: Floats, forces: Floats) -> None:
        """The same for each row, in place."""
        _convert_many(*self.mounting, self._filtered_rate, dt, attitudes, rates, forces)


@jit
def _convert(
    lever: Vector,
    mounting: Quaternion,
    filtered_rate: Floats,
    dt: float,
    attitude: Quaternion,
    imu_rate: Vector,
    imu_force: Vector,
) -> tuple[Quaternion, Vector, Vector]:
    """force = R imu_force - rate x (rate x lever) - d(rate)/dt x lever."""
    rate = rotate(mounting, imu_rate)
    if not (dt <= MAX_STEP and norm(subtract(rate, vector(filtered_rate))) < np.inf):
        store(filtered_rate, rate)
        dt = 0.0
    change = scale(subtract(rate, vector(filtered_rate)), 1.0 / (_SMOOTHING + dt))
    store(filtered_rate, add(vector(filtered_rate), scale(change, dt)))
    swing = add(cross(rate, cross(rate, lever)), cross(change, lever))
    force = subtract(rotate(mounting, imu_force), swing)
    return multiply(attitude, conjugate(mounting)), rate, force


@jit
def _convert_many(
    lever: Vector,
    mounting: Quaternion,
    filtered_rate: Floats,
    dt: Floats,
    attitudes: Floats,
    rates: Floats,
    forces: Floats,
) -> None:
    for row in range(len(dt)):
        imu = (quaternion(attitudes[row]), vector(rates[row]), vector(forces[row]))
        attitudes[row], rates[row], forces[row] = _convert(
            lever, mounting, filtered_rate, dt[row], *imu
        )
