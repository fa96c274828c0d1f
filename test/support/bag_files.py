"""Bags as recorders leave them: split, compressed, without an index, or cut short."""

import functools

import zstandard
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from gyrokin_core.io.bags import IMU, Record, header
from gyrokin_core.io.bags.formats import TRANSFORMS
from gyrokin_core.io.bags.messages import message_builder, standard_types
from support.imu_files import imu_fields, stamps_ns


def record(topic, kind, time_ns, fields):
    data = standard_types().serialize_cdr(message_builder(kind)(fields), kind)
    return Record(topic, kind, time_ns, bytes(data))


def imu_records(motion, topic="/imu"):
    rows = zip(stamps_ns(motion), motion.gyr, motion.acc, strict=True)
    return [record(topic, IMU, row[0], imu_fields(*row)) for row in rows]


def transform_record(topic, time_ns, parent, child, xyzw=(0, 0, 0, 1)):
    transform = (header(time_ns, parent), child, {"rotation": xyzw})
    return record(topic, TRANSFORMS, time_ns, {"transforms": [transform]})


def save_file(path, records, **options):
    """One .mcap, .db3 or .bag file, with .zstd after it or not. `options` are its writer's."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".zstd":
        plain = save_file(path.with_suffix(""), records, **options)
        path.write_bytes(zstandard.compress(plain.read_bytes()))
        plain.unlink()
    elif path.suffix == ".mcap":
        _save_mcap(path, records, options)
    elif path.suffix == ".db3":
        scratch = path.with_name("scratch")
        with rosbag2.Writer(scratch, version=8) as writer:
            _write(writer, records, standard_types())
        (scratch / "scratch.db3").rename(path)
        (scratch / "metadata.yaml").unlink()
        scratch.rmdir()
    else:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 8000
        if compression := options.get("compression"):
            writer.set_compression(writer.CompressionFormat[compression])
        with writer:
            _write(writer, [as_ros1(each) for each in records], _ros1_types())
    return path


def as_ros1(each):
    return each._replace(data=bytes(standard_types().cdr_to_ros1(each.data, each.type)))


@functools.cache
def _ros1_types():
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


def _write(writer, records, store):
    topics = dict.fromkeys(each[:2] for each in records)
    connections = {topic: writer.add_connection(*topic, typestore=store) for topic in topics}
    for each in records:
        writer.write(connections[each[:2]], each.time_ns, each.data)


def _save_mcap(path, records, options):
    encoding = options.pop("encoding", "cdr")
    options = {"chunk_size": 8000, **options}
    with path.open("wb") as file:
        writer = McapWriter(file, **options)
        writer.start("ros2")
        channels = {
            (topic, kind): writer.register_channel(
                topic, encoding, writer.register_schema(kind, "unknown", b"")
            )
            for topic, kind in dict.fromkeys(each[:2] for each in records)
        }
        for each in records:
            writer.add_message(channels[each[:2]], each.time_ns, each.data, each.time_ns)
        writer.finish()
