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
from gyrokin_core.records import Record, vector
from gyrokin_core.rotations import from_rotation_vector, rotate
from gyrokin_core.vectors import ZERO, Vector, add, dot, norm, scale, subtract
from imu_fusion.checks.spans import direction, is_one_run, mean_force, stated_step
from imu_fusion.samples.intervals import Intervals

UNDECIDED = 0
# Results for the accelerometer.
IN_SI, FAR_FROM_G, IN_G, IN_MILLI_G, NO_GRAVITY, IN_G_OR_NO_GRAVITY, UNKNOWN_UNIT = range(1, 8)
# Results for the gyro.
IN_RADIANS, IN_DEGREES = 1, 2

DEGREE = math.pi / 180.0

_WINDOW = 8  # intervals
_GYRO_PROOF = 4.0  # The lead in votes after which the gyro is no longer examined.
_FADING = 1.0 - 1.0 / 300.0  # What is left of an accelerometer's vote after an interval.
_FAINT = 0.6  # m/s^2: too little to be gravity in any unit
_CLEAR_SWING = 0.05  # rad of gravity's direction, well above its noise
_LEVEL_SWING = 0.3  # rad by which it may move in a level turn
_LEAST_JITTER = 0.05  # rad/s, well above the noise of any gyro
_FASTEST_BY_HAND = 15.0  # rad/s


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
    jitter: float  # The fading share of windows with a jitter that the accelerometer did not feel.
    # The fastest rate that lasted through a level window with no vote. It is infinite after any
    # other sign of deg/s. Such signs convert nothing, and only make the user state the unit.
    unexplained_rate: float


@jit_part
def restart(accel: AccelDetector, gyro: GyroDetector) -> None:
    """After a break in time, when a driver may have been set up anew, let results change soon."""
    gyro.for_radians, gyro.for_degrees, accel.was_si = 0.0, 0.0, False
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
def is_proven(detector: GyroDetector) -> bool:
    return abs(detector.for_radians - detector.for_degrees) >= _GYRO_PROOF


@jit_part
def examine_rates(detector: GyroDetector, intervals: Intervals, end: int) -> None:
    """Vote on the window, if any, that ends with the interval of this number.

    Each figure is the window's worst, and distances are between unit vectors.
    """
    start = end - _WINDOW
    if start % _WINDOW or is_proven(detector) or not is_one_run(intervals, start, end):
        return
    first_up = up_by_radians = up_by_degrees = direction(mean_force(intervals, start))
    swing, by_radians, by_degrees, force_error, least_rate = 0.0, 0.0, 0.0, 0.0, math.inf
    violent_intervals = 0
    for number in range(start + 1, end + 1):
        turn, duration = stated_step(intervals, number)
        up_by_radians = rotate(from_rotation_vector(scale(turn, -1.0)), up_by_radians)
        up_by_degrees = rotate(from_rotation_vector(scale(turn, -DEGREE)), up_by_degrees)
        force, row = mean_force(intervals, number), number % len(intervals.run)
        swing = max(swing, norm(subtract(direction(force), first_up)))
        by_radians = max(by_radians, norm(subtract(direction(force), up_by_radians)))
        by_degrees = max(by_degrees, norm(subtract(direction(force), up_by_degrees)))
        rms = math.sqrt(intervals.square[row] / intervals.duration[row])
        force_error = max(force_error, 1.0 - norm(force) / GRAVITY, rms / GRAVITY - 1.0)
        least_rate = min(least_rate, norm(turn) / duration)
        violent_intervals += norm(turn) > _FASTEST_BY_HAND * duration

    tolerance = 0.4 * swing if swing > _CLEAR_SWING else 0.0
    detector.for_radians *= 0.95  # So that rare flukes never add up.
    detector.for_degrees *= 0.95
    if by_radians < tolerance:
        detector.for_radians += 1.0
    elif by_degrees < min(tolerance, 0.2 * by_radians):
        detector.for_degrees += 1.0
    elif by_radians > 1.0 and by_degrees < 0.25 and force_error < 0.1 and least_rate > 0.3:
        # In rad/s the sensor would have tipped over, yet a steady 1 g has stayed where it was. A
        # level spin cannot do that: a force within 10% of g leans at most 25 degrees off the axis.
        # Nor can one wild sample, as the rate has lasted.
        detector.for_degrees += 0.5
    elif swing < _LEVEL_SWING:
        detector.unexplained_rate = max(detector.unexplained_rate, least_rate)
    detector.jitter += 0.1 * (_is_jitter_unfelt(intervals, start) - detector.jitter)
    leans_to_degrees = detector.for_degrees > 0.6 + detector.for_radians
    is_violent = 2 * violent_intervals > _WINDOW
    if leans_to_degrees or is_violent or detector.jitter > 0.65:
        detector.unexplained_rate = math.inf
    if detector.for_degrees > 1.5 + 2.0 * detector.for_radians:
        detector.result = IN_DEGREES
    elif detector.for_radians > 1.5 + 2.0 * detector.for_degrees:
        detector.result = IN_RADIANS


@jit_part
def _is_jitter_unfelt(intervals: Intervals, start: int) -> bool:
    """Whether the rates jitter about every axis by more than the force could fail to show.

    By second differences, real motion gives up to 0.2 rad/s for each m/s^2, and deg/s 0.5 or more.
    """
    x = y = z = of_force = 0.0
    for number in range(start + 1, start + _WINDOW):
        rates = _second_difference(intervals.stated_angle, intervals.duration, number)
        forces = _second_difference(intervals.delta_velocity, intervals.duration, number)
        x, y, z = x + rates[0] ** 2, y + rates[1] ** 2, z + rates[2] ** 2
        of_force += dot(forces, forces) / 3.0
    return min(x, y, z) > max(0.4**2 * of_force, _WINDOW * _LEAST_JITTER**2)


@jit_part
def _second_difference(integrals: Floats, durations: Floats, number: int) -> Vector:
    total = ZERO
    for offset, weight in ((-1, 1.0), (0, -2.0), (1, 1.0)):
        row = (number + offset) % len(durations)
        total = add(total, scale(vector(integrals[row]), weight / durations[row]))
    return total
