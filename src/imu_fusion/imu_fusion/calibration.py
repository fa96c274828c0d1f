"""What the filter learns about a sensor."""

from dataclasses import dataclass

import numpy as np

from gyrokin_core.arrays import as_floats
from gyrokin_core.errors import InputError
from gyrokin_core.rotations import Matrix
from gyrokin_core.vectors import X_AXIS, Y_AXIS, Z_AXIS, ZERO, Vector

_LARGEST_OFFSETS = {"gyro_bias": 10.0, "accel_bias": 100.0, "hard_iron": 1e30}
_LARGEST_MATRIX_ERROR = 1.0


@dataclass(frozen=True)
class Calibration:
    """A sensor's errors, in its own frame. The defaults describe a perfect one.

    Attributes:
        gyro_bias: rad/s.
        gyro_matrix: Scale and misalignment: rate = gyro_matrix @ (gyr - gyro_bias).
        accel_bias: m/s^2: specific force = acc - accel_bias.
        hard_iron: In the magnetometer's unit: field = mag - hard_iron.
    """

    gyro_bias: Vector = ZERO
    gyro_matrix: Matrix = (X_AXIS, Y_AXIS, Z_AXIS)
    accel_bias: Vector = ZERO
    hard_iron: Vector = ZERO

    def __post_init__(self) -> None:
        for name, largest in _LARGEST_OFFSETS.items():
            offset = as_floats(name, getattr(self, name), (3,))
            if np.abs(offset).max() > largest:
                raise InputError(f"{name} must lie within +-{largest:g}, not {offset.tolist()}")
            object.__setattr__(self, name, tuple(offset.tolist()))
        matrix = as_floats("gyro_matrix", self.gyro_matrix, (3, 3))
        if np.abs(matrix - np.eye(3)).max() > _LARGEST_MATRIX_ERROR:
            raise InputError(f"gyro_matrix must be close to the identity, not {matrix.tolist()}")
        object.__setattr__(self, "gyro_matrix", tuple(map(tuple, matrix.tolist())))
