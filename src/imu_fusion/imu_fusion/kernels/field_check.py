"""Whether the field turns as the gyro says that it must, which it does not if its axes are wrong.

When the sensor turns, a field m with hard iron h changes by D (m - h), where D + I is the inverse
of that turn. So over steps of some degrees, the change that is measured is correlated with D m,
once all that D h can explain has been taken out of both. A sound field gives nearly 1, whatever
its iron; swapped or reversed axes give 1/3 at most.
"""

import math

from gyrokin_core import rotations
from gyrokin_core.jit import jit_part
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Vector, dot, norm, subtract
from imu_fusion.kernels import symmetric
from imu_fusion.kernels.state import FieldCheck

_STEP = (math.cos(0.5 * 0.4), math.cos(0.5 * 1.2))  # Of half the turn: from 0.4 to 1.2 rad.
_LARGEST_DRIFT = 0.1  # rad
_STEADY_STRENGTH = 1.1  # A step over which it changes more may have passed a magnet.
_KEPT = 0.975  # Of the sums, at each step.
_ENOUGH_STEPS = (6.0, 16.0)  # To reject a field that turns the wrong way, and any other.
_REVERSED, _UNRELATED, _SOUND = -0.6, 0.4, 0.7
_PREDICTED, _MEASURED = 3, 4  # In `moments`, after the three columns of D.


@jit_part(inline=False)
def review(check: FieldCheck, attitude: Quaternion, field: Vector, drift: float) -> None:
    """Take the field that was read at this attitude, in units of about its strength.

    `drift` is how far, in rad, the gyro's bias may have turned the attitude since the last call.
    """
    check.drift += drift
    turn = rotations.multiply(rotations.conjugate(attitude), quaternion(check.attitude))
    is_sure = check.drift < _LARGEST_DRIFT
    if is_sure and abs(turn[0]) > _STEP[0]:
        return
    strengths = norm(field), norm(vector(check.field))
    if is_sure and abs(turn[0]) > _STEP[1] and max(strengths) < _STEADY_STRENGTH * min(strengths):
        _add_step(check, turn, field)
        correlation = _correlation(check)
        if check.steps > _ENOUGH_STEPS[1]:
            check.rejected = correlation < (_SOUND if check.rejected else _UNRELATED)
        elif check.steps > _ENOUGH_STEPS[0]:
            check.rejected |= correlation < _REVERSED
    check.drift = 0.0
    store(check.attitude, attitude)
    store(check.field, field)


@jit_part
def _add_step(check: FieldCheck, turn: Quaternion, field: Vector) -> None:
    before = vector(check.field)
    predicted, measured = subtract(rotations.rotate(turn, before), before), subtract(field, before)
    x, y, z = symmetric.plus(
        rotations.to_matrix(rotations.conjugate(turn)), symmetric.IDENTITY, -1.0
    )
    columns = (x, y, z, predicted, measured)
    weight = 1.0 / (0.1 + dot(measured, measured))  # A passing magnet counts as one step at most.
    check.steps = _KEPT * check.steps + 1.0
    for row in range(5):
        for column in range(5):
            product = weight * dot(columns[row], columns[column])
            check.moments[row, column] = _KEPT * check.moments[row, column] + product


@jit_part
def _correlation(check: FieldCheck) -> float:
    moments = check.moments
    inverse, _ = symmetric.invert(
        symmetric.plus(symmetric.block(moments, 0), symmetric.IDENTITY, 1e-3)
    )
    predicted, measured = vector(moments[_PREDICTED]), vector(moments[_MEASURED])
    by_predicted, by_measured = (
        symmetric.times(inverse, predicted),
        symmetric.times(inverse, measured),
    )
    shared = moments[_PREDICTED, _MEASURED] - dot(predicted, by_measured)
    size = moments[_PREDICTED, _PREDICTED] - dot(predicted, by_predicted)
    size *= moments[_MEASURED, _MEASURED] - dot(measured, by_measured)
    return float(shared / math.sqrt(max(size, 1e-12)))
