"""The solver's entry points from Python."""

import math

from dh_chain.kernels.compiling import jit_entry, jit_part
from dh_chain.kernels.equations import measure
from dh_chain.kernels.layout import POINTING, POSITION, Table, Tables, unpack
from dh_chain.kernels.loops import loops_closed
from dh_chain.kernels.poses import (
    LARGEST,
    Pose,
    compose,
    load_checked_pose,
    load_matrix,
    load_pose,
    store_pose,
)
from dh_chain.kernels.search import ARRIVED, begin, descend, roam, walk
from gyrokin_core.arrays import Floats

ROAM, DESCEND, WALK = range(3)


@jit_entry
def advance(memory: Floats, method: int, last: int, fresh: bool) -> int:
    """Start or continue a search until iteration `last`: RUNNING, ARRIVED or STALLED."""
    tables = unpack(memory)
    if fresh:
        begin(tables.search)
    if method == ROAM:
        return roam(tables, last)
    if method == DESCEND:
        return descend(tables, last)
    return walk(tables, last)


@jit_entry
def reach(
    memory: Floats, from_matrix: bool, tolerance: float, last: int, local: bool
) -> tuple[int, float, float, float]:
    """Solve a single goal, from the target and the seed in `memory`, in one call.

    Returns the iterations used and the position, angle and loop errors. The iterations are -1
    for anything but success, bad input included: explaining is left to the general solver.
    """
    tables = unpack(memory)
    search = tables.search
    loop_blocks = search["loop_blocks"]
    roams = not (local or loop_blocks)
    search["tolerance"], search["iterations"], search["wraps"] = tolerance, 0, roams
    if from_matrix:
        rigid, target = load_matrix(search["target_matrix"])
    else:
        rigid, target = load_checked_pose(search["target_pose"])
    if not (rigid and _start_at_seed(tables)):
        return -1, 0.0, 0.0, 0.0
    _aim(tables.blocks[loop_blocks:], target)
    begin(search)
    if (roam(tables, last) if roams else descend(tables, last)) != ARRIVED:
        return -1, 0.0, 0.0, 0.0
    position = angle = loop = 0.0
    for index in range(len(tables.blocks)):
        block = tables.blocks[index]
        if index < loop_blocks:
            loop = max(loop, block["squared_error"])
        elif block["kind"] == POSITION:
            position = block["squared_error"]
        else:
            angle = block["squared_error"]
    return int(search["iterations"]), math.sqrt(position), math.sqrt(angle), math.sqrt(loop)


@jit_part
def _aim(blocks: Table, target: Pose) -> None:
    for index in range(len(blocks)):
        block = blocks[index]
        turned = compose(target, load_pose(block["turn"])) if block["kind"] == POINTING else target
        store_pose(block["anchor"], turned)


@jit_part
def _start_at_seed(tables: Tables) -> bool:
    """Returns whether the seed is usable: finite, and closing every loop."""
    for index in range(len(tables.joints)):
        joint = tables.joints[index]
        if not abs(joint["seed"]) <= LARGEST:
            return False
        joint["seed"] = joint["value"] = min(max(joint["seed"], joint["lower"]), joint["upper"])
    if tables.search["loop_blocks"]:
        measure(tables, tables.search["loop_blocks"])
    return loops_closed(tables)
