"""Tells from the readings themselves what their units are, and whether gravity is in them.

Readings are averaged over intervals of a tenth of a second, to see past noise and vibration. The
force's strength in each is a vote on the accelerometer. Each run of eight intervals, a window, may
be a vote on the gyro: the upward direction u obeys du/dt = u x rate, so the rates in the right unit
must explain how gravity turns. A verdict stands until another has twice its votes.
"""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Floats3, Record, accumulate, store, vector
from gyrokin_core.rotations import from_rotation_vector, rotate
from gyrokin_core.vectors import Vector, add, dot, norm, scale, subtract
from imu_fusion.samples.readings import LARGEST_READING, square_of
from imu_fusion.samples.units import GRAVITY

# Verdicts on the accelerometer. UNCLEAR is either g or removed gravity, in motion.
UNJUDGED, IN_SI, IN_G, IN_MG, REMOVED, UNCLEAR, UNKNOWN_UNIT = range(7)
# Verdicts on the gyro.
IN_RADIANS, IN_DEGREES = 1, 2

DEGREE = math.pi / 180.0

_INTERVAL = 0.1 - 1e-4  # s; the margin keeps rounding from adding a sample
_WINDOW = 8  # intervals
_FADING = 1.0 - 1.0 / 300.0  # What is left of an accelerometer's vote after an interval.
_FAINT = 0.6  # m/s^2: too little to be gravity in any unit
_SETTLING_VOTES = (150.0, 4.0)  # For the accelerometer and the gyro.
_CLEAR_SWING = 0.05  # rad of gravity's direction, well above its noise
_IMPLAUSIBLE_SPIN = 15.0  # rad/s: a sensor 2 cm off such an axis would feel half a g.
_WIDEST_RANGE = (
    40.0  # rad/s: beyond the 2000 deg/s of most gyros, and reached only by a steady rotor
)
_UNLIKELY_SPIN = 3.0  # rad/s: faster than ground robots turn
_RADIAN_NOISE = (1e-5, 0.005)  # One sample's noise in rad/s; no common gyro is so quiet in deg/s.
_DEGREE_NOISE = 0.02  # Likewise in deg/s; none is so noisy in rad/s.


class Window(Record):
    """What the intervals of one window have shown. Distances are between unit vectors."""

    intervals: int
    samples: int
    first_up: Floats3
    by_radians: Floats3  # That direction, carried by the rates in either unit.
    by_degrees: Floats3
    swing: float  # The farthest that the measured direction went from the first,
    radians_miss: float  # and from each of the carried ones.
    degrees_miss: float
    unrest: float  # The largest relative error of the force's strength.
    scatter: float  # The largest relative scatter of the force within an interval.
    least_spin: float  # Of the intervals' mean rates.
    most_spin: float
    gyr_roughness: Floats3  # Sums of squared second differences.
    acc_roughness: float


class Judge(Record):
    gravity: int  # The verdicts.
    rates: int
    gravity_votes: Annotated[Floats, (UNKNOWN_UNIT + 1,)]
    last_vote: int
    streak: int  # How many intervals before the last voted as it did.
    is_confirmed: bool  # Whether the verdict has had a whole window's streak, as at rest.
    strength: float  # Of the force, in the last interval that voted for the verdict.
    for_radians: float
    for_degrees: float
    suspicion: float  # Fading count of windows that hint at deg/s, but prove nothing.
    quietest: float = math.inf  # The least noise that the rates have had in any window.
    against_up: float  # Fading share of intervals whose force opposed the device's own up,
    upside_down: float  # and of those with no such up, whose force lay along -z.
    # The interval.
    elapsed: float
    angle: Floats3
    last_angle: Floats3
    impulse: Floats3  # Of the force as it came,
    restored: Floats3  # and with any removed gravity put back.
    squares: float
    along_up: float
    # The last two samples.
    gyr: Annotated[Floats, (2, 3)]
    acc: Annotated[Floats, (2, 3)]
    window: Window


@jit_part
def observe(judge: Judge, dt: float, gyr: Vector, acc: Vector, up: Vector, force: Vector) -> bool:
    """Take a sample in the units that were given, and return whether an interval was judged.

    `force` is `acc` with removed gravity put back, if that is being done.
    """
    if not (dt > 0.0 and square_of(gyr) + square_of(acc) + square_of(force) < LARGEST_READING**2):
        return False
    judge.elapsed += dt
    judge.along_up += dot(acc, up) * dt
    accumulate(judge.impulse, acc, dt)
    needs_proof = not has_proven_rates(judge)
    if needs_proof:
        _add_motion(judge, dt, gyr, force)
    if judge.elapsed < _INTERVAL:
        return False
    _vote_on_gravity(judge)
    if needs_proof:
        _extend_window(judge)
    begin_interval(judge)
    return True


