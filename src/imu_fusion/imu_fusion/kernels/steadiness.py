"""The rest detector: whether both readings have stayed the same, whatever their values are.

It needs no calibration and no attitude. A steady turn about the vertical, or a steady
acceleration, passes too; `rest.py` tells those from rest.
"""

from gyrokin_core.jit import jit_part
from gyrokin_core.records import Floats3, Record, approach, vector
from gyrokin_core.vectors import Vector, dot, subtract
from imu_fusion.kernels.tuning import (
    FORCE_TOLERANCE,
    NOISE_ALLOWANCE,
    RATE_TOLERANCE,
    STEADY_MEMORY,
)


class Steadiness(Record):
    duration: float  # s for which the readings have hardly changed
    gyr: Floats3  # Their means over the last of that time.
    acc: Floats3


@jit_part
def update(steady: Steadiness, elapsed: float, gyr: Vector, acc: Vector, noise: float) -> None:
    """Take the mean readings over the last `elapsed` seconds, which should be about 0.2.

    `noise` is the variance of that mean rate on one axis, in (rad/s)^2.
    """
    least, most = RATE_TOLERANCE
    rate, force = subtract(gyr, vector(steady.gyr)), subtract(acc, vector(steady.acc))
    same = dot(rate, rate) < least**2 + min(NOISE_ALLOWANCE * noise, most**2)
    same &= dot(force, force) < FORCE_TOLERANCE**2
    steady.duration = steady.duration + elapsed if same else 0.0
    share = elapsed / (elapsed + min(steady.duration, STEADY_MEMORY))
    approach(steady.gyr, gyr, share)
    approach(steady.acc, acc, share)
