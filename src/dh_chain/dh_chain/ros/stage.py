"""The chain as it stands in the world: what the node's inputs change, and its outputs show."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from builtin_interfaces.msg import Time

from dh_chain.goals import Goal, Mode
from dh_chain.kernels.poses import Pose, compose
from dh_chain.model.description import Model
from dh_chain.model.validation import about
from dh_chain.planning.activities import Jogging, Moving, Tracking
from dh_chain.planning.cycle import CyclicSolver
from dh_chain.planning.moves import Plan
from dh_chain.planning.pilot import Connection, Pilot
from dh_chain.planning.velocities import MovingFrame
from dh_chain.pose import ORIGIN, as_pose, as_vector, from_xyz_rpy
from dh_chain.ros.settings import Settings
from dh_chain.solution import Reason, Solution
from dh_chain.solving.checks import likely_mistakes
from dh_chain.solving.jobs import Effort, Job, finish
from dh_chain.solving.links import LinkStates
from dh_chain.solving.mechanism import Mechanism
from dh_chain.solving.rates import Rates, forward_rates
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.ros.messages import NANOSECONDS, nanoseconds_of
from gyrokin_core.ros.tf import Lookup
from gyrokin_core.rotations import Quaternion

_LONGEST_PERIOD = 3.0
"""In nominal periods. After a longer stall the chain goes on from where it was, not with a leap."""

_QUIET_SECONDS = 0.5
"""After a stop, a topic that never paused for this long is not taken as a new command."""


class FramedGoal(NamedTuple):
    goal: Goal
    frame: str = ""
    """The TF frame that it moves with. Empty: it stays where it is."""


class Stage:
    def __init__(
        self, settings: Settings, model: Model, lookup: Lookup, clock: Callable[[], float]
    ) -> None:
        self.settings, self._lookup, self._clock = settings, lookup, clock
        self.platform = MovingFrame(Pose(as_vector("origin", settings.origin)))
        self.base = self._start_pose()
        self.goals: list[FramedGoal] = []
        """The first is the main goal."""
        self.missing_frame = ""
        """Why the last cycle could not place the platform or a goal."""
        self.now = self._jogged_at = self._turned_at = self._commanded_at = -math.inf
        self.period, self.iterations = 1.0 / settings.rate, 0
        self._jog = FramedGoal(Goal())
        self._jog_posture: Floats | None = None
        self._stream_stopped = self._has_met_robot = False
        mechanism = _assembled(model, settings)
        _check_names(mechanism, settings)
        wanted = mechanism.expand("parameter initial_joints", settings.initial_joints or None)
        start = finish(mechanism.assemble(wanted, mechanism.home, Effort()))
        if not start.solved:
            raise InputError(f"parameter initial_joints: {start.message}")
        self._take(mechanism, start.q)
        self._hold_first_goals()

    def _take(self, mechanism: Mechanism, q: Floats) -> None:
        self.mechanism, self.pilot = mechanism, Pilot(mechanism, q, self.settings.tolerances)
        self.warnings = likely_mistakes(mechanism)

    def _hold_first_goals(self) -> None:
        held = [self.resting_goal()] if self.settings.hold_tool else []
        if goals := [FramedGoal(goal) for goal in (*held, *self.mechanism.model.goals)]:
            self._track(goals)

    def configure(self, settings: Settings, model: Model | None = None) -> None:
        """Take new settings and perhaps a new chain; or raise, and keep the old."""
        mechanism = self.mechanism if model is None else _assembled(model, settings)
        _check_names(mechanism, settings)
        if model is not None and self.pilot.commanding and not self.pilot.servo.at_rest:
            raise InputError("the chain cannot change while the robot moves; stop it first")
        old, self.settings = self.settings, settings
        if settings.origin != old.origin or settings.base_frame != old.base_frame:
            self.platform = MovingFrame(Pose(as_vector("origin", settings.origin)))
        if model is not None:
            self._replace_chain(mechanism)
        self.pilot.robot.tolerances = settings.tolerances
        if self.goals and (settings.goal_link, settings.goal_mode) != (
            old.goal_link,
            old.goal_mode,
        ):
            main, frame = self.goals[0]
            changed = Goal(*main.pose, link=settings.goal_link, mode=self.mode, frame=main.frame)
            self.goals[0] = FramedGoal(changed, frame)

    def _replace_chain(self, mechanism: Mechanism) -> None:
        """With the same links as before, joints and goals carry over; otherwise it starts anew."""
        old, q, goals = self.mechanism, mechanism.home, self.goals
        same = (old.tree.link_names, old.tree.joint_names, old.model.name) == (
            (mechanism.tree.link_names, mechanism.tree.joint_names, mechanism.model.name)
        )
        if same:
            q = finish(mechanism.approach(self.q, q, Effort()))
        if not same or old.model.goals != mechanism.model.goals:
            goals = [FramedGoal(goal) for goal in mechanism.model.goals]
        self.pilot.stop("the chain has changed")
        self._take(mechanism, q)
        self._track(goals)

    @property
    def q(self) -> Floats:
        return self.pilot.servo.q

    @property
    def qd(self) -> Floats:
        """The change of `q` over the last cycle; or the rates that came with the joint input."""
        given = self.pilot.robot.rates if self.pilot.mirroring else None
        if given is None or self.settings.velocities == "measured":
            return self.pilot.servo.qd
        return forward_rates(self.mechanism, self.q, given).qd

    @property
    def rates(self) -> Rates:
        """How much of a jog's twist is delivered."""
        activity = self.pilot.activity
        return activity.rates if isinstance(activity, Jogging) else Rates(self.pilot.servo.qd)

    @property
    def mode(self) -> Mode:
        return self.settings.goal_mode or self.mechanism.model.mode

    @property
    def solution(self) -> Solution:
        if self.missing_frame:
            return self.pilot.solution.because(Reason.BAD_REQUEST, self.missing_frame)
        return self.pilot.solution

    @property
    def progress(self) -> Solution:
        """`solution`, but pending for as long as the chain is on its way there."""
        solution = self.solution
        if solution.solved and self.pilot.activity and solution.q is not self.q:
            return solution.because(Reason.PENDING, "solved, and on the way there")
        return solution

    @property
    def world_goals(self) -> list[Goal]:
        return [goal for goal, _ in self.goals]

    @property
    def goal_can_be_turned(self) -> bool:
        """Whether turning the main goal by hand does anything: not while an IMU steers it."""
        return bool(self.main_goal().held.turns) and not abs(self.now - self._turned_at) < 1.0

    def link_states(self) -> LinkStates:
        names = self.mechanism.tree.link_names
        return self.mechanism.link_states(self.q, self.qd, names, self.base, self.base_twist())

    def resting_goal(self) -> Goal:
        """A main goal that is met already."""
        link = self.settings.goal_link
        return Goal(link=link, mode=self.mode).moved_to(
            self.mechanism.pose(self.q, link, self.base)
        )

    def main_goal(self) -> Goal:
        return self.goals[0].goal if self.goals else self.resting_goal()

    def check_fresh(self, stamp: Time) -> None:
        """Refuse a command that is stamped for another time. Zero means now."""
        age = self._clock() - nanoseconds_of(stamp) / NANOSECONDS
        if nanoseconds_of(stamp) and abs(age) > self.settings.max_command_age:
            when = f"{abs(age):.3g} s {'old' if age > 0.0 else 'in the future'}"
            raise InputError(f"refused, because its stamp is {when}; stamp zero means now")

    def set_goals(self, goals: list[FramedGoal]) -> None:
        if goals:
            self._admit_streamed()
        self._track(goals)

    def move_main_goal(self, pose: Pose, frame: str) -> None:
        main = self.main_goal()
        goal = Goal(*pose, link=main.link, mode=main.held.axes, zyx=main.zyx)
        self.set_goals([self.framed(goal, frame), *self.goals[1:]])

    def turn_main_goal(self, attitude: Quaternion) -> None:
        self.move_main_goal(Pose(self.main_goal().world_pose.position, attitude), "")
        self._turned_at = self.now

    def jog(self, twist: Sequence[float], frame: str) -> None:
        """Give the main goal's link a twist, along the axes of a frame that may move with it."""
        goal = Goal(link=self.settings.goal_link, mode=self.mode, twist=twist)
        placed, activity = goal.within(self.locate(frame)), self.pilot.activity
        if not any(twist):
            if isinstance(activity, Jogging):
                self.pilot.begin(None)
            return
        self._admit_streamed()
        self._jog, self._jogged_at = FramedGoal(goal, frame), self._clock()
        if not isinstance(activity, Jogging):
            self._jog_posture = self.q if self._jog_posture is None else self._jog_posture
            self.pilot.begin(Jogging(placed.seen_from(self.base), self._jog_posture))
            self.goals = []

    def move(self, planner: Callable[[Floats], Job[Plan]]) -> Moving:
        moving = Moving(planner, self.q)
        self.pilot.begin(moving)
        self.goals, self._jog_posture, self._stream_stopped = [], None, False
        return moving

    def stop(self, why: str) -> None:
        self.pilot.stop(why)
        self._note_stop()

    def release(self) -> None:
        self._track([])
        self._stream_stopped = False

    def _note_stop(self) -> None:
        self.goals = []
        self._stream_stopped = self._clock() - self._commanded_at < _QUIET_SECONDS

    def _admit_streamed(self) -> None:
        """A publisher that simply goes on through a stop must not start the chain again."""
        now, before = self._clock(), self._commanded_at
        self._commanded_at = now
        self._stream_stopped &= abs(now - before) < _QUIET_SECONDS
        if self._stream_stopped:
            raise InputError(
                f"ignored since the stop; pause it for {_QUIET_SECONDS:g} s, or call ~/release"
            )

    def _track(self, goals: list[FramedGoal]) -> None:
        if not goals:
            self.pilot.begin(None)
        else:
            self.mechanism.is_redundant([goal for goal, _ in goals])  # Refuses what cannot be held.
            if not isinstance(self.pilot.activity, Tracking):
                solver = CyclicSolver(self.mechanism, self.settings.rules, self.q)
                self.pilot.begin(Tracking(solver))
        self.goals, self._jog_posture = goals, None

    def framed(self, goal: Goal, frame: str) -> FramedGoal:
        """A goal must not move with a link that moves to reach it: it takes the link's pose now."""
        if self._own_link(frame) in (None, self.mechanism.tree.link_names[0]):
            return FramedGoal(goal, frame)
        return FramedGoal(goal.within(self.locate(frame)))

    def locate(self, frame: str, at: Time | None = None) -> Pose:
        """A TF frame in `parent_frame`. The chain's own links need no TF, and are as of now."""
        if frame in ("", self.settings.parent_frame):
            return ORIGIN
        if link := self._own_link(frame):
            return self.mechanism.pose(self.q, link, self.base)
        return self._look_up(frame, at)

    def _look_up(self, frame: str, at: Time | None = None) -> Pose:
        found = self._lookup.find(self.settings.parent_frame, frame, at)
        return as_pose(f"frame {frame!r}", Pose(*found))

    def _own_link(self, frame: str) -> str | None:
        """A URDF's links also go by their names without the prefix, as on the robot."""
        link, names = frame.removeprefix(self.settings.frame_prefix), self.mechanism.tree.link_names
        own = link != frame or self.mechanism.model.convention == "urdf"
        return link if own and link in names else None

    def base_twist(self) -> Floats:
        return self.platform.twist(self.now, self.base)

    def cycle(self, now: float, has_controller: bool, deadline: float) -> None:
        """`now` is the node's time, and `deadline` a monotonic one."""
        pilot, nominal, elapsed = self.pilot, 1.0 / self.settings.rate, now - self.now
        elapsed = elapsed if 0.0 < elapsed < math.inf else nominal
        self.now, self.period = now, min(elapsed, _LONGEST_PERIOD * nominal)
        busy, self.missing_frame = pilot.activity, ""
        if pilot.listen(self.period, has_controller) and not self._has_met_robot:
            self._has_met_robot, self.goals, busy = True, [], None
            self._hold_first_goals()
        try:
            self._place()
        except InputError as error:
            self.missing_frame = str(error)
            if pilot.connection is Connection.CONNECTED and pilot.activity:
                pilot.stop(self.missing_frame)
        solver = pilot.activity.solver if isinstance(pilot.activity, Tracking) else None
        self.iterations -= solver.iterations if solver else 0
        pilot.step(self.period, deadline)
        self.iterations += solver.iterations if solver else 0
        if busy and not pilot.activity and pilot.why_stopped:
            self._note_stop()

    def _place(self) -> None:
        settings, activity = self.settings, self.pilot.activity
        if settings.base_frame:
            self.platform.move(self._look_up(settings.base_frame), self.now)
        self.base = self._start_pose()
        if isinstance(activity, Tracking):
            self.goals = [self._placed(*each) for each in self.goals]
            activity.limited = settings.limit_speed or self.pilot.commanding
            activity.solver.set_rules(settings.rules)
            activity.solver.set_goals([goal.seen_from(self.base) for goal in self.world_goals])
        elif isinstance(activity, Jogging):
            activity.steer(self._placed(*self._jog).goal.seen_from(self.base))
            if abs(self.now - self._jogged_at) > settings.jog_timeout:
                self.pilot.begin(None)

    def _placed(self, goal: Goal, frame: str) -> FramedGoal:
        return FramedGoal(goal.within(self.locate(frame)) if frame else goal, frame)

    def _start_pose(self) -> Pose:
        mount = from_xyz_rpy(self.settings.mount_xyz, self.settings.mount_rpy)
        return compose(self.platform.pose, mount)


def _assembled(model: Model, settings: Settings) -> Mechanism:
    with about(settings.chain):
        mechanism = Mechanism(model)
        if not mechanism.assembly.solved:
            raise InputError(mechanism.assembly.message)
    return mechanism


def _check_names(mechanism: Mechanism, settings: Settings) -> None:
    tree = mechanism.tree
    with about("parameter goal_link"):
        tree.link_number(settings.goal_link)
    driven = tree.named(mechanism.driven)
    if settings.controller_joints and sorted(settings.controller_joints) != sorted(driven):
        raise InputError(f"parameter controller_joints must list these: {', '.join(driven[:20])}")
    own = {settings.frame_prefix + name for name in tree.link_names}
    for name in ("parent_frame", "base_frame") if settings.publish_tf else ():
        if getattr(settings, name) in own:
            raise InputError(f"parameter {name} must not be one of the chain's own frames")
