"""Estimates that use the whole recording: two passes of the filter, each with its backward pass.

The first learns the sensor and the attitude at the start. The second begins from those, so that
it has no time of settling. A backward pass reaches ten minutes at a time, which bounds the memory;
by then a later sample has nothing to say that the learnt calibration does not hold.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gyrokin_core.errors import InputError
from gyrokin_core.rotations import conjugate, rotate
from gyrokin_core.vectors import Z_AXIS
from imu_fusion.calibration import Calibration
from imu_fusion.estimates import UNKNOWN_ATTITUDE, Estimates, Status
from imu_fusion.estimator import learnt_calibration, new_state, tune
from imu_fusion.kernels import smoothing
from imu_fusion.kernels.sensor import SHORTEST_INTERVAL
from imu_fusion.kernels.state import SIZE
from imu_fusion.kernels.stream import update_many
from imu_fusion.kernels.tuning import SMOOTHING
from imu_fusion.options import Options
from imu_fusion.samples.readings import UNTRUSTED, Fused, Samples

_WINDOW, _LOOKAHEAD = 3000, 1000  # Knots, of which there are about five a second.
_MOST_SAMPLES = 400_000


def smoothed(
    blocks: Callable[[], Iterable[Samples]],
    options: Options,
    calibration: Calibration,
    start_yaw: float = 0.0,
) -> Iterator[Fused]:
    """`blocks()` gives a front end's samples, and is called twice."""
    if options.algorithm != "kalman":
        raise InputError("only the algorithm kalman can smooth")
    first = _Pass(options, calibration, start_yaw)
    start, rest = None, iter(blocks())
    for _, estimates in first.run(rest):
        start = estimates.part(estimates.statuses & Status.INITIALIZED > 0)
        break
    for samples in rest:
        update_many(first.cell, *samples.for_estimator, *Estimates.empty(len(samples.dt)).arrays)
    second = _Pass(options, calibration, start_yaw, first.knots)
    if start and len(start.statuses):
        learnt = learnt_calibration(first.cell[0])
        bias, iron = tuple(start.gyro_biases[0]), calibration.hard_iron
        known = dataclasses.replace(learnt, gyro_bias=bias, hard_iron=iron)
        second = _Pass(options, known, start_yaw, first.knots)
        w, x, y, z = start.quaternions_wxyz[0].tolist()
        second.cell[0].start_up[:] = rotate(conjugate((w, x, y, z)), Z_AXIS)
    return second.run(blocks())


class _Pass:
    def __init__(
        self,
        options: Options,
        calibration: Calibration,
        start_yaw: float,
        knots: np.ndarray | None = None,
    ) -> None:
        self.cell = new_state(options, calibration, start_yaw)
        tune(self.cell[0], SMOOTHING)
        self.knots = (
            np.empty((smoothing.TRACKS, 0, smoothing.KNOT_ROWS, SIZE)) if knots is None else knots
        )
        self._count = self._length = 0
        self._pending: list[Fused] = []

    def run(self, blocks: Iterable[Samples]) -> Iterator[Fused]:
        for samples in blocks:
            self._filter(samples)
            if self._count >= _WINDOW or self._length >= _MOST_SAMPLES:
                yield self._smooth(self._count - min(_LOOKAHEAD, self._count // 3))
        if self._pending:
            yield self._smooth(None)

    def _filter(self, samples: Samples) -> None:
        needed = self._count + int(np.minimum(samples.dt, 1.0).sum() / SHORTEST_INTERVAL * 1.01) + 2
        if needed > self.knots.shape[1]:
            larger = np.empty((smoothing.TRACKS, needed + _WINDOW, *self.knots.shape[2:]))
            larger[:, : self._count] = self.knots[:, : self._count]
            self.knots = larger
        estimates = Estimates.empty(len(samples.dt))
        arrays = (*samples.for_estimator, *estimates.arrays)
        self._count = smoothing.filter_with_knots(
            self.cell, self.knots, self._count, self._length, *arrays
        )
        self._pending.append(Fused(samples, estimates))
        self._length += len(samples.dt)

    def _smooth(self, kept: int | None) -> Fused:
        """Give out the samples before the knot `kept`, or all, and keep the rest for next time."""
        samples = Samples.joined(each.samples for each in self._pending)
        estimates = Estimates.joined(each.estimates for each in self._pending)
        end, self._pending = self._length, []
        smoothed = smoothing.smooth_knots(self.knots, self._count)
        if kept is not None and kept < self._count:
            end = int(smoothed[kept, smoothing.SAMPLE])
            later = slice(end, None)
            self._pending = [Fused(samples.part(later), Estimates.joined([estimates.part(later)]))]
        if self._count:
            filled = (
                estimates.quaternions_wxyz,
                estimates.gyro_biases,
                estimates.angular_velocities,
            )
            smoothing.fill_between(smoothed, samples.dt, *filled)
        kept = self._count if kept is None else kept
        self.knots[:, : self._count - kept] = self.knots[:, kept : self._count]
        self._count, self._length = self._count - kept, self._length - end
        self.knots[smoothing.INERTIAL, : self._count, 0, smoothing.SAMPLE] -= end
        estimates.orientation_covariances[samples.flags & UNTRUSTED > 0] = UNKNOWN_ATTITUDE
        return Fused(samples.part(slice(end)), estimates.part(slice(end)))
