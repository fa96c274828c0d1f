"""The two ways to command a chain: a position each cycle, or a trajectory that ends at rest.

A drive exists only while commands go out. It starts at rest where the robot is, and takes all
motion from the limiter.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dh_chain.control.activities import Activity, Playback
from dh_chain.control.feedback import Feedback, Sample
from dh_chain.control.limiter import Limiter, Request, Setpoint
from dh_chain.control.options import Options
from dh_chain.control.progress import Progress
from dh_chain.control.spline import KNOT_PERIOD, Spline
from dh_chain.planning.moves import Plan
from gyrokin_core.arrays import Floats

_LONGEST_MODEL_STEP = 0.15  # s
_STALL = 0.07  # After this long without a position, a robot counts as stopped, s.
_DELIVERY = 0.03  # A message has reached the controller after this long, s.
_LONGEST_LOOKAHEAD = 0.25  # s
_LOOKAHEAD_MEMORY = 5.0  # s
_LEAST_SCALING = 0.01
_HEADROOM = 0.7  # A scaling that is not reported makes a stream step, and the speed ripple.


class Command(NamedTuple):
    """For the driven joints."""

    trajectory: Spline | None
    """From time 0 to rest. None withdraws a whole move, and leaves the robot where it is."""
    stamp: float = 0.0
    """When time 0 is, on the robot's clock. Zero: on arrival."""
    is_move: bool = False
    positions: Floats | None = None
    """For a controller that takes positions."""
    hold_near: Floats | None = None
    """With no trajectory: a whole move still runs, and the robot last reported these positions."""


@dataclass
class Controller:
    """What is known of the robot's controller."""

    name: str = ""
    """Empty unless the user named it. Then there is a robot, whether or not it is found."""
    listens: bool = False
    takes_positions: bool = False
    problem: str = ""
    """Why it cannot be driven."""
    pending: bool = False
    """The problem may only be that it has not been discovered, or has not answered, yet."""
    speed_scaling: float = 1.0
    reports_scaling: bool = False
    reference: Sample | None = None
    """Its own setpoint, if it reports that."""
    move_sent: float = -math.inf
    """When the last whole move went out."""
    accepted: bool = False
    """It has confirmed that move."""
    failure: str = ""
    """Why it has given up that move."""


class PositionDrive:
    """For a controller that jumps to each position, and for the model when there is no robot."""

    def __init__(self, limiter: Limiter, q: Floats, options: Options, has_robot: bool) -> None:
        self.limiter, self.options, self._has_robot = limiter, options, has_robot
        self.setpoint = Setpoint(q, np.zeros(limiter.driven.sum()))
        self._playback: Playback | None = None
        self._cycles = deque([0.0], maxlen=3)
        self._sent: deque[Sample] = deque([Sample(-math.inf, q[limiter.driven])])

    @property
    def move_time(self) -> float:
        return self._playback.time if self._playback else 0.0

    def reference(self, now: float) -> Floats:
        return self._sent[-1].positions

    def at_rest(self, now: float) -> bool:
        return not self.setpoint.velocity.any()

    def stream(self, activity: Activity, now: float, dt: float) -> Command | None:
        if activity is not self._playback:
            self._playback = None
        period = max(1.0 / self.options.rate, min(self._cycles))
        self._cycles.append(dt)
        if self._has_robot and dt > max(_STALL, 3.5 * period):
            self.setpoint = Setpoint(self.setpoint.q, 0.0 * self.setpoint.velocity)
        # A robot would rush through a longer step, so a late cycle loses time instead.
        dt = min(dt, max(1.25 * period, 0.0 if self._has_robot else _LONGEST_MODEL_STEP))
        self.setpoint = self.limiter.step(self.setpoint, activity(self.setpoint, dt), dt)
        if not self._has_robot:
            return None
        positions = self.setpoint.q[self.limiter.driven]
        self._sent.append(Sample(now, positions))
        while now - self._sent[1].time > self.options.max_lag + self.options.feedback_timeout:
            self._sent.popleft()
        braking = self.limiter.braking(0.0, positions, self.setpoint.velocity, 1.0)
        return Command(braking, positions=positions)

    def start(self, plan: Plan, spline: Spline, now: float, dt: float) -> Command | None:
        self._playback = Playback(self.limiter, plan)
        return self.play(now, dt)

    def play(self, now: float, dt: float) -> Command | None:
        return self.stream(self._playback or _rest, now, dt)

    def brake(self, now: float, dt: float) -> Command | None:
        if self._playback and not self.at_rest(now):
            self._playback.brake()
            return self.stream(self._playback, now, dt)
        return self.stream(_rest, now, dt)

    def expected(self, time: float) -> Floats:
        """The (commands, joints) that a robot may be at, at this time."""
        times, positions = zip(*self._sent, strict=True)
        return np.array(positions[np.searchsorted(times[1:], time - self.options.max_lag) :])


