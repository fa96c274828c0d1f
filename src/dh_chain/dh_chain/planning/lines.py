"""Straight lines, of a link or in joint space, and the configurations along them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from dh_chain.goals import Goal
from dh_chain.kernels.poses import Pose
from dh_chain.solution import Reason, Solution
from dh_chain.solving.jobs import Effort, Job
from dh_chain.solving.mechanism import Mechanism
from dh_chain.solving.options import checked_options
from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.vectors import Vector, add, norm, scale, subtract

_STEP_ITERATIONS = 100
_SAME_DIRECTION = 1e-6  # rad
_NO_LENGTH = 1e-9


@dataclass(frozen=True)
class Line:
    """A link's way to a goal, in the goal's frame. Only what the goal holds moves, at one pace."""

    mechanism: Mechanism
    goal: Goal
    start: Pose
    shift: Vector
    turn: Vector
    """A rotation vector."""

    @classmethod
    def between(cls, mechanism: Mechanism, start: Pose, goal: Goal) -> "Line":
        (x, y, z), held = subtract(goal.pose.position, start.position), goal.held.position
        turn = rotations.multiply(goal.pose.rotation, rotations.conjugate(start.rotation))
        if pointer := goal.held.pointer:
            ends = (rotations.rotate(pose.rotation, pointer) for pose in (start, goal.pose))
            turn = rotations.between(*ends)
        turn_vector = scale(rotations.to_rotation_vector(turn), float(goal.held.turns))
        return cls(mechanism, goal, start, (x * held[0], y * held[1], z * held[2]), turn_vector)

    @classmethod
    def towards(cls, mechanism: Mechanism, q: Floats, goal: Goal) -> Job["Line"]:
        """From where the link is at `q`. Angles that the goal leaves free go their own way."""
        if goal.held.some_angles:
            end = yield from mechanism.solve([goal], q, checked_options(local=True), Effort())
            if end.solved:
                rotation = mechanism.as_now(goal, end.q).pose.rotation
                goal = goal.moved_to(goal.pose._replace(rotation=rotation))
        return cls.between(mechanism, mechanism.as_now(goal, q).pose, goal)

    @property
    def extent(self) -> tuple[float, float]:
        """How far the link moves and turns, m and rad."""
        return norm(self.shift), norm(self.turn)

    def at(self, fraction: float) -> Goal:
        turn = rotations.from_rotation_vector(scale(self.turn, fraction))
        position = add(self.start.position, scale(self.shift, fraction))
        return self.goal.moved_to(Pose(position, rotations.multiply(turn, self.start.rotation)))

    def extended(self, goal: Goal) -> "Line | None":
        """One line through this one's end to `goal`; None if there is a corner between them."""
        if any(getattr(goal, key) != getattr(self.goal, key) for key in ("link", "held", "frame")):
            return None
        onward = Line.between(self.mechanism, self.at(1.0).pose, goal)
        first, second = (np.array([*line.shift, *line.turn]) for line in (self, onward))
        sizes = np.linalg.norm(first), np.linalg.norm(second)
        bend = np.linalg.norm(first * sizes[1] - second * sizes[0])
        if min(sizes) > _NO_LENGTH and bend > _SAME_DIRECTION * math.prod(sizes):
            return None
        return replace(self, shift=add(self.shift, onward.shift), turn=add(self.turn, onward.turn))

    def solve(self, fraction: float, seed: Floats, tolerance: float | None) -> Job[Solution]:
        """The configuration near `seed` at this share of the way."""
        options = checked_options(tolerance, _STEP_ITERATIONS, local=True)
        return self.mechanism.solve([self.at(fraction)], seed, options, Effort(), explain=False)

    def miss(self, fraction: float, q: Floats) -> float:
        """How far the link is from its place on the line, m."""
        wanted = add(self.start.position, scale(self.shift, fraction))
        gap = subtract(self.mechanism.as_now(self.goal, q).pose.position, wanted)
        return math.hypot(*(x * held for x, held in zip(gap, self.goal.held.position, strict=True)))


@dataclass(frozen=True)
class JointLine:
    """The driven joints' way from one configuration to another, all at one pace."""

    mechanism: Mechanism
    start: Floats
    end: Floats
    extent = (0.0, 0.0)

    def solve(self, fraction: float, seed: Floats, _tolerance: float | None) -> Job[Solution]:
        """The configuration at this share of the way, with the loops closed as in `seed`.

        On the way back from a start past a limit, no joint may go further past its own.
        """
        mechanism, wanted = self.mechanism, self.end + (1.0 - fraction) * (self.start - self.end)
        wanted = np.where(mechanism.driven, wanted, np.nan)
        found = yield from mechanism.assemble(wanted, seed, Effort())
        if found.reason is Reason.JOINT_LIMIT and fraction < 1.0:
            now, before = (np.abs(q - mechanism.tree.clamp(q)) for q in (found.q, self.start))
            if (now <= before).all():
                return found.because(Reason.SOLVED, "")
        return found
