"""Many poses at once, on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from dh_chain.goals import MatrixGoal, Task
from dh_chain.kernels.forward import place_each
from dh_chain.kernels.search import CONVERGED, NOT_A_POSE
from dh_chain.kernels.solve import solve_each
from dh_chain.pose import as_pose
from dh_chain.solving.mechanism import Mechanism
from dh_chain.solving.options import Options
from gyrokin_core.arrays import Bools, Floats

_LEAST_SHARE = 64
_SHARES_PER_CORE = 16


class Solutions(NamedTuple):
    """A row for each pose."""

    solved: Bools
    """(N,)"""
    q: Floats
    """(N, joints): the solution, or the seed where there is none."""


def place_all(mechanism: Mechanism, q: Floats, link: str) -> Floats:
    """(N, 4, 4) poses of a link, for (N, joints) closed configurations."""
    poses = np.empty((len(q), 4, 4))

    def place(rows: slice) -> None:
        problem = mechanism.pose_problem(link)
        place_each(problem.memory, q[rows], poses[rows])
        problem.release()

    _share_out(len(q), place)
    return poses


def solve_all(
    mechanism: Mechanism, task: Task, poses: Floats, seeds: Floats, options: Options
) -> Solutions:
    """The same search as for a single pose, for each of (N, 4, 4). No failure is explained."""
    q, status = seeds.copy(), np.empty(len(poses), np.int64)

    def solve(rows: slice) -> None:
        problem = mechanism.problem(MatrixGoal(task, np.eye(4)), options)
        solve_each(problem.memory, poses[rows], options.max_iterations, q[rows], status[rows])
        problem.release()

    _share_out(len(poses), solve)
    for number in np.flatnonzero(status == NOT_A_POSE)[:1]:
        as_pose(f"poses[{number}]", poses[number])  # Says what is wrong with it.
    return Solutions(status == CONVERGED, q)


def _share_out(count: int, work: Callable[[slice], None]) -> None:
    """There is always a share, so that a wrong argument is refused even with no rows."""
    cores = os.cpu_count() or 1
    size = max(_LEAST_SHARE, count // (cores * _SHARES_PER_CORE) + 1)
    with ThreadPoolExecutor(cores) as threads:
        list(threads.map(work, (slice(at, at + size) for at in range(0, count or 1, size))))
