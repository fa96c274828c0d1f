"""The library's front door."""

import math
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path as FilePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dh_chain.formats import load_model
from dh_chain.goals import STILL, Goal, MatrixGoal, Mode, at_least_one, parse_mode
from dh_chain.kernels.poses import Pose, are_bounded
from dh_chain.model.description import Model
from dh_chain.model.validation import about
from dh_chain.planning.moves import Move, Pace, plan_joints, plan_lines
from dh_chain.planning.paths import Path, Spacing, starting_at, straight_path
from dh_chain.pose import ORIGIN, as_pose, as_vector, bounded, to_matrix
from dh_chain.solution import Solution
from dh_chain.solving import batches
from dh_chain.solving.batches import Solutions
from dh_chain.solving.branches import Branches, find_all
from dh_chain.solving.checks import mistakes_in_links
from dh_chain.solving.jobs import Effort, finish
from dh_chain.solving.links import LinkStates
from dh_chain.solving.mechanism import POSED, JointValues, Mechanism
from dh_chain.solving.options import ITERATIONS, checked_options
from dh_chain.solving.rates import Rates, forward_rates, inverse_rates
from gyrokin_core.arrays import Floats, as_floats
from gyrokin_core.errors import InputError

Target = Pose | ArrayLike
"""A 4x4 pose, a Pose, or a point x y z."""

_MOST_WARNINGS = 3


