"""Fusing and smoothing a whole recording that is held in arrays."""

from collections.abc import Iterator

from numpy.typing import ArrayLike

from gyrokin_core.errors import InputError
from imu_fusion.calibration import Calibration
from imu_fusion.checks.findings import Finding
from imu_fusion.estimates import Estimates
from imu_fusion.filter import Filter, warn_of
from imu_fusion.options import Options
from imu_fusion.samples.arrays import Arrays
from imu_fusion.samples.conventions import Conversion
from imu_fusion.samples.readings import Samples

_DEFAULTS, _AUTOMATIC = Options(), Conversion()


def fuse(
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
    """Run a new `Filter` over a recording, each output from past samples alone.

    Readings that prove to be in deg/s, g or mg are converted throughout, with an `InputWarning`.

    Args:
        gyr: (N, 3), rad/s.
        acc: (N, 3), m/s^2, about +9.8 upward at rest, in the same axes.
        mag: (N, 3), in any one unit. A row that is NaN or zero means that no new field came.
        rate: Hz, for evenly spaced samples. Give either this or `times`.
        times: (N,), seconds.
        velocity: (N, 3), m/s in the sensor's axes, from odometry; a NaN row where none is new.
        orientations_wxyz: (N, 4), the device's own, sensor to ENU. They serve only to put back
            gravity that the device has removed.
        options: The algorithm and its choices.
        calibration: What is known of the sensor beforehand.
        conversion: Units that are known, and so never overridden.

    Raises:
        InputError: For an array of the wrong shape, times that are not seconds, or readings that
            are wrong and cannot be corrected, such as acceleration without gravity, rates whose
            unit cannot be told, or a gyro whose axes are not the accelerometer's.
    """
    arrays = Arrays.checked(gyr, acc, mag, velocity, orientations_wxyz).timed(rate, times)
    driver = Filter(options, calibration, conversion=conversion)
    estimates = driver.run(arrays)
    _announce(driver.findings, conversion)
    return estimates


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
    _announce(driver.settle(arrays.blocks()), conversion)
    estimates, done = Estimates.empty(arrays.length), 0
    for _, part in driver.smooth(lambda: samples_of(arrays, driver)):
        estimates.fill(slice(done, done + len(part.statuses)), part)
        done += len(part.statuses)
    _announce(driver.checks.disagreements(), conversion)
    return estimates


def settled(arrays: Arrays, conversion: Conversion) -> Filter:
    """A filter that knows these arrays' units from their first sample. Raises as `fuse` does."""
    driver = Filter(conversion=conversion)
    _announce(driver.settle(arrays.blocks()), conversion, stacklevel=5)
    return driver


def samples_of(arrays: Arrays, driver: Filter) -> Iterator[Samples]:
    """The arrays as blocks of samples, from their start."""
    driver.rewind()
    return map(driver.preprocess, arrays.blocks())


def _announce(findings: list[Finding], stated: Conversion, stacklevel: int = 4) -> None:
    for finding in findings:
        if finding.refuses(stated):
            raise InputError(str(finding))
    warn_of(findings, stacklevel)
