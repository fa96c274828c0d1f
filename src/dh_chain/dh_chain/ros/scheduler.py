"""Services that work in slices, taking turns with each other and with the cycle."""

import collections
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from dh_chain.ros.settings import Settings
from dh_chain.solution import Reason
from dh_chain.solving.jobs import Job
from gyrokin_core.errors import InputError
from gyrokin_core.ros.answers import Deferred
from gyrokin_core.ros.node import GyrokinNode

MOST_WAITING = 1000

_TURN_SECONDS = 0.001

Handler = Callable[[Any, Any], Job[None]]
"""Returns the job that fills in the response to a request."""

Refusal = Callable[[Any, Reason, str], None]
"""Fills in a response with why there is no answer."""


class _Call(NamedTuple):
    job: Job[None]
    response: Any
    refuse: Refusal
    deferred: Deferred
    started: float


class Scheduler:
    def __init__(self, node: GyrokinNode[Settings]) -> None:
        self._node = node
        self.waiting: collections.deque[_Call] = collections.deque()
        self.answered = 0

    def serve(self, kind: Any, name: str, handle: Handler, refuse: Refusal) -> None:
        """Offer a service. A request that its first slice does not answer waits for more turns."""

        def answer(request: Any, response: Any) -> Any:
            job = handle(request, response)
            if not _is_done_after_slice(job, response, refuse):
                if len(self.waiting) < MOST_WAITING:
                    return self._defer(_Call(job, response, refuse, Deferred(), time.monotonic()))
                busy = f"busy with {MOST_WAITING} long requests; try again"
                refuse(response, Reason.OUT_OF_ITERATIONS, busy)
            self.answered += 1
            return response

        self._node.create_service(kind, name, answer)

    def _defer(self, call: _Call) -> Deferred:
        self.waiting.append(call)
        if len(self.waiting) == 1:
            self._node.executor.create_task(self._take_turns)
        return call.deferred

    def _take_turns(self) -> None:
        """Work briefly, and then queue up again behind whatever else the executor has to do."""
        timeout, end = self._node.settings.service_timeout, time.monotonic() + _TURN_SECONDS
        while self.waiting and (now := time.monotonic()) < end:
            call = self.waiting.popleft()
            if now - call.started > timeout:
                late = f"not done within service_timeout, {timeout:g} s"
                call.refuse(call.response, Reason.OUT_OF_ITERATIONS, late)
            elif not _is_done_after_slice(call.job, call.response, call.refuse):
                self.waiting.append(call)
                continue
            self.answered += 1
            call.deferred.send(call.response)
        if self.waiting:
            self._node.executor.create_task(self._take_turns)


def _is_done_after_slice(job: Job[None], response: Any, refuse: Refusal) -> bool:
    try:
        next(job)
    except StopIteration:
        return True
    except InputError as error:
        refuse(response, Reason.BAD_REQUEST, str(error))
        return True
    return False
