"""TF messages that wait, still serialized, for the next redraw."""

import contextlib
import struct
from collections.abc import Iterator

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

_FIRST_NAME = 16  # In CDR: after the encoding, the number of transforms and the first stamp.
_BYTE_ORDER = 1


class TfInbox:
    """Keeps the newest message of each series, because decoding is most of what TF costs.

    A series is a broadcaster's messages from tick to tick. They are known by their length and
    their first transform's two frames.
    """

    def __init__(self) -> None:
        self._newest: dict[tuple[int, bytes, bytes], bytes] = {}

    def put(self, serialized: bytes) -> None:
        with contextlib.suppress(struct.error, IndexError):  # It holds no transform.
            parent, after = _string_at(serialized, _FIRST_NAME)
            series = len(serialized), parent, _string_at(serialized, after)[0]
            self._newest.pop(series, None)  # Keeps the order of arrival.
            self._newest[series] = serialized

    def take(self) -> Iterator[TransformStamped]:
        waiting, self._newest = self._newest, {}
        for serialized in waiting.values():
            with contextlib.suppress(RuntimeError, ValueError):  # Damaged.
                yield from deserialize_message(serialized, TFMessage).transforms


def _string_at(serialized: bytes, offset: int) -> tuple[bytes, int]:
    """A CDR string, and the offset of what follows it and its padding."""
    (length,) = struct.unpack_from(
        "<I" if serialized[_BYTE_ORDER] & 1 else ">I", serialized, offset
    )
    end = offset + 4 + length
    return serialized[offset + 4 : end], end + -end % 4
