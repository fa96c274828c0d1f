"""Velocities, forward and inverse, among the motions that keep the loops closed.

An inverse velocity is only ever scaled as a whole, so that a link keeps its direction. It slows
as it nears a joint's limit or a singularity, and stops short of them; the way back stays open.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dh_chain.goals import Goal, at_least_one
from dh_chain.kernels.poses import Pose
from dh_chain.pose import to_matrix
from dh_chain.solving.linearization import pseudoinverse
from dh_chain.solving.mechanism import Mechanism
from gyrokin_core.arrays import Bools, Floats

LEAST_GAIN = 0.004
"""A link that moves less than this for a unit of joint motion is at a singularity. Both count
in radians, with lengths in the solver's share of the chain's reach."""

HORIZON = 0.05
"""No limit or singularity would be reached within this many seconds."""

NO_FREEDOM = "at a singularity, or without the freedom to move that way"

_LARGEST_DEVIATION = 0.01
_LARGEST_SLIP = 1e-5
_DEAD_POINT_GAIN = 1e3
_PROBE = 1e-5
_POSTURE_GAIN = 8.0
"""The share of the way back to the posture that spare joints go, per radian of the motion."""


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
        """Whether all of the motion is delivered."""
        return not self.message


def forward_rates(mechanism: Mechanism, q: Floats, given: Floats) -> Rates:
    """Complete the driven joints' rates, which are zero where NaN, with the passive ones'."""
    qd, driven, units = np.nan_to_num(given), mechanism.driven, mechanism.tree.joints["unit"]
    if not (mechanism.model.loops and qd.any()):
        return Rates(qd)
    loops, rates = mechanism.linearize(q).loops, qd / units
    rates[~driven] = -pseudoinverse(loops[:, ~driven]) @ (loops[:, driven] @ rates[driven])
    fastest, bound = np.abs(rates).max(), _DEAD_POINT_GAIN * np.abs(rates[driven]).max(initial=0.0)
    slips = np.abs(loops @ rates).max() > _LARGEST_SLIP * fastest
    scale = 0.0 if slips else bound / fastest if fastest > bound else 1.0
    return _scaled(rates * units, scale, "a loop is at a dead point")


def inverse_rates(
    mechanism: Mechanism,
    q: Floats,
    goals: Sequence[Goal],
    base: Pose,
    base_twist: Floats,
    posture: Floats | None = None,
    period: float = 0.0,
) -> Rates:
    """The smallest rates that give the goals' twists, while the start frame has its own.

    Spare joints are drawn toward `posture`, if there is one. For a servo that keeps the rates
    for a `period`, they are also no higher than its acceleration limits could stop from in time.
    """
    at_least_one(goals)
    own_twist = (base_twist.reshape(2, 3) @ to_matrix(base)[:3, :3]).ravel()
    problem = _Problem(mechanism, q, [goal.seen_from(base) for goal in goals], own_twist, period)
    if not problem.wanted.any():
        return Rates(np.zeros(len(q)))
    free = problem.equations.free.copy()
    best, blocked = problem.rates(free, posture)
    while blocked is not None:  # A redundant arm may do better without that joint.
        free[blocked] = False
        rates, blocked = problem.rates(free, posture)
        best = max(best, rates, key=lambda each: each.scale)
    return best


class _Problem:
    def __init__(
        self, mechanism: Mechanism, q: Floats, goals: list[Goal], base_twist: Floats, period: float
    ) -> None:
        self._mechanism, self._q, self._goals, self._base_twist = mechanism, q, goals, base_twist
        self._tree, self._period = mechanism.tree, period
        self.equations = mechanism.linearize(q, goals)
        self.wanted = self.equations.wanted(base_twist)

    def rates(self, free: Bools, posture: Floats | None) -> tuple[Rates, int | None]:
        """The rates of these joints, and the one whose limit holds them back, if any."""
        tree, size = self._tree, np.linalg.norm(self.wanted)
        inverse, spare = self.equations.least_rates(free)
        rates, units = inverse @ self.wanted, tree.joints["unit"]
        if np.linalg.norm(self.equations.goals @ rates - self.wanted) > _LARGEST_DEVIATION * size:
            return _scaled(rates, 0.0, NO_FREEDOM), None
        pace = np.linalg.norm(rates)
        if posture is not None:
            pull = _POSTURE_GAIN * spare @ ((posture - self._q) / units)
            rates += pace * pull / max(1.0, float(np.linalg.norm(pull)))
        qd = rates * units
        ramp = float((np.abs(qd) / tree.acceleration_limits).max()) if self._period else 0.0
        room = np.where(qd > 0.0, tree.joints["upper"] - self._q, self._q - tree.joints["lower"])
        moving = np.abs(rates) > 1e-9 * pace
        times = np.divide(room, np.abs(qd), out=np.full(len(qd), math.inf), where=moving)
        excess, first = np.abs(qd) / tree.max_speeds, int(times.argmin())
        limited = self._share_for(times[first], ramp)
        scale, cause = min(
            (1.0 / max(excess.max(), 1.0), f"the speed limit of {self._name(excess.argmax())}"),
            (limited, f"joint {self._name(first)} is at its limit"),
            (self._singular_share(free, qd, float(size / pace), ramp), "near a singularity"),
        )
        return _scaled(qd, scale, cause), first if limited == scale < 1.0 else None

    def _singular_share(self, free: Bools, qd: Floats, gain: float, ramp: float) -> float:
        """From the link's motion for a unit of the joints', and how fast that is falling."""
        interval = _PROBE / float(np.abs(qd / self._tree.joints["unit"]).max())
        ahead = self._mechanism.linearize(self._q + interval * qd, self._goals)
        wanted = ahead.wanted(self._base_twist)
        later = np.linalg.norm(wanted) / np.linalg.norm(ahead.least_rates(free)[0] @ wanted)
        falling = float(gain - later) / interval
        approach = self._share_for((gain - LEAST_GAIN) / falling, ramp) if falling > 1e-6 else 1.0
        return min(approach, gain / LEAST_GAIN)

    def _name(self, joint: int | np.intp) -> str:
        return repr(self._tree.joint_names[joint])

    def _share_for(self, time: float, ramp: float) -> float:
        """How much of a motion is safe, if in full it meets an obstacle in `time` and takes `ramp`
        to stop: braking may use half of the distance."""
        time, horizon = max(time, 0.0), max(HORIZON, 3.0 * self._period)
        return min(1.0, time / horizon, math.sqrt(time / ramp) if ramp else 1.0)


def _scaled(qd: Floats, scale: float, cause: str) -> Rates:
    if scale >= 1.0:
        return Rates(qd)
    return Rates(scale * qd + 0.0, float(scale), f"scaled to {scale:.1%}: {cause}")
