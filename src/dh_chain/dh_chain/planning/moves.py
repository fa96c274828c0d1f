"""Moves from rest to rest, in straight lines of a link or in joint space."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dh_chain.goals import Goal
from dh_chain.model.validation import LARGEST_NUMBER, check_count
from dh_chain.planning.curve import Curve
from dh_chain.planning.lines import JointLine, Line
from dh_chain.planning.paths import MOST_PATH_VALUES, ON_THE_SPOT, ROUNDING, Continuation, Spacing
from dh_chain.planning.timing import Leg, Trajectory
from dh_chain.solution import Reason, Solution
from dh_chain.solving.assembly import check_limits
from dh_chain.solving.jobs import Effort, Job, finish
from dh_chain.solving.mechanism import Mechanism
from dh_chain.solving.rates import forward_rates
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError

MOST_STOPS = 1000
MOST_SAMPLE_VALUES = 20_000_000

RECOVERY_SCALE = 0.1
"""A joint that is past a position limit comes back at this share of its speed limit."""

_KNOTS = Spacing(max_step=0.05, max_joint_step=0.03)
_LARGEST_MISS = 3e-6  # m, at the probes; a move promises 1e-5 everywhere.
_PROBES = (0.3, 0.7)
_MOST_REFINEMENTS = 12
_MOST_NEWTON_STEPS = 20


@dataclass(frozen=True)
class Pace:
    """How fast a move may be."""

    speed: float = 0.25
    """Of the link along its line, m/s."""
    acceleration: float = 1.0
    """Likewise, m/s^2."""
    turn_speed: float = math.inf
    """Of the link's turning, rad/s."""
    scale: float = 1.0
    """The share of the joints' speed and acceleration limits that is used."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value >= 1.0 / LARGEST_NUMBER:
                raise InputError(f"{name} must be at least {1.0 / LARGEST_NUMBER:g}, not {value}")
        if self.scale > 1.0:
            raise InputError(f"scale must be at most 1, not {self.scale}")


class Move(NamedTuple):
    """A move, sampled at a steady rate. One that cannot be done in full only holds its start."""

    times: Floats
    """(N,), from 0, s."""
    positions: Floats
    """(N, joints), passive joints included: rad or m."""
    velocities: Floats
    """(N, joints), zero at both ends."""
    accelerations: Floats
    """(N, joints)"""
    end: Solution
    """The last configuration; or the last that can be reached, and why the move ends there."""

    @property
    def solved(self) -> bool:
        return self.end.solved

    @property
    def reason(self) -> Reason:
        return self.end.reason

    @property
    def message(self) -> str:
        return self.end.message

    @property
    def duration(self) -> float:
        return float(self.times[-1])


class Plan:
    """A move as a function of time."""

    def __init__(self, mechanism: Mechanism, start: Floats, legs: list[Leg], end: Solution) -> None:
        self.mechanism, self.start, self.end = mechanism, start, end
        self._trajectory = Trajectory(legs) if legs and end.solved else None
        self.duration = self._trajectory.duration if self._trajectory else 0.0

    def at(self, times: Floats) -> Floats:
        """The (times, driven joints) positions. Before and after the move it is at rest."""
        points = self.end.q
        if self._trajectory:
            points = self._trajectory.at(np.clip(times, 0.0, self.duration))[0][:, :-2]
            points = _clamped(self.mechanism, points, self.start)
        return np.where(times[:, None] < self.duration, points, self.end.q)[
            :, self.mechanism.driven
        ]

    def sampled(self, rate: float) -> Move:
        """Slowed just enough to last a whole number of samples, at `rate` a second."""
        if not 0.0 < rate <= LARGEST_NUMBER:
            raise InputError(f"rate must be above zero and at most {LARGEST_NUMBER:g}, not {rate}")
        if self._trajectory is None:
            start = np.array([self.start])
            return Move(np.zeros(1), start, 0.0 * start, 0.0 * start, self.end)
        count = math.ceil(self.duration * rate)
        check_count("samples", count, MOST_SAMPLE_VALUES // len(self.start))
        tempo, times = self.duration * rate / count, np.arange(count + 1) / rate
        points, velocities, accelerations = (x[:, :-2] for x in self._trajectory.at(times * tempo))
        positions = _clamped(self.mechanism, points, self.start)
        if self.mechanism.model.loops:
            positions[:] = [finish(self.mechanism.assemble(q, q, Effort())).q for q in positions]
        positions[0], positions[-1] = self.start, self.end.q
        velocities[-1] = accelerations[-1] = 0.0
        return Move(times, positions, tempo * velocities, tempo**2 * accelerations, self.end)


def _clamped(mechanism: Mechanism, points: Floats, start: Floats) -> Floats:
    """Within the position limits, or no further past them than the start is."""
    lower, upper = (mechanism.tree.joints[end] for end in ("lower", "upper"))
    clamped: Floats = np.clip(points, np.minimum(lower, start), np.maximum(upper, start))
    return clamped


def plan_lines(
    mechanism: Mechanism, goals: Sequence[Goal], start: Floats, pace: Pace, tolerance: float | None
) -> Job[Plan]:
    """Straight lines through goals in the chain's start frame, with a stop at each corner."""
    if not goals:
        raise InputError("a move needs at least one goal")
    check_count("waypoints", len(goals), MOST_STOPS)
    ahead = deque(goals)
    legs, end = yield from _recover(mechanism, start, pace)
    while ahead and end.solved:
        line = yield from Line.towards(mechanism, end.q, ahead.popleft())
        while ahead and (longer := line.extended(ahead[0])):
            line = longer
            ahead.popleft()
        path = Continuation(line, end.q, _KNOTS, tolerance)
        end = yield from path.finish()
        if end.solved and len(path.waypoints) > 1:
            curve = yield from _fit(path, line, _LARGEST_MISS + 2.0 * end.position_error)
            legs.append(_leg(mechanism, curve, pace))
            values = sum(leg.curve.coefficients[0].size for leg in legs)
            check_count("path values", values, MOST_PATH_VALUES)
        elif not end.solved and len(goals) > 1:
            number = len(goals) - len(ahead)
            end = end.because(end.reason, f"on the way to waypoint {number}, {end.message}")
    return Plan(mechanism, start, legs, end)


