"""Fusing and smoothing a whole recording that is held in arrays."""

from numpy.typing import ArrayLike

from imu_fusion.calibration import Calibration
from imu_fusion.checks.findings import announce
from imu_fusion.estimates import Estimates
from imu_fusion.filter import Filter
from imu_fusion.options import Options
from imu_fusion.samples.arrays import Arrays
from imu_fusion.samples.conventions import Conversion
from imu_fusion.smoother import smoothed

_DEFAULTS, _AUTOMATIC = Options(), Conversion()


def smooth(
    gyr: ArrayLike,
    acc: ArrayLike,
    mag: ArrayLike | None = None,
    *,
    rate: float | None = None,
    times: ArrayLike | None = None,
    velocity: ArrayLike | None = None,
    orientations_wxyz: ArrayLike | None = None,
    options: Options = _DEFAULTS,
    calibration: Calibration | None = None,
    conversion: Conversion = _AUTOMATIC,
) -> Estimates:
    """As `fuse`, but each estimate uses the whole recording.

    The covariances are those of the forward pass, and so an upper bound.
    """
    arrays = Arrays.checked(gyr, acc, mag, velocity, orientations_wxyz).timed(rate, times)
    driver = Filter(options, calibration, conversion=conversion)
    announce(driver.settle(arrays.blocks()), conversion)
    estimates, done = Estimates.empty(arrays.length), 0
    start = driver.preprocessor.estimator_calibration
    for _, part in smoothed(lambda: driver.samples_of(arrays), options, start):
        estimates.fill(slice(done, done + len(part.statuses)), part)
        done += len(part.statuses)
    announce(driver.checks.disagreements(), conversion)
    return estimates
