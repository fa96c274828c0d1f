"""The commanded configuration, moved once a cycle within every limit of the driven joints."""

import math

import numpy as np

from dh_chain.solution import Reason
from dh_chain.solving.jobs import Effort, finish
from dh_chain.solving.mechanism import Mechanism
from gyrokin_core.arrays import Floats

_BRAKING_SHARE = 0.8
"""Braking is planned with this share of the limit. The rest makes up for uneven cycles."""

_SHORTEST_STAGE = 1e-3  # s


class Servo:
    """Each step takes the time since the last, and leaves `qd` as the change of `q` over it."""

    def __init__(self, mechanism: Mechanism, q: Floats) -> None:
        self.mechanism, self.q, self.qd = mechanism, q, np.zeros(len(q))
        self.obstacle = ""
        """Why the loops or a passive joint's limit refused the last step."""
        tree, self._driven = mechanism.tree, mechanism.driven
        self._lower, self._upper = (tree.joints[end][self._driven] for end in ("lower", "upper"))
        self._speeds = tree.speed_limits[self._driven]
        self._accelerations = tree.acceleration_limits[self._driven]
        self._period = math.inf
        self._target, self._target_velocity = q, np.zeros(len(self._speeds))

    @property
    def at_rest(self) -> bool:
        return not self.qd.any()

    def put(self, q: Floats) -> None:
        """Be at rest at `q`, without having moved there."""
        self.q, self.qd, self._target = q, np.zeros(len(q)), q

    def place(self, q: Floats, period: float) -> None:
        """Step to a configuration that needs no limiting, such as the next of a planned move."""
        self.q, self.qd, self._period, self.obstacle = q, (q - self.q) / period, period, ""

    def place_driven(self, positions: Floats, period: float) -> None:
        """As `place`, for the driven joints: the passive ones follow, or else nothing moves."""
        q = self.q.copy()
        q[self._driven] = positions
        if self.mechanism.model.loops:
            wanted = np.where(self._driven, q, np.nan)
            found = finish(self.mechanism.assemble(wanted, self.q, Effort()))
            trespass = self._trespass(found.q) > self._trespass(self.q)
            if found.reason not in (Reason.SOLVED, Reason.JOINT_LIMIT) or trespass:
                self.place(self.q, period)
                self.obstacle = found.message
                return
            q = found.q
        self.place(q, period)

    def brake(self, period: float) -> None:
        if self.at_rest:
            self.place(self.q, period)
        else:
            self.steer(np.zeros(len(self.q)), period)

    def steer(self, qd: Floats, period: float) -> None:
        """Take on these joint rates as soon as the limits allow."""
        self._move(self._limited(qd[self._driven], period), period)

    def chase(self, target: Floats, period: float) -> None:
        """Head for a configuration in a straight line, and match its speed if it is moving."""
        drift = self._drift_of(target, period)
        if target is self.q and self.at_rest:
            self.place(target, period)
            return
        gap = (target - self.q)[self._driven] - drift * period
        sluggishness = max((np.abs(gap) / self._accelerations).max(), 1e-100)
        closing = float(_stopping_speed(1.0, 1.0 / sluggishness, period))  # In gaps a second.
        wanted = drift + closing * gap
        velocity = self._limited(wanted, period)
        if closing == 1.0 / period and np.abs(velocity - wanted).max() < 1e-12:
            self.place(target, period)
        else:
            self._move(velocity, period)

    def stopping_points(self) -> list[tuple[float, Floats, Floats]]:
        """The times, positions and velocities of the driven joints if they brake from now on.

        They stop together, but for one that a position limit makes stop sooner.
        """
        q, qd = self.q[self._driven], self.qd[self._driven]
        if not qd.any():
            return []
        together = (np.abs(qd) / self._accelerations).max()
        room = np.where(qd > 0.0, self._upper - q, q - self._lower)
        own = 2.0 * np.divide(room, np.abs(qd), out=np.full(len(q), math.inf), where=qd != 0.0)
        stages = np.ceil(np.clip(own, _SHORTEST_STAGE, together + 1e-6) / _SHORTEST_STAGE)
        durations, points = stages * _SHORTEST_STAGE, []
        for time in np.unique(durations):
            share = np.minimum(time / durations, 1.0)
            reached = q + qd * durations * share * (1.0 - 0.5 * share)
            points.append((float(time), self._within_limits(reached), qd * (1.0 - share)))
        return points

    def _drift_of(self, target: Floats, period: float) -> Floats:
        """The lesser of the target's last two velocities, so that a jump counts as none."""
        before, latest = self._target_velocity, (target - self._target)[self._driven] / period
        self._target, self._target_velocity = target, latest
        drift: Floats = np.clip(latest, np.minimum(before, 0.0), np.maximum(before, 0.0))
        return drift

    def _limited(self, wanted: Floats, period: float) -> Floats:
        """Speed and its change are scaled as a whole, which keeps a motion's direction."""
        q, qd = self.q[self._driven], self.qd[self._driven]
        most = self._accelerations * min(period, 0.5 * (period + self._period))
        change = wanted / max(1.0, (np.abs(wanted) / self._speeds).max()) - qd
        velocity = qd + change / max(1.0, (np.abs(change) / most).max())
        down, up = (
            _stopping_speed(np.maximum(room, 0.0), self._accelerations, period)
            for room in (q - self._lower, self._upper - q)
        )
        limited: Floats = np.clip(np.clip(velocity, -down, up), qd - most, qd + most)
        return limited

    def _move(self, velocity: Floats, period: float) -> None:
        if velocity.any():
            self.place_driven(self._within_limits(self.q[self._driven] + velocity * period), period)
        else:
            self.place(self.q, period)

    def _within_limits(self, positions: Floats) -> Floats:
        """A robot that was found past a limit may stay there, or come back."""
        q = self.q[self._driven]
        inside: Floats = np.clip(positions, np.minimum(self._lower, q), np.maximum(self._upper, q))
        return inside

    def _trespass(self, q: Floats) -> float:
        return float(np.abs(q - self.mechanism.tree.clamp(q)).max())


def _stopping_speed(distance: Floats | float, limit: Floats | float, period: float) -> Floats:
    """The highest speed that can be kept for this cycle, and still stop within the distance."""
    notch = 0.5 * _BRAKING_SHARE * limit * period
    braking = np.sqrt(notch**2 + 2.0 * _BRAKING_SHARE * limit * distance) - notch
    speed: Floats = np.where(distance <= 2.0 * notch * period, distance / period, braking)
    return speed
