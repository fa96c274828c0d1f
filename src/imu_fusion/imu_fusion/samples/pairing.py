"""Pairs another sensor's readings with the gyro's, without ever making the gyro wait.

A reading that overtook the gyro's, as when queues back up, is held until its time. The lead that
every recent reading has had is no overtaking but another clock, and is discounted. So a reading
on any clock, or with no stamp, goes with the next gyro sample.

A reading whose stamp trails the gyro's is either late, or on a clock that is behind. The gyro tells
which: turned into fixed axes at the moment when it was really measured, gravity or the earth's
field stands still. One that is late is turned as the sensor has turned since.
"""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import (
    Floats3,
    Floats4,
    Record,
    accumulate,
    quaternion,
    store,
    vector,
)
from gyrokin_core.rotations import (
    IDENTITY,
    Quaternion,
    conjugate,
    from_rotation_vector,
    multiply,
    rotate,
    slerp,
)
from gyrokin_core.vectors import ZERO, Vector, dot, norm, scale, subtract
from imu_fusion.samples.readings import ABSENT

LONGEST_HOLD = 0.5
"""Seconds for which a reading may stand in for those that do not come."""

_MOST_WAITING = 512
_LONGEST_LAG = 2.0  # s; a reading that is further off, either way, is on another clock.
_SHORT_LAG = 0.08  # s by which a reading may be stale, while the turn since is unknown
_SIMULTANEOUS = 1e-5  # s
_CREEP = 0.05  # Seconds a second by which two clocks may drift apart.
_TURN_SPACING = 0.004  # s between the attitudes that are kept
_MOST_TURNS = 512
_SMOOTHING = 0.3  # s over which a direction is compared with its own past
_MEMORY = 30.0  # s of evidence


class Wander(Record):
    """How much a direction u has moved of late: the fading integral of |u - mean of u|^2."""

    mean: Floats3
    total: float


class Queue(Record):
    """The readings of one sensor that wait for a gyro sample, in a ring."""

    due: Annotated[Floats, (_MOST_WAITING,)]
    stamps: Annotated[Floats, (_MOST_WAITING,)]
    values: Annotated[Floats, (_MOST_WAITING, 3)]
    first: int  # How many have left the ring,
    end: int  # and how many have entered it.
    least_lead: float = math.inf  # s by which every recent reading was ahead of the gyro
    lead_time: float  # When that was so.
    stamp: float  # Of the reading last taken.
    compared_at: float = -math.inf
    as_stamped: Wander
    as_arrived: Wander


class Held(Record):
    """A sensor of which every gyro sample needs a reading."""

    queue: Queue
    value: Floats3  # The latest, turned as the sensor has turned since.
    age: float = math.inf  # s
    overdue: int  # Samples for which that was over LONGEST_HOLD.


class Turns(Record):
    """The sensor's recent attitudes by the gyro alone, kept once a reading has trailed."""

    count: int
    attitude: Floats4
    times: Annotated[Floats, (_MOST_TURNS,)]
    attitudes: Annotated[Floats, (_MOST_TURNS, 4)]


@jit_part(inline=False)
def put(queue: Queue, now: float, stamp: float, value: Vector) -> None:
    """Add a reading that arrived when the gyro's time was `now`, or NaN before it had any."""
    lead, due = stamp - now, -math.inf
    if not math.isnan(lead):
        queue.least_lead += _CREEP * abs(now - queue.lead_time)
        queue.lead_time = now
        if not 0.0 <= lead - queue.least_lead <= _LONGEST_LAG:
            queue.least_lead = lead
        due = stamp - max(queue.least_lead, 0.0)
    slot = queue.end % _MOST_WAITING
    queue.due[slot], queue.stamps[slot] = due, stamp
    store(queue.values[slot], value)
    queue.end += 1
    queue.first = max(queue.first, queue.end - _MOST_WAITING)


@jit_part
def take(queue: Queue, now: float) -> Vector:
    """The newest reading that is due at the gyro's time `now` and has not been taken."""
    value = ABSENT
    while queue.first < queue.end:
        slot = queue.first % _MOST_WAITING
        if now < queue.due[slot] <= now + _LONGEST_LAG:
            break
        value, queue.stamp = vector(queue.values[slot]), queue.stamps[slot]
        queue.first += 1
    return value