def plan_joints(mechanism: Mechanism, wanted: Floats, start: Floats, pace: Pace) -> Job[Plan]:
    """A straight line in the driven joints' space, to `wanted`, in which NaN means "as it is"."""
    legs, end = yield from _recover(mechanism, start, pace)
    if end.solved:
        target = np.where(np.isnan(wanted) | ~mechanism.driven, end.q, wanted)
        more, end = yield from _joint_leg(mechanism, end.q, target, pace)
        legs += more
    return Plan(mechanism, start, legs, end)


def _recover(mechanism: Mechanism, start: Floats, pace: Pace) -> Job[tuple[list[Leg], Solution]]:
    """The slow way back to the position limits, for a start that is past them."""
    inside = mechanism.tree.clamp(start)
    if np.abs(inside - start).max() <= ROUNDING:
        return [], Solution(inside)
    slow = replace(pace, scale=min(pace.scale, RECOVERY_SCALE))
    if mechanism.model.loops:
        inside = yield from _closed_inside(mechanism, start)
    return (yield from _joint_leg(mechanism, start, inside, slow))


def _closed_inside(mechanism: Mechanism, q: Floats) -> Job[Floats]:
    """A configuration near `q` that closes the loops and keeps the passive joints' limits too.

    Newton's method on the driven joints d: J dd = clamp(q) - q, where J = dq/dd has a row for
    each joint that has been past a limit.
    """
    tree, active = mechanism.tree, np.zeros(len(q), bool)
    directions = np.eye(len(q))[mechanism.driven]
    for _ in range(_MOST_NEWTON_STEPS):
        error = tree.clamp(q) - q
        if not error.any():
            break
        active |= error != 0.0
        margin = np.where(mechanism.driven, 0.0, ON_THE_SPOT * np.sign(error))
        jacobian = np.column_stack([forward_rates(mechanism, q, each).qd for each in directions])
        step = np.linalg.lstsq(jacobian[active], (error + margin)[active], rcond=None)[0]
        wanted = np.where(mechanism.driven, tree.clamp(q + step @ directions), np.nan)
        q = (yield from mechanism.assemble(wanted, q, Effort())).q
    return q


