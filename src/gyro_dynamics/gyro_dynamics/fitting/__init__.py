"""Estimating the starting rates and the friction from measured attitude. It needs SciPy."""

from gyro_dynamics.fitting.estimates import Estimate, Fit
from gyro_dynamics.fitting.measurement import Measurement
from gyro_dynamics.fitting.reader import read_measurement
from gyro_dynamics.fitting.search import fit

__all__ = ["Estimate", "Fit", "Measurement", "fit", "read_measurement"]
