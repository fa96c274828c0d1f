"""Whether the gyro, the accelerometer and the magnetometer agree.

Gravity and the Earth's field are fixed in the world, so over a span of time the rates must turn
each from where it was to where it is. Where they do not, other hypotheses are tried: a gyro of
another scale, or a sensor with its axes swapped or reversed. Acceleration and magnets leave
residuals too, so a sensor is named only when one hypothesis explains most of the large residuals,
and spoils hardly any span that fitted. Residuals are given as a share of the vector's change.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from gyrokin_core.arrays import Floats, Ints
from gyrokin_core.jit import jit
from gyrokin_core.records import store, vector
from gyrokin_core.rotations import IDENTITY, from_rotation_vector, multiply, to_matrix
from gyrokin_core.vectors import dot
from imu_fusion.calibration import Calibration
from imu_fusion.checks.findings import Finding, Severity
from imu_fusion.checks.spans import Spans

_FEWEST_WINS = 8
_PROBES = 8
_LEAST_RESIDUAL = 0.07  # Less is within what the filter learns.
_BETTER = 2.5  # How many times smaller a hypothesis must make the residual, to win a span.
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
_SCALED = np.r_[0, len(AXES) : len(_GYRO_HYPOTHESES)]

_Residuals = Callable[[Ints, Ints], Floats]
"""Given the numbers of some hypotheses and some spans, a residual for each pair."""


def compare(gravity: Spans, field: Spans, calibration: Calibration) -> list[Finding]:
    """The sensor that disagrees, if one does, and the remedy."""
    gyros = _GYRO_HYPOTHESES @ calibration.gyro_matrix

    def by_gravity(hypotheses: Ints, rows: Ints) -> Floats:
        return _gravity_residuals(gravity, rows, gyros[hypotheses])

    def by_field(hypotheses: Ints, rows: Ints) -> Floats:
        turns = integrate(gyros[_SCALED[hypotheses]], field.steps[rows])
        return _field_residuals(field.before[None, rows], field.after[None, rows], turns)

    def by_field_axes(hypotheses: Ints, rows: Ints) -> Floats:
        remapping = AXES[hypotheses].swapaxes(1, 2)
        before, after = field.before[rows] @ remapping, field.after[rows] @ remapping
        return _field_residuals(before, after, integrate(gyros[:1], field.steps[rows]))

    if best := _best_hypothesis(by_gravity, len(gyros), gravity.count):
        return [_blame_gyro(best, "gravity")]
    is_level = gravity.count < _FEWEST_WINS
    if is_level and (best := _best_hypothesis(by_field, len(_SCALED), field.count)):
        return [_blame_gyro(_SCALED[best], "the field")]
    if best := _best_hypothesis(by_field_axes, len(AXES), field.count):
        residuals = by_field_axes(np.arange(len(AXES)), np.arange(field.count))
        return [_blame_magnetometer(best, residuals)]
    return []


def confirms_rates(gravity: Spans, calibration: Calibration) -> bool:
    """Whether gravity has turned as the rates say in enough of the spans."""
    as_given = np.array([calibration.gyro_matrix])
    residuals = _gravity_residuals(gravity, np.arange(gravity.count), as_given)
    return bool(np.sum(residuals < 0.25) >= max(_FEWEST_WINS, 0.5 * gravity.count))


def integrate(matrices: Floats, steps: Floats) -> Floats:
    """(matrices, spans, 3, 3): for each matrix K and span of rotation vectors, how the rotations
    K step turn a vector that is fixed in the world, in the sensor's axes."""
    turns = np.empty((len(matrices), len(steps), 3, 3))
    _fill(matrices, steps, turns)
    return turns


@jit
def _fill(matrices: Floats, steps: Floats, turns: Floats) -> None:
    for index, span in np.ndindex(len(matrices), len(steps)):
        matrix, turn = matrices[index], IDENTITY
        x, y, z = vector(matrix[0]), vector(matrix[1]), vector(matrix[2])
        for row in range(steps.shape[1]):
            step = vector(steps[span, row])
            back = (-dot(x, step), -dot(y, step), -dot(z, step))
            turn = multiply(from_rotation_vector(back), turn)
        for axis, values in enumerate(to_matrix(turn)):
            store(turns[index, span, axis], values)


