"""The one driver of the estimator, for the library, the command and the node."""

import math
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Vector
from imu_fusion.calibration import Calibration
from imu_fusion.checks.findings import Finding, InputWarning
from imu_fusion.checks.monitor import Monitor
from imu_fusion.estimates import UNKNOWN_ATTITUDE, Estimates, Fused, Noise, OdometryVerdict, Status
from imu_fusion.estimator import learnt_calibration, new_state
from imu_fusion.kernels.stream import update_many
from imu_fusion.options import Options
from imu_fusion.samples import stream
from imu_fusion.samples.arrays import Arrays
from imu_fusion.samples.conventions import Conversion
from imu_fusion.samples.preprocessor import Preprocessor
from imu_fusion.samples.readings import ABSENT, EVERY_SENSOR, REWOUND, UNTRUSTED, WIDTH, Samples
from imu_fusion.smoother import smoothed

_DEFAULTS, _AUTOMATIC, _PERFECT = Options(), Conversion(), Calibration()
_LEAST_NOISE = Noise(gyro_variance=1e-7, accel_variance=1e-5)
_HISTORY = 16_384  # Readings that can be processed again, once they have shown their unit.
_pack_reading = struct.Struct(f"{WIDTH}d").pack_into


class Filter:
    """Estimates attitude, sensor to ENU, from samples as they come.

    Rates are in rad/s and accelerations in m/s^2, about +9.8 upward at rest. The field may be in
    any one unit. All three are in the same frame. Not safe to share between threads.

    Where the readings prove to be in deg/s, g or mg, they are converted with an `InputWarning`,
    and the recent ones are processed again. Where they are wrong and cannot be corrected, the
    covariance is that of an unknown attitude, and `findings` says why.

    Args:
        options: The algorithm and its choices.
        calibration: What is known of the sensor beforehand.
        conversion: Units that are known, and so never overridden.
        start_yaw: The ZYX yaw, in rad, at which the attitude starts if there is no field.
    """

    def __init__(
        self,
        options: Options = _DEFAULTS,
        calibration: Calibration | None = None,
        *,
        conversion: Conversion = _AUTOMATIC,
        start_yaw: float = 0.0,
    ) -> None:
        self.options, self.start_yaw = options, start_yaw
        self._history = np.empty((_HISTORY, WIDTH))
        self._set_up(conversion, calibration or _PERFECT)

    def update(
        self,
        dt: float,
        gyr: Iterable[float],
        acc: Iterable[float],
        mag: Iterable[float] | None = None,
        velocity: Iterable[float] | None = None,
    ) -> Quaternion:
        """Take one sample, and return the attitude as (w, x, y, z).

        Args:
            dt: The seconds since the sample before. One that is negative, not finite or above
                `MAX_STEP` means a break in time, and the filter restarts.
            gyr, acc: A sample in which either is not finite is skipped and counted.
            mag: The field, only when it is new. NaN or zero is the same as None.
            velocity: m/s in the sensor's axes, from odometry, only when it is new.

        Raises:
            InputError: If the arguments are not a number and vectors of three.
        """
        nan = math.nan
        try:
            (gx, gy, gz), (ax, ay, az) = gyr, acc
            mx, my, mz = ABSENT if mag is None else mag
            vx, vy, vz = ABSENT if velocity is None else velocity
            _pack_reading(
                self._reading, 0, EVERY_SENSOR, nan, nan, nan, dt if dt == dt else math.inf,
                nan, nan, nan, gx, gy, gz, ax, ay, az, mx, my, mz, vx, vy, vz,
            )  # fmt: skip
        except (TypeError, ValueError, struct.error) as error:
            raise InputError(f"dt must be a number, and gyr, acc and mag three: {error}") from None
        if stream.update(*self._kernel_state) == stream.CHECKS_DUE and self._check():
            warn_of(self.findings)
        w, x, y, z = self._attitude.tolist()
        return (w, x, y, z)

    def update_many(
        self,
        dt: ArrayLike,
        gyr: ArrayLike,
        acc: ArrayLike,
        mag: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
    ) -> Estimates:
        """Do as `update` does for each row of (N, 3) arrays. `dt` is one number, or N."""
        arrays = Arrays.checked(gyr, acc, mag, velocity).with_steps(dt)
        revisions = self.checks.revisions
        estimates = self.run(arrays)
        first = max(arrays.length - _HISTORY, 0)
        place = self.preprocessor.state.taken - arrays.length + first
        for block in arrays.blocks(first):
            self._history[np.arange(place, place + len(block)) % _HISTORY] = block
            place += len(block)
        if self.checks.revisions != revisions:
            warn_of(self.findings)
        return estimates

    def take(self, reading: Iterable[float]) -> bool:
        """Take one of the preprocessor's readings, and return whether it gave a new estimate."""
        _pack_reading(self._reading, 0, *reading)
        outcome = stream.update(*self._kernel_state)
        if outcome <= stream.ESTIMATE:
            return outcome == stream.ESTIMATE
        if outcome == stream.NEW_RUN:
            self._new_estimator()
            stream.estimate(self.preprocessor.cell, self._cell)
        self._check()
        return self.status & (Status.INITIALIZED | Status.SKIPPED) == Status.INITIALIZED

    def run(self, arrays: Arrays) -> Estimates:
        """The estimates for the next arrays. Units that they reveal apply from their first row."""
        state, revisions = self.preprocessor.state, self.checks.revisions
        earlier, estimates = range(state.run_start, state.taken), Estimates.empty(arrays.length)
        self._fill(estimates, arrays)
        if self.checks.revisions != revisions:
            self._replay(earlier)
            self._fill(estimates, arrays)
        return estimates

    def settle(self, blocks: Iterable[Floats]) -> list[Finding]:
        """Read ahead in a recording until its units are known, rewind, and return the findings."""
        for readings in blocks:
            self.preprocess(readings)
            if self.checks.is_settled:
                break
        findings = self.checks.unit_findings()
        self.rewind()
        return findings

    def preprocess(self, readings: Floats) -> Samples:
        """The samples of the next block of readings, which are checked on the way."""
        return self.preprocessor.process(readings, self.checks.update)

    def estimate(self, samples: Samples, estimates: Estimates | None = None) -> Estimates:
        """The estimate after each of the next samples, in `estimates` if room is given."""
        estimates = estimates or Estimates.empty(len(samples.dt))
        rewinds = np.flatnonzero(samples.flags & REWOUND).tolist()
        for lap, rows in enumerate(map(slice, [0, *rewinds], [*rewinds, None])):
            if lap:
                self._new_estimator()
            update_many(self._cell, *samples.part(rows).for_estimator, *estimates.part(rows).arrays)
        estimates.orientation_covariances[samples.flags & UNTRUSTED > 0] = UNKNOWN_ATTITUDE
        return estimates

    def smooth(self, samples: Callable[[], Iterable[Samples]]) -> Iterator[Fused]:
        """Estimates that use a whole recording. `samples()` rewinds and preprocesses it."""
        calibration = self.preprocessor.estimator_calibration
        return smoothed(samples, self.options, calibration, self.start_yaw)

    def restart(self) -> None:
        """Take the attitude afresh from the next sample, but keep what was learnt of the sensor.

        Without a magnetometer the heading carries on from where it was.
        """
        self._state.running = False

    def rewind(self) -> None:
        """Be ready for the same readings again: keep only the mountings and the units."""
        self.preprocessor.rewind()
        self.checks.rewind()
        self._new_estimator()

    def reset(self) -> None:
        """Forget everything but the calibration that was last given."""
        self.calibration = self.preprocessor.calibration

    @property
    def quaternion_wxyz(self) -> Quaternion:
        """Sensor to ENU, with magnetic north along y."""
        w, x, y, z = self._attitude.tolist()
        return (w, x, y, z)

    @property
    def is_trusted(self) -> bool:
        """False while the readings are known to be wrong, and cannot be corrected."""
        self.checks.disagreements()
        state = self.preprocessor.state
        return not (state.corrections.is_untrusted or state.sample.flag_bits & UNTRUSTED)

    @property
    def orientation_covariance(self) -> Floats:
        """(3, 3), rad^2, about the ENU axes."""
        return (self._output.covariance if self.is_trusted else UNKNOWN_ATTITUDE).copy()

    @property
    def gyro_bias(self) -> Vector:
        """rad/s."""
        x, y, z = self._output.gyro_bias.tolist()
        return (x, y, z)

    @property
    def angular_velocity(self) -> Vector:
        """The latest rate with bias, scale and misalignment removed, in rad/s."""
        x, y, z = self._rate.tolist()
        return (x, y, z)

    @property
    def angular_velocity_covariance(self) -> Floats:
        """(3, 3), (rad/s)^2: that of the bias and scale in that rate, without its noise."""
        return self._output.rate_covariance.copy()

    @property
    def noise(self) -> Noise:
        """The measured variances of one gyro and one accelerometer sample."""
        sensor = self._state.sensor
        return Noise(
            max(float(sensor.gyro_variance), _LEAST_NOISE.gyro_variance),
            max(float(sensor.accel_variance), _LEAST_NOISE.accel_variance),
        )

    @property
    def status(self) -> Status:
        return Status(int(self._state.status))

    @property
    def odometry(self) -> OdometryVerdict:
        """What the filter makes of the velocity that it is given."""
        return OdometryVerdict(int(self._state.odometry.verdict))

    @property
    def odometry_faults(self) -> list[OdometryVerdict]:
        """Whatever has been wrong with the velocity at any time. A wrong sign or scale explains
        what looked like slip before it was known."""
        seen = self._state.odometry.verdicts
        faults = [x for x in OdometryVerdict if x > OdometryVerdict.IN_USE and seen >> x & 1]
        explained = {OdometryVerdict.WRONG_SIGN, OdometryVerdict.WRONG_SCALE} & set(faults)
        return [fault for fault in faults if not (explained and fault is OdometryVerdict.SLIPPING)]

    @property
    def skipped(self) -> int:
        """How many samples were not finite, absurdly large, or a lone wild rate."""
        return int(self._state.skipped)

    @property
    def findings(self) -> list[Finding]:
        """What is wrong with the readings' units or gravity, and any sensor that disagrees."""
        return self.checks.unit_findings() + self.checks.disagreements()

    @property
    def calibration(self) -> Calibration:
        """What has been learnt of the sensor. Setting it resets the filter, to go on from there."""
        return self.preprocessor.refined(learnt_calibration(self._state))

    @calibration.setter
    def calibration(self, calibration: Calibration) -> None:
        self._set_up(self.preprocessor.conversion, calibration)

    def _set_up(self, conversion: Conversion, calibration: Calibration) -> None:
        self.preprocessor = Preprocessor(conversion, calibration)
        self.checks = Monitor(self.preprocessor)
        self._reading = self.preprocessor.state.reading.data
        self._new_estimator()

    def _new_estimator(self) -> None:
        preprocessor = self.preprocessor
        self._cell = new_state(self.options, preprocessor.estimator_calibration, self.start_yaw)
        self._kernel_state = (preprocessor.cell, preprocessor.channels, self._cell, self._history)
        self._state = self._cell[0]
        # Views that the kernels write through, kept because finding them in a record is slow.
        self._output = self._state.output
        self._attitude, self._rate = self._output.attitude, self._output.rate

    def _fill(self, estimates: Estimates, arrays: Arrays) -> None:
        done = 0
        for readings in arrays.blocks():
            rows, done = slice(done, done + len(readings)), done + len(readings)
            self.estimate(self.preprocess(readings), estimates.part(rows))

    def _check(self) -> bool:
        """Run the checks, and replay the run if they change the corrections."""
        if is_revised := self.checks.update():
            state = self.preprocessor.state
            self._replay(range(state.run_start, state.taken))
        return is_revised

    def _replay(self, numbers: range) -> None:
        """Start again from these readings, as far as the history still holds them."""
        readings = self._history[np.array(numbers[-_HISTORY:], np.int64) % _HISTORY]
        self.rewind()
        self._history[: len(readings)] = readings
        self.estimate(self.preprocess(readings))


def warn_of(findings: Iterable[Finding], stacklevel: int = 3) -> None:
    """Issue an `InputWarning` for each, by default attributed to the caller's caller."""
    for finding in findings:
        warnings.warn(str(finding), InputWarning, stacklevel=stacklevel)
