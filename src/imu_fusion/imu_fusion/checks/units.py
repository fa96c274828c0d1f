"""Detects the readings' units, and whether gravity has been removed from them.

The norm of the specific force in each interval is a vote on the accelerometer. Each window of eight
intervals may be a vote on the gyro: the upward direction u obeys du/dt = u x rate, so the rates in
the right unit predict how gravity turns. The size of the rates alone never decides, because a top
in rad/s and a robot in deg/s give the same numbers. A result stands until another has twice its
votes.
"""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Floats3, Record, store, vector
from gyrokin_core.rotations import from_rotation_vector, rotate
from gyrokin_core.vectors import Vector, add, norm, scale, subtract
from imu_fusion.samples.intervals import Intervals

UNDECIDED = 0
# Results for the accelerometer.
IN_SI, FAR_FROM_G, IN_G, IN_MILLI_G, NO_GRAVITY, IN_G_OR_NO_GRAVITY, UNKNOWN_UNIT = range(1, 8)
# Results for the gyro.
IN_RADIANS, IN_DEGREES = 1, 2

DEGREE = math.pi / 180.0
GYRO_PROOF = 4.0
"""The lead in votes after which the gyro is no longer examined."""

_WINDOW = 8  # intervals
_FADING = 1.0 - 1.0 / 300.0  # What is left of an accelerometer's vote after an interval.
_FAINT = 0.6  # m/s^2: too little to be gravity in any unit
_CLEAR_SWING = 0.05  # rad of gravity's direction, well above its noise
_LEVEL_SWING = 0.3  # rad by which it may move in a level turn
_FASTEST_BY_HAND = 15.0  # rad/s, through a whole window; so violent a motion often gives no vote.


class AccelDetector(Record):
    result: int
    votes: Annotated[Floats, (UNKNOWN_UNIT + 1,)]
    last_vote: int
    streak: int  # How many intervals before the last voted as it did.
    is_confirmed: bool  # Whether the result has had a whole window's streak, as at rest.
    was_si: bool  # Whether IN_SI has been confirmed since the last break in time.
    strength: float  # The force's norm, in the last interval that voted for the result.
    against_up: float  # The fading share of intervals whose force opposed the device's own up.


class GyroDetector(Record):
    result: int
    for_radians: float
    for_degrees: float
    unexplained_rate: float  # The fastest that lasted through a window and gave no vote.
    last_angle: Floats3
    # The window so far. Distances are between unit vectors, and the largest is kept.
    length: int
    first_up: Floats3
    up_by_radians: Floats3  # That direction, propagated by the rates in either unit.
    up_by_degrees: Floats3
    swing: float  # The measured direction's distance from the first,
    radians_residual: float  # and from each of the propagated ones.
    degrees_residual: float
    force_error: float  # How far the force's mean or RMS is from g, as a share of it.
    least_rate: float


@jit_part
def restart(accel: AccelDetector, gyro: GyroDetector) -> None:
    """After a break in time, when a driver may have been set up anew, let results change soon."""
    gyro.length, gyro.for_radians, gyro.for_degrees, accel.was_si = 0, 0.0, 0.0, False
    for result in range(len(accel.votes)):
        accel.votes[result] = min(accel.votes[result], float(_WINDOW))


@jit_part
def examine_force(detector: AccelDetector, intervals: Intervals, row: int) -> None:
    strength = norm(vector(intervals.stated_delta_velocity[row])) / intervals.duration[row]
    along_up = intervals.along_up[row] / intervals.duration[row]
    vote = _classify(strength, along_up)
    detector.streak = detector.streak + 1 if vote == detector.last_vote else 0
    detector.last_vote = vote
    if vote != IN_SI and detector.was_si and strength > 0.0:
        vote = FAR_FROM_G  # The unit is known, so this is real, as in a fall or a centrifuge.
    elif vote != IN_SI and not detector.streak:
        vote = IN_G_OR_NO_GRAVITY  # Motion without gravity passes through 1 too, but does not stay.
    votes, is_ambiguous = detector.votes, vote == IN_G_OR_NO_GRAVITY
    for result in range(len(votes)):
        votes[result] *= _FADING
    votes[vote] += 0.25 if is_ambiguous else 1.0
    has_won = votes[vote] > max(2.0 * votes[detector.result], 0.6 * _WINDOW)
    if has_won and not (is_ambiguous and detector.is_confirmed):
        detector.result, detector.is_confirmed = vote, False
    if vote == detector.result:
        detector.is_confirmed |= detector.streak >= _WINDOW
        detector.was_si |= detector.is_confirmed and vote == IN_SI
        detector.strength = strength
    detector.against_up += 0.15 * ((along_up < 0.0) - detector.against_up)