class TrajectoryDrive:
    """For a trajectory controller.

    Such a controller starts a message from the measured state, which lags, unless the message has
    begun already. So each streamed message starts now, and repeats the last one until it has surely
    arrived. It ends in braking, which the robot does by itself if the next is late or lost. The
    drive knows that, because it continues from what it has sent, at whatever time it is.
    """

    def __init__(
        self, limiter: Limiter, q: Floats, options: Options, feedback: Feedback, link: Controller
    ) -> None:
        self.limiter, self.options, self._feedback, self._link = limiter, options, feedback, link
        self.setpoint = Setpoint(q, np.zeros(limiter.driven.sum()))
        self._sent = Spline.knot(feedback.latest.time, q[limiter.driven])
        self._braking_from = -math.inf
        self._lookahead, self._scaling = 0.0, 1.0
        self._robot_progress: Progress | None = None
        self._own_progress: Progress | None = None  # By the controller's reference.
        self.playing = False
        """Whether the controller is running a whole move."""
        self._stop_schedule = ([0.0], [math.inf])  # The plan's time over the node's, in a stop.

    @property
    def move_time(self) -> float:
        return self._robot_progress.time if self._robot_progress else 0.0

    def reference(self, now: float) -> Floats:
        if self.playing and (progress := self._robot_progress):
            return progress.plan.at(np.array([progress.time])).ravel()
        return self._sent.state(now)[0]

    def at_rest(self, now: float) -> bool:
        return not (self.playing or self._sent.since(now).velocities.any())

    def stream(self, activity: Activity, now: float, dt: float) -> Command | None:
        """Extend the trajectory by as much as the longest recent cycle, and a margin."""
        if self.playing:
            return self.brake(now, dt)
        period, self._robot_progress = 1.0 / self.options.rate, None
        self._scaling = max(self._link.speed_scaling, _LEAST_SCALING)
        remembered = self._lookahead * math.exp(-dt / _LOOKAHEAD_MEMORY)
        self._lookahead = max(1.5 * period, min(1.5 * dt, _LONGEST_LOOKAHEAD), remembered)
        time = max(self._braking_from, now + _DELIVERY)
        span = now + _DELIVERY + self._lookahead - time
        count = max(1, round(span / period))

        def scaled(last: Setpoint, period: float) -> Request:
            request, scaling = activity(last, period), self._scaling
            scale = min(
                scaling * request.speed_scale, 1.0 if self._link.reports_scaling else _HEADROOM
            )
            return request._replace(speed_scale=scale, tool_speed=scaling * request.tool_speed)

        for _ in range(count if span > 0.1 * period else 0):
            time = self._extend(scaled, time, span / count)
        return self._command(now)

    def start(self, plan: Plan, spline: Spline, now: float, dt: float) -> Command | None:
        self._robot_progress, self._own_progress = (
            Progress(plan, now, self._feedback.units, self.options.max_lag, response)
            for response in (self._feedback.response, None)
        )
        self.playing = True
        return Command(spline, is_move=True)

    def play(self, now: float, dt: float) -> Command | None:
        """The controller has the whole move, and needs nothing more."""
        return None

    def _observe(self) -> None:
        samples = (self._feedback.latest, self._link.reference)
        for progress, sample in zip(
            (self._robot_progress, self._own_progress), samples, strict=True
        ):
            if progress and sample:
                progress.started = max(progress.started, self._link.move_sent)
                progress.observe(sample)

    def can_brake(self, now: float) -> bool:
        """Not in a whole move whose progress is unknown: any braking might be a jump."""
        return not self.playing or self._best_progress(now) is not None

    def _best_progress(self, now: float) -> Progress | None:
        own, robot = self._own_progress, self._robot_progress
        if own and own.heard > max(now - self.options.max_lag, own.started):
            own.response.scaling = self._link.speed_scaling
            return own
        return robot if robot and robot.is_known(now) else None

    def brake(self, now: float, dt: float) -> Command | None:
        """Every cycle repeats the braking. A whole move that goes on regardless gets a new one."""
        time, progress = now + _DELIVERY, self._robot_progress
        due = np.interp(self._feedback.latest.time, *self._stop_schedule) + KNOT_PERIOD
        if progress and (self.playing or (progress.time > due and not self._feedback.at_rest)):
            if not (best := self._best_progress(now)):
                return None
            self._interrupt(best, now)
        elif self._braking_from > time:
            self._end_with_braking(time, *self._sent.state(time))
        self._braking_from, self.playing = -math.inf, False
        return self._command(now)

    def expected(self, time: float) -> Floats:
        """The (commands, joints) that a robot may be at, at this time."""
        max_lag = self.options.max_lag
        self._observe()
        if self.playing and (progress := self._robot_progress):
            ahead = max_lag + max(time - progress.heard, 0.0)
            return progress.plan.at(progress.time + np.linspace(-max_lag, ahead, 21))
        return self._sent.at(time + np.linspace(-max_lag, _DELIVERY, 11)).positions

    def _interrupt(self, progress: Progress, now: float) -> None:
        """Take over from where the controller has got to in a whole move, and brake on its path."""
        limiter, feedback = self.limiter, self._feedback
        time, scaling, off_path = progress.estimate(now)
        self._scaling = max(scaling, _LEAST_SCALING)
        past = math.ceil((self.options.max_lag + self.options.feedback_timeout) / KNOT_PERIOD)
        offsets = KNOT_PERIOD * np.arange(-past, math.ceil(_DELIVERY / KNOT_PERIOD) + 1)
        places = list(time + scaling * offsets)
        playback = Playback(limiter, progress.plan, places[-1])
        playback.brake(scaling, self._scaling)
        points, activity = list(progress.plan.at(np.array(places))), playback.__call__
        exact = progress is self._own_progress
        if off_path > (
            self.options.arrival_tolerance if exact else self.options.max_following_error
        ):
            straight = progress.extrapolate(now + offsets)
            points, activity = list(limiter.clamp(straight, feedback.latest.positions)), _rest
            places, playback.time = [math.inf] * len(places), math.inf
        q = limiter.assemble(points[-1], self.setpoint.q).q
        self.setpoint = Setpoint(q, (points[-1] - points[-2]) / KNOT_PERIOD, KNOT_PERIOD)
        while self.setpoint.velocity.any():
            request = activity(self.setpoint, KNOT_PERIOD)
            self.setpoint = limiter.step(self.setpoint, request, KNOT_PERIOD)
            points.append(self.setpoint.q[limiter.driven])
            places.append(playback.time)
        spline = Spline.from_control_points(np.array(points))
        self._sent = spline._replace(times=spline.times + now + offsets[0] - 0.5 * KNOT_PERIOD)
        self._stop_schedule = (list(self._sent.times[1:] - 0.5 * KNOT_PERIOD), places)

    def _extend(self, activity: Activity, time: float, period: float) -> float:
        """Add one step. A setpoint is a control point of the spline, half a step after its knot."""
        limiter, (positions, velocity) = self.limiter, self._sent.state(time)
        control = limiter.clamp(positions + 0.5 * period * velocity, positions)
        last = Setpoint(limiter.assemble(control, self.setpoint.q).q, velocity, period)
        self.setpoint = limiter.step(last, activity(last, period), period)
        reached = 0.5 * (last.q + self.setpoint.q)[limiter.driven]
        self._sent = self._sent.then(Spline.knot(time, positions, velocity))
        self._end_with_braking(time + period, reached, self.setpoint.velocity)
        return time + period

    def _end_with_braking(self, time: float, positions: Floats, velocity: Floats) -> None:
        self._sent = self._sent.then(self.limiter.braking(time, positions, velocity, self._scaling))
        self._braking_from = time

    def _command(self, now: float) -> Command:
        """The controller's speed scaling is in the motion already, so the message undoes it."""
        self._sent = self._sent.since(min(now, self._feedback.latest.time) - self.options.max_lag)
        ahead = self._sent.since(now)
        ahead = ahead.then(Spline.knot(ahead.times[-1] + _LONGEST_LOOKAHEAD, ahead.positions[-1]))
        scaling = max(self._scaling, min((np.abs(ahead.velocities) / self.limiter.speeds).max(), 1))
        message = Spline((ahead.times - now) * scaling, ahead.positions, ahead.velocities / scaling)
        # The delivery time is not scaled, so under strong scaling a stamp does more harm than good.
        offset = self._feedback.clock_offset if scaling > 0.5 else None
        return Command(message, 0.0 if offset is None else now + offset)


Drive = PositionDrive | TrajectoryDrive


def _rest(last: Setpoint, period: float) -> Request:
    return Request(0.0 * last.velocity)
