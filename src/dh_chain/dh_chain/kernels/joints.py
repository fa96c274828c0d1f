"""Moving joint values about, within their limits."""

import math

from dh_chain.kernels.compiling import jit_part
from dh_chain.kernels.layout import Record, Table, Tables

# Park and Miller's generator: small enough to give the same numbers compiled and uncompiled.
_RANDOM_MULTIPLIER = 48271
_RANDOM_MODULUS = 2**31 - 1


@jit_part
def fit(search: Record, joint: Record, value: float) -> float:
    """`value` within the limits; if it may wrap, on the turn nearest the seed that they allow."""
    lower, upper = float(joint["lower"]), float(joint["upper"])
    settled = lower <= value <= upper and abs(value - joint["seed"]) <= math.pi
    if search["wraps"] and joint["periodic"] and not settled:
        turned = value - math.tau * math.floor((value - joint["seed"]) / math.tau + 0.5)
        if turned > upper:
            turned -= math.tau
        elif turned < lower:
            turned += math.tau
        if lower <= turned <= upper:
            return float(turned)
    return min(max(value, lower), upper)


@jit_part
def take_step(tables: Tables) -> None:
    for index in range(len(tables.joints)):
        joint = tables.joints[index]
        joint["value"] = fit(tables.search, joint, joint["value"] + joint["step"])


@jit_part
def scatter(tables: Tables) -> None:
    """Move every joint to the next value of a fixed pseudo-random sequence."""
    search = tables.search
    for index in range(len(tables.joints)):
        joint = tables.joints[index]
        search["random"] = search["random"] * _RANDOM_MULTIPLIER % _RANDOM_MODULUS
        value = joint["sample_from"] + joint["sample_span"] * search["random"] / _RANDOM_MODULUS
        joint["value"] = fit(search, joint, value)


@jit_part
def overrun(joints: Table) -> float:
    """How far the joints are past their limits, in their units."""
    total = 0.0
    for index in range(len(joints)):
        joint = joints[index]
        past = max(joint["lower"] - joint["value"], joint["value"] - joint["upper"])
        if past > 0.0:
            total += past / joint["unit"]
    return total


@jit_part
def remember(joints: Table) -> None:
    for index in range(len(joints)):
        joints[index]["previous"] = joints[index]["value"]


@jit_part
def restore(joints: Table) -> None:
    for index in range(len(joints)):
        joints[index]["value"] = joints[index]["previous"]
