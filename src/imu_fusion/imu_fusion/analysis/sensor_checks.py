"""The checks on each sensor by itself: its bias, its range and its field."""

import math

import numpy as np

from gyrokin_core.arrays import Floats, Ints
from gyrokin_core.constants import GRAVITY
from imu_fusion.calibration import Calibration
from imu_fusion.estimates import Fused, Status
from imu_fusion.recordings import Report
from imu_fusion.recordings.thinning import Thinned
from imu_fusion.samples.preprocessor import Preprocessor
from imu_fusion.samples.units import FACTORS

_KEPT = 20_000
_GRAVITY_TOLERANCE = 0.03
_LARGE_BIAS = 1.0  # deg/s.
_EARTH_FIELD = (20e-6, 70e-6)  # Tesla.
_FIELD_UNITS = {unit: FACTORS["mag"][unit] for unit in ("T", "gauss", "uT", "nT")}
_FIELD_SPREAD = 0.1


class Rest:
    """The strength of gravity and the gyro's bias, from the seconds in which nothing moves."""

    _LARGEST_SPREADS = np.repeat([math.radians(1.0), 0.2], 3)
    _LARGEST_RATE = math.radians(20.0)
    _FEWEST_SAMPLES = 8

    def __init__(self, calibration: Calibration) -> None:
        self._means, self._calibration = Thinned(6, _KEPT), calibration

    def add(self, fused: Fused) -> None:
        readings = np.hstack([fused.samples.gyr, fused.samples.acc])
        starts = np.flatnonzero(np.diff(np.floor(fused.samples.times), prepend=math.nan))
        counts = np.diff(starts, append=len(readings))[:, None]
        means = np.add.reduceat(readings, starts) / counts
        variances = np.add.reduceat(readings**2, starts) / counts - means**2
        still = (variances < self._LARGEST_SPREADS**2) & (counts >= self._FEWEST_SAMPLES)
        slow = np.linalg.norm(means[:, :3], axis=1) < self._LARGEST_RATE
        self._means.add(means[still.all(axis=1) & slow])

    def conclude(self, report: Report) -> None:
        if not self._means.seen:
            report.facts["gyro bias"] = "not measured, as the sensor never rests"
            return
        rates, forces = np.hsplit(self._means.rows, 2)
        rates, forces = rates - self._calibration.gyro_bias, self._calibration.force(forces)
        strength = float(np.median(np.linalg.norm(forces, axis=1)))
        gravity = f"gravity reads {strength:.2f} m/s^2"
        if abs(error := strength / GRAVITY - 1.0) > _GRAVITY_TOLERANCE:
            report.problems["accelerometer scale"] = (
                f"{gravity}, {error:+.1%} off, from a scale error or a bias, which can tilt the "
                "estimate; run `imu-fusion calibrate`, and set calibration_file"
            )
        else:
            report.facts["accelerometer scale"] = gravity
        bias = np.degrees(np.median(rates, axis=0))
        text = f"{', '.join(f'{axis:.3f}' for axis in bias)} deg/s at rest"
        if np.abs(bias).max() > _LARGE_BIAS:
            report.problems["gyro bias"] = (
                f"{text}; the filter learns it, soonest if the sensor starts at rest or the node "
                "is given a saved calibration_file"
            )
        else:
            report.facts["gyro bias"] = text


class Clipping:
    """Readings that pile up at an axis's extreme, where smooth motion would thin them out."""

    _SMALLEST_RANGES = np.repeat([math.radians(120.0), 1.9 * GRAVITY], 3)
    _BIN = 1e-3  # Of the logarithm of the reading.
    _BINS = 7000
    _TOP, _BELOW = 3, 20  # Bins at the extreme, and those that they are compared with.
    _FEWEST = 5

    def __init__(self) -> None:
        self._counts = np.zeros((2, 6, self._BINS), dtype=np.int64)  # By sign, axis and size.

    def add(self, fused: Fused) -> None:
        readings = np.hstack([fused.samples.gyr, fused.samples.acc]) / self._SMALLEST_RANGES
        rows, axes = np.nonzero(np.abs(readings) > 1.0)
        large = readings[rows, axes]
        bins = (np.log(np.abs(large)) / self._BIN).astype(np.int64)
        sane = bins < self._BINS
        np.add.at(self._counts, ((large[sane] < 0.0).astype(np.int64), axes[sane], bins[sane]), 1)

    def conclude(self, report: Report) -> None:
        clipped = []
        for axis, name in enumerate(f"{s} {a}" for s in ("gyro", "accelerometer") for a in "xyz"):
            piles = [pile for counts in self._counts[:, axis] if (pile := self._pile(counts))]
            if piles:
                limit = self._SMALLEST_RANGES[axis] * math.exp(max(piles)[0] * self._BIN)
                size = (
                    f"{math.degrees(limit):.0f} deg/s" if axis < 3 else f"{limit / GRAVITY:.1f} g"
                )
                clipped.append(f"{name} at {size} in {sum(n for _, n in piles):,} samples")
        if clipped:
            report.problems["clipping"] = f"{'; '.join(clipped)}; widen the range in the driver"
        else:
            report.facts["clipping"] = "none"

    def _pile(self, counts: Ints) -> tuple[int, int] | None:
        """The highest bin and the number of readings there, if they are a pile."""
        if not counts.any():
            return None
        top = int(np.flatnonzero(counts)[-1])
        downward = counts[top::-1]
        piled = int(downward[: self._TOP].sum())
        below = downward[self._TOP : self._TOP + self._BELOW].sum()
        return (top, piled) if piled >= max(self._FEWEST, 2 * below) else None


