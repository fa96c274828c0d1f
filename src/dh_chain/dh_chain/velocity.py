"""Velocities, forward and inverse: least squares over the motions that keep the loops closed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dh_chain.assembly import rank
from dh_chain.goals import Goal
from dh_chain.kernels.layout import POSITION, Record
from dh_chain.transforms import to_matrix
from dh_chain.tree import Tree
from dh_chain.workspace import Workspace
from gyrokin_core.arrays import Bools, Floats

SINGULAR = 1e-3
"""Directions with a singular value below this fade out, so no gain exceeds its inverse."""


class Rates(NamedTuple):
    """Joint velocities, and whether they deliver what was asked."""

    qd: Floats
    """Every joint, passive ones included: rad/s or m/s."""
    scale: float = 1.0
    """The share of the requested motion that is delivered."""
    message: str = ""
    """Why not all of it is; empty otherwise."""

    @property
    def exact(self) -> bool:
        return not self.message


class Linearization:
    """The loops' and goals' equations at one configuration, in the solver's weights and units."""

    def __init__(self, tree: Tree, q: Floats, goals: Sequence[Goal] = ()) -> None:
        self.tree, self.q, self.units = tree, q, tree.joints["unit"]
        self.space = Workspace(tree, goals)
        self.space.examine(q)
        self.loops, self.goals = np.split(self.space.tables.jacobian, [3 * self.space.loop_blocks])
        self.driven = tree.joints["yields"] == 0

    def follow(self, qd: Floats) -> Rates:
        """Complete the driven joints' rates with the passive ones'."""
        if not self.loops.size:
            return Rates(qd)
        wanted = (qd / self.units)[self.driven]
        rates = self._through_loops() @ wanted
        return _judge(rates * self.units, rates[self.driven], wanted, "a loop is at a dead point")

    def jacobian(self) -> Floats:
        """The goals' rows in m and rad, by one column for each driven joint."""
        rows = self.goals @ self._through_loops() if self.loops.size else self.goals
        weights = self.space.tables.blocks["weight"][self.space.loop_blocks :].repeat(3)
        jacobian: Floats = rows / weights[:, None] / self.units[self.driven]
        return jacobian

    def track(self, base_twist: Floats) -> Rates:
        """The smallest rates that give the goals' twists, while the start frame has its own."""
        wanted = self._wanted(base_twist)
        free = np.ones(len(self.q), bool)
        joints = self.tree.joints
        while True:
            rates = self._pseudoinverse(self.goals, free) @ wanted
            stops = np.where(rates > 0.0, self.q >= joints["upper"], self.q <= joints["lower"])
            if not (blocked := stops & (np.abs(rates) > 1e-12) & free).any():
                break
            free &= ~blocked
        cause = "near a singularity, or without the freedom to move that way"
        if not free.all():
            cause = f"joint {self.tree.named(~free)[0]!r} is at its limit"
        excess = np.abs(rates) * self.units / self.tree.max_speeds
        if excess.max() > 1.0:
            rates /= excess.max()
            cause = f"the speed limit of {self.tree.joint_names[excess.argmax()]!r}"
        return _judge(rates * self.units, self.goals @ rates, wanted, cause)

    def _wanted(self, base_twist: Floats) -> Floats:
        space = self.space
        pairs = list(zip(space.owners, space.tables.blocks, strict=True))[space.loop_blocks :]
        loops = len(self.tree.model.loops)
        return np.concatenate(
            [_block_rates(block, space.goals[owner - loops], base_twist) for owner, block in pairs]
        )

    def _through_loops(self) -> Floats:
        """All joints' rates, for a unit rate of each driven joint."""
        looped = self.loops.any(axis=0) | ~self.driven
        chosen = np.zeros((self.driven.sum(), len(self.q)))
        chosen[np.arange(len(chosen)), self.driven] = 1.0
        through, inside = chosen.T.copy(), looped[self.driven]
        through[:, inside] = self._pseudoinverse(chosen[inside], looped)
        return through

    def _pseudoinverse(self, rows: Floats, free: Bools) -> Floats:
        """A bounded inverse of `rows`, using only free joints and keeping the loops closed."""
        rows, loops = rows * free, self.loops * free
        if loops.size:
            forbidden = np.linalg.svd(loops, full_matrices=False)[2][: rank(loops)]
            rows = rows - rows @ forbidden.T @ forbidden
        left, values, right = np.linalg.svd(rows, full_matrices=False)
        inverse: Floats = right.T * (values / np.maximum(values, SINGULAR) ** 2) @ left.T
        return inverse * free[:, None]


def _block_rates(block: Record, goal: Goal, base_twist: Floats) -> Floats:
    """What a goal's twist, less the base's, asks of three equations."""
    axes = to_matrix(goal.frame)[:3, :3]
    if block["kind"] == POSITION:
        carried = base_twist[:3] + np.cross(base_twist[3:], block["end_point"])
        relative = axes @ goal.twist[:3] - carried
    else:
        relative = axes @ goal.twist[3:] - base_twist[3:]
    sign = -1.0 if block["anchor_frame"] else 1.0
    rates: Floats = sign * block["weight"] * block["projection"].reshape(3, 3) @ relative
    return rates


def _judge(qd: Floats, delivered: Floats, wanted: Floats, cause: str) -> Rates:
    size = float(np.linalg.norm(wanted))
    if np.linalg.norm(delivered - wanted) <= 1e-8 * size + 1e-12:
        return Rates(qd)
    scale = float(delivered @ wanted) / size**2
    return Rates(qd, scale, f"scaled to {scale:.1%}: {cause}")
