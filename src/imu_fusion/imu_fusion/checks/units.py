"""Detects the readings' units, and whether gravity has been removed from them.

The norm of the specific force in each interval is a vote on the accelerometer. Each window of eight
intervals may be a vote on the gyro: the upward direction u obeys du/dt = u x rate, so the rates in
the right unit predict how gravity turns. The size of the rates alone never decides, because a top
in rad/s and a robot in deg/s give the same numbers. A result stands until another has twice its
votes.

Where acceleration hides that turning, rad/s can still be refuted. In axes that do not rotate, the
mean force on a sensor that is not falling is at least g. Rates that are 57 times too large scatter
the force over all directions, and its mean shrinks. A level spin leaves its vertical part whole.
"""

import math
from typing import Annotated, NamedTuple

from gyrokin_core.arrays import Floats
from gyrokin_core.constants import GRAVITY
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Record, vector
from gyrokin_core.rotations import IDENTITY, from_rotation_vector, multiply, rotate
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
_MARGIN = 2.0  # Rates this many times smaller must fall too, so that a wrong range is not deg/s.
_LEAST_RATE = 0.3  # rad/s that must last through a window, as one wild sample does not
_BLURRING_RATE = 10.0  # rad/s, above which gravity averages out of a wheel's intervals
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


class _Window(NamedTuple):
    """What one window shows. Distances are between unit vectors, and the window's largest."""

    swing: float  # How far the force's direction moved,
    by_radians: float  # and how far it was from where the rates in each unit carried it.
    by_degrees: float
    strength: float  # m/s^2: the mean of the force's norm,
    support: float  # and the norm of its mean, in axes that rad/s / _MARGIN says do not rotate
    least_rate: float
    is_rotor: bool  # Whether the rate was fast, and kept its axis.
    is_violent: bool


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
    """Vote on the window, if any, that ends with the interval of this number."""
    start = end - _WINDOW
    if start % _WINDOW or is_proven(detector) or not is_one_run(intervals, start, end):
        return
    window = _measure(intervals, start)
    tolerance = 0.4 * window.swing if window.swing > _CLEAR_SWING else 0.0
    detector.for_radians *= 0.95  # So that rare flukes never add up.
    detector.for_degrees *= 0.95
    if window.by_radians < tolerance:
        detector.for_radians += 1.0
    elif window.by_degrees < min(tolerance, 0.2 * window.by_radians):
        detector.for_degrees += 1.0
    elif _refutes_radians(window):
        detector.for_degrees += 0.5
    elif window.swing < _LEVEL_SWING:
        detector.unexplained_rate = max(detector.unexplained_rate, window.least_rate)
    detector.jitter += 0.1 * (_is_jitter_unfelt(intervals, start) - detector.jitter)
    leans_to_degrees = detector.for_degrees > 0.6 + detector.for_radians
    if leans_to_degrees or window.is_violent or detector.jitter > 0.65:
        detector.unexplained_rate = math.inf
    if detector.for_degrees > 1.5 + 2.0 * detector.for_radians:
        detector.result = IN_DEGREES
    elif detector.for_radians > 1.5 + 2.0 * detector.for_degrees:
        detector.result = IN_RADIANS


@jit_part
def _measure(intervals: Intervals, start: int) -> _Window:
    first_up = direction(mean_force(intervals, start))
    in_radians = in_degrees = with_margin = IDENTITY  # The rotations since the start.
    swing = by_radians = by_degrees = strength = path = 0.0
    support = net_turn = ZERO
    least_rate, fast_intervals = math.inf, 0
    for number in range(start + 1, start + _WINDOW + 1):
        (turn, duration), force = stated_step(intervals, number), mean_force(intervals, number)
        in_radians = multiply(in_radians, from_rotation_vector(turn))
        in_degrees = multiply(in_degrees, from_rotation_vector(scale(turn, DEGREE)))
        with_margin = multiply(with_margin, from_rotation_vector(scale(turn, 1.0 / _MARGIN)))
        up = direction(force)
        swing = max(swing, norm(subtract(up, first_up)))
        by_radians = max(by_radians, norm(subtract(rotate(in_radians, up), first_up)))
        by_degrees = max(by_degrees, norm(subtract(rotate(in_degrees, up), first_up)))
        support = add(support, scale(rotate(with_margin, force), 1.0 / _WINDOW))
        strength += norm(force) / _WINDOW
        net_turn, path = add(net_turn, turn), path + norm(turn)
        least_rate = min(least_rate, norm(turn) / duration)
        fast_intervals += norm(turn) > _FASTEST_BY_HAND * duration
    is_rotor = least_rate > _BLURRING_RATE and norm(net_turn) > 0.9 * path
    is_violent = 2 * fast_intervals > _WINDOW
    return _Window(
        swing, by_radians, by_degrees, strength, norm(support), least_rate, is_rotor, is_violent
    )


@jit_part
def _refutes_radians(window: _Window) -> bool:
    """Whether, in rad/s, a sensor that felt about 1 g would have been falling or tipping over."""
    if window.is_rotor or window.least_rate < _LEAST_RATE:
        return False
    if window.swing < _CLEAR_SWING and window.by_radians > 1.0:
        # In a level spin, a force within 10% of g leans at most 25 degrees off the axis.
        is_refuted = window.strength < 1.1 * GRAVITY
    else:
        is_refuted = window.support < 0.85 * min(window.strength, GRAVITY)
    fits_degrees = window.by_degrees < 0.5 * window.by_radians
    return is_refuted and fits_degrees and abs(window.strength / GRAVITY - 1.0) < 0.2


@jit_part
def _is_jitter_unfelt(intervals: Intervals, start: int) -> bool:
    """Whether the rates jitter about every axis by more than the force could fail to show.

    By second differences, a hand's tremor seldom gives over 0.6 rad/s for each m/s^2 for long.
    """
    x = y = z = of_force = 0.0
    for number in range(start + 1, start + _WINDOW):
        rates = _second_difference(intervals.stated_angle, intervals.duration, number)
        forces = _second_difference(intervals.delta_velocity, intervals.duration, number)
        x, y, z = x + rates[0] ** 2, y + rates[1] ** 2, z + rates[2] ** 2
        of_force += dot(forces, forces) / 3.0
    return min(x, y, z) > max(0.6**2 * of_force, _WINDOW * _LEAST_JITTER**2)


@jit_part
def _second_difference(integrals: Floats, durations: Floats, number: int) -> Vector:
    total = ZERO
    for offset, weight in ((-1, 1.0), (0, -2.0), (1, 1.0)):
        row = (number + offset) % len(durations)
        total = add(total, scale(vector(integrals[row]), weight / durations[row]))
    return total
