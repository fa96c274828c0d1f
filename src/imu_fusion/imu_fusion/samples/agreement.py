"""Whether the gyro, the accelerometer and the magnetometer tell the same story.

Gravity and the earth's field are fixed in the world, so over a span of a second or two the rates
must carry each from where it was to where it is. Where they miss, rival hypotheses are tried: a
gyro of another scale, or a sensor with its axes swapped or reversed. Acceleration and magnets make
single spans miss too, so a sensor is accused only when one rival explains most of the misses, and
spoils hardly any span that fitted.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from gyrokin_core.arrays import Floats, Ints
from gyrokin_core.jit import jit
from gyrokin_core.records import store, vector
from gyrokin_core.rotations import (
    IDENTITY,
    from_matrix,
    from_rotation_vector,
    multiply,
    to_matrix,
    to_rpy,
)
from gyrokin_core.vectors import dot
from imu_fusion.calibration import Calibration
from imu_fusion.samples.findings import Finding, Severity
from imu_fusion.samples.readings import DOUBTED, Samples
from imu_fusion.samples.units import GRAVITY

_INTERVAL = 0.1  # s over which readings are averaged
_SPAN, _STRIDE = 15, 4  # intervals
_MOST_SPANS = 200  # Of each sensor; by then the matter is decided.
_FEWEST_WINS = 8
_LEAST_SWING = 0.3  # rad
_CALM = 0.1  # The share by which the force may differ from g, at a span's ends.
_LEAST_MISS = 0.07  # Of the swing. Less is within what the filter learns.
_BETTER = 2.5  # How many times closer a hypothesis must come, to win a span.
_GROSS = 1.3  # A scale beyond this, either way, leaves no usable attitude.

# Every way to swap and reverse three axes, the identity first and the plainest early.
AXES = np.array(
    sorted(
        (
            np.eye(3)[list(order)] * np.array(signs)[:, None]
            for order in itertools.permutations(range(3))
            for signs in itertools.product((1.0, -1.0), repeat=3)
        ),
        key=lambda axes: (np.sum(np.diag(axes) == 0.0), np.sum(axes < 0.0)),
    )
)
_SCALES = np.r_[2.0 ** (np.r_[-40:-1, 2:41] / 20.0), 0.1, 10.0, 0.01, 100.0, 1 / 57.3, 57.3]
_GYRO_HYPOTHESES = np.concatenate([AXES, np.eye(3) / _SCALES[:, None, None]])


class _Span(NamedTuple):
    """A vector at both ends of a span, and the turn between them under each hypothesis."""

    before: Floats
    after: Floats
    turns: Floats
    """(hypotheses, 3, 3): after = turn @ before, for a vector that is fixed in the world."""


class Agreement:
    """Watches samples go by, and names the sensor that disagrees with the others."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._pending = np.empty((0, 11))  # The samples that later spans need.
        self._gravity_misses: list[Floats] = []
        self._fields: list[_Span] = []

    def add(self, samples: Samples) -> None:
        """Take the next block."""
        has_field = ~np.isnan(samples.mag[:, 0])
        needs_fields = len(self._fields) < _MOST_SPANS and has_field.any()
        if len(self._gravity_misses) >= _MOST_SPANS and not needs_fields:
            return
        given, dt = self._calibration, np.minimum(samples.dt, 1.0)[:, None]
        rates = (samples.gyr - given.gyro_bias) @ np.transpose(given.gyro_matrix)
        rates[np.isinf(samples.dt) | (samples.flags & DOUBTED > 0)] = np.nan
        fields = np.where(has_field[:, None], samples.mag, 0.0)
        table = np.column_stack([dt, rates * dt, samples.acc * dt, fields, has_field])
        table = np.vstack([self._pending, table])
        ticks = (np.cumsum(table[:, 0]) - 0.5 * table[:, 0]) // _INTERVAL
        starts = np.flatnonzero(np.diff(ticks, prepend=-1.0))
        firsts = np.arange(0, len(starts) - _SPAN - 1, _STRIDE)
        if len(firsts):
            self._examine(np.add.reduceat(table, starts), firsts)
        self._pending = table[starts[firsts[-1] + _STRIDE] :] if len(firsts) else table[-50_000:]

    @property
    def confirms_rates(self) -> bool:
        """Whether gravity has turned often enough as the rates say, for them to be right."""
        misses = np.array([each[0] for each in self._gravity_misses])
        return bool(np.sum(misses < 0.25) >= max(_FEWEST_WINS, 0.5 * len(misses)))

    @property
    def findings(self) -> list[Finding]:
        """The sensor that disagrees, if one does, and the remedy."""
        if rival := _winner(np.array(self._gravity_misses).T):
            return [_blame_gyro(rival, "gravity")]
        if len(self._fields) < _FEWEST_WINS:
            return []
        before, after, turns = map(np.array, zip(*self._fields, strict=True))
        turns = turns.swapaxes(0, 1)
        if len(self._gravity_misses) < _FEWEST_WINS:  # As on level ground.
            scaled = np.r_[0, len(AXES) : len(turns)]
            if rival := _winner(_field_misses(before[None], after[None], turns[scaled])):
                return [_blame_gyro(scaled[rival], "the field")]
        remapped = (vectors @ AXES.swapaxes(1, 2) for vectors in (before, after))
        misses = _field_misses(*remapped, turns[:1])  # type: ignore[call-arg]
        return [_blame_magnetometer(rival, misses)] if (rival := _winner(misses)) else []

    def _examine(self, sums: Floats, firsts: Ints) -> None:
        """Take the spans that begin at these intervals, if anything turned in them."""
        elapsed, angles, impulses, fields, counts = np.split(sums, [1, 4, 7, 10], axis=1)
        steps = 0.5 * (angles[1:] + angles[:-1])  # From the middle of one interval to the next.
        lasts = firsts + _SPAN
        with np.errstate(invalid="ignore", divide="ignore"):
            strengths = np.linalg.norm(impulses, axis=1, keepdims=True)
            calm = np.abs(strengths / elapsed / GRAVITY - 1.0) < _CALM
            ups, fields = np.where(calm, impulses / strengths, np.nan), fields / counts
        swings = np.linalg.norm(ups[lasts] - ups[firsts], axis=1)
        turned = np.linalg.norm(steps[firsts[:, None] + np.arange(_SPAN)].sum(axis=1), axis=1)
        shows_gravity = (swings > _LEAST_SWING) & np.isfinite(turned)
        shows_field = (turned > _LEAST_SWING) & np.isfinite(fields[firsts, 0] + fields[lasts, 0])
        for index in np.flatnonzero(shows_gravity | shows_field):
            first, last = firsts[index], lasts[index]
            for_gravity = shows_gravity[index] and len(self._gravity_misses) < _MOST_SPANS
            for_field = shows_field[index] and len(self._fields) < _MOST_SPANS
            if for_gravity or for_field:
                turns = integrate(_GYRO_HYPOTHESES, steps[first:last])
            if for_gravity:
                misses = np.linalg.norm(turns @ ups[first] - ups[last], axis=1)
                self._gravity_misses.append(misses / swings[index])
            if for_field:
                self._fields.append(_Span(fields[first], fields[last], turns))