def _joint_leg(
    mechanism: Mechanism, start: Floats, target: Floats, pace: Pace
) -> Job[tuple[list[Leg], Solution]]:
    """The leg, if the joints move at all, and where it ends."""
    allowed = mechanism.tree.clamp(target)
    rounded = np.where(abs(allowed - target) <= ROUNDING, allowed, target)
    end = check_limits(mechanism.tree, Solution(rounded))
    if not end.solved:
        return [], end._replace(q=start)
    spacing = _KNOTS if mechanism.model.loops else Spacing(max_joint_step=math.inf)
    path = Continuation(JointLine(mechanism, start, end.q), start, spacing, None)
    end = yield from path.finish()
    return [_leg(mechanism, _curve(path), pace)] if len(path.waypoints) > 1 else [], end


def _leg(mechanism: Mechanism, curve: Curve, pace: Pace) -> Leg:
    tree = mechanism.tree
    speeds = np.append(pace.scale * tree.speed_limits, (pace.speed, pace.turn_speed))
    accelerations = np.append(pace.scale * tree.acceleration_limits, (pace.acceleration, math.inf))
    return Leg(curve, speeds, accelerations)


def _curve(path: Continuation) -> Curve:
    """Its coordinates are the joints, and then how far the link has moved and turned."""
    tree = path.line.mechanism.tree
    points = np.column_stack([path.waypoints, np.outer(path.fractions, path.line.extent)])
    return Curve.through(points, np.append(tree.joints["unit"], (math.inf, math.inf)))


def _fit(path: Continuation, line: Line, largest_miss: float) -> Job[Curve]:
    """Add waypoints wherever the curve through them strays from the line."""
    mechanism, (length, _) = line.mechanism, line.extent
    for _ in range(_MOST_REFINEMENTS):
        curve, strays = _curve(path), set()
        pieces = np.arange(len(curve.lengths))
        for share in _PROBES:
            for piece, point in enumerate(curve.at(pieces, share * curve.lengths)[0]):
                q = mechanism.tree.clamp(point[:-2])
                if mechanism.model.loops:
                    q = yield from mechanism.approach(q, path.waypoints[piece], Effort())
                if line.miss(point[-2] / length if length else 0.0, q) > largest_miss:
                    strays.add(piece)
                yield
        if not strays:
            break
        for piece in sorted(strays, reverse=True):
            yield from _split(path, curve, piece)
    return curve


def _split(path: Continuation, curve: Curve, piece: int) -> Job[None]:
    [middle], _, _ = curve.at(np.array([piece]), 0.5 * curve.lengths[piece : piece + 1])
    first, last = path.fractions[piece : piece + 2]
    margin = 0.1 * (last - first)
    progress = middle[-2:].sum() / (sum(path.line.extent) or 1.0)
    fraction = min(max(progress, first + margin), last - margin)
    seed = yield from path.line.mechanism.approach(middle[:-2], path.waypoints[piece], Effort())
    found = yield from path.line.solve(fraction, seed, 0.1 * ON_THE_SPOT)
    if found.solved:
        path.waypoints.insert(piece + 1, found.q)
        path.fractions.insert(piece + 1, fraction)
