"""What a chain can be busy with: tracking goals, running a move, or jogging."""

import enum
import math
import time
from collections.abc import Callable

import numpy as np

from dh_chain.goals import Goal
from dh_chain.kernels.poses import Pose
from dh_chain.planning.cycle import CyclicSolver
from dh_chain.planning.moves import Pace, Plan, plan_lines
from dh_chain.planning.servo import Servo
from dh_chain.pose import ORIGIN
from dh_chain.solution import Reason, Solution
from dh_chain.solving.jobs import Job
from dh_chain.solving.rates import NO_FREEDOM, Rates, inverse_rates
from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.vectors import add

_ESCAPE = 0.01
"""A jog leaves a singularity by a planned move of this many radians' worth."""


class State(enum.IntEnum):
    """The codes of gyrokin_msgs/ChainMotion."""

    IDLE = 0
    TRACKING = 1
    MOVING = 2
    JOGGING = 3
    BRAKING = 4
    STOPPED = 5


class Tracking:
    """Follows the cyclic solver's answers."""

    state = State.TRACKING

    def __init__(self, solver: CyclicSolver) -> None:
        self.solver = solver
        self.limited = True
        """False lets the model jump to each answer."""

    @property
    def solution(self) -> Solution:
        return self.solver.solution

    def step(self, servo: Servo, period: float, deadline: float) -> None:
        self.solver.cycle(deadline)
        (servo.chase if self.limited else servo.place)(self.solver.q, period)


class Moving:
    """Comes to rest, plans a move from there, and runs it. Its outcome stays for the caller."""

    state = State.MOVING

    def __init__(self, planner: Callable[[Floats], Job[Plan]], q: Floats) -> None:
        self.solution = Solution(q, Reason.PENDING, "planning the move")
        self.duration = self.time = 0.0
        self.outcome: tuple[bool, str] | None = None
        """Once it is over: whether it arrived, and what there is to say."""
        self._planner = planner
        self._job: Job[Plan] | None = None
        self._plan: Plan | None = None

    @property
    def progress(self) -> float:
        return min(1.0, self.time / self.duration) if self.duration else float(self.time > 0.0)

    @property
    def time_left(self) -> float:
        return max(0.0, self.duration - self.time)

    def step(self, servo: Servo, period: float, deadline: float) -> None:
        if self._plan is None:
            servo.brake(period)
            if servo.at_rest:
                self._work_on_plan(servo.q, deadline)
            return
        self.time += period
        if self.time >= self.duration:
            servo.place(self._plan.end.q, period)
        else:
            servo.place_driven(self._plan.at(np.array([self.time]))[0], period)

    def _work_on_plan(self, q: Floats, deadline: float) -> None:
        try:
            self._job = self._job or self._planner(q)
            next(self._job)
            while time.monotonic() < deadline:
                next(self._job)
        except StopIteration as end:
            self._plan, self.solution, self.duration = end.value, end.value.end, end.value.duration
        except InputError as error:
            self.solution = Solution(q, Reason.BAD_REQUEST, str(error))


class Jogging:
    """Gives a link a twist, as far as the limits and singularities allow.

    A redundant arm stays as near as it can to `posture`, so its joints depend on where the link
    is, and not on the way that it came.
    """

    state = State.JOGGING

    def __init__(self, goal: Goal, posture: Floats) -> None:
        self.goal, self.posture = goal, posture
        """The goal's twist and frame count, as the chain's start frame sees them."""
        self.solution = Solution(posture)
        self.rates = Rates(np.zeros(len(posture)))
        self._escape: Moving | None = None

    def step(self, servo: Servo, period: float, deadline: float) -> None:
        mechanism, escape = servo.mechanism, self._escape
        if escape and escape.progress < 1.0 and escape.solution.reason in _UNDER_WAY:
            escape.step(servo, period, deadline)
        else:
            midway = mechanism.tree.clamp(servo.q + 0.5 * period * servo.qd)
            still = np.zeros(6)
            self.rates = inverse_rates(
                mechanism, midway, [self.goal], ORIGIN, still, self.posture, period
            )
            servo.steer(self.rates.qd, period)
            if self.rates.scale > 0.0:
                self._escape = None
            elif self.rates.message.endswith(NO_FREEDOM) and servo.at_rest and not escape:
                self._escape = Moving(lambda q: self._plan_escape(servo, q), servo.q)
        self.solution = Solution(servo.q)

    def steer(self, goal: Goal) -> None:
        """Take a new twist. A failed escape from a singularity is tried again if it differs."""
        if goal.twist != self.goal.twist and self._escape and not self._escape.duration:
            self._escape = None
        self.goal = goal

    def _plan_escape(self, servo: Servo, q: Floats) -> Job[Plan]:
        """At a singularity no joint rates give the twist, yet a line may well lead away."""
        mechanism, twist = servo.mechanism, self.goal.twist
        speed, spin = math.hypot(*twist[:3]), math.hypot(*twist[3:])
        duration = _ESCAPE / math.hypot(speed / mechanism.tree.radian, spin)
        x, y, z, roll, pitch, yaw = (duration * part for part in twist)
        position, rotation = mechanism.as_now(self.goal, q).pose
        turned = rotations.multiply(rotations.from_rotation_vector((roll, pitch, yaw)), rotation)
        goal = self.goal.moved_to(Pose(add(position, (x, y, z)), turned))
        return plan_lines(mechanism, [goal], q, Pace(max(speed, 1e-3), 1.0, max(spin, 1e-3)), None)


_UNDER_WAY = (Reason.PENDING, Reason.SOLVED)

Activity = Tracking | Moving | Jogging
