"""The action `~/move`. The node's cycle starts, watches and stops each move."""

from collections.abc import Callable
from typing import Any

from gyrokin_msgs.action import MoveChain
from rclpy.action import ActionServer, CancelResponse

from dh_chain.model.validation import check_count
from dh_chain.planning.activities import Moving
from dh_chain.planning.moves import MOST_STOPS, Pace, Plan, plan_joints, plan_lines
from dh_chain.ros import convert
from dh_chain.ros.settings import Settings
from dh_chain.ros.stage import Stage
from dh_chain.solution import Reason, Solution
from dh_chain.solving.jobs import Job
from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError
from gyrokin_core.ros.node import GyrokinNode


class MoveAction:
    def __init__(self, node: GyrokinNode[Settings], stage: Stage) -> None:
        self._stage = stage
        self._running: list[tuple[Any, Moving]] = []
        self._results: dict[bytes, MoveChain.Result] = {}
        self._server = ActionServer(
            node,
            MoveChain,
            "~/move",
            self._conclude,
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def watch(self) -> None:
        """Call this after each cycle. A goal is only executed once its move is over, so that
        nothing ever waits inside the executor."""
        pilot, running = self._stage.pilot, []
        for handle, move in self._running:
            if handle.is_cancel_requested and move is pilot.activity:
                self._stage.stop("the move was cancelled")
            if move.outcome and (pilot.activity or pilot.servo.at_rest or pilot.mirroring):
                self._finish(handle, *move.outcome, move.solution, move.duration)
                continue
            progress = {"progress": move.progress, "time_left": move.time_left}
            handle.publish_feedback(
                MoveChain.Feedback(**progress, following_error=pilot.following_error)
            )
            running.append((handle, move))
        self._running = running

    def _begin(self, handle: Any) -> None:
        try:
            move = self._stage.move(self._planner(handle.request))
        except InputError as error:
            refusal = Solution(self._stage.q, Reason.BAD_REQUEST, str(error))
            self._finish(handle, False, str(error), refusal, 0.0)
        else:
            self._running.append((handle, move))

    def _planner(self, request: MoveChain.Goal) -> Callable[[Floats], Job[Plan]]:
        stage, mechanism = self._stage, self._stage.mechanism
        stage.check_fresh(request.stamp)
        given = ("speed", "acceleration", "turn_speed", "scale")
        pace = Pace(**{key: value for key in given if (value := getattr(request, key))})
        if bool(request.waypoints) == bool(request.positions):
            raise InputError("a move takes either waypoints or positions")
        if request.positions:
            values = convert.joint_values("positions", request.joint_names, request.positions)
            wanted = mechanism.expand("positions", values)
            return lambda start: plan_joints(mechanism, wanted, start, pace)
        check_count("waypoints", len(request.waypoints), MOST_STOPS)
        goals = []
        for waypoint in request.waypoints:
            stage.check_fresh(waypoint.header.stamp)
            goal = convert.goal_of(waypoint, stage.mode, stage.locate(waypoint.header.frame_id))
            goals.append(goal.seen_from(stage.base))
        tolerance = stage.settings.precision or None
        return lambda start: plan_lines(mechanism, goals, start, pace, tolerance)

    def _finish(
        self, handle: Any, arrived: bool, message: str, solution: Solution, duration: float
    ) -> None:
        result = MoveChain.Result(arrived=arrived, message=message, duration=duration)
        convert.fill_solution(result.solution, solution, self._stage.mechanism.tree.joint_names)
        self._results[bytes(handle.goal_id.uuid)] = result
        handle.execute()

    def _conclude(self, handle: Any) -> MoveChain.Result:
        result = self._results.pop(bytes(handle.goal_id.uuid))
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.arrived:
            handle.succeed()
        else:
            handle.abort()
        return result
