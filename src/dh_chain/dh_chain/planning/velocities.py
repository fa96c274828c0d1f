"""The pose and velocity of the platform that a chain stands on."""

import math

import numpy as np

from dh_chain.kernels.poses import Pose
from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.vectors import subtract

STALE = 0.5
"""A base that has not been heard from for this many seconds stands still."""

_SHORTEST_INTERVAL = 1e-4


def twist_between(before: Pose, after: Pose, interval: float) -> Floats:
    turn = rotations.multiply(after.rotation, rotations.conjugate(before.rotation))
    change = (*subtract(after.position, before.position), *rotations.to_rotation_vector(turn))
    return np.array([part / interval for part in change])


class MovingFrame:
    """A pose in the world with its twist: as given, or else measured between poses."""

    def __init__(self, pose: Pose) -> None:
        self.pose = pose
        self._sample, self._sampled_at = pose, -math.inf
        self._given = self._measured = np.zeros(6)
        self._given_at = self._moved_at = -math.inf

    def move(self, pose: Pose, now: float, stamp: float = 0.0) -> None:
        """`stamp` is when the pose held, if that is known."""
        interval = (stamp or now) - self._sampled_at
        if not 0.0 <= interval < _SHORTEST_INTERVAL:
            recent = 0.0 < interval < STALE
            self._measured = twist_between(self._sample, pose, interval) if recent else np.zeros(6)
            self._sample, self._sampled_at = pose, stamp or now
        self.pose, self._moved_at = pose, now

    def give_twist(self, twist: Floats, now: float) -> None:
        self._given, self._given_at = twist, now

    def twist(self, now: float, at: Pose) -> Floats:
        """The twist of a frame that is carried along, and is now at the pose `at`."""
        if abs(now - self._given_at) < STALE:
            twist = self._given
        elif abs(now - self._moved_at) < STALE:
            twist = self._measured
        else:
            return np.zeros(6)
        lever = subtract(at.position, self.pose.position)
        return np.concatenate([twist[:3] + np.cross(twist[3:], lever), twist[3:]])