@jit_part
def begin_interval(judge: Judge) -> None:
    judge.elapsed = judge.squares = judge.along_up = 0.0
    for total in (judge.angle, judge.impulse, judge.restored):
        store(total, (0.0, 0.0, 0.0))


@jit_part(inline=False)
def reopen(judge: Judge) -> None:
    """After a break in time, when a driver may have been set up anew, let verdicts change soon."""
    begin_interval(judge)
    judge.window.intervals = 0
    judge.for_radians = judge.for_degrees = 0.0
    for verdict in range(len(judge.gravity_votes)):
        judge.gravity_votes[verdict] = min(judge.gravity_votes[verdict], float(_WINDOW))


@jit_part
def has_proven_rates(judge: Judge) -> bool:
    return abs(judge.for_radians - judge.for_degrees) >= _SETTLING_VOTES[1]


def is_settled(judge: Judge) -> bool:
    """Whether more readings are unlikely to change a verdict."""
    lead = abs(judge.for_radians - judge.for_degrees)
    return bool(judge.gravity_votes.max() >= _SETTLING_VOTES[0] and lead >= _SETTLING_VOTES[1])


@jit_part
def _add_motion(judge: Judge, dt: float, gyr: Vector, force: Vector) -> None:
    window = judge.window
    accumulate(judge.angle, gyr, dt)
    accumulate(judge.restored, force, dt)
    judge.squares += dot(force, force) * dt
    x, y, z = _second_difference(judge.gyr, gyr)
    accumulate(window.gyr_roughness, (x * x, y * y, z * z), 1.0)
    bend = _second_difference(judge.acc, force)
    window.acc_roughness += dot(bend, bend) / 3.0
    window.samples += 1


@jit_part
def _second_difference(earlier: Floats, value: Vector) -> Vector:
    """x[n] - 2 x[n-1] + x[n-2], which has six times the variance of x's noise and little motion."""
    last, before = vector(earlier[0]), vector(earlier[1])
    store(earlier[0], value)
    store(earlier[1], last)
    return add(subtract(value, scale(last, 2.0)), before)


@jit_part(inline=False)
def _vote_on_gravity(judge: Judge) -> None:
    force = scale(vector(judge.impulse), 1.0 / judge.elapsed)
    strength, along_up = norm(force), judge.along_up / judge.elapsed
    vote = _explain_strength(strength, along_up)
    judge.streak, judge.last_vote = judge.streak + 1 if vote == judge.last_vote else 0, vote
    if (
        not judge.streak and vote != IN_SI
    ):  # Motion without gravity passes 1 too, but does not stay.
        vote = UNCLEAR
    votes = judge.gravity_votes
    for verdict in range(len(votes)):
        votes[verdict] *= _FADING
    votes[vote] += 0.25 if vote == UNCLEAR else 1.0
    has_won = votes[vote] > max(2.0 * votes[judge.gravity], 0.6 * _WINDOW)
    if has_won and not (vote == UNCLEAR and judge.is_confirmed):
        judge.gravity, judge.is_confirmed = vote, False
    if vote == judge.gravity:
        judge.is_confirmed |= judge.streak >= _WINDOW
        judge.strength = strength
    judge.against_up += 0.15 * ((along_up < 0.0) - judge.against_up)
    is_inverted = math.isnan(along_up) and force[2] < -0.8 * strength
    judge.upside_down += 0.15 * (is_inverted - judge.upside_down)


@jit_part
def _explain_strength(strength: float, along_up: float) -> int:
    """The verdict that one interval's force suggests. `along_up` is NaN if up is unknown."""
    if 0.6 * GRAVITY < strength < 8.0 * GRAVITY:
        return IN_SI
    if strength > GRAVITY:
        return IN_MG if 700.0 < strength < 1400.0 else UNKNOWN_UNIT
    if strength < _FAINT or abs(along_up) < 0.5 * strength:
        return REMOVED
    return IN_G if 0.8 < strength < 1.25 else UNCLEAR


