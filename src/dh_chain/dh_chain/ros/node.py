"""The dh_chain node."""

import dataclasses
import time
from collections.abc import Mapping

from gyrokin_msgs.srv import SetLink
from std_msgs.msg import String
from std_srvs.srv import Trigger

from dh_chain.formats import load_model
from dh_chain.formats.urdf import read_urdf
from dh_chain.model.description import Model
from dh_chain.model.validation import about
from dh_chain.planning.pilot import Connection
from dh_chain.ros import services
from dh_chain.ros.controller import Controller
from dh_chain.ros.drawing import Drawing
from dh_chain.ros.handle import Handle
from dh_chain.ros.inputs import Inputs
from dh_chain.ros.move_action import MoveAction
from dh_chain.ros.outputs import Outputs
from dh_chain.ros.scheduler import Scheduler
from dh_chain.ros.settings import DESCRIPTION_TOPIC, Settings
from dh_chain.ros.stage import Stage
from dh_chain.solution import Reason
from dh_chain.warm import warm
from gyrokin_core.errors import InputError
from gyrokin_core.ros.messages import LATCHED, NANOSECONDS
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.ros.spin import run_node
from gyrokin_core.ros.tf import Lookup

_SOLVING_SHARE = 0.5
_LONGEST_SOLVING = 0.02
"""The solver stops for the cycle after that share of its period, or this many seconds."""

_LONGEST_BRAKING = 3.0


class ChainNode(GyrokinNode[Settings]):
    def __init__(self) -> None:
        super().__init__("dh_chain", Settings, warm)
        self._description: str | None = None
        self._started = False
        if _is_topic(self.settings):
            self.create_subscription(String, self.settings.chain, self._on_description, LATCHED)
            topic = self.resolve_topic_name(self.settings.chain)
            self.health.warn("description", f"waiting for the robot's URDF on {topic}")
        else:
            self._start(self._load(self.settings))

    def _start(self, model: Model) -> None:
        self._stage = Stage(_placed(self.settings, model), model, Lookup(self), self._seconds)
        self._inputs = Inputs(self, self._stage)
        self._outputs = Outputs(self, self._stage)
        self._controller = Controller(self, self._stage)
        self._moves = MoveAction(self, self._stage)
        self._drawing = Drawing(self, self._stage)
        self._scheduler = Scheduler(self)
        Handle(self, self._stage, self._inputs.guarded)
        services.serve(self._scheduler, self._stage)
        self.create_command(SetLink, "~/set_link", self._set_link)
        self.create_command(Trigger, "~/reload", lambda _: self._change(self._load(self.settings)))
        self.create_command(Trigger, "~/release", lambda _: self._stage.release())
        self.create_command(Trigger, "~/stop", lambda _: self._stage.stop("~/stop was called"))
        self._timer = self.create_timer(1.0 / self.settings.rate, self._tick)
        self._started = True

    def _on_description(self, message: String) -> None:
        if message.data == self._description:
            return
        self._description = message.data
        try:
            (self._change if self._started else self._start)(self._load(self.settings))
        except InputError as error:
            self.health.error("description", str(error))
        else:
            self.health.clear("description")

    def _load(self, settings: Settings) -> Model:
        root, tip = settings.root or None, settings.tip or None
        with about("parameter chain"):
            if _is_topic(settings):
                return read_urdf(self._description or "", None, root, tip)
            return load_model(settings.chain, settings.convention or None, root, tip)

    def reconfigure(self, new: Settings) -> None:
        old = self.settings
        if new.chain != old.chain and (_is_topic(new) or _is_topic(old)):
            raise InputError("parameter chain can only name a topic from the start, and for good")
        if not self._started:
            return
        source = ("chain", "convention", "root", "tip")
        model = self._load(new) if any(getattr(new, x) != getattr(old, x) for x in source) else None
        self._stage.configure(_placed(new, model or self._stage.mechanism.model), model)
        names = ("parent_frame", "frame_prefix", "marker_scale")
        if model or any(getattr(new, name) != getattr(old, name) for name in names):
            self._describe()
        if new.rate != old.rate:
            self._timer.timer_period_ns = round(NANOSECONDS / new.rate)
            self._timer.reset()

    def diagnose(self) -> Mapping[str, object]:
        if not self._started:
            return {}
        stage, pilot, solution = self._stage, self._stage.pilot, self._stage.solution
        unheard = ", ".join(pilot.robot.silent_joints[:12])
        awaiting = pilot.connection is Connection.AWAITING_FEEDBACK
        problems = {
            "unsolved": "" if solution.reason is Reason.PENDING else solution.message,
            "velocity": stage.rates.message and f"velocity {stage.rates.message}",
            "feedback": f"no commands until ~/joint_input gives {unheard}" * awaiting,
            "chain": "; ".join(stage.warnings[:3]),
        }
        for key, problem in problems.items():
            if problem:
                self.health.warn(key, problem)
            else:
                self.health.clear(key)
        return {
            "chain": stage.mechanism.model.name,
            "state": solution.reason.name.lower(),
            "motion": pilot.state.name.lower(),
            "robot": pilot.connection.name.lower(),
            "goals": len(stage.goals),
            "goal can be turned": stage.goal_can_be_turned,
            "iterations": stage.iterations,
            "requests answered": self._scheduler.answered,
            "requests waiting": len(self._scheduler.waiting),
            "messages refused": self._inputs.refused,
        }

    def wind_down(self) -> None:
        """Brake a robot that is moving: a position controller would stop it dead."""
        if not self._started:
            return
        stage, period = self._stage, 1.0 / self.settings.rate
        stage.stop("the node is shutting down")
        for _ in range(round(_LONGEST_BRAKING / period) + 1 if stage.pilot.commanding else 0):
            at_rest = stage.pilot.servo.at_rest
            time.sleep(period)
            stage.pilot.servo.brake(period)
            self._controller.publish()
            self._outputs.publish(self.get_clock().now().to_msg())
            if at_rest:
                break

    def _seconds(self) -> float:
        return float(self.get_clock().now().nanoseconds / NANOSECONDS)

    def _tick(self) -> None:
        now, stage = self.get_clock().now(), self._stage
        deadline = time.monotonic() + min(_SOLVING_SHARE / self.settings.rate, _LONGEST_SOLVING)
        stage.cycle(now.nanoseconds / NANOSECONDS, self._controller.listens, deadline)
        self._controller.publish()
        self._outputs.publish(now.to_msg())
        self._moves.watch()
        self._drawing.update()

    def _set_link(self, request: SetLink.Request) -> None:
        if len(request.keys) != len(request.values):
            raise InputError(f"{len(request.keys)} keys need as many values")
        changes = dict(zip(request.keys, request.values, strict=True))
        self._change(self._stage.mechanism.model.with_link(request.link, **changes))

    def _change(self, model: Model) -> None:
        self._stage.configure(_placed(self.settings, model), model)
        self._describe()

    def _describe(self) -> None:
        self._outputs.describe()
        self._drawing.describe()


def _is_topic(settings: Settings) -> bool:
    return settings.chain.rpartition("/")[2] == DESCRIPTION_TOPIC


def _placed(settings: Settings, model: Model) -> Settings:
    """A robot that publishes its description publishes its frames too, under their own names."""
    if not _is_topic(settings):
        return settings
    parent = settings.parent_frame if settings.base_frame else model.base_link.lstrip("/")
    return dataclasses.replace(settings, frame_prefix="", publish_tf=False, parent_frame=parent)


def main() -> int:
    return run_node(ChainNode)
