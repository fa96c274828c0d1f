"""Calibrating whatever a recording allows, and saying which motion the rest would need."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.errors import InputError
from imu_fusion.analysis import inertial, magnetic
from imu_fusion.analysis.ellipsoid import fit_iron
from imu_fusion.analysis.rests import Bins, binned, find_rests
from imu_fusion.calibration import Calibration
from imu_fusion.samples.readings import Samples

_LARGEST_BIAS_DOUBT = 0.05  # m/s^2
_LARGEST_SCALE_DOUBT = 0.005
_USUAL_BIAS = math.radians(3.0)
_MOST_RESTS = 500


@dataclass
class Calibrated:
    """What `calibrate` found.

    Attributes:
        start: What was known beforehand.
        measured: The attributes of a `Calibration` that this recording has given.
        facts: Those results in words, by subject.
        missing: For each thing that it could not give, why, and the motion that would.
        errors: For each fit, its errors without and with the result.
    """

    start: Calibration = field(default_factory=Calibration)
    measured: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    errors: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)

    @property
    def calibration(self) -> Calibration:
        """`start`, with what was measured."""
        return dataclasses.replace(self.start, **self.measured)

    def require_something(self) -> "Calibrated":
        """Raise InputError, with all that is missing, if nothing was measured."""
        if not self.measured:
            causes = "; ".join(f"{subject}: {why}" for subject, why in self.missing.items())
            raise InputError(f"nothing could be calibrated. {causes}")
        return self


def calibrate_samples(blocks: Iterable[Samples], start: Calibration) -> Calibrated:
    """The samples are raw: in SI units, but with no calibration applied."""
    result, bins = Calibrated(start), binned(blocks)
    _calibrate_inertial(result, bins)
    if np.isfinite(bins.mag).any() and calibrate_iron(result, bins.mag):
        _calibrate_axes(result, bins)
    return result.require_something()


def _calibrate_inertial(result: Calibrated, bins: Bins) -> None:
    rests = find_rests(bins)[:_MOST_RESTS]
    if not len(rests):
        result.missing["gyro and accelerometer"] = (
            "the sensor never rests; lay it still for 3 s in each of a dozen attitudes"
        )
        return
    rates, forces = (np.array([each[a:b].mean(axis=0) for a, b in rests]) for each in bins[1:3])
    bias = np.average(rates, axis=0, weights=rests[:, 1] - rests[:, 0])
    if (vertical := np.abs(forces @ bias / GRAVITY)).min() > max(
        _USUAL_BIAS, 0.95 * np.linalg.norm(bias)
    ):
        result.missing["gyro and accelerometer"] = (
            f"a steady {np.degrees(vertical[0]):.1f} deg/s about the vertical may be a turn or a "
            "bias; add a rest with the sensor standing still, and one on its side"
        )
        return
    result.measured["gyro_bias"] = tuple(bias)
    result.facts |= {
        "rests": str(len(rests)),
        "gyro bias": f"{spell(np.degrees(bias), '.3f')} deg/s",
    }
    _calibrate_accelerometer(result, forces)
    given = result.calibration
    ups = (forces - given.accel_bias) @ np.transpose(given.accel_matrix)
    fit = inertial.fit_gyro(bins, rests, ups / np.linalg.norm(ups, axis=1, keepdims=True), rates)
    loose = _axes_where(fit.doubts > _LARGEST_SCALE_DOUBT)
    if loose or "accel_bias" not in result.measured:
        result.missing["gyro scale"] = (
            f"needs the accelerometer calibrated, and turns between rests about "
            f"{loose or 'each axis'}, "
            "with that axis level"
        )
        return
    result.measured["gyro_matrix"] = fit.matrix.tolist()
    result.errors["turns (deg)"] = before, after = np.degrees(fit.before), np.degrees(fit.after)
    result.facts["gyro matrix"] = spell(fit.matrix, ".4f")
    result.facts["turns"] = (
        f"{len(after)}, typically {np.median(before):.2f} deg off before, "
        f"{np.median(after):.2f} after"
    )


def _calibrate_accelerometer(result: Calibrated, forces: Floats) -> None:
    fit = inertial.fit_accelerometer(forces)
    if loose := _axes_where(fit.doubts > _LARGEST_BIAS_DOUBT):
        result.missing["accelerometer"] = (
            f"the rests do not show {loose}; add rests with each of those axes up, and down"
        )
        return
    result.measured |= {"accel_bias": tuple(fit.bias), "accel_matrix": fit.matrix.tolist()}
    result.errors["gravity at rest (m/s²)"] = fit.before, fit.after
    before, after = (math.sqrt(np.mean(each**2)) for each in (fit.before, fit.after))
    result.facts |= {
        "accelerometer bias": f"{spell(fit.bias, '.3f')} m/s^2, within {3 * fit.doubts.max():.2g}",
        "accelerometer matrix": spell(fit.matrix, ".4f"),
        "gravity": f"{before:.3f} m/s^2 off before, {after:.3f} after",
    }


def calibrate_iron(result: Calibrated, fields: Floats) -> bool:
    """From (N, 3) fields alone. Returns whether they came from all round, and not one circle."""
    try:
        fit, whole = fit_iron([fields]), True
        result.facts["coverage"] = f"{fit.coverage:.0%} of all directions"
    except InputError as error:
        try:
            fit, whole = magnetic.fit_circle(fields, np.array(result.start.hard_iron)), False
        except InputError:
            result.missing["magnetometer"] = f"{error}; on a robot, drive two whole circles"
            return False
        result.facts["coverage"] = "a level circle, which is enough for a heading on level ground"
        result.missing["vertical iron and magnetometer axes"] = (
            "circles cannot show them; for steep slopes, turn the sensor through every attitude"
        )
    iron = fit.calibration
    result.measured |= {
        key: getattr(iron, key) for key in ("hard_iron", "soft_iron", "field_strength")
    }
    some = fields[np.isfinite(fields).all(axis=1)][:: 1 + len(fields) // 5000]
    lengths = (
        np.linalg.norm(x, axis=1)
        for x in (some, (some - iron.hard_iron) @ np.transpose(iron.soft_iron))
    )
    before, after = (100.0 * (each / iron.field_strength - 1.0) for each in lengths)
    result.errors["field strength (%)"] = before, after
    result.facts |= {
        "hard iron": spell(iron.hard_iron, ".5g"),
        "soft iron": spell(iron.soft_iron, ".4f"),
        "field strength": f"{iron.field_strength:.5g}",
        "scatter": f"{fit.scatter_before:.1%} before, {fit.scatter_after:.1%} after",
    }
    return whole


def _calibrate_axes(result: Calibrated, bins: Bins) -> None:
    given = result.calibration
    fields = (bins.mag - given.hard_iron) @ np.transpose(given.soft_iron)
    rates = (bins.gyr - given.gyro_bias) @ np.transpose(given.gyro_matrix)
    try:
        fit = magnetic.fit_axes(
            fields, rates * np.where(np.isinf(bins.dt), np.nan, bins.dt)[:, None], bins.acc
        )
    except InputError as error:
        result.missing["magnetometer axes"] = (
            f"{error}; turn it about all three axes, away from steel"
        )
        return
    result.measured["mag_axes"] = fit.matrix.tolist()
    side, half = ("down", "northern") if fit.dip > 0.0 else ("up", "southern")
    result.facts["magnetometer axes"] = (
        f"{spell(fit.matrix, '.3f')}; the field then points {abs(math.degrees(fit.dip)):.0f} deg "
        f"{side}, as in the {half} hemisphere. If you are in the other, negate mag_axes"
    )


def _axes_where(chosen: Iterable[bool]) -> str:
    return " and ".join(axis for axis, is_chosen in zip("xyz", chosen, strict=True) if is_chosen)


def spell(values: Any, style: str) -> str:
    """A vector as `[x, y, z]`, or a matrix as its rows."""
    rows = np.atleast_2d(values)
    return " ".join(f"[{', '.join(format(value, style) for value in row)}]" for row in rows)
