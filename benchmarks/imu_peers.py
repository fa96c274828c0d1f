"""Gyrokin's attitude filter and its peers, behind one signature."""

from collections.abc import Callable
from typing import Any

import imufusion
import numpy as np
import vqf
from ahrs.filters import Madgwick

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from imu_fusion import Conversion, Options, fuse, smooth

Peer = Callable[[Floats, Floats, Floats | None, float], Floats]
"""From gyr, acc, mag or None, and the rate, to (N, 4) wxyz quaternions."""
_AUTOMATIC = Conversion()


def ours(conversion: Conversion = _AUTOMATIC, **options: Any) -> Peer:
    def run(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
        estimates = fuse(
            gyr, acc, mag, rate=rate, options=Options(**options), conversion=conversion
        )
        return estimates.quaternions_wxyz

    return run


def run_vqf(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
    result = vqf.VQF(1.0 / rate).updateBatch(gyr, acc, mag)
    return np.asarray(result["quat6D" if mag is None else "quat9D"])


def run_smooth(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
    return smooth(gyr, acc, mag, rate=rate).quaternions_wxyz


def run_offline_vqf(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
    result = vqf.offlineVQF(gyr, acc, mag, 1.0 / rate)
    return np.asarray(result["quat6D" if mag is None else "quat9D"])


def run_imufusion(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
    """With its bias estimation and its rejection of accelerations and magnets."""
    settings, bias_settings = imufusion.AhrsSettings(), imufusion.BiasSettings()
    settings.sample_rate = bias_settings.sample_rate = rate
    settings.convention = imufusion.CONVENTION_ENU
    settings.acceleration_rejection = settings.magnetic_rejection = 10.0
    settings.rejection_timeout = 5.0
    ahrs, bias = imufusion.Ahrs(), imufusion.Bias()
    ahrs.set_settings(settings)
    bias.set_settings(bias_settings)

    quaternions = np.empty((len(gyr), 4))
    for index, (degrees, gravities) in enumerate(zip(np.degrees(gyr), acc / GRAVITY, strict=True)):
        if mag is None:
            ahrs.update_no_magnetometer(bias.update(degrees), gravities)
        else:
            ahrs.update(bias.update(degrees), gravities, mag[index])
        quaternions[index] = ahrs.get_quaternion()
    return quaternions


def run_ahrs(gyr: Floats, acc: Floats, mag: Floats | None, rate: float) -> Floats:
    """Its Madgwick filter, whose world has north along x."""
    return np.asarray(Madgwick(gyr=gyr, acc=acc, mag=mag, frequency=rate).Q)