@jit
def integrate(hypotheses: Floats, steps: Floats) -> Floats:
    """For each matrix K, what the rotation vectors K step do to a fixed vector, in sensor axes."""
    turns = np.empty_like(hypotheses)
    for index in range(len(hypotheses)):
        x, y, z = (
            vector(hypotheses[index, 0]),
            vector(hypotheses[index, 1]),
            vector(hypotheses[index, 2]),
        )
        turn = IDENTITY
        for row in range(len(steps)):
            step = vector(steps[row])
            turn = multiply(
                from_rotation_vector((-dot(x, step), -dot(y, step), -dot(z, step))), turn
            )
        for axis, values in enumerate(to_matrix(turn)):
            store(turns[index, axis], values)
    return turns


def _field_misses(before: Floats, after: Floats, turns: Floats) -> Floats:
    """(hypotheses, spans): how far after - h = turn (before - h) misses, at the best offset h."""
    residuals = after[..., None] - turns @ before[..., None]
    slopes = np.eye(3) - turns
    transposed = slopes.swapaxes(2, 3)
    normal = np.sum(transposed @ slopes, axis=1) + 1e-3 * np.eye(3)
    iron = np.linalg.solve(normal, np.sum(transposed @ residuals, axis=1))
    swings = np.maximum(np.linalg.norm(after - before, axis=2), 1e-300)
    misses: Floats = np.linalg.norm((residuals - slopes @ iron[:, None])[..., 0], axis=2) / swings
    return misses


