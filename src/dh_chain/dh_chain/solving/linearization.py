"""The equations of loops and goals at one configuration, and the joint rates that meet them."""

from collections.abc import Sequence

import numpy as np

from dh_chain.goals import Goal
from dh_chain.kernels.layout import POSITION, ResidualBlock
from dh_chain.pose import to_matrix
from dh_chain.solving.geometry import RANK_TOLERANCE, span
from dh_chain.solving.problem import IkProblem
from gyrokin_core.arrays import Bools, Floats


class Linearization:
    """Rows and rates are in the solver's weights and units."""

    def __init__(self, problem: IkProblem, q: Floats, goals: Sequence[Goal]) -> None:
        problem.examine(q)
        split = problem.loop_blocks
        self.loops, self.goals = np.split(problem.tables.jacobian.copy(), [3 * split])
        self.free = problem.joints["free"].copy()
        self._driven, self._weights = ~problem.joints["passive"], problem.weights[3 * split :]
        self._targets = [
            (block, goals[block.goal]) for block in problem.tables.blocks[split:].copy()
        ]

    def jacobian(self) -> Floats:
        """The goals' rows in m and rad, by one column for each driven joint."""
        rows = through_loops(self.goals, self.loops, self._driven)
        jacobian: Floats = rows / self._weights[:, self._driven]
        return jacobian

    def wanted(self, base_twist: Floats) -> Floats:
        """What the goals' twists, less the start frame's own, ask of their equations."""
        return np.concatenate([_block_rates(*each, base_twist) for each in self._targets])

    def least_rates(self, free: Bools) -> tuple[Floats, Floats]:
        """The map from the goals' rates to the least rates of the free joints that keep the loops
        closed; and the projection onto the motions that move no goal."""
        allowed = np.diag(free.astype(float))
        if self.loops.size:
            forbidden = span((self.loops * free).T)
            allowed -= forbidden @ forbidden.T
        rows = self.goals @ allowed
        inverse = pseudoinverse(rows) * free[:, None]
        return inverse, allowed - inverse @ rows


def through_loops(rows: Floats, loops: Floats, driven: Bools) -> Floats:
    """The driven joints' columns of `rows`, with the passive joints moving along."""
    if not loops.size:
        return rows[:, driven]
    moved: Floats = rows[:, ~driven] @ pseudoinverse(loops[:, ~driven]) @ loops[:, driven]
    return rows[:, driven] - moved


def pseudoinverse(matrix: Floats) -> Floats:
    """Singular values below RANK_TOLERANCE count as zero."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    inverse: Floats = right.T * ((values > RANK_TOLERANCE) / np.maximum(values, 1e-99)) @ left.T
    return inverse


def _block_rates(block: ResidualBlock, goal: Goal, base_twist: Floats) -> Floats:
    axes = to_matrix(goal.frame)[:3, :3]
    if block.kind == POSITION:
        carried = base_twist[:3] + np.cross(base_twist[3:], block.end_point)
        relative = axes @ goal.twist[:3] - carried
    else:
        relative = axes @ goal.twist[3:] - base_twist[3:]
    sign = -1.0 if block.anchor_frame else 1.0
    rates: Floats = sign * block.weight * block.projection.reshape(3, 3) @ relative
    return rates
