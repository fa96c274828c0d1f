"""Pairs another sensor's readings with the gyro's, without ever making the gyro wait.

A reading that overtook the gyro's, as when queues back up, is queued until its time. A lead that
every recent reading has had comes from another clock, and is discounted. So a reading on any clock,
or with no stamp, goes with the next gyro sample. One that is late is rotated forward (latency.py).
"""

import math
from typing import Annotated

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_part
from gyrokin_core.records import Floats3, Floats3x3, Record, store, vector
from gyrokin_core.rotations import from_rotation_vector, rotate
from gyrokin_core.vectors import ZERO, Vector, dot, scale, subtract
from imu_fusion.samples import latency
from imu_fusion.samples.latency import LONGEST_LAG, SHORT_LAG, SIMULTANEOUS
from imu_fusion.samples.readings import ABSENT

LONGEST_HOLD = 0.5
"""Seconds for which a reading may stand in for those that do not come."""

_QUEUE_LENGTH = 512
_CLOCK_DRIFT = 0.05  # Seconds a second by which two clocks may drift apart.
_ABSURD_SQUARE = 1e36  # In any unit.


class Queue(Record):
    """The readings that wait for a gyro sample, in a ring, and the one that is being held."""

    due: Annotated[Floats, (_QUEUE_LENGTH,)]
    stamps: Annotated[Floats, (_QUEUE_LENGTH,)]
    values: Annotated[Floats, (_QUEUE_LENGTH, 3)]
    first: int  # How many have left the ring,
    end: int  # and how many have entered it.
    least_lead: float = math.inf  # s by which every recent reading was ahead of the gyro
    lead_time: float  # When that was so.
    held: Floats3
    age: float = math.inf  # s, of the held reading


class Counts(Record):
    used: int
    invalid: int  # Readings that were zero or absurd, and messages that were NaN.
    out_of_range: int  # As are readings in another unit than the calibration's.
    out_of_range_norm: float  # Of the latest such reading.
    overdue: int  # Samples whose held reading was older than LONGEST_HOLD.


class Channel(Record):
    """value = matrix (reading - offset), for a reading whose squared norm is within the limits."""

    is_held: bool
    is_world_fixed: bool
    matrix: Floats3x3
    offset: Floats3
    least_square: float = -1.0
    most_square: float = 1e18
    counts: Counts
    lag_test: latency.LagTest
    queue: Queue


@jit_part
def corrected(channel: Channel, reading: Vector) -> Vector:
    """The reading's value in the gyro's axes, or absent if it is not usable."""
    square, counts = dot(reading, reading), channel.counts
    if channel.least_square < square < channel.most_square:
        counts.used += 1
        v, rows = subtract(reading, vector(channel.offset)), channel.matrix
        return (dot(vector(rows[0]), v), dot(vector(rows[1]), v), dot(vector(rows[2]), v))
    if square == 0.0 or square > _ABSURD_SQUARE:
        counts.invalid += 1
    elif not math.isnan(square):
        counts.out_of_range += 1
        counts.out_of_range_norm = math.sqrt(square)
    return ABSENT


@jit_part(inline=False)
def enqueue(channel: Channel, now: float, stamp: float, reading: Vector) -> None:
    """Add a reading that arrived when the gyro's time was `now`, or NaN before it had any."""
    channel.counts.invalid += math.isnan(reading[0])
    value, queue = corrected(channel, reading), channel.queue
    if math.isnan(value[0]):
        return
    lead, due = stamp - now, -math.inf
    if not math.isnan(lead):
        queue.least_lead += _CLOCK_DRIFT * abs(now - queue.lead_time)
        queue.lead_time = now
        if not 0.0 <= lead - queue.least_lead <= LONGEST_LAG:
            queue.least_lead = lead
        due = stamp - max(queue.least_lead, 0.0)
    slot = queue.end % _QUEUE_LENGTH
    queue.due[slot], queue.stamps[slot] = due, stamp
    store(queue.values[slot], value)
    queue.end += 1
    queue.first = max(queue.first, queue.end - _QUEUE_LENGTH)


@jit_part(inline=False)
def dequeue(
    channel: Channel, history: latency.GyroHistory, now: float, dt: float, turn: Vector
) -> Vector:
    """The value for the gyro sample at `now`, which ends a step `dt` and a rotation `turn`."""
    queue, value, stamp = channel.queue, ABSENT, math.nan
    while queue.first < queue.end:
        slot = queue.first % _QUEUE_LENGTH
        if now < queue.due[slot] <= now + LONGEST_LAG:
            break
        value, stamp = vector(queue.values[slot]), queue.stamps[slot]
        queue.first += 1
    if channel.is_world_fixed:
        value = latency.brought_forward(channel.lag_test, history, now, stamp, value)
    if channel.is_held:
        if not math.isnan(value[0]):
            queue.age = 0.0
        elif queue.age < math.inf:
            value = rotate(from_rotation_vector(scale(turn, -1.0)), vector(queue.held))
            queue.age += min(dt, LONGEST_LAG)
            channel.counts.overdue += queue.age > LONGEST_HOLD
        store(queue.held, value)
    return value


@jit_part(inline=False)
def discard_before(channel: Channel, now: float, slack: float) -> None:
    """At a break in time: keep only what is stamped from `slack` seconds before it onward.

    Until a new reading comes, zero is held, from which the estimator starts no attitude.
    """
    queue = channel.queue
    queue.least_lead = math.inf
    store(queue.held, ZERO)
    latency.reset(channel.lag_test)
    while queue.first < queue.end:
        lead = queue.stamps[queue.first % _QUEUE_LENGTH] - now
        if -slack - SIMULTANEOUS <= lead <= SHORT_LAG:
            break
        queue.first += 1
    for index in range(queue.first, queue.end):
        queue.due[index % _QUEUE_LENGTH] = queue.stamps[index % _QUEUE_LENGTH] - SIMULTANEOUS