def _winner(misses: Floats) -> int:
    """The hypothesis that clearly beats the first, by its (hypotheses, spans) misses; else 0."""
    if not misses.size:
        return 0
    plain = misses[0]
    missed = plain > _LEAST_MISS
    wins = np.sum(missed & (_BETTER * misses < plain), axis=1)
    losses = np.sum((misses > _LEAST_MISS) & (_BETTER * plain < misses), axis=1)
    unexplained = np.sum(missed & (_BETTER * misses >= plain), axis=1)
    clear = (wins >= _FEWEST_WINS) & (wins > unexplained + 10 * losses)
    typical = np.where(clear, np.mean(np.minimum(misses, 1.0), axis=1), math.inf)
    return int(np.argmax(typical <= 1.05 * typical.min())) if clear.any() else 0


def _blame_gyro(hypothesis: int, witness: str) -> Finding:
    if hypothesis < len(AXES):
        cause = (
            f"the gyro's axes are not the accelerometer's: gravity turns as if the rates were "
            f"{_spell(AXES[hypothesis])}; mend the driver, or for a log, reorder --gyro"
        )
        return Finding("gyro axes", Severity.FATAL, cause)
    scale = _SCALES[hypothesis - len(AXES)]
    is_gross = not 1.0 / _GROSS < scale < _GROSS
    remedy = "check the gyro's range and unit in the driver, and the stamps"
    cause = (
        f"the gyro reads about {scale:.2g} times the turning that {witness} shows; "
        f"{remedy if is_gross else 'run `imu-fusion calibrate`, and set calibration_file'}"
    )
    is_certain = is_gross and witness == "gravity"
    return Finding("gyro scale", Severity.FATAL if is_certain else Severity.WARNING, cause)


def _blame_magnetometer(hypothesis: int, misses: Floats) -> Finding:
    """Turning cannot tell a field from its opposite, so of the two the rotation is named."""
    cause = "the magnetometer's axes are not the gyro's"
    typical = np.median(misses, axis=1)
    if np.sum(typical < _BETTER * typical[hypothesis]) > 2:
        cause += (
            ", or the gyro's vertical axis is reversed: the field turns the wrong way; "
            "`imu-fusion calibrate` finds the axes from turns about all three"
        )
        return Finding("magnetometer axes", Severity.WARNING, cause)
    axes = AXES[hypothesis] * np.linalg.det(AXES[hypothesis])
    x, y, z = map(tuple, axes.tolist())
    angles = ", ".join(f"{angle + 0.0:.4f}" for angle in to_rpy(from_matrix((x, y, z))))
    cause += (
        f": the field turns as if it were {_spell(axes)}, or the opposite of that; "
        f"run `imu-fusion calibrate`, or set mag_rpy to [{angles}]"
    )
    return Finding("magnetometer axes", Severity.WARNING, cause)


def _spell(axes: Floats) -> str:
    """A matrix that swaps and reverses axes, as `(y, x, -z)`."""
    names = ("-" * int(row.sum() < 0) + "xyz"[np.abs(row).argmax()] for row in axes)
    return f"({', '.join(names)})"
