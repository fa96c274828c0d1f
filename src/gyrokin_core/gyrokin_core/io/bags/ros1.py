"""rosbags' reader of ROS 1 bags, made to stream.

The original keeps an index entry for every message, which is half a gigabyte for ten hours of an
IMU. This one skips the index and walks the chunks in the order that they were recorded.
"""

import os
from collections.abc import Collection, Generator, Iterator
from io import BytesIO
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag1 import Reader
from rosbags.rosbag1.reader import Header, RecordType, read_bytes, read_uint32


class StreamingReader(Reader):
    """A reader whose memory does not grow with the number of messages."""

    def open(self) -> None:
        """Read the connections, and count their messages from the summaries of the chunks."""
        super().open()
        self.connections = [
            connection._replace(
                msgcount=sum(c.connection_counts.get(connection.id, 0) for c in self.chunk_infos)
            )
            for connection in self.connections
        ]

    def read_index_data(self, pos: int, indexes: Any) -> None:
        """Leave the index unread: the chunks are found without it."""

    def walk(
        self, connections: Collection[Connection]
    ) -> Generator[tuple[Connection, int, bytes], None, None]:
        """The messages of these connections, with the times at which they were recorded."""
        assert self.bio
        wanted = {connection.id: connection for connection in connections}
        for info in sorted(self.chunk_infos, key=lambda info: info.start_time):
            if wanted.keys() & info.connection_counts.keys():
                chunk = self.chunks[info.pos]
                self.bio.seek(chunk.datapos)
                records = chunk.decompressor(read_bytes(self.bio, chunk.datasize))
                yield from sorted(_messages(records, wanted), key=lambda message: message[1])


def _messages(
    records: bytes, wanted: dict[int, Connection]
) -> Iterator[tuple[Connection, int, bytes]]:
    stream = BytesIO(records)
    while stream.tell() < len(records):
        header = Header.read(stream)
        size = read_uint32(stream)
        is_message = header.get_uint8("op") == RecordType.MSGDATA
        if is_message and (connection := wanted.get(header.get_uint32("conn"))):
            yield connection, header.get_time("time"), read_bytes(stream, size)
        else:
            stream.seek(size, os.SEEK_CUR)
