"""Mutable structures that read the same compiled and uncompiled: `state.rest.duration += dt`.

A class only lists its fields. Compiled, an instance is a NumPy record: one block of memory that
costs a single argument to pass, with array shapes that the compiler knows. Uncompiled, it is an
ordinary object, whose attributes are many times quicker to reach than a record's.
"""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import COMPILED, jit
from gyrokin_core.rotations import Quaternion
from gyrokin_core.vectors import Vector

Floats3 = Annotated[Floats, (3,)]
Floats4 = Annotated[Floats, (4,)]
Floats3x3 = Annotated[Floats, (3, 3)]


class Record:
    """Fields are float, int, bool, `Annotated[Floats, shape]` or other records."""


AnyRecord = TypeVar("AnyRecord", bound=Record)


def allocate(kind: type[AnyRecord]) -> Sequence[AnyRecord]:
    """A cell that holds one record of zeros. Python passes kernels the cell, as that is quick."""
    if COMPILED:
        return cast(Sequence[AnyRecord], np.zeros(1, _dtype(kind)))
    return [_zero(kind)]


def _fields(kind: type[Record]) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


@functools.cache
def _dtype(kind: Any) -> np.dtype[Any]:
    if get_origin(kind) is Annotated:
        return np.dtype((np.float64, get_args(kind)[1]))
    if issubclass(kind, Record):
        fields = [(name, _dtype(field)) for name, field in _fields(kind).items()]
        return np.dtype((np.record, np.dtype(fields, align=True)))
    return np.dtype(kind)


def _zero(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return np.zeros(get_args(kind)[1])
    instance = kind()
    if issubclass(kind, Record):
        vars(instance).update({name: _zero(field) for name, field in _fields(kind).items()})
    return instance


@jit
def vector(array: Floats, start: int = 0) -> Vector:
    """Three elements of an array."""
    return (array[start], array[start + 1], array[start + 2])


@jit
def quaternion(array: Floats) -> Quaternion:
    return (array[0], array[1], array[2], array[3])


@jit
def store(array: Floats, values: tuple[float, ...], start: int = 0) -> None:
    for index in range(len(values)):
        array[start + index] = values[index]


@jit
def accumulate(array: Floats, values: Vector, weight: float, start: int = 0) -> None:
    """Add weight * values to three elements of an array."""
    for index in range(3):
        array[start + index] += weight * values[index]
