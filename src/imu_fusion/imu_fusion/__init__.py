"""Attitude from a gyroscope, an accelerometer and, if there is one, a magnetometer."""

from imu_fusion.analysis.functions import calibrate, compare, noise
from imu_fusion.calibration import Calibration
from imu_fusion.checks.findings import InputWarning
from imu_fusion.estimates import Estimates, Noise, OdometryVerdict, Status
from imu_fusion.filter import Filter, fuse
from imu_fusion.kernels.estimator import MAX_STEP
from imu_fusion.options import Options
from imu_fusion.samples.conventions import Conversion
from imu_fusion.smoother import smooth

__all__ = [
    "MAX_STEP",
    "Calibration",
    "Conversion",
    "Estimates",
    "Filter",
    "InputWarning",
    "Noise",
    "OdometryVerdict",
    "Options",
    "Status",
    "calibrate",
    "compare",
    "fuse",
    "noise",
    "smooth",
]
