"""What perfect sensors read on a body that turns about a fixed point."""

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_lean
from gyrokin_core.rotations import rotate
from gyrokin_core.vectors import Vector, add, cross, scale

GYR, ACC, MAG = range(3)


@jit_lean
def sense(
    attitudes: Floats,
    rates: Floats,
    accelerations: Floats,
    position: Vector,
    gravity: float,
    field: Vector,
    time_scale: float,
    readings: Floats,
) -> None:
    """Fill `readings`, (N, 3, 3), with each row's GYR, ACC and MAG vectors.

    Played at a time scale s, the motion has the rate s w and the acceleration s^2 w'.
    """
    for row in range(len(readings)):
        w, x, y, z = attitudes[row]
        to_body = (w, -x, -y, -z)
        rate = scale(_vector(rates, row), time_scale)
        acceleration = scale(_vector(accelerations, row), time_scale * time_scale)
        # f = w' x r + w x (w x r) + g u
        inertial = add(cross(acceleration, position), cross(rate, cross(rate, position)))
        force = add(inertial, rotate(to_body, (0.0, 0.0, gravity)))
        magnetic = rotate(to_body, field)
        for axis in range(3):
            readings[row, GYR, axis] = rate[axis]
            readings[row, ACC, axis] = force[axis]
            readings[row, MAG, axis] = magnetic[axis]


@jit_lean
def _vector(rows: Floats, row: int) -> Vector:
    return (rows[row, 0], rows[row, 1], rows[row, 2])
