"""The errors of goals and loops, and their Jacobian.

A small step dq changes the errors by -J dq, so that Newton's step solves J dq = errors.
"""

import math

from dh_chain.kernels.circular import angle_per_sine
from dh_chain.kernels.compiling import jit_entry, jit_part, jit_stage
from dh_chain.kernels.forward import place_frames
from dh_chain.kernels.layout import ORIENTATION, POINTING, POSITION, Record, Tables, unpack
from dh_chain.kernels.poses import Pose, compose, load_pose, load_vector, store_vector, z_axis
from gyrokin_core import rotations
from gyrokin_core.arrays import Floats
from gyrokin_core.rotations import Matrix, Quaternion
from gyrokin_core.vectors import Vector, cross, dot, norm, scale, subtract

_MARGIN = 0.99
"""Errors end this far inside the tolerance, so that anyone's rounding finds them inside too."""


@jit_stage
def measure(tables: Tables, blocks: int) -> float:
    """Place the frames, and find the errors of the first blocks. Returns their weighted |e|^2."""
    frames = tables.frames
    place_frames(frames, tables.joints)
    cost = 0.0
    for index in range(blocks):
        block = tables.blocks[index]
        end = compose(load_pose(frames[block["frame"]]["pose"]), load_pose(block["end"]))
        anchor = load_pose(block["anchor"])
        if block["anchor_frame"]:
            anchor = compose(load_pose(frames[block["anchor_frame"]]["pose"]), anchor)
        error = _compare(block, end, anchor)
        block["squared_error"] = dot(error, error)
        store_vector(block["end_point"], end.position)
        store_vector(block["anchor_point"], anchor.position)
        error = scale(error, float(block["weight"]))
        row = 3 * index
        tables.errors[row], tables.errors[row + 1], tables.errors[row + 2] = error
        cost += dot(error, error)
    return cost


@jit_part
def satisfied(tables: Tables, blocks: int, tolerance: float) -> bool:
    """Whether the first blocks were within tolerance when last measured."""
    within = True
    for index in range(blocks):
        within &= tables.blocks[index]["squared_error"] <= (_MARGIN * tolerance) ** 2
    return within


@jit_part
def _compare(block: Record, end: Pose, anchor: Pose) -> Vector:
    """A block's error. Its projection is brought up to date too."""
    if block["kind"] == POSITION:
        gap = subtract(anchor.position, end.position)
        return _apply(_load_rows(block["projection"]), gap) if block["projected"] else gap
    if block["kind"] == ORIENTATION:
        w, x, y, z = rotations.multiply(anchor.rotation, rotations.conjugate(end.rotation))
        factor = math.copysign(2.0, w) * angle_per_sine(x * x + y * y + z * z, abs(w))
        return scale((x, y, z), factor)
    if block["kind"] == POINTING:
        error, projection = _compare_pointing(end.rotation, anchor.rotation)
    else:
        error, projection = _compare_angles(block, end.rotation, anchor.rotation)
    _store_rows(block["projection"], projection)
    return error


@jit_stage
def _compare_pointing(end: Quaternion, anchor: Quaternion) -> tuple[Vector, Matrix]:
    """The turn from one z axis to the other, along the end's x and y: spin about z is free."""
    x_axis, y_axis, _ = rotations.to_matrix(rotations.conjugate(end))
    wanted = z_axis(anchor)
    about = (-dot(y_axis, wanted), dot(x_axis, wanted), 0.0)
    sine = norm(about)
    angle = math.atan2(sine, dot(z_axis(end), wanted))
    error = scale(about, angle / sine) if sine > 1e-100 else (angle, 0.0, 0.0)
    return error, (x_axis, y_axis, (0.0, 0.0, 0.0))


@jit_stage
def _compare_angles(block: Record, end: Quaternion, anchor: Quaternion) -> tuple[Vector, Matrix]:
    """Differences in the end's roll, pitch and yaw, as the anchor sees them."""
    roll, pitch, yaw = rotations.to_rpy(rotations.multiply(rotations.conjugate(anchor), end))
    gap = subtract(load_vector(block["angles"]), (roll, pitch, yaw))
    held = load_vector(block["held"])
    error = (
        held[0] * rotations.wrap(gap[0]),
        held[1] * rotations.wrap(gap[1]),
        held[2] * rotations.wrap(gap[2]),
    )
    # For the heading h and angular velocity w:
    # roll' = h.w / cos(pitch), pitch' = (z x h).w, yaw' = z.w + sin(pitch) roll'
    heading = rotations.rotate(anchor, (math.cos(yaw), math.sin(yaw), 0.0))
    up = z_axis(anchor)
    rolling = scale(heading, 1.0 / max(math.cos(pitch), 1e-6))
    yawing = subtract(up, scale(rolling, -math.sin(pitch)))
    return error, _mask((rolling, cross(up, heading), yawing), block["held"])


@jit_stage
def linearize(tables: Tables, blocks: int) -> None:
    """Fill the Jacobian's rows for the first blocks, which must have been measured."""
    cells = tables.jacobian.flat
    for cell in range(3 * blocks * len(tables.joints)):
        cells[cell] = 0.0
    for index in range(blocks):
        block = tables.blocks[index]
        weight = float(block["weight"])
        _add_path(tables, index, block["frame"], load_vector(block["end_point"]), weight)
        _add_path(tables, index, block["anchor_frame"], load_vector(block["anchor_point"]), -weight)


@jit_part
def _add_path(tables: Tables, index: int, tip: int, point: Vector, weight: float) -> None:
    """Add to a block's rows what each joint between the start and frame `tip` does to `point`."""
    block, row = tables.blocks[index], 3 * index
    first, second, third = tables.jacobian[row], tables.jacobian[row + 1], tables.jacobian[row + 2]
    linear, projected = block["kind"] == POSITION, block["projected"]
    while tip:
        frame = tables.frames[tip]
        tip, column = frame["parent"], frame["joint"]
        motion = load_vector(frame["axis"])
        if frame["slides"] and not linear:
            continue
        if linear and not frame["slides"]:
            motion = cross(motion, subtract(point, load_vector(frame["pose"])))
        gain = float(weight * frame["gain"] * tables.joints[column]["unit"])
        rates = _apply(_load_rows(block["projection"]), motion) if projected else motion
        first[column] += gain * rates[0]
        second[column] += gain * rates[1]
        third[column] += gain * rates[2]


@jit_entry
def examine(memory: Floats) -> float:
    """Measure and linearize every block at the joints' values, and return the cost."""
    tables = unpack(memory)
    cost = measure(tables, len(tables.blocks))
    linearize(tables, len(tables.blocks))
    return cost


@jit_part
def _apply(rows: Matrix, vector: Vector) -> Vector:
    return (dot(rows[0], vector), dot(rows[1], vector), dot(rows[2], vector))


@jit_part
def _mask(rows: Matrix, held: Floats) -> Matrix:
    first, second, third = load_vector(held)
    return (scale(rows[0], first), scale(rows[1], second), scale(rows[2], third))


@jit_part
def _store_rows(cells: Floats, rows: Matrix) -> None:
    cells[0], cells[1], cells[2] = rows[0]
    cells[3], cells[4], cells[5] = rows[1]
    cells[6], cells[7], cells[8] = rows[2]


@jit_part
def _load_rows(cells: Floats) -> Matrix:
    return (load_vector(cells[:3]), load_vector(cells[3:6]), load_vector(cells[6:]))
