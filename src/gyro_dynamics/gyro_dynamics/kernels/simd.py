"""The operations of `lanes`, taught to numba. LLVM fits the vector to whatever the CPU has."""

import operator
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), _WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _zeros(_typing: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR([0.0] * _WIDTH)


def _load(_typing: Any, series: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, series, *arguments), align=8)

    return _LANES(series, types.intp), emit


def _store(_typing: Any, series: Any, row: Any, numbers: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        vector = _pack(builder, cgutils.unpack_tuple(builder, arguments[2]))
        builder.store(vector, _address(context, builder, series, *arguments[:2]), align=8)

    return types.void(series, types.intp, types.UniTuple(types.float64, _WIDTH)), emit


def _multiply_add(_typing: Any, lanes: Any, factor: Any, addend: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        factors = _pack(builder, [arguments[1]] * _WIDTH)
        product = builder.fmul(arguments[0], factors, flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _LANES(_LANES, types.float64, _LANES), emit


def _lane(_typing: Any, lanes: Any, index: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float64(_LANES, types.intp), emit


def _index(lanes, index):  # type: ignore[no-untyped-def]  # numba compares the two signatures.
    return (lambda lanes, index: lane(lanes, index)) if lanes == _LANES else None


def _address(context: Any, builder: Any, kind: Any, series: Any, row: Any) -> Any:
    array = context.make_array(kind)(context, builder, series)
    first = cgutils.get_item_pointer(context, builder, kind, array, (row, cgutils.intp_t(0)))
    return builder.bitcast(first, _VECTOR.as_pointer())


def _pack(builder: Any, numbers: list[Any]) -> Any:
    vector = _VECTOR(ir.Undefined)
    for index, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, cgutils.int32_t(index))
    return vector


zeros, load, store = intrinsic(_zeros), intrinsic(_load), intrinsic(_store)
multiply_add, lane = intrinsic(_multiply_add), intrinsic(_lane)
overload(operator.getitem)(_index)
