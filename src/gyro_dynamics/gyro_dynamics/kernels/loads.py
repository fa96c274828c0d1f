"""The Taylor coefficients of friction and applied torque.

Friction is not polynomial, but square roots and reciprocals have recurrences of their own. Their
intermediate series live in further columns, to the right of the state's.
"""

import math

from gyro_dynamics.kernels.layout import COLUMNS, SPIN, WX, WY, WZ, Contact, Loads
from gyro_dynamics.kernels.polynomials import product
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_lean
from gyrokin_core.records import quaternion
from gyrokin_core.rotations import conjugate, rotate
from gyrokin_core.vectors import ZERO, Vector, add, scale

SLIP, TX, TY, TZ = range(COLUMNS, COLUMNS + 4)
"""The bearing's rate d', and the torque that is constant in {0}, seen from {3}."""
SPEED, INVERSE, GAIN = range(3)
"""The columns of one contact: s, 1 / s, and viscous + dry / s + drag s."""
BEARING, PIVOT, AIR, ALL_COLUMNS = range(TZ + 1, TZ + 11, 3)
"""Where each contact's columns begin."""


@jit_lean
def moments(series: Floats, k: int, loads: Loads) -> tuple[Vector, float]:
    """The coefficients of t^k in the moments on the frame, in {3}, and about the rotor's axis."""
    series[k, SLIP] = series[k, SPIN] - series[k, WZ]
    bearing = _axial_friction(series, k, SLIP, BEARING, loads.bearing)
    air = _axial_friction(series, k, SPIN, AIR, loads.air)
    pivot = _pivot_friction(series, k, loads.pivot)
    ground = _ground_torque(series, k, loads.ground_torque)
    frame = loads.frame_torque if k == 0 else ZERO
    x, y, z = add(add(pivot, ground), frame)
    return (x, y, z - bearing), bearing + air


@jit_lean
def _axial_friction(series: Floats, k: int, rate: int, first: int, contact: Contact) -> float:
    if contact.dry == contact.drag == 0.0:
        return float(-contact.viscous * series[k, rate])
    _extend_gain(series, k, first, contact, product(series, rate, rate, k))
    return -product(series, first + GAIN, rate, k)


@jit_lean
def _pivot_friction(series: Floats, k: int, contact: Contact) -> Vector:
    if contact.dry == contact.drag == 0.0:
        return scale((series[k, WX], series[k, WY], series[k, WZ]), -contact.viscous)
    square = product(series, WX, WX, k) + product(series, WY, WY, k) + product(series, WZ, WZ, k)
    _extend_gain(series, k, PIVOT, contact, square)
    gain = PIVOT + GAIN
    return (
        -product(series, gain, WX, k),
        -product(series, gain, WY, k),
        -product(series, gain, WZ, k),
    )


@jit_lean
def _extend_gain(series: Floats, k: int, first: int, contact: Contact, square: float) -> None:
    """Fill row k of a contact's columns, given that coefficient of v^2."""
    speed, inverse = first + SPEED, first + INVERSE
    if k == 0:
        series[0, speed] = math.sqrt(square + contact.creep * contact.creep)
        series[0, inverse] = 1.0 / series[0, speed]
    else:
        # Solve s s = v^2 + creep^2 and s (1 / s) = 1 for their newest coefficients.
        series[k, speed] = series[k, inverse] = 0.0
        series[k, speed] = 0.5 * (square - product(series, speed, speed, k)) * series[0, inverse]
        series[k, inverse] = -product(series, speed, inverse, k) * series[0, inverse]
    viscous = contact.viscous if k == 0 else 0.0
    series[k, first + GAIN] = (
        viscous + contact.dry * series[k, inverse] + contact.drag * series[k, speed]
    )


@jit_lean
def _ground_torque(series: Floats, k: int, torque: Vector) -> Vector:
    """Seen from {3}, a vector that is constant in {0} obeys T' = T x w."""
    if torque == ZERO:
        return ZERO
    if k == 0:
        x, y, z = rotate(conjugate(quaternion(series[0])), torque)
    else:
        x = (product(series, TY, WZ, k - 1) - product(series, TZ, WY, k - 1)) / k
        y = (product(series, TZ, WX, k - 1) - product(series, TX, WZ, k - 1)) / k
        z = (product(series, TX, WY, k - 1) - product(series, TY, WX, k - 1)) / k
    series[k, TX], series[k, TY], series[k, TZ] = x, y, z
    return (x, y, z)
