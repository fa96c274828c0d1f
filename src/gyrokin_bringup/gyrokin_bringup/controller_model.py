"""A robot behind ros2_control's position controllers, with their default parameters.

It follows joint_trajectory_controller 4 (Jazzy). A new message replaces the last and starts from
the measured state, speed scaling stretches time within one message, and no tolerance is checked.
The joints follow the controller's command with a first-order lag.
"""

import math
from typing import NamedTuple

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError


class Trajectory(NamedTuple):
    times: Floats
    """From the stamp, s."""
    positions: Floats
    """(points, joints), in the controller's order."""
    velocities: Floats | None
    """None: the points are joined by straight lines, and otherwise by cubics."""
    stamp: float = 0.0
    """Zero: when the controller first sees it."""


class ControllerModel:
    def __init__(self, positions: Floats, lag: float) -> None:
        """`lag` is the joints' time constant, s."""
        self.lag, self.speed_scaling, self.blocked = lag, 1.0, False
        self.reset(positions)

    def reset(self, positions: Floats) -> None:
        self.positions, self.velocities = positions, np.zeros(len(positions))
        self.hold(positions)

    def hold(self, positions: Floats) -> None:
        """What forward_position_controller does with a message: it jumps."""
        if positions.shape != self.positions.shape or not np.isfinite(positions).all():
            raise InputError("it must hold a number for each joint")
        self.command = self.reference = positions
        self._trajectory: Trajectory | None = None

    def follow(self, trajectory: Trajectory, now: float) -> None:
        times, _, velocities, stamp = trajectory
        if not len(times) or (stamp and stamp + times[-1] < now):
            raise InputError("it must end in the future")
        if (np.diff(times) <= 0.0).any():
            raise InputError("its times must rise")
        if velocities is not None and velocities[-1].any():
            raise InputError("it must end at rest")
        self._trajectory, self._time = trajectory, math.nan

    def update(self, now: float, period: float) -> None:
        """One cycle of the controller, and then of the joints."""
        if self._trajectory:
            if math.isnan(self._time):
                self._trajectory, self._time = self._started(self._trajectory, now), now
            else:
                self._time += period * self.speed_scaling
            self.reference = _sample(self._trajectory, self._time)
            self.command = _sample(self._trajectory, self._time + period)
        step = np.where(self.blocked, 0.0, self.positions - self.command) * math.expm1(
            -period / self.lag
        )
        self.positions, self.velocities = self.positions + step, step / period

    def _started(self, trajectory: Trajectory, now: float) -> Trajectory:
        """On the controller's clock, and from the measured state if its first point is to come."""
        times, positions, velocities, stamp = trajectory
        times = times + (stamp or now)
        if times[0] > now:
            times, positions = np.append(now, times), np.vstack([self.positions, positions])
            velocities = None if velocities is None else np.vstack([self.velocities, velocities])
        return Trajectory(times, positions, velocities)


def _sample(trajectory: Trajectory, time: float) -> Floats:
    times, positions, velocities, _ = trajectory
    after = int(np.searchsorted(times, time, side="right"))
    if after == len(times):
        return np.array(positions[-1])
    interval = times[after] - times[after - 1]
    u, chord = (time - times[after - 1]) / interval, positions[after] - positions[after - 1]
    point: Floats = positions[after - 1] + u * chord
    if velocities is not None:
        first, last = interval * velocities[after - 1 : after + 1] - chord
        point += u * (1.0 - u) * ((1.0 - u) * first - u * last)
    return point
