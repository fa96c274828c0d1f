"""The angles a, b and c of Rz(a) Rx(b) Rz(c): continuous in time, through the poles too.

The quaternion is two complex numbers:

    w + i z = cos(b / 2) exp(i (a + c) / 2)        x + i y = sin(b / 2) exp(i (a - c) / 2)

Their phases are followed modulo pi. So where the axis passes exactly through the vertical, a
modulus changes sign and b carries on, and where it passes close by, a and c swing half a turn.
"""

import math

from gyro_dynamics.kernels.layout import QW, QX, QY, QZ
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Vector

POLE = 1e-12
"""A modulus below this has no phase: the axis is vertical, a stays put and c takes the turning."""


@jit
def attitude(angles: Vector) -> Quaternion:
    """Rz(a) Rx(b) Rz(c)."""
    a, b, c = angles
    upright, inverted = math.cos(0.5 * b), math.sin(0.5 * b)
    half_sum, half_difference = 0.5 * (a + c), 0.5 * (a - c)
    return (
        upright * math.cos(half_sum),
        inverted * math.cos(half_difference),
        inverted * math.sin(half_difference),
        upright * math.sin(half_sum),
    )


@jit
def body_rate(angles: Vector, rates: Vector) -> Vector:
    """The angular velocity in {3}, from a', b' and c'."""
    _, b, c = angles
    a_rate, b_rate, c_rate = rates
    across = a_rate * math.sin(b)
    return (
        across * math.sin(c) + b_rate * math.cos(c),
        across * math.cos(c) - b_rate * math.sin(c),
        a_rate * math.cos(b) + c_rate,
    )


@jit
def angle_rates(angles: Vector, rate: Vector) -> Vector:
    """a', b' and c', from the angular velocity in {3}."""
    _, b, c = angles
    wx, wy, wz = rate
    across = wx * math.sin(c) + wy * math.cos(c)
    a_rate = across / math.sin(b) if abs(math.sin(b)) > 2.0 * POLE else 0.0
    return (a_rate, wx * math.cos(c) - wy * math.sin(c), wz - a_rate * math.cos(b))


@jit
def follow(series: Floats, angles: Vector, start: float, end: float) -> Vector:
    """Carry the angles along the series, from one time within its step to a later one."""
    a, b, c = angles
    half_sum, upright = _follow_phase(series, QW, QZ, 0.5 * (a + c), start, end)
    half_difference, inverted = _follow_phase(series, QX, QY, 0.5 * (a - c), start, end)
    b = 2.0 * _nearest_phase(0.5 * b, upright, inverted)
    if abs(inverted) <= POLE:
        return (a, b, 2.0 * half_sum - a)
    if abs(upright) <= POLE:
        return (a, b, a - 2.0 * half_difference)
    return (half_sum + half_difference, b, half_sum - half_difference)


@jit
def _follow_phase(
    series: Floats, real: int, imaginary: int, phase: float, start: float, end: float
) -> tuple[float, float]:
    """The phase and the signed modulus at `end`.

    No stride moves the number as far as its distance from zero, so no turn can be missed.
    """
    t, stride = start, end - start
    x, y, path = _point(series, real, imaginary, t)
    while t < end:
        ahead = min(t + stride, end)
        next_x, next_y, next_path = _point(series, real, imaginary, ahead)
        if (next_path - path) ** 2 > 0.9 * max(x * x + y * y, POLE * POLE):
            stride = 0.5 * (ahead - t)
            continue
        t, x, y, path = ahead, next_x, next_y, next_path
        stride *= 2.0
        if x * x + y * y > POLE * POLE:
            phase = _nearest_phase(phase, x, y)
    along = x * math.cos(phase) + y * math.sin(phase)
    return phase, math.copysign(math.sqrt(x * x + y * y), along)


@jit
def _point(series: Floats, real: int, imaginary: int, t: float) -> Vector:
    """A complex series at t, and a measure that grows at least as fast as the point moves."""
    x = y = path = 0.0
    for k in range(len(series) - 1, 0, -1):
        x = (x + series[k, real]) * t
        y = (y + series[k, imaginary]) * t
        path = (path + (abs(series[k, real]) + abs(series[k, imaginary]))) * t
    return (x + series[0, real], y + series[0, imaginary], path)


@jit
def _nearest_phase(previous: float, x: float, y: float) -> float:
    """The phase of x + i y, plus the multiple of pi that brings it nearest the previous one."""
    phase = math.atan2(y, x)
    return phase + math.pi * math.floor((previous - phase) / math.pi + 0.5)
