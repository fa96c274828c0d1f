"""The equations of motion, as a recurrence for the Taylor series of their solution.

With H = (Ix w_x, Iy w_y, Iz w_z + J spin) the angular momentum about O, u the upward direction
and M the other moments, all in {3}:

    q' = q (0, w) / 2        H' = H x w + m g L (u_y, -u_x, 0) + M        d' = spin - w_z

Every right-hand side is a sum of products of two states. So its coefficient of t^k follows from
rows 0 to k of the series, and dividing it by k + 1 gives the next row.
"""

import math

from gyro_dynamics.kernels.layout import (
    QW,
    QX,
    QY,
    QZ,
    ROTOR_ANGLE,
    SPIN,
    WX,
    WY,
    WZ,
    Body,
    Loads,
)
from gyro_dynamics.kernels.loads import moments
from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit, jit_inline
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import ZERO, Vector


@jit
def expand(series: Floats, body: Body, loads: Loads) -> None:
    """Fill the series from the state in its first row."""
    for k in range(len(series) - 1):
        turning, moment = _products(series, k, body)
        on_frame, on_rotor = moments(series, k, loads) if loads.active else (ZERO, 0.0)
        share = 1.0 / (k + 1)
        series[k + 1, QW] = turning[0] * (0.5 * share)
        series[k + 1, QX] = turning[1] * (0.5 * share)
        series[k + 1, QY] = turning[2] * (0.5 * share)
        series[k + 1, QZ] = turning[3] * (0.5 * share)
        series[k + 1, WX] = (moment[0] + on_frame[0]) * (share / body.ix)
        series[k + 1, WY] = (moment[1] + on_frame[1]) * (share / body.iy)
        series[k + 1, WZ] = (moment[2] + on_frame[2]) * (share / body.iz)
        series[k + 1, SPIN] = on_rotor * (share / body.rotor)
        series[k + 1, ROTOR_ANGLE] = (series[k, SPIN] - series[k, WZ]) * share


@jit_inline
def _products(series: Floats, k: int, body: Body) -> tuple[Quaternion, Vector]:
    """The coefficients of t^k in q (0, w), and in the gyroscopic moment plus gravity's."""
    turn_w = turn_x = turn_y = turn_z = half_up_x = half_up_y = 0.0
    wy_wz = wx_wz = wx_wy = wx_spin = wy_spin = 0.0
    for j in range(k + 1):
        i = k - j
        qw, qx, qy, qz = series[j, QW], series[j, QX], series[j, QY], series[j, QZ]
        wx, wy, wz = series[i, WX], series[i, WY], series[i, WZ]
        turn_w -= qx * wx + qy * wy + qz * wz
        turn_x += qw * wx + qy * wz - qz * wy
        turn_y += qw * wy + qz * wx - qx * wz
        turn_z += qw * wz + qx * wy - qy * wx
        half_up_x += qx * series[i, QZ] - qy * series[i, QW]
        half_up_y += qy * series[i, QZ] + qx * series[i, QW]
        wy_wz += wy * series[j, WZ]
        wx_wz += wx * series[j, WZ]
        wx_wy += wx * series[j, WY]
        wx_spin += wx * series[j, SPIN]
        wy_spin += wy * series[j, SPIN]
    moment = (
        (body.iy - body.iz) * wy_wz - body.rotor * wy_spin + 2.0 * body.weight_moment * half_up_y,
        (body.iz - body.ix) * wx_wz + body.rotor * wx_spin - 2.0 * body.weight_moment * half_up_x,
        (body.ix - body.iy) * wx_wy,
    )
    return (turn_w, turn_x, turn_y, turn_z), moment


@jit
def fastest_rate(series: Floats, body: Body) -> float:
    """The frame's rate plus those of nutation and of a pendulum, in rad/s; at least 1."""
    wx, wy, wz = series[0, WX], series[0, WY], series[0, WZ]
    nutation = abs(body.iz * wz + body.rotor * series[0, SPIN]) / body.ix
    pendulum = math.sqrt(body.weight_moment / body.ix)
    return float(1.0 + math.sqrt(wx * wx + wy * wy + wz * wz) + nutation + pendulum)


@jit
def step_size(series: Floats, rate: float, tolerance: float) -> float:
    """The time over which the last two terms stay below the tolerance.

    It is capped at a few radians of the fastest motion. That keeps a tiny wobble, whose terms are
    all tiny, accurate relative to its own size.
    """
    order = len(series) - 1
    step = 0.1 * order / rate
    for k in (order - 1, order):
        attitude = abs(series[k, QW]) + abs(series[k, QX]) + abs(series[k, QY]) + abs(series[k, QZ])
        rates = abs(series[k, WX]) + abs(series[k, WY]) + abs(series[k, WZ]) + abs(series[k, SPIN])
        size = attitude + rates / rate
        if size * step**k > tolerance:
            step = (tolerance / size) ** (1.0 / k)
    return step