@jit_part(inline=False)
def _extend_window(judge: Judge) -> None:
    """Carry gravity from the middle of the last interval to the middle of this one."""
    window, force = judge.window, scale(vector(judge.restored), 1.0 / judge.elapsed)
    strength = max(norm(force), 1e-9)
    up = scale(force, 1.0 / strength)
    back = scale(add(vector(judge.angle), vector(judge.last_angle)), -0.5)
    store(judge.last_angle, vector(judge.angle))
    if window.intervals:
        radians_miss = _carry(window.by_radians, back, up)
        degrees_miss = _carry(window.by_degrees, scale(back, DEGREE), up)
        window.radians_miss = max(window.radians_miss, radians_miss)
        window.degrees_miss = max(window.degrees_miss, degrees_miss)
        window.swing = max(window.swing, norm(subtract(up, vector(window.first_up))))
        unrest = min(abs(strength / GRAVITY - 1.0), abs(strength - 1.0), abs(strength / 1e3 - 1.0))
        window.unrest = max(window.unrest, unrest)
        scatter = math.sqrt(max(judge.squares / judge.elapsed / strength**2 - 1.0, 0.0))
        window.scatter = max(window.scatter, scatter)
        spin = norm(vector(judge.angle)) / judge.elapsed
        window.least_spin, window.most_spin = (
            min(window.least_spin, spin),
            max(window.most_spin, spin),
        )
    if window.intervals == _WINDOW:
        _vote_on_rates(judge)
    if window.intervals % _WINDOW == 0:
        _begin_window(window, up)
    window.intervals += 1


@jit_part
def _carry(carried: Floats, turn: Vector, up: Vector) -> float:
    """Turn a direction by a rotation vector, and return its distance from the measured one."""
    store(carried, rotate(from_rotation_vector(turn), vector(carried)))
    return norm(subtract(vector(carried), up))


@jit_part
def _begin_window(window: Window, up: Vector) -> None:
    for direction in (window.first_up, window.by_radians, window.by_degrees):
        store(direction, up)
    store(window.gyr_roughness, (0.0, 0.0, 0.0))
    window.intervals = window.samples = 0
    window.swing = window.radians_miss = window.degrees_miss = window.acc_roughness = 0.0
    window.unrest = window.scatter = window.most_spin = 0.0
    window.least_spin = math.inf


@jit_part
def _vote_on_rates(judge: Judge) -> None:
    window = judge.window
    x, y, z = vector(window.gyr_roughness)
    noise = math.sqrt(min(x, y, z) / (6.0 * window.samples))
    if noise > _RADIAN_NOISE[0]:
        judge.quietest = min(judge.quietest, noise)
    judge.for_degrees *= 0.95  # So that rare flukes never add up.
    judge.suspicion *= 0.95
    explained = 0.4 * window.swing if window.swing > _CLEAR_SWING else 0.0
    if window.radians_miss < explained:
        judge.for_radians += 1.0
    elif window.degrees_miss < min(explained, 0.2 * window.radians_miss) or _outruns(judge, noise):
        judge.for_degrees += 1.0
    elif window.unrest < 0.1 and window.swing < _CLEAR_SWING and window.scatter < 0.1:
        is_quiet = judge.quietest < _RADIAN_NOISE[1]
        judge.suspicion += window.least_spin > (_IMPLAUSIBLE_SPIN if is_quiet else _UNLIKELY_SPIN)
    if judge.for_degrees > 1.5 + 2.0 * judge.for_radians:
        judge.rates = IN_DEGREES
    elif judge.for_radians > 1.5 + 2.0 * judge.for_degrees:
        judge.rates = IN_RADIANS


@jit_part
def _outruns(judge: Judge, noise: float) -> bool:
    """Whether rates in rad/s would be far beyond the motion that the accelerometer feels."""
    window = judge.window
    if window.most_spin > max(_WIDEST_RANGE, 2.0 * window.least_spin):
        return True
    # Not even a multirotor, whose force stays along one axis, turns over at a steady 1 g.
    if window.radians_miss > 1.7 and window.degrees_miss < 0.5 and window.unrest < 0.2:
        return True
    if window.unrest > 0.1 or window.degrees_miss > 0.25 or judge.quietest < _RADIAN_NOISE[1]:
        return False
    # In a steady turn gravity seems to lean off the axis, but no further while its strength holds.
    tumbles = window.radians_miss > 1.0
    spins = window.least_spin > _IMPLAUSIBLE_SPIN and window.scatter < 0.1
    # A real rotation that shook a gyro so much would shake the accelerometer more.
    acc_noise = math.sqrt(window.acc_roughness / (6.0 * window.samples))
    shakes = min(noise, judge.quietest) > _DEGREE_NOISE and noise > 0.4 * acc_noise
    return tumbles or spins or (shakes and window.least_spin > 1.0)
