"""The standard message types, and messages of them built from plain Python values."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.optional import require

Builder = Callable[[Any], Any]

_DTYPES = {"byte": "uint8", "char": "uint8", "octet": "uint8"}


@functools.cache
def standard_types() -> Any:
    """rosbags' store of ROS 2 Jazzy's message types."""
    typesys = require("rosbags.typesys", "Reading and writing bags")
    return typesys.get_typestore(typesys.Stores.ROS2_JAZZY)


def header(time_ns: int, frame_id: str = "") -> tuple[tuple[int, int], str]:
    """The fields of a std_msgs/Header."""
    return divmod(int(time_ns), 10**9), frame_id


@functools.cache
def message_builder(type_name: str) -> Builder:
    """A function from fields, as a mapping or a sequence in their order, to a message.

    Nested messages are given in the same way. What is left out is zero or empty.
    """
    store = standard_types()
    if type_name not in store.fielddefs:
        raise InputError(unknown_name("message type", type_name, store.fielddefs))
    builders = {name: _field_builder(*kind) for name, kind in store.fielddefs[type_name][1]}
    defaults = {name: build(None) for name, build in builders.items()}
    message_class = store.types[type_name]

    def build_message(fields: Any) -> Any:
        if fields is None:
            fields = {}
        given = (
            fields.items() if isinstance(fields, Mapping) else zip(builders, fields, strict=True)
        )
        return message_class(**defaults | {name: builders[name](value) for name, value in given})

    return build_message


def _field_builder(node: Any, detail: Any) -> Builder:
    """The builder of a field, from rosbags' description of its type. None gives the default."""
    if node.name == "NAME":
        return message_builder(detail)
    if node.name == "BASE":
        convert: Any = {"string": str, "float32": float, "float64": float}.get(detail[0], int)
        return lambda value: convert() if value is None else convert(value)
    (item_node, item_detail), length = detail
    length = length if node.name == "ARRAY" else 0
    if item_node.name == "BASE" and item_detail[0] != "string":
        dtype = np.dtype(_DTYPES.get(item_detail[0], item_detail[0]))
        return lambda value: np.ravel(np.asarray([0] * length if value is None else value, dtype))
    build_item = _field_builder(item_node, item_detail)
    return lambda value: [
        build_item(item) for item in ([None] * length if value is None else value)
    ]
