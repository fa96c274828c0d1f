"""Time-optimal path parameterization by reachability analysis (TOPP-RA; Pham and Pham, 2018).

The path is cut into segments. With x the squared path speed, each acceleration limit is a linear
constraint on the values at a segment's two ends: |far * x[i + 1] - near * x[i]| <= 1, with near
and far positive. A backward pass finds the highest x from which the rest of the path is feasible,
and a forward pass then accelerates as hard as that allows.
"""

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit_lean, jit_part


@jit_lean
def maximize_speeds(near: Floats, far: Floats, squared_speeds: Floats) -> None:
    """Lower the upper bounds on x to the greatest values that the (segments, constraints) allow."""
    x = squared_speeds
    for i in range(len(near) - 1, -1, -1):
        x[i] = _highest_entry(near[i], far[i], x[i], x[i + 1])
    for i in range(len(near)):
        x[i + 1] = _reachable(near[i], far[i], x[i], x[i + 1])[0]


@jit_part
def _reachable(own: Floats, other: Floats, x: float, bound: float) -> tuple[float, int]:
    """The highest value at a segment's other end, given x at this one; and what limits it."""
    active = -1
    for constraint in range(len(own)):
        if other[constraint] * bound > 1.0 + own[constraint] * x:
            bound, active = (1.0 + own[constraint] * x) / other[constraint], constraint
    return bound, active


@jit_part
def _highest_entry(near: Floats, far: Floats, entry: float, exit_bound: float) -> float:
    """On a curve, one constraint may need more path acceleration than another allows. The entry
    speed then drops to where the two intersect, until no such pair is left."""
    for _ in range(len(near) + 1):
        exit_, rising = _reachable(near, far, entry, exit_bound)
        entry, falling = _reachable(far, near, exit_, entry)
        if rising < 0 or falling < 0:
            break
        conflict = near[falling] * far[rising] - far[falling] * near[rising]
        if conflict > 0.0:
            entry = min(entry, (far[rising] + far[falling]) / conflict)
    return entry
