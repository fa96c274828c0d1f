"""The equations of motion, as a recurrence for the Taylor series of their solution.

With H = (Ix w_x, Iy w_y, Iz w_z + J spin) the angular momentum about O, u the upward direction
and M the other moments, all in {3}:

    q' = q (0, w) / 2        H' = H x w + m g L (u_y, -u_x, 0) + M        d' = spin - w_z

Every right-hand side is a sum of products of two states. So its coefficient of t^k follows from
rows 0 to k of the series, and dividing it by k + 1 gives the next row.
"""

import math

from gyro_dynamics.kernels.lanes import load, multiply_add, store, zeros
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
from gyrokin_core.jit import jit_lean
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import ZERO, Vector

_WOBBLE = 1e-5
"""The size, in rad, of the wobble that every step allows for."""
_BRISK_RATE = 60.0
"""Faster motions take more steps in an hour, so each of their steps is held to less; in rad/s."""


@jit_lean
def expand(series: Floats, body: Body, loads: Loads) -> None:
    """Fill the series from the state in its first row."""
    for k in range(len(series) - 1):
        turning, moment = _products(series, k, body)
        on_frame, on_rotor = moments(series, k, loads) if loads.active else (ZERO, 0.0)
        share = 1.0 / (k + 1)
        row = (
            turning[0] * (0.5 * share),
            turning[1] * (0.5 * share),
            turning[2] * (0.5 * share),
            turning[3] * (0.5 * share),
            (moment[0] + on_frame[0]) * (share / body.ix),
            (moment[1] + on_frame[1]) * (share / body.iy),
            (moment[2] + on_frame[2]) * (share / body.iz),
            on_rotor * (share / body.rotor),
        )
        store(series, k + 1, row)
        series[k + 1, ROTOR_ANGLE] = (series[k, SPIN] - series[k, WZ]) * share


@jit_lean
def _products(series: Floats, k: int, body: Body) -> tuple[Quaternion, Vector]:
    """The coefficients of t^k in q (0, w), and in the gyroscopic moment plus gravity's."""
    # by_wx[QY] is that coefficient of q_y w_x, and so on.
    by_qw = by_qz = by_wx = by_wy = by_wz = zeros()
    for n in range(k + 1):
        j = n + 1 if n < k else 0  # The newest row comes last, so the CPU need not wait for it.
        row, other = load(series, j), series[k - j]
        by_qw = multiply_add(row, other[QW], by_qw)
        by_qz = multiply_add(row, other[QZ], by_qz)
        by_wx = multiply_add(row, other[WX], by_wx)
        by_wy = multiply_add(row, other[WY], by_wy)
        by_wz = multiply_add(row, other[WZ], by_wz)
    turning = (
        -by_wx[QX] - by_wy[QY] - by_wz[QZ],
        by_wx[QW] + by_wz[QY] - by_wy[QZ],
        by_wy[QW] + by_wx[QZ] - by_wz[QX],
        by_wz[QW] + by_wy[QX] - by_wx[QY],
    )
    up_x, up_y = 2.0 * (by_qz[QX] - by_qw[QY]), 2.0 * (by_qz[QY] + by_qw[QX])
    moment = (
        (body.iy - body.iz) * by_wy[WZ] - body.rotor * by_wy[SPIN] + body.weight_moment * up_y,
        (body.iz - body.ix) * by_wx[WZ] + body.rotor * by_wx[SPIN] - body.weight_moment * up_x,
        (body.ix - body.iy) * by_wx[WY],
    )
    return turning, moment


@jit_lean
def fastest_rate(series: Floats, body: Body) -> float:
    """The frame's rate plus those of nutation and of a pendulum, in rad/s; at least 1."""
    wx, wy, wz = series[0, WX], series[0, WY], series[0, WZ]
    nutation = abs(body.iz * wz + body.rotor * series[0, SPIN]) / body.ix
    pendulum = math.sqrt(body.weight_moment / body.ix)
    return float(1.0 + math.sqrt(wx * wx + wy * wy + wz * wz) + nutation + pendulum)


@jit_lean
def step_size(series: Floats, rate: float, tolerance: float) -> float:
    """The time over which the last term stays below the tolerance.

    The term before it stands in where it happens to vanish. So does that of a small wobble at the
    fastest rate, rate^k / k!, which keeps a tiny one accurate relative to its own size.
    """
    order = len(series) - 1
    size = max(_size(series, order, rate), _size(series, order - 1, rate) * rate / order)
    wobble = _WOBBLE * (math.e * rate / order) ** order
    tolerance *= min(1.0, _BRISK_RATE / rate) ** 2
    return float((tolerance / max(size, wobble)) ** (1.0 / order))


@jit_lean
def _size(series: Floats, k: int, rate: float) -> float:
    attitude = abs(series[k, QW]) + abs(series[k, QX]) + abs(series[k, QY]) + abs(series[k, QZ])
    rates = abs(series[k, WX]) + abs(series[k, WY]) + abs(series[k, WZ]) + abs(series[k, SPIN])
    return float(attitude + rates / rate)