class Field:
    """Whether the magnetometer reads, and reads a field of one strength like the Earth's."""

    def __init__(self, preprocessor: Preprocessor) -> None:
        self._preprocessor, self._calibrated_strength = (
            preprocessor,
            preprocessor.calibration.field_strength,
        )
        self._fields = Thinned(3, _KEPT)
        self._count = self._rejected = self._disturbed = 0

    def add(self, fused: Fused) -> None:
        self._fields.add(fused.samples.mag[np.isfinite(fused.samples.mag).all(axis=1)])
        self._rejected += int(fused.flagged(Status.FIELD_REJECTED).sum())
        self._count += len(fused.samples.mag)
        self._disturbed += int(fused.flagged(Status.FIELD_DISTURBED).sum())

    def conclude(self, report: Report) -> None:
        fields, counts = self._fields.rows, self._preprocessor.magnetometer.counts
        if self._rejected:
            report.problems["field's turning"] = (
                f"left out for {self._rejected / self._count:.0%} of the samples, as it does not "
                "turn as the gyro says; check its axes with `imu-fusion calibrate`"
            )
        drift = "heading is relative to the start, and drifts"
        if "magnetometer" not in report.facts:
            report.facts["field"] = f"none, so {drift}"
            report.parameters["use_mag"] = False
        elif not len(fields) and counts.out_of_range:
            self._report_foreign(counts.out_of_range_norm, report)
        elif not len(fields):
            report.problems["field"] = f"the magnetometer is always zero, NaN or empty, so {drift}"
            report.parameters["use_mag"] = False
        elif len(fields) > 1 and not np.ptp(fields, axis=0).any():
            report.problems["field"] = (
                "the magnetometer never changes; if it is stuck, use --no-mag"
            )
        else:
            self._judge_strength(np.linalg.norm(fields, axis=1), report)

    def _report_foreign(self, strength: float, report: Report) -> None:
        report.problems["calibration"] = (
            f"it was made for a field of {self._calibrated_strength:.3g}, but this one is "
            f"{strength:.3g}: another sensor, or another unit?"
        )

    def _judge_strength(self, strengths: Floats, report: Report) -> None:
        low, strength, high = np.percentile(strengths, [5, 50, 95])
        units = (u for u, f in _FIELD_UNITS.items() if 0.4 < strength * f / _EARTH_FIELD[0] < 40.0)
        unit = next(units, "")
        tesla = strength * _FIELD_UNITS.get(unit, math.nan)
        size = (
            f"{tesla * 1e6:.1f} uT" if unit == "T" else f"{strength:.4g} in the sensor's own unit"
        )
        spread = (high - low) / (2.0 * max(strength, 1e-300))
        disturbed = f", disturbed in {self._disturbed / self._count:.0%}" if self._disturbed else ""
        report.facts["field"] = (
            f"{size}, varying by {spread:.1%}; new in {self._fields.seen / self._count:.0%} of "
            f"samples{disturbed}"
        )
        expected = self._calibrated_strength
        if expected and not 0.5 < strength / expected < 2.0:
            self._report_foreign(strength, report)
        elif spread > _FIELD_SPREAD or (
            unit == "T" and not _EARTH_FIELD[0] < tesla < _EARTH_FIELD[1]
        ):
            report.problems["field"] = (
                f"its strength is {size} and varies by {spread:.0%}, where the Earth's is a steady "
                "20 to 70 uT; for iron that moves with the sensor, run `imu-fusion calibrate` and "
                "set calibration_file"
            )
