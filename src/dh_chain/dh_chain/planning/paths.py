"""Following a line in small steps, so that the chain never changes branch."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dh_chain.goals import Goal
from dh_chain.planning.lines import JointLine, Line
from dh_chain.solution import Reason, Solution
from dh_chain.solving.jobs import Effort, Job
from dh_chain.solving.mechanism import Mechanism
from dh_chain.solving.options import ITERATIONS, checked_options
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError

MOST_WAYPOINTS = 10_000
MOST_PATH_VALUES = 1_000_000

ROUNDING = 1e-9
"""A start that is this little past a limit is at that limit."""

ON_THE_SPOT = 1e-6
"""How far a link may stray, in m and rad, while the joints regroup at a singularity."""

_MOST_HALVINGS = 20
_NUDGES = 4
_PULLS = 6


@dataclass(frozen=True)
class Spacing:
    """The most that the link moves between waypoints, m and rad; and that any joint does, rad."""

    max_step: float = 0.01
    max_turn: float = 0.05
    max_joint_step: float = 0.2

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0.0:
                raise InputError(f"{name} must be above zero, not {value}")


class Path(NamedTuple):
    """Configurations along a line."""

    waypoints: Floats
    """(N, joints), from the start to as far as the line can be followed."""
    times: Floats
    """(N,), rising: the earliest that the speed limits allow, s. Acceleration is not limited."""
    fraction: float
    """How much of the line is covered."""
    end: Solution
    """The last waypoint, and why the line ends there if that is short of the goal."""

    @property
    def solved(self) -> bool:
        return self.end.solved


def starting_at(mechanism: Mechanism, wanted: Floats, present: Floats) -> Job[Solution]:
    """Assemble a start. A joint that is past a limit by a rounding error is put on that limit."""
    allowed = mechanism.tree.clamp(wanted)
    wanted = np.where(np.abs(allowed - wanted) <= ROUNDING, allowed, wanted)
    return mechanism.assemble(wanted, present, Effort())


def straight_path(
    mechanism: Mechanism, goal: Goal, start: Floats, spacing: Spacing, tolerance: float | None
) -> Job[Path]:
    """Waypoints from `start` to a goal that is given in the chain's start frame."""
    line = yield from Line.towards(mechanism, start, goal)
    path = Continuation(line, start, spacing, tolerance)
    end = yield from path.finish()
    rows = np.array(path.waypoints)
    durations = (np.abs(np.diff(rows, axis=0)) / mechanism.tree.speed_limits).max(axis=1, initial=0)
    return Path(rows, np.concatenate([[0.0], durations.cumsum()]), path.fractions[-1], end)


