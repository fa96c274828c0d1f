"""What is known of the real machine: its joints' feedback, set against what it was told."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from dh_chain.solving.mechanism import Mechanism
from gyrokin_core.arrays import Floats

_METRES_PER_RADIAN = 0.25
"""A prismatic joint's tolerances, for each radian of a revolute one's."""


@dataclass(frozen=True)
class Tolerances:
    """How closely a robot must follow, in s and rad."""

    feedback_timeout: float = 0.5
    max_lag: float = 0.25
    max_following_error: float = 0.1
    arrival_tolerance: float = 0.005


class Robot:
    """Arrays have a place for every joint, but only the driven ones count."""

    def __init__(self, mechanism: Mechanism, tolerances: Tolerances) -> None:
        self.tolerances = tolerances
        self.positions = mechanism.expand("q", None)
        """As last heard; NaN for a joint that never was."""
        self.news = self.positions
        """What was heard since the cycle before; NaN for the other joints."""
        self._arriving = self.positions
        self._given_rates = np.zeros(len(self.positions))
        self._ages = np.full(len(self.positions), math.inf)
        self._commands: deque[tuple[float, Floats]] = deque()
        self._time = 0.0
        tree, self._driven = mechanism.tree, mechanism.driven
        self._names = tree.joint_names
        slides = np.array([link.type == "prismatic" for link in tree.joint_links])
        self._units = np.where(slides, _METRES_PER_RADIAN, 1.0)
        self._endless = ~slides & np.isinf(tree.joints["lower"]) & np.isinf(tree.joints["upper"])

    def hear(self, positions: Floats, rates: Floats) -> None:
        """Take a message's values, NaN where it has none."""
        given = self._driven & ~np.isnan(positions)
        self._arriving = np.where(given, positions, self._arriving)
        self._given_rates = np.where(given | ~np.isnan(rates), rates, self._given_rates)

    def advance(self, elapsed: float) -> None:
        """Start a cycle, this many seconds after the last."""
        self.news, self._arriving = self._arriving, np.full(len(self._ages), np.nan)
        unheard = np.isnan(self.news)
        self.positions = np.where(unheard, self.positions, self.news)
        self._ages = np.where(unheard, self._ages + elapsed, 0.0)
        self._time += elapsed

    @property
    def silent_joints(self) -> list[str]:
        silent = self._driven & (self._ages > self.tolerances.feedback_timeout)
        return [self._names[number] for number in np.flatnonzero(silent)]

    @property
    def rates(self) -> Floats | None:
        """The velocities that came with recent positions; None if none did."""
        rates = np.where(self._ages <= self.tolerances.feedback_timeout, self._given_rates, np.nan)
        return None if np.isnan(rates).all() else rates

    def note_command(self, q: Floats) -> None:
        self._commands.append((self._time, q))
        oldest = self._time - self._ages[self._driven].max() - self.tolerances.max_lag
        while len(self._commands) > 1 and self._commands[1][0] <= oldest:
            self._commands.popleft()

    def forget_commands(self) -> None:
        self._commands.clear()

    def offsets(self, q: Floats) -> Floats:
        """From `q` to the robot. An endless joint may report its angle on any turn."""
        offsets = np.where(self._driven, self.positions - q, 0.0)
        return np.where(self._endless, (offsets + math.pi) % math.tau - math.pi, offsets)

    def is_at(self, q: Floats) -> bool:
        return bool((abs(self.offsets(q)) <= self.tolerances.arrival_tolerance * self._units).all())

    def complaint(self) -> str:
        """Names a joint that is far from everywhere it was told to be in the last `max_lag`."""
        if not self._commands:
            return ""
        commands = np.array([q for _, q in self._commands])
        robot = commands[-1] + self.offsets(commands[-1])
        errors = (
            np.maximum(commands.min(axis=0) - robot, robot - commands.max(axis=0)) / self._units
        )
        worst = int(errors.argmax())
        if errors[worst] <= self.tolerances.max_following_error:
            return ""
        return (
            f"the robot has fallen behind: {self._names[worst]!r} is at {robot[worst]:.3f}, "
            f"and should be at {commands[-1, worst]:.3f}"
        )
