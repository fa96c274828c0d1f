"""The three ways to move a chain: roam, descend and walk.

Each works until the count of iterations reaches `last`, and can then be called again: the
outcome does not depend on where the work was interrupted.
"""

import math

from dh_chain.kernels.compiling import jit_part
from dh_chain.kernels.equations import linearize, measure, satisfied
from dh_chain.kernels.joints import overrun, remember, restore, scatter, take_step
from dh_chain.kernels.layout import Record, Table, Tables
from dh_chain.kernels.loops import (
    LONGEST_STRIDE,
    SHORTEST_STRIDE,
    aim_at_targets,
    loops_closed,
    stride,
)
from dh_chain.kernels.steps import propose_within_limits

RUNNING, ARRIVED, STALLED = range(3)

_DAMPING = 0.03
"""Times |e|^2: careful far from the goal, and Newton's quadratic convergence near it."""

# An attempt of `roam` is dropped after this many iterations that leave this much of the cost.
_ROAM_PATIENCE, _ROAM_GAIN = 3, 0.7
_DESCENT_PATIENCE, _DESCENT_GAIN = 10, 1.0 - 1e-6


@jit_part
def begin(search: Record) -> None:
    """Forget the previous search, apart from the iterations that it used."""
    search["stalls"] = 0
    search["attempt_cost"] = search["best_cost"] = math.inf
    search["caution"] = 0.0
    search["stride"] = LONGEST_STRIDE
    search["random"] = 20_260_101


@jit_part
def roam(tables: Tables, last: int) -> int:
    """Levenberg-Marquardt that starts afresh elsewhere as soon as it slows: for open chains."""
    search, blocks = tables.search, len(tables.blocks)
    while True:
        cost = measure(tables, blocks)
        if satisfied(tables, blocks, search["tolerance"]):
            return ARRIVED
        if cost < search["best_cost"]:
            search["best_cost"] = cost
            _keep_as_best(tables.joints)
        if search["iterations"] >= last:
            return RUNNING
        search["iterations"] += 1
        _note_progress(search, cost, _ROAM_GAIN)
        if search["stalls"] < _ROAM_PATIENCE:
            linearize(tables, blocks)
            propose_within_limits(tables, _DAMPING * cost)
            take_step(tables)
        else:
            search["attempt_cost"] = math.inf
            scatter(tables)


@jit_part
def descend(tables: Tables, last: int) -> int:
    """Levenberg-Marquardt that only ever lowers the cost, and so ends at the nearest minimum."""
    search, blocks = tables.search, len(tables.blocks)
    search["limited"] = True
    cost = measure(tables, blocks)
    while not (satisfied(tables, blocks, search["tolerance"]) and overrun(tables.joints) == 0.0):
        if search["stalls"] >= _DESCENT_PATIENCE or search["stride"] < SHORTEST_STRIDE:
            return STALLED
        if search["iterations"] >= last:
            return RUNNING
        search["iterations"] += 1
        cost = _step_downhill(tables, cost)
        _note_progress(search, cost, _DESCENT_GAIN)
    return ARRIVED


@jit_part
def _step_downhill(tables: Tables, cost: float) -> float:
    """Try one step, and take it back unless it gains. Returns the cost after that."""
    search, blocks = tables.search, len(tables.blocks)
    remember(tables.joints)
    linearize(tables, blocks)
    propose_within_limits(tables, _DAMPING * cost + search["caution"])
    moved = True
    if search["loop_blocks"]:
        moved = stride(tables)
    else:
        take_step(tables)
    if moved:
        lowered = measure(tables, blocks)
        if lowered < cost:
            search["caution"] /= 3.0
            return lowered
        search["caution"] = max(4.0 * search["caution"], 0.01 * math.sqrt(cost))
    restore(tables.joints)
    return measure(tables, blocks)


@jit_part
def walk(tables: Tables, last: int) -> int:
    """Take a closed chain's driven joints straight to their targets, heedless of limits."""
    search, joints = tables.search, tables.joints
    search["limited"] = False
    while True:
        arrived = _snap_to_targets(joints)
        measure(tables, search["loop_blocks"])
        if arrived and loops_closed(tables):
            return ARRIVED
        if search["stride"] < SHORTEST_STRIDE:
            return STALLED
        if search["iterations"] >= last:
            return RUNNING
        search["iterations"] += 1
        remember(joints)
        aim_at_targets(tables)
        if not stride(tables):
            restore(joints)


@jit_part
def _snap_to_targets(joints: Table) -> bool:
    """Whether the driven joints are at their targets, once rounding is taken out."""
    arrived = True
    for index in range(len(joints)):
        joint = joints[index]
        if not joint["yields"]:
            if abs(joint["target"] - joint["value"]) <= 1e-14 * joint["unit"]:
                joint["value"] = joint["target"]
            else:
                arrived = False
    return arrived


@jit_part
def _note_progress(search: Record, cost: float, gain: float) -> None:
    if cost < gain * search["attempt_cost"]:
        search["attempt_cost"], search["stalls"] = cost, 0
    else:
        search["stalls"] += 1


@jit_part
def _keep_as_best(joints: Table) -> None:
    for index in range(len(joints)):
        joints[index]["best"] = joints[index]["value"]