class Continuation:
    """Solves along a line, each step from the last, and halves a step that moves a joint far."""

    def __init__(
        self, line: Line | JointLine, start: Floats, spacing: Spacing, tolerance: float | None
    ) -> None:
        self.line, self.waypoints, self.fractions = line, [start], [0.0]
        self._spacing, self._tolerance = spacing, tolerance
        self._units = line.mechanism.tree.joints["unit"]
        self._most = min(MOST_WAYPOINTS, MOST_PATH_VALUES // len(start))
        self._iterations = 0

    def finish(self) -> Job[Solution]:
        """Go as far as possible. Returns the last waypoint, and why if that is not the end."""
        whole = 2**_MOST_HALVINGS
        ticks = self._count_steps() * whole
        done, step, end = 0, whole, Solution(self.waypoints[0])
        while done < ticks and end.solved:
            fraction = (done + step) / ticks
            found = yield from self._step_to(fraction)
            if found.solved and (
                self._is_near(found.q, end.q) or (step == 1 and (yield from self._regroup(found.q)))
            ):
                end, done = found, done + step
                self._append(fraction, found.q)
                if step < whole and done % (2 * step) == 0:
                    step *= 2
            elif step > 1:
                step //= 2
            else:
                end = yield from self._explain(found, min(done + whole // 4, ticks) / ticks)
            if len(self.waypoints) >= self._most and done < ticks:
                end = end.because(Reason.OUT_OF_ITERATIONS, f"needs over {self._most:,} waypoints")
            yield
        return end._replace(iterations=self._iterations)

    def _count_steps(self) -> int:
        (length, angle), spacing = self.line.extent, self._spacing
        needed = max(length / spacing.max_step, angle / spacing.max_turn, 1.0)
        if needed >= self._most:
            raise InputError(f"{needed:.3g} waypoints is past the limit of {self._most:,}")
        return math.ceil(needed - 1e-9)

    def _append(self, fraction: float, q: Floats) -> None:
        if self._distance(q, self.waypoints[-1]) > ROUNDING:
            self.waypoints.append(q)
            self.fractions.append(fraction)
        self.fractions[-1] = fraction

    def _distance(self, q: Floats, other: Floats) -> float:
        return float((np.abs(q - other) / self._units).max())

    def _is_near(self, q: Floats, other: Floats) -> bool:
        return self._distance(q, other) <= self._spacing.max_joint_step

    def _step_to(self, fraction: float) -> Job[Solution]:
        found = yield from self.line.solve(fraction, self.waypoints[-1], self._tolerance)
        self._iterations += found.iterations
        if len(self.waypoints) > 1 or isinstance(self.line, JointLine):
            return found
        if found.solved and self._is_near(found.q, self.waypoints[0]):
            return found
        return (yield from self._leave_singularity(fraction, found))

    def _leave_singularity(self, fraction: float, best: Solution) -> Job[Solution]:
        """A straight arm has no reason to bend either way, so it gets a nudge.

        What the nudge did to joints that need not move is then undone, by pulling at the seed.
        """
        start = self.waypoints[0]
        nudges = np.random.default_rng(0).normal(0.0, 0.01, (_NUDGES, len(start))) * self._units
        for nudge in nudges:
            found = yield from self._solve_from(fraction, start + nudge)
            for _ in range(_PULLS if found.solved else 0):
                pulled = yield from self._solve_from(fraction, 0.5 * (start + found.q))
                found = pulled if pulled.solved else found
            nearer = self._distance(found.q, start) < self._distance(best.q, start)
            if found.solved and (nearer or not best.solved):
                best = found
        return best

    def _solve_from(self, fraction: float, seed: Floats, tolerance: float = 0.0) -> Job[Solution]:
        closed = yield from self.line.mechanism.approach(seed, self.waypoints[-1], Effort())
        return (yield from self.line.solve(fraction, closed, tolerance or self._tolerance))

    def _regroup(self, target: Floats) -> Job[bool]:
        """Try to reach `target` while the link stands still, as a straight wrist can turn."""
        fraction, steps = self.fractions[-1], [self.waypoints[-1]]
        stride = 0.5 * self._spacing.max_joint_step
        while not self._is_near(target, steps[-1]):
            left = self._distance(target, steps[-1])
            seed = steps[-1] + (target - steps[-1]) * stride / left
            found = yield from self._solve_from(fraction, seed, ON_THE_SPOT)
            gained = left - self._distance(target, found.q)
            if not (found.solved and gained > 0.1 * stride and self._is_near(found.q, steps[-1])):
                return False
            steps.append(found.q)
        for q in steps[1:]:
            self._append(fraction, q)
        return True

    def _explain(self, failure: Solution, fraction: float) -> Job[Solution]:
        """Why the line cannot go on, from what it would take to be a little further along."""
        mechanism, q = self.line.mechanism, self.waypoints[-1]
        where = f"at {self.fractions[-1]:.1%} of the line"
        if isinstance(self.line, JointLine):
            reason = failure.reason or Reason.LOOP_OPEN
            return Solution(q, reason, f"{where}: {failure.message or 'a loop is at a dead point'}")
        goals = [self.line.at(fraction)]
        local, wide = (checked_options(self._tolerance, ITERATIONS, each) for each in (True, False))
        nearby = yield from mechanism.solve(goals, q, local, Effort())
        anywhere = yield from mechanism.solve(goals, q, wide, Effort())
        if not anywhere.solved:
            cause = nearby if nearby.reason is Reason.JOINT_LIMIT else anywhere
            return cause._replace(q=q, message=f"{where}: {cause.message}")
        change = np.abs(anywhere.q - q)
        number = int((change / self._units).argmax())
        name = mechanism.tree.joint_names[number]
        message = f"{where}, {name!r} would jump by {change[number]:.3g}"
        if not nearby.solved:
            message += f"; on this branch: {nearby.message}"
        return nearby._replace(q=q, reason=Reason.BRANCH_JUMP, message=message)
