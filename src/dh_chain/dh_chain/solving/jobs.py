"""Work that can pause: a generator that yields between short slices, and returns its result."""

import sys
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

from gyrokin_core.arrays import Floats

Result = TypeVar("Result")
Job = Generator[None, None, Result]


@dataclass(slots=True)
class Effort:
    """The iterations that a job has used, and how far its driver lets it go for now."""

    used: int = 0
    pause_at: int = sys.maxsize
    latest: Floats | None = None
    """Where the job last paused, if another could go on from there."""


def finish(job: Job[Result]) -> Result:
    """Run a job to its end."""
    while True:
        try:
            next(job)
        except StopIteration as end:
            result: Result = end.value
            return result
