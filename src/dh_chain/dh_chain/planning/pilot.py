"""Decides each cycle what the chain does, and when it must stop.

While a controller listens, the joint input is a robot's feedback: commands start from it, and end
when it falls silent or behind. Otherwise only the model moves, and the input just poses it.
"""

import enum

import numpy as np

from dh_chain.planning.activities import Activity, Jogging, Moving, State, Tracking
from dh_chain.planning.robot import Robot, Tolerances
from dh_chain.planning.servo import Servo
from dh_chain.solution import Reason, Solution
from dh_chain.solving.jobs import Effort, finish
from dh_chain.solving.mechanism import Mechanism
from gyrokin_core.arrays import Floats

HOLD_TIME = 0.5
"""After this many seconds at rest with nothing to do, the controller is left to itself."""

SETTLING_TIME = 2.0
"""How long a robot has to arrive, once a move's commands have."""


class Connection(enum.IntEnum):
    """The codes of gyrokin_msgs/ChainMotion."""

    NO_ROBOT = 0
    AWAITING_FEEDBACK = 1
    CONNECTED = 2


class Pilot:
    def __init__(self, mechanism: Mechanism, q: Floats, tolerances: Tolerances) -> None:
        self.mechanism, self.servo = mechanism, Servo(mechanism, q)
        self.robot = Robot(mechanism, tolerances)
        self.connection = Connection.NO_ROBOT
        self.activity: Activity | None = None
        self.why_stopped = ""
        """Lasts until the next command."""
        self.last_move: Moving | None = None
        self.commanding = False
        """Whether the servo's configuration goes out to the controller."""
        self.mirroring = True
        """Whether the model is simply wherever the joint input says."""
        self._posed = Solution(q)
        self._destination: Floats | None = None  # Where to come to rest, if not just anywhere.
        self._blocked = False
        self._rested = 0.0

    @property
    def state(self) -> State:
        if self.activity:
            return self.activity.state
        if not (self.servo.at_rest or self.mirroring):
            return State.BRAKING
        return State.STOPPED if self.why_stopped else State.IDLE

    @property
    def solution(self) -> Solution:
        if self.activity:
            return self.activity.solution
        if self.why_stopped:
            return Solution(self.servo.q, Reason.NOT_REACHED, f"stopped: {self.why_stopped}")
        return Solution(self.servo.q) if self._posed.solved else self._posed

    @property
    def arrived(self) -> bool:
        """Whether the model is at the solution, and so is the robot if there is one."""
        solution = self.solution
        if self.state in (State.BRAKING, State.JOGGING) or not solution.solved:
            return False
        if self.connection is Connection.AWAITING_FEEDBACK or solution.q is not self.servo.q:
            return False
        return self.connection is Connection.NO_ROBOT or self.robot.is_at(solution.q)

    @property
    def following_error(self) -> float:
        connected = self.connection is Connection.CONNECTED
        return float(np.abs(self.robot.offsets(self.servo.q)).max()) if connected else 0.0

    def begin(self, activity: Activity | None) -> None:
        """Take up a new command; None brakes, and leaves the chain idle."""
        self._end_move(False, "replaced by another command" if activity else "released")
        self.activity, self.why_stopped = activity, ""
        if isinstance(activity, Moving):
            self.last_move = activity
        if activity:
            if self.mirroring:
                self.servo.put(self.servo.q)
            self.mirroring, self._destination, self._blocked = False, None, False
            self._posed, self._rested = Solution(self.servo.q), 0.0
            self.commanding = self.connection is Connection.CONNECTED

    def stop(self, why: str) -> None:
        """Drop the command, brake and hold. Of several reasons, the first is kept."""
        self._end_move(False, f"stopped: {why}")
        self.activity, self.why_stopped = None, self.why_stopped or why

    def listen(self, elapsed: float, has_controller: bool) -> bool:
        """Start a cycle by checking on the robot. Returns whether it has just been found."""
        self.robot.advance(elapsed)
        was_connected = self.connection is Connection.CONNECTED
        silent = self.robot.silent_joints if has_controller else []
        if has_controller and not silent:
            if was_connected:
                self._watch_following()
                return False
            if self._adopt_robot():
                return True
        if was_connected and self.commanding:
            self.stop(f"no feedback from {silent[0]!r}" if silent else "the controller has gone")
            if not self.servo.at_rest:
                return False
        self.commanding = False
        self.connection = Connection.AWAITING_FEEDBACK if has_controller else Connection.NO_ROBOT
        if has_controller and isinstance(self.activity, Moving):
            self.stop("a controller listens, but the robot's joints have not been heard")
        return False

    def step(self, period: float, deadline: float) -> None:
        """Move on by `period` seconds. Solving and planning pause at the monotonic `deadline`."""
        if activity := self.activity:
            if isinstance(activity, Tracking) and self.connection is not Connection.CONNECTED:
                activity.solver.suggest(self.robot.news)
            activity.step(self.servo, period, deadline)
            if isinstance(activity, Moving):
                self._judge(activity)
        elif self.connection is Connection.CONNECTED:
            self._rest_with_robot(period)
        else:
            self._rest_alone(period)
        if self.servo.obstacle and not isinstance(activity, Jogging):
            self.stop(self.servo.obstacle)
            self._destination = None
        if self.commanding:
            self.robot.note_command(self.servo.q)

    def _adopt_robot(self) -> bool:
        """Put the model where the robot is. Whatever it did before was without the robot."""
        self._posed = self._assemble(self.robot.positions)
        if self._posed.reason not in (Reason.SOLVED, Reason.JOINT_LIMIT):
            return False
        if self.activity:
            self.stop("the command came before the robot's joints were heard")
        self.servo.put(self._posed.q)
        self.robot.forget_commands()
        self.activity = self._destination = None
        self.connection, self.commanding, self.mirroring = Connection.CONNECTED, True, False
        self._rested = 0.0
        return True

    def _watch_following(self) -> None:
        if self.commanding and (complaint := self.robot.complaint()):
            self.stop(complaint)
            self._blocked = self._blocked or self._destination is None

    def _judge(self, move: Moving) -> None:
        if move.solution.reason not in (Reason.SOLVED, Reason.PENDING):
            self._end_move(False, move.solution.message)
            self.stop(move.solution.message)
        elif move.progress == 1.0 and self.servo.at_rest and self.arrived:
            alone = self.connection is Connection.NO_ROBOT
            self._end_move(True, "no controller listens, so only the model moved" * alone)
            self.activity = None
        elif move.time > move.duration + SETTLING_TIME:
            self.stop(f"the robot is still {self.following_error:.3g} from the end of the move")
            self._blocked = True

    def _end_move(self, arrived: bool, message: str) -> None:
        if isinstance(self.activity, Moving) and self.activity.outcome is None:
            self.activity.outcome = (arrived, message)

    def _rest_with_robot(self, period: float) -> None:
        """The command comes back to a robot that was blocked, lest it lurch on once it is freed."""
        servo, robot = self.servo, self.robot
        if not self.commanding:
            self.mirroring = self.mirroring or not robot.is_at(servo.q)
            if self.mirroring:
                self._posed = self._assemble(servo.q + robot.offsets(servo.q))
            servo.place(self._posed.q if self.mirroring else servo.q, period)
            return
        if self._blocked and servo.at_rest:
            self._blocked = False
            self._destination = self._assemble(servo.q + robot.offsets(servo.q)).q
        self._come_to_rest(period)
        self._rested = self._rested + period if servo.at_rest else 0.0
        if self._rested > HOLD_TIME:
            self.commanding, self._destination = False, None
            robot.forget_commands()

    def _rest_alone(self, period: float) -> None:
        """After a command the model glides back to the input, and only then mirrors it."""
        if not np.isnan(self.robot.news).all():
            self._posed = self._assemble(self.robot.news)
            if self._posed.solved:
                self._destination = self._posed.q
        if self.mirroring:
            self.servo.place(
                self.servo.q if self._destination is None else self._destination, period
            )
        else:
            self._come_to_rest(period)
            self.mirroring = self.servo.at_rest or self.servo.q is self._destination

    def _come_to_rest(self, period: float) -> None:
        if self._destination is None:
            self.servo.brake(period)
        else:
            self.servo.chase(self._destination, period)

    def _assemble(self, positions: Floats) -> Solution:
        present = self.servo.q if self._destination is None else self._destination
        wanted = np.where(self.mechanism.driven, positions, np.nan)
        return finish(self.mechanism.assemble(wanted, present, Effort()))
