"""What perfect sensors read on a body that turns about a fixed point."""

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_lean
from gyrokin_core.records import quaternion, store, vector
from gyrokin_core.rotations import conjugate, rotate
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
        to_body = conjugate(quaternion(attitudes[row]))
        rate = scale(vector(rates[row]), time_scale)
        acceleration = scale(vector(accelerations[row]), time_scale * time_scale)
        # f = w' x r + w x (w x r) + g u
        inertial = add(cross(acceleration, position), cross(rate, cross(rate, position)))
        store(readings[row, GYR], rate)
        store(readings[row, ACC], add(inertial, rotate(to_body, (0.0, 0.0, gravity))))
        store(readings[row, MAG], rotate(to_body, field))