@jit_part(inline=False)
def latest(held: Held, turns: Turns, now: float, dt: float, turn: Vector) -> Vector:
    """The latest reading as it would read now, after a step of `dt` and a rotation `turn`."""
    value = take(held.queue, now)
    if not math.isnan(value[0]):
        value = up_to_date(held.queue, turns, now, value)
    if not math.isnan(value[0]):
        held.age = 0.0
    elif held.age < math.inf:
        value = rotate(from_rotation_vector(scale(turn, -1.0)), vector(held.value))
        held.age += min(dt, _LONGEST_LAG)
        held.overdue += held.age > LONGEST_HOLD
    store(held.value, value)
    return value


@jit_part(inline=False)
def forget_before(queue: Queue, now: float, slack: float) -> None:
    """At a break in time: keep only what is stamped from `slack` seconds before it onward."""
    queue.least_lead, queue.compared_at = math.inf, -math.inf
    for wander in (queue.as_stamped, queue.as_arrived):
        store(wander.mean, ZERO)
        wander.total = 0.0
    while queue.first < queue.end:
        lead = queue.stamps[queue.first % _MOST_WAITING] - now
        if -slack - _SIMULTANEOUS <= lead <= _SHORT_LAG:
            break
        queue.first += 1
    for index in range(queue.first, queue.end):
        queue.due[index % _MOST_WAITING] = queue.stamps[index % _MOST_WAITING] - _SIMULTANEOUS


@jit_part
def release(held: Held, now: float, slack: float) -> None:
    """At a break in time: hold zero, from which no attitude starts, until a new reading comes."""
    forget_before(held.queue, now, slack)
    store(held.value, ZERO)


@jit_part(inline=False)
def follow(turns: Turns, now: float, turn: Vector) -> None:
    """Turn by a rotation vector in the sensor's axes, to the attitude at `now`."""
    before = quaternion(turns.attitude) if turns.count else IDENTITY
    store(turns.attitude, multiply(before, from_rotation_vector(turn)))
    if not turns.count or now >= turns.times[(turns.count - 1) % _MOST_TURNS] + _TURN_SPACING:
        turns.times[turns.count % _MOST_TURNS] = now
        store(turns.attitudes[turns.count % _MOST_TURNS], quaternion(turns.attitude))
        turns.count += 1


@jit_part(inline=False)
def up_to_date(queue: Queue, turns: Turns, now: float, value: Vector) -> Vector:
    """The reading last taken, as it would read now; absent if that cannot be told yet."""
    lag = now - queue.stamp
    if queue.stamp == 0.0 or not _SIMULTANEOUS < lag < _LONGEST_LAG:
        return value
    if not turns.count:
        follow(turns, now, (0.0, 0.0, 0.0))
    if queue.stamp < turns.times[max(turns.count - _MOST_TURNS, 0) % _MOST_TURNS]:
        return value if lag < _SHORT_LAG else ABSENT
    present = quaternion(turns.attitude)
    fixed = rotate(_attitude_at(turns, now, queue.stamp), value)
    elapsed, queue.compared_at = abs(now - queue.compared_at), now
    _watch(queue.as_stamped, elapsed, fixed)
    _watch(queue.as_arrived, elapsed, rotate(present, value))
    is_late = queue.as_stamped.total <= queue.as_arrived.total
    return rotate(conjugate(present), fixed) if is_late else value


@jit_part
def _attitude_at(turns: Turns, now: float, time: float) -> Quaternion:
    """Interpolated between the two kept attitudes on either side of a time."""
    later_time, later, index = now, quaternion(turns.attitude), turns.count - 1
    while turns.times[index % _MOST_TURNS] > time:
        later_time = turns.times[index % _MOST_TURNS]
        later = quaternion(turns.attitudes[index % _MOST_TURNS])
        index -= 1
    earlier_time = turns.times[index % _MOST_TURNS]
    earlier = quaternion(turns.attitudes[index % _MOST_TURNS])
    return slerp(earlier, later, (time - earlier_time) / (later_time - earlier_time))


@jit_part
def _watch(wander: Wander, elapsed: float, direction: Vector) -> None:
    length = norm(direction)
    if 1e-30 < length < 1e30:
        weight = 1.0 - math.exp(-elapsed / _SMOOTHING)
        offset = subtract(scale(direction, 1.0 / length), vector(wander.mean))
        accumulate(wander.mean, offset, weight)
        wander.total = wander.total * math.exp(-elapsed / _MEMORY) + weight * dot(offset, offset)
