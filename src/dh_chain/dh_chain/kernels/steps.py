"""The damped least-squares step: dq = J' (J J' + D)^-1 e.

The system has a row for each equation, however many joints there are, so that an iteration's
cost grows linearly with the chain's length. D damps goals only: loops hold to first order.
"""

import numpy as np

from dh_chain.kernels.layout import Table, Tables
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import COMPILED, jit_part
from gyrokin_core.vectors import ZERO, Vector, add, scale

# Enough on the diagonal that redundant rows, such as a planar loop's third, can be factored.
_RELATIVE_FLOOR = 1e-13
_FLOOR = 1e-14

_MOST_LIMIT_ROUNDS = 4


@jit_part
def solve_step_within_limits(tables: Tables, damping: float) -> None:
    """Find a step for all blocks, leaving out the joints that it would push into a limit."""
    search = tables.search
    search.blocked = 0.0
    for _ in range(_MOST_LIMIT_ROUNDS):
        solve_step(tables, len(tables.blocks), damping)
        blocked = False
        for column in range(len(tables.joints)):
            joint = tables.joints[column]
            low = (joint.value <= joint.lower) & (joint.step < 0.0)
            high = (joint.value >= joint.upper) & (joint.step > 0.0)
            if (low | high) and (search.limited or not joint.periodic):
                search.blocked = max(search.blocked, abs(joint.step))
                hold(tables, column)
                blocked = True
        if not blocked:
            return


@jit_part
def hold(tables: Tables, column: int) -> None:
    """Keep a joint out of the next step."""
    tables.joints[column].step = 0.0
    for row in range(len(tables.errors)):
        tables.jacobian[row, column] = 0.0


@jit_part
def _solve_step_in_loops(tables: Tables, blocks: int, damping: float) -> None:
    search, joints, jacobian, errors = tables.search, tables.joints, tables.jacobian, tables.errors
    if blocks == 2:  # A single pose: with the size known, the compiler solves it in registers.
        _solve(joints, jacobian, errors, search.pose_system, 6, search.loop_blocks, damping)
    else:
        _solve(joints, jacobian, errors, tables.normal, 3 * blocks, search.loop_blocks, damping)


@jit_part(inline=False)
def _solve(
    joints: Table,
    jacobian: Floats,
    errors: Floats,
    normal: Floats,
    rows: int,
    loop_blocks: int,
    damping: float,
) -> None:
    for row in range(0, rows, 3):
        for column in range(0, row + 1, 3):
            _multiply_tile(jacobian, normal, row, column)
    for row in range(rows):
        normal[rows, row] = errors[row]
    for row in range(rows):
        added = damping if row >= 3 * loop_blocks else 0.0
        normal[row, row] += _RELATIVE_FLOOR * normal[row, row] + _FLOOR + added
    _solve_in_place(normal, rows)
    for column in range(len(joints)):
        total = 0.0
        for row in range(rows):
            total += jacobian[row, column] * normal[rows, row]
        joints[column].step = total * joints[column].unit


@jit_part
def _multiply_tile(jacobian: Floats, normal: Floats, row: int, column: int) -> None:
    """A 3x3 tile of J J', summed in registers."""
    top = middle = bottom = ZERO
    for joint in range(jacobian.shape[1]):
        right = (jacobian[column, joint], jacobian[column + 1, joint], jacobian[column + 2, joint])
        top = add(top, scale(right, jacobian[row, joint]))
        middle = add(middle, scale(right, jacobian[row + 1, joint]))
        bottom = add(bottom, scale(right, jacobian[row + 2, joint]))
    _store_three(normal, row, column, top)
    _store_three(normal, row + 1, column, middle)
    _store_three(normal, row + 2, column, bottom)


@jit_part
def _store_three(matrix: Floats, row: int, column: int, values: Vector) -> None:
    matrix[row, column], matrix[row, column + 1], matrix[row, column + 2] = values


@jit_part
def _solve_in_place(system: Floats, size: int) -> None:
    """Solve A y = b, given A's lower triangle, with b in the row below it. y replaces b.

    Gaussian elimination by A = L D L', which needs no square root and, A being positive
    definite, no pivoting. The lower triangle ends up as L D, and the upper as L'.
    """
    for pivot in range(size):
        for row in range(pivot, size + 1):
            total = system[row, pivot]
            for inner in range(pivot):
                total -= system[row, inner] * system[inner, pivot]
            system[row, pivot] = total
        inverse = 1.0 / max(system[pivot, pivot], _FLOOR)
        system[pivot, pivot] = inverse
        for row in range(pivot + 1, size):
            system[pivot, row] = system[row, pivot] * inverse
    for row in range(size - 1, -1, -1):
        total = system[size, row] * system[row, row]
        for inner in range(size - 1, row, -1):
            total -= system[row, inner] * system[size, inner]
        system[size, row] = total


def _solve_step_with_numpy(tables: Tables, blocks: int, damping: float) -> None:
    rows = 3 * blocks
    jacobian = tables.jacobian[:rows]
    normal = jacobian @ jacobian.T
    added = _RELATIVE_FLOOR * normal.diagonal() + _FLOOR
    added[3 * tables.search.loop_blocks :] += damping
    multipliers = np.linalg.solve(normal + np.diag(added), tables.errors[:rows])
    tables.joints["step"] = multipliers @ jacobian * tables.joints["unit"]


solve_step = _solve_step_in_loops if COMPILED else _solve_step_with_numpy
"""Set each joint's step toward satisfying the first `blocks` blocks, once linearized."""
