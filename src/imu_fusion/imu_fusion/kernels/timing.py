"""Stamps to time steps, using only the past.

Honest stamps give their plain differences. A driver that stamps on arrival, or with a coarse
clock, crowds several samples onto one instant though they were measured evenly: those get steps
near the mean period, which still add up to the time that the stamps span.
"""

import math

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit

LONGEST_GAP = 1.0
"""Seconds forward beyond which stamps have jumped."""
LONGEST_REVERSAL = 0.1
"""Seconds backward beyond which stamps have jumped, rather than samples overtaken each other."""
BURSTY_SHARE = 0.05
"""Steps are evened out once this share of them is crowded."""

_CROWDED = 0.25  # A step shorter than this many periods is crowded.
_UNHEARD_OF = 3.0  # A step this many times the longest of late is a gap, not the rhythm.
_MEMORY = 500.0  # Samples over which the rhythm is learnt.
_CATCH_UP = 0.1  # The share of the backlog that is handed out over one burst.
_LATEST = 1e18  # Seconds; a difference of anything larger could overflow.

# The state vector: the rhythm since the last jump, the last stamp, and running counts.
PERIOD, LONGEST, CROWDED_SHARE, LEARNT, BACKLOG, STAMP = range(6)
SAMPLES, REPEATED, REVERSED, GAPS, JUMPS = range(6, 11)
STATE_SIZE = 11


@jit
def step(state: Floats, stamp: float) -> float:
    """The seconds to integrate for the sample with this stamp: infinite at a jump."""
    if not abs(stamp) < _LATEST:
        return 0.0
    elapsed = stamp - state[STAMP]
    state[STAMP] = stamp
    state[SAMPLES] += 1.0
    if state[SAMPLES] == 1.0:
        return 0.0
    if not -LONGEST_REVERSAL <= elapsed <= LONGEST_GAP:
        state[JUMPS] += 1.0
        state[:STAMP] = 0.0
        return math.inf
    owed = state[BACKLOG] + elapsed
    dt = _evened(state, owed) if state[CROWDED_SHARE] > BURSTY_SHARE else owed
    dt = min(max(dt, 0.0), LONGEST_GAP)
    state[BACKLOG] = owed - dt
    _learn(state, elapsed)
    return dt


@jit
def steps(state: Floats, stamps: Floats, out: Floats) -> None:
    for index in range(len(stamps)):
        out[index] = step(state, stamps[index])


@jit
def _evened(state: Floats, owed: float) -> float:
    """period + gain (owed - period), never ahead of the stamps or behind by more than a burst."""
    period, burst = float(state[PERIOD]), float(state[LONGEST])
    if not 0.0 < period < burst:
        return owed
    dt = period + _CATCH_UP * period / burst * (owed - period)
    return min(max(dt, owed - burst), owed + burst)


@jit
def _learn(state: Floats, elapsed: float) -> None:
    """Count what is odd about this step, and fold it into the rhythm unless it is a gap."""
    if elapsed == 0.0:
        state[REPEATED] += 1.0
    elif elapsed < 0.0:
        state[REVERSED] += 1.0
    longest = state[LONGEST]
    state[LONGEST] = max(elapsed, longest * (1.0 - 1.0 / _MEMORY))
    if elapsed > _UNHEARD_OF * longest > 0.0:
        state[GAPS] += 1.0
        return
    state[LEARNT] = min(state[LEARNT] + 1.0, _MEMORY)
    weight = 1.0 / state[LEARNT]
    state[PERIOD] += weight * (elapsed - state[PERIOD])
    crowded = 1.0 if elapsed <= _CROWDED * state[PERIOD] else 0.0
    state[CROWDED_SHARE] += weight * (crowded - state[CROWDED_SHARE])