@jit_part
def _classify(strength: float, along_up: float) -> int:
    """The result that one interval's force suggests. `along_up` is NaN if up is unknown."""
    if 0.6 * GRAVITY < strength < 8.0 * GRAVITY:
        return IN_SI
    if strength > GRAVITY:
        return IN_MILLI_G if 700.0 < strength < 1400.0 else UNKNOWN_UNIT
    if strength < _FAINT or abs(along_up) < 0.5 * strength:
        return NO_GRAVITY
    return IN_G if 0.8 < strength < 1.25 else IN_G_OR_NO_GRAVITY


@jit_part
def examine_rates(detector: GyroDetector, intervals: Intervals, row: int) -> None:
    """Propagate gravity from the middle of the last interval to the middle of this one."""
    if abs(detector.for_radians - detector.for_degrees) >= GYRO_PROOF:
        return
    duration, angle = intervals.duration[row], vector(intervals.stated_angle[row])
    force = scale(vector(intervals.delta_velocity[row]), 1.0 / duration)
    up = scale(force, 1.0 / max(norm(force), 1e-9))
    turn = scale(add(angle, vector(detector.last_angle)), -0.5)
    store(detector.last_angle, angle)
    if detector.length:
        by_radians = _propagate(detector.up_by_radians, turn, up)
        by_degrees = _propagate(detector.up_by_degrees, scale(turn, DEGREE), up)
        detector.radians_residual = max(detector.radians_residual, by_radians)
        detector.degrees_residual = max(detector.degrees_residual, by_degrees)
        detector.swing = max(detector.swing, norm(subtract(up, vector(detector.first_up))))
        mean, rms = norm(force) / GRAVITY, math.sqrt(intervals.square[row] / duration) / GRAVITY
        detector.force_error = max(detector.force_error, 1.0 - mean, rms - 1.0)
        detector.least_rate = min(detector.least_rate, norm(angle) / duration)
    if detector.length == _WINDOW:
        _vote_on_rates(detector)
    if detector.length % _WINDOW == 0:
        _begin_window(detector, up)
    detector.length += 1


@jit_part
def _propagate(direction: Floats, turn: Vector, measured: Vector) -> float:
    """Turn a direction by a rotation vector, and return its distance from the measured one."""
    store(direction, rotate(from_rotation_vector(turn), vector(direction)))
    return norm(subtract(vector(direction), measured))


@jit_part
def _begin_window(detector: GyroDetector, up: Vector) -> None:
    for direction in (detector.first_up, detector.up_by_radians, detector.up_by_degrees):
        store(direction, up)
    detector.length, detector.least_rate = 0, math.inf
    detector.swing = detector.force_error = 0.0
    detector.radians_residual = detector.degrees_residual = 0.0


@jit_part
def _vote_on_rates(detector: GyroDetector) -> None:
    by_radians, by_degrees = detector.radians_residual, detector.degrees_residual
    tolerance = 0.4 * detector.swing if detector.swing > _CLEAR_SWING else 0.0
    detector.for_degrees *= 0.95  # So that rare flukes never add up.
    if by_radians < tolerance:
        detector.for_radians += 1.0
    elif by_degrees < min(tolerance, 0.2 * by_radians):
        detector.for_degrees += 1.0
    elif by_radians > 1.0 and by_degrees < 0.25 and detector.force_error < 0.1:
        # In rad/s the sensor would have tipped over, yet a steady 1 g has stayed where it was. A
        # level spin cannot do that: a force within 10% of g leans at most 25 degrees off the axis.
        detector.for_degrees += 0.5
    elif detector.swing < _LEVEL_SWING or detector.least_rate > _FASTEST_BY_HAND:
        detector.unexplained_rate = max(detector.unexplained_rate, detector.least_rate)
    if detector.for_degrees > 1.5 + 2.0 * detector.for_radians:
        detector.result = IN_DEGREES
    elif detector.for_radians > 1.5 + 2.0 * detector.for_degrees:
        detector.result = IN_RADIANS