class Chain:
    """A tree of links, with any closed loops. It never changes, and threads may share one.

    Units are metres and radians. An empty `link` is the tool. `base` is where the chain's start
    frame stands in the world, and `base_twist` (vx vy vz wx wy wz, world axes) how it moves.
    Joint values are for all joints, for the driven ones, or a mapping by name; passive joints
    are solved on the branch of `home`, unless the values given for them close the loops.
    A wrong argument raises InputError. A goal that cannot be met does not: the result says why.

    Attributes:
        link_names: Every link, the base and the tool included.
        joint_names: The order of a configuration `q`. Fixed and mimic links have no place in it.
        driven_names: The joints that are not passive.
        limits: (joints, 2), the lowest and highest values.
        home: The configuration that the file describes, with its loops closed.
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"Chain takes a Model; for a name or a file, use Chain.load({model!r})"
            )
        self.model, self.name = model, model.name
        self._mechanism = mechanism = Mechanism(model)
        tree = mechanism.tree
        self.link_names, self.joint_names = tree.link_names, tree.joint_names
        self.driven_names = tuple(tree.named(mechanism.driven))
        self.limits = np.column_stack([tree.joints["lower"], tree.joints["upper"]])
        self.home = mechanism.home

    @classmethod
    def load(
        cls,
        source: str | FilePath,
        convention: str | None = None,
        *,
        root: str | None = None,
        tip: str | None = None,
    ) -> "Chain":
        """Load a shipped chain by name, or a chain file, DH table, URDF, xacro or UR calibration.

        `convention` is for a table. Of a URDF, `root` and `tip` keep only the joints that move
        the link `tip` relative to the link `root`; poses are then in the frame of `root`.
        Numbers that look like mistakes, such as millimetres taken for metres, get a warning.
        """
        model = load_model(source, convention, root, tip)
        for mistake in mistakes_in_links(model)[:_MOST_WARNINGS]:
            warnings.warn(f"{source}: {mistake}", stacklevel=2)
        with about(source):
            return cls(model)

    def with_link(self, name: str, /, **changes: float) -> "Chain":
        """A copy with some numbers of one link changed, such as `a=0.5`."""
        return Chain(self.model.with_link(name, **changes))

    def fk(self, q: JointValues, link: str = "", *, base: Pose | ArrayLike = ORIGIN) -> Floats:
        """A link's 4x4 pose. Limits are not checked; a loop that cannot close is an error."""
        pose = self._mechanism.matrix(self._mechanism.closed("q", q), link)
        return pose if base is ORIGIN else to_matrix(_base(base)) @ pose

    def fk_many(self, qs: ArrayLike, link: str = "") -> Floats:
        """(N, 4, 4) poses of a link, for N rows of joint values. It uses every core."""
        rows = self._rows("qs", qs, lambda q: self._mechanism.closed("qs", q))
        return batches.place_all(self._mechanism, rows, link)

    def assemble(self, q: JointValues, start: JointValues | None = None) -> Solution:
        """Solve the passive joints, as the driven ones move from `start` to `q`."""
        wanted, present = self._mechanism.expand("q", q), self._mechanism.closed("start", start)
        return finish(self._mechanism.assemble(wanted, present, Effort()))

    def jacobian(self, q: JointValues, link: str = "") -> Floats:
        """6 x driven joints, through any loops: linear rows first, world axes, at the link."""
        return self._mechanism.jacobian(self._mechanism.closed("q", q), link)

    def manipulability(self, q: JointValues, link: str = "", mode: Mode | None = None) -> float:
        """Yoshikawa's measure, on the axes of `mode`: the product of the singular values."""
        closed = self._mechanism.closed("q", q)
        return float(self._mechanism.singular_values(closed, link, mode or self.model.mode).prod())

    def ik(
        self,
        pose: Target,
        seed: JointValues | None = None,
        link: str = "",
        mode: Mode | None = None,
        tolerance: float | None = None,
        max_iterations: int = ITERATIONS,
        local: bool = False,
        hold: Iterable[str] = (),
    ) -> Solution:
        """Bring a link to a 4x4 pose, on the axes of `mode` (by default the file's), or to a point.

        The answer is on the seed's branch if that reaches the pose, and with `local` on no other.
        Joints in `hold`, and those that do not move the link, stay at the seed, by default `home`.
        `tolerance` is in m and rad. Without one it is 1e-10, but an arm with fewer joints than
        the goal has equations may leave 1e-4 m and 1e-3 rad of what it cannot remove.
        """
        options = checked_options(tolerance, max_iterations, local, tuple(hold))
        goal, mechanism = self._matrix_goal(pose, link, mode), self._mechanism
        return mechanism.solve_now(goal, mechanism.seed(seed), options)

    def ik_all(
        self,
        pose: Target | Goal,
        seed: JointValues | None = None,
        link: str = "",
        mode: Mode | None = None,
        tolerance: float | None = None,
        hold: Iterable[str] = (),
    ) -> Branches:
        """Like `ik`, but a list with a solution for each branch, nearest the seed first.

        An arm with more joints than the goal needs has the extra ones held: those in `hold`, and
        as many others as it takes.
        """
        options = checked_options(tolerance, ITERATIONS, False, tuple(hold))
        goal = [pose] if isinstance(pose, Goal) else self._matrix_goal(pose, link, mode)
        return finish(find_all(self._mechanism, goal, self._mechanism.seed(seed), options))

    def ik_many(
        self,
        poses: ArrayLike,
        seeds: JointValues | None = None,
        link: str = "",
        mode: Mode | None = None,
        tolerance: float | None = None,
        max_iterations: int = ITERATIONS,
        hold: Iterable[str] = (),
    ) -> Solutions:
        """Like `ik`, for (N, 4, 4) poses, from one seed or a row for each. It uses every core."""
        mechanism, matrices = self._mechanism, as_floats("poses", poses, (None, 4, 4), finite=False)
        if _dimensions(seeds) == 2:
            starts = self._rows("seeds", seeds, mechanism.seed)
        else:
            starts = np.tile(mechanism.seed(seeds), (len(matrices), 1))
        if len(starts) != len(matrices):
            raise InputError(f"{len(matrices)} poses need as many seeds, not {len(starts)}")
        task = (link, mode or self.model.mode, False)
        options = checked_options(tolerance, max_iterations, False, tuple(hold))
        return batches.solve_all(mechanism, task, matrices, starts, options)

    def solve(
        self,
        goals: Sequence[Goal],
        seed: JointValues | None = None,
        *,
        base: Pose | ArrayLike = ORIGIN,
        tolerance: float | None = None,
        max_iterations: int = ITERATIONS,
        local: bool = False,
        hold: Iterable[str] = (),
    ) -> Solution:
        """Like `ik`, for any goals on any links at once."""
        options = checked_options(tolerance, max_iterations, local, tuple(hold))
        goals = goals if base is ORIGIN else [goal.seen_from(_base(base)) for goal in goals]
        return self._mechanism.solve_now(at_least_one(goals), self._mechanism.seed(seed), options)

    def line(
        self,
        goal: Goal,
        start: JointValues,
        *,
        base: Pose | ArrayLike = ORIGIN,
        max_step: float = Spacing.max_step,
        max_turn: float = Spacing.max_turn,
        tolerance: float | None = None,
    ) -> Path:
        """Waypoints of a straight line to a goal, at most `max_step` m and `max_turn` rad apart.

        The path ends early where it would jump branch. For a motion in time, use `move`.
        """
        spacing, goal = Spacing(max_step, max_turn), goal.seen_from(_base(base))
        first = self._start(start, overshoot=0.0)
        return finish(straight_path(self._mechanism, goal, first, spacing, tolerance))

    def move(
        self,
        goal: Target | Goal | Sequence[Target | Goal],
        start: JointValues,
        speed: float = Pace.speed,
        acceleration: float = Pace.acceleration,
        rate: float = 125.0,
        *,
        turn_speed: float = math.inf,
        scale: float = 1.0,
        base: Pose | ArrayLike = ORIGIN,
        tolerance: float | None = None,
    ) -> Move:
        """The fastest move in a straight line to a goal, or through a list of them, rest to rest.

        `speed` (m/s), `acceleration` (m/s^2) and `turn_speed` (rad/s) limit the link, and `scale`
        is the share of the joints' own limits that is used. `rate` is the samples a second.
        A joint that starts past a limit first moves back to it, at a tenth of its speed limit.
        """
        several = isinstance(goal, Sequence | np.ndarray) and not _is_one_target(goal)
        targets: Any = goal if several else [goal]
        goals = [self._goal(each).seen_from(_base(base)) for each in targets]
        pace, first = Pace(speed, acceleration, turn_speed, scale), self._start(start)
        return finish(plan_lines(self._mechanism, goals, first, pace, tolerance)).sampled(rate)

    def move_joints(
        self, q: JointValues, start: JointValues, rate: float = 125.0, *, scale: float = 1.0
    ) -> Move:
        """Like `move`, in a straight line of the driven joints to `q`: all arrive together."""
        wanted, first = self._mechanism.expand("q", q), self._start(start)
        return finish(plan_joints(self._mechanism, wanted, first, Pace(scale=scale))).sampled(rate)

    def forward_velocity(self, q: JointValues, qd: JointValues) -> Rates:
        """Every joint's rate, rad/s or m/s, given the driven joints'."""
        mechanism = self._mechanism
        return forward_rates(mechanism, mechanism.closed("q", q), mechanism.expand("qd", qd))

    def inverse_velocity(
        self,
        q: JointValues,
        goals: Sequence[Goal],
        *,
        base: Pose | ArrayLike = ORIGIN,
        base_twist: Iterable[float] = STILL,
        posture: JointValues | None = None,
    ) -> Rates:
        """The smallest joint rates that give each goal's link its twist, on the axes it holds.

        They keep the twists' direction, and are scaled down at a speed limit, and to zero at a
        joint's limit or a singularity. With a `posture`, a redundant arm stays as near to that as
        it can, and so repeats its joints when it repeats a path.
        """
        mechanism, twist = self._mechanism, np.array(bounded("base_twist", base_twist, 6))
        rest = None if posture is None else mechanism.closed("posture", posture)
        return inverse_rates(mechanism, mechanism.closed("q", q), goals, _base(base), twist, rest)

    def link_states(
        self,
        q: JointValues,
        qd: JointValues | None = None,
        links: Sequence[str] | None = None,
        *,
        base: Pose | ArrayLike = ORIGIN,
        base_twist: Iterable[float] = STILL,
    ) -> LinkStates:
        """The poses and twists of these links, by default all, in the world."""
        mechanism, twist = self._mechanism, np.array(bounded("base_twist", base_twist, 6))
        closed, names = mechanism.closed("q", q), self.link_names if links is None else links
        rates = forward_rates(mechanism, closed, mechanism.expand("qd", qd))
        return mechanism.link_states(closed, rates.qd, names, _base(base), twist)

    def _matrix_goal(self, target: Any, link: str, mode: Mode | None) -> MatrixGoal:
        if type(target) is np.ndarray and target.shape == (4, 4) and target.dtype.kind == "f":
            matrix = target
        elif isinstance(target, Pose) or _dimensions(target) != 1 or len(target) != 3:
            matrix = to_matrix(as_pose("pose", target))
        elif mode and parse_mode(mode).turns:
            raise InputError(f"mode {mode!r} needs a pose, not a point")
        else:
            matrix, mode = to_matrix(Pose(as_vector("position", target))), mode or "position"
        return MatrixGoal((link, mode or self.model.mode, False), matrix)

    def _goal(self, target: Target | Goal) -> Goal:
        if isinstance(target, Goal):
            return target
        goal = self._matrix_goal(target, "", None)
        return Goal(*as_pose("pose", goal.matrix), mode=goal.task[1])

    def _start(self, values: JointValues, overshoot: float = math.tau) -> Floats:
        """A start that is further past a limit than `overshoot`, in rad, is a mistake."""
        mechanism, tree = self._mechanism, self._mechanism.tree
        found = finish(starting_at(mechanism, mechanism.expand("start", values), self.home))
        too_far = np.abs(found.q - tree.clamp(found.q)) > overshoot * tree.joints["unit"]
        if found.reason not in POSED or too_far.any():
            raise InputError(f"start: {found.message}")
        return found.q

    def _rows(self, name: str, values: Any, complete: Any) -> Floats:
        """Rows of joint values, each made a whole configuration by `complete` if it needs that."""
        rows = as_floats(name, values, (None, None), finite=False)
        whole = not self.model.loops and rows.shape[1] == len(self.home)
        if whole and are_bounded(rows.ravel()):
            return rows
        return np.array([complete(row) for row in rows]).reshape(len(rows), len(self.home))

    def __reduce__(self) -> tuple[type["Chain"], tuple[Model]]:
        return Chain, (self.model,)

    def __repr__(self) -> str:
        return f"<Chain {self.name}: {len(self.joint_names)} joints, {len(self.model.loops)} loops>"


def _base(base: Pose | ArrayLike) -> Pose:
    return ORIGIN if base is ORIGIN else as_pose("base", base)


def _dimensions(values: Any) -> int:
    """Of an array or of nested lists, by their first items."""
    if isinstance(values, list | tuple) and values:
        return 1 + _dimensions(values[0])
    return int(getattr(values, "ndim", 0))


def _is_one_target(values: Any) -> bool:
    if isinstance(values, Pose) or not len(values) or isinstance(values[0], Goal | Pose):
        return isinstance(values, Pose)
    return _dimensions(values) == 1 or (_dimensions(values) == 2 and len(values[0]) == 4)
