"""The gyroscope's reference values, and its equations written a second way for SciPy to solve."""

import json
import math
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

REFERENCE = json.loads(
    (Path(__file__).parents[2] / "src/gyro_dynamics/test/reference.json").read_text()
)


def equations_in_angles(gyroscope, moments=None):
    """The derivative of (a, b, c, d and their rates), which divides by sin b.

    `moments(state, frame_rate)` gives any moments on the frame, in {3}, and on the rotor's spin.
    """
    ix, iy, iz, rotor, weight_moment = gyroscope.body

    def derivative(_, state):
        _, b, c, _, a_rate, b_rate, c_rate, d_rate = state.tolist()
        sin_b, cos_b, sin_c, cos_c = math.sin(b), math.cos(b), math.sin(c), math.cos(c)
        wx = a_rate * sin_b * sin_c + b_rate * cos_c
        wy = a_rate * sin_b * cos_c - b_rate * sin_c
        wz = a_rate * cos_b + c_rate
        mx, my, mz, on_rotor = moments(state, np.array([wx, wy, wz])) if moments else (0, 0, 0, 0)
        axial = iz * wz + rotor * (wz + d_rate)
        dx = (wy * (iy * wz - axial) + weight_moment * sin_b * cos_c + mx) / ix
        dy = (wx * (axial - ix * wz) - weight_moment * sin_b * sin_c + my) / iy
        dz = ((ix - iy) * wx * wy + mz) / iz
        da = (dx * sin_c + dy * cos_c + b_rate * (c_rate - a_rate * cos_b)) / sin_b
        db = dx * cos_c - dy * sin_c - a_rate * c_rate * sin_b
        dc = dz - da * cos_b + a_rate * b_rate * sin_b
        return (a_rate, b_rate, c_rate, d_rate, da, db, dc, on_rotor / rotor - dz)

    return derivative


def solve_in_angles(gyroscope, state, times, tolerance=3e-14, moments=None):
    """The states at these times, by SciPy's DOP853."""
    solution = solve_ivp(
        equations_in_angles(gyroscope, moments),
        (times[0], times[-1]),
        np.array(state, dtype=float),
        method="DOP853",
        t_eval=times,
        rtol=tolerance,
        atol=tolerance,
    )
    return solution.y.T