def _gravity_residuals(spans: Spans, rows: Ints, gyro_matrices: Floats) -> Floats:
    before, after = spans.before[rows], spans.after[rows]
    predicted = np.einsum("hsij,sj->hsi", integrate(gyro_matrices, spans.steps[rows]), before)
    changes = np.linalg.norm(after - before, axis=1)
    residuals: Floats = np.linalg.norm(predicted - after, axis=2) / changes
    return residuals


def _field_residuals(before: Floats, after: Floats, turns: Floats) -> Floats:
    """Those of after - h = turn (before - h), at the least-squares hard iron h."""
    errors = after[..., None] - turns @ before[..., None]
    slopes = np.eye(3) - turns
    transposed = slopes.swapaxes(2, 3)
    normal = np.sum(transposed @ slopes, axis=1) + 1e-3 * np.eye(3)
    iron = np.linalg.solve(normal, np.sum(transposed @ errors, axis=1))
    changes = np.maximum(np.linalg.norm(after - before, axis=2), 1e-100)
    errors = (errors - slopes @ iron[:, None])[..., 0]
    residuals: Floats = np.linalg.norm(errors, axis=2) / changes
    return residuals


def _best_hypothesis(residuals_of: _Residuals, hypotheses: int, spans: int) -> int:
    """The hypothesis that clearly beats hypothesis 0, which is that nothing is wrong; else 0."""
    if spans < _FEWEST_WINS:
        return 0
    every_span = np.arange(spans)
    (plain,) = residuals_of(np.array([0]), every_span)
    is_large = plain > _LEAST_RESIDUAL
    if is_large.sum() < _FEWEST_WINS:
        return 0
    # To save time, a hypothesis is followed up only if it wins a quarter of a few probes.
    probes = np.flatnonzero(is_large)[np.linspace(0, is_large.sum() - 1, _PROBES).astype(int)]
    probed = residuals_of(np.arange(hypotheses), probes)
    candidates = np.flatnonzero(np.mean(_BETTER * probed < plain[probes], axis=1) >= 0.25)
    residuals = residuals_of(candidates, every_span)
    wins = np.sum(is_large & (_BETTER * residuals < plain), axis=1)
    losses = np.sum((residuals > _LEAST_RESIDUAL) & (_BETTER * plain < residuals), axis=1)
    is_clear = (wins >= _FEWEST_WINS) & (wins > is_large.sum() - wins + 10 * losses)
    if not is_clear.any():
        return 0
    typical = np.where(is_clear, np.mean(np.minimum(residuals, 1.0), axis=1), math.inf)
    return int(candidates[np.argmax(typical <= 1.05 * typical.min())])


def _blame_gyro(hypothesis: int, witness: str) -> Finding:
    if hypothesis < len(AXES):
        cause = (
            f"the gyro's axes are not the accelerometer's: gravity turns as if the rates were "
            f"{_spell(AXES[hypothesis])}; fix the driver, or for a log, reorder --gyro"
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


def _blame_magnetometer(hypothesis: int, residuals: Floats) -> Finding:
    """No mounting is advised: turning cannot tell a field from its opposite, but its dip can."""
    typical = np.median(residuals, axis=1)
    if np.sum(typical < _BETTER * typical[hypothesis]) > 2:
        symptom = ", or the gyro's vertical axis is reversed: the field turns the wrong way"
    else:
        axes = AXES[hypothesis] * np.linalg.det(AXES[hypothesis])
        symptom = f": the field turns as if it were {_spell(axes)}, or the opposite of that"
    cause = (
        f"the magnetometer's axes are not the gyro's{symptom}; "
        "`imu-fusion calibrate` finds the axes from turns about all three"
    )
    return Finding("magnetometer axes", Severity.WARNING, cause)


def _spell(axes: Floats) -> str:
    """A matrix that swaps and reverses axes, as `(y, x, -z)`."""
    names = (("-" if row.sum() < 0 else "") + "xyz"[np.abs(row).argmax()] for row in axes)
    return f"({', '.join(names)})"
