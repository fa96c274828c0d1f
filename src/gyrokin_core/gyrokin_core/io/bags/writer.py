"""Writing ROS 2 bags that appear whole or not at all."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.atomic import atomic_path
from gyrokin_core.io.bags.formats import STORAGE_OF_SUFFIX
from gyrokin_core.io.bags.messages import message_builder, standard_types
from gyrokin_core.optional import require

_FORMAT_VERSION = 8  # The older of the two that rosbags writes, which more distributions open.
_URI_MARKS = r"[?#]|%[0-9a-fA-F]{2}"  # rosbags hands SQLite the path as an unquoted URI.
_LAST_TIME_NS = 2**31 * 10**9  # A stamp's seconds are an int32.


class BagWriter:
    """An open bag. A topic comes into being with its first message."""

    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._connections: dict[tuple[str, str], Any] = {}

    def write(self, topic: str, type_name: str, time_ns: int, fields: Any) -> None:
        """Add a message of a standard type, recorded at `time_ns`.

        `fields` is a mapping, or a sequence in the order of the type's fields, and so is each
        nested message: `{"header": header(time_ns, "imu"), "angular_velocity": (x, y, z)}`.
        What is left out is zero or empty.
        """
        if not 0 <= time_ns < _LAST_TIME_NS:
            raise InputError(f"a bag holds times from 1970 to 2038, not {time_ns / 1e9:.6g} s")
        store = standard_types()
        data = store.serialize_cdr(message_builder(type_name)(fields), type_name)
        if (connection := self._connections.get((topic, type_name))) is None:
            connection = self._writer.add_connection(topic, type_name, typestore=store)
            self._connections[topic, type_name] = connection
        self._writer.write(connection, int(time_ns), data)


@contextlib.contextmanager
def write_bag(path: str | Path, storage: str = "mcap") -> Iterator[BagWriter]:
    """Yield a writer whose bag appears at `path` when the block succeeds.

    A path that ends in .mcap or .db3 gets that one file. Any other becomes a bag's folder, with
    `storage` either `mcap` or `sqlite3`.
    """
    rosbag2 = require("rosbags.rosbag2", "Writing a bag")
    path = Path(path)
    storage = STORAGE_OF_SUFFIX.get(path.suffix, storage)
    if path.suffix == ".bag":
        raise InputError(f"{path}: ROS 1 bags are read but not written; end the name in .mcap")
    if storage not in STORAGE_OF_SUFFIX.values():
        raise InputError(unknown_name("storage", storage, STORAGE_OF_SUFFIX.values()))
    if storage == "sqlite3" and (mark := re.search(_URI_MARKS, str(path.resolve()))):
        raise InputError(f"{path}: the path of a sqlite3 bag cannot contain {mark[0]!r}; rename it")
    bare = path.suffix in STORAGE_OF_SUFFIX
    if not bare and path.exists():
        raise InputError(f"{path} exists; remove it or choose another name for the bag's folder")
    with atomic_path(path) as scratch:
        folder = scratch.with_suffix("") if bare else scratch
        plugin = rosbag2.StoragePlugin[storage.upper()]
        try:
            with rosbag2.Writer(folder, version=_FORMAT_VERSION, storage_plugin=plugin) as writer:
                yield BagWriter(writer)
        except sqlite3.Error as error:
            raise InputError(f"cannot write {path}: {error}") from None
        if bare:
            next(folder.glob(f"*{path.suffix}")).replace(scratch)
