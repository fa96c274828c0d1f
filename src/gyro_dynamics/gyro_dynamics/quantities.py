"""Dataclass fields that carry a description and a range, for the checks, options and parameters."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np

from gyrokin_core.arrays import as_floats
from gyrokin_core.errors import InputError
from gyrokin_core.vectors import Vector


class Quantity(NamedTuple):
    """What a field means, and the range of its value, or of each of its three."""

    default: float | Vector
    description: str
    unit: str
    low: float
    high: float

    @property
    def meaning(self) -> str:
        return f"{self.description}, in {self.unit}."

    def check(self, name: str, value: Any) -> float | tuple[float, ...]:
        if isinstance(self.default, float):
            return check_range(name, value, self.unit, self.low, self.high)
        numbers = as_floats(name, value, (3,)).tolist()
        return tuple(check_range(name, each, self.unit, self.low, self.high) for each in numbers)


def quantity(default: Any, description: str, unit: str, low: float, high: float) -> Any:
    """Declare a number that must lie within [low, high]."""
    about = Quantity(default, description, unit, low, high)
    return dataclasses.field(default=default, metadata={"quantity": about})


def vector_quantity(default: Vector, description: str, unit: str, largest: float) -> Any:
    """Declare three numbers, each within [-largest, largest]."""
    return quantity(default, description, unit, -largest, largest)


def quantities(owner: Any) -> dict[str, Quantity]:
    """What a dataclass, or that of an instance, declares; by name."""
    return _declared(owner if isinstance(owner, type) else type(owner))


@functools.cache
def _declared(owner: Any) -> dict[str, Quantity]:
    fields = dataclasses.fields(owner)
    return {each.name: each.metadata["quantity"] for each in fields if "quantity" in each.metadata}


def values_for(owner: type, source: object) -> dict[str, Any]:
    """The attributes of `source` that are named like the quantities of `owner`."""
    return {name: getattr(source, name) for name in quantities(owner)}


def check_quantities(instance: Any) -> None:
    """Check each quantity of a frozen dataclass, and store it as the floats that kernels take."""
    for name, about in quantities(instance).items():
        object.__setattr__(instance, name, about.check(name, getattr(instance, name)))


def check_range(name: str, number: object, unit: str, low: float, high: float) -> float:
    """Return the number as a float, or refuse it."""
    if isinstance(number, float | int | np.floating | np.integer) and low <= number <= high:
        return float(number)
    valid = f"{low:g} to {high:g} {unit}".strip()
    raise InputError(f"{name} must be a number from {valid}, not {number!r:.40}")
