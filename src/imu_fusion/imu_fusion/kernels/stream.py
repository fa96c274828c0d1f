"""The estimator's step, over a block of samples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.records import vector
from imu_fusion.kernels.estimator import record, step
from imu_fusion.kernels.state import State


@jit
def update_many(
    cell: Sequence[State],
    dt: Floats,
    gyr: Floats,
    acc: Floats,
    mag: Floats,
    velocity: Floats,
    attitudes: Floats,
    covariances: Floats,
    gyro_biases: Floats,
    rates: Floats,
    statuses: NDArray[np.uint8],
) -> None:
    """Step through the first five arrays, and fill the last five."""
    state = cell[0]
    for row in range(len(dt)):
        step(
            state,
            dt[row],
            vector(gyr[row]),
            vector(acc[row]),
            vector(mag[row]),
            vector(velocity[row]),
        )
        record(state, row, attitudes, covariances, gyro_biases, rates, statuses)
