"""A `Tumble` saved as loggers and drivers would save it, and files damaged at random."""

import numpy as np
from hypothesis import strategies

from gyrokin_core.io.bags import IMU, MAGNETIC_FIELD, header, write_bag

START_NS = 1_700_000_000_000_000_000
HEADER = "t,gx,gy,gz,ax,ay,az,mx,my,mz"


def save_log(path, heading, *columns, style="%.9g", separator=","):
    np.savetxt(path, np.column_stack(columns), style, separator, header=heading, comments="")
    return path


def stamps_ns(motion):
    return (START_NS + np.round(motion.times * 1e9).astype(np.int64)).tolist()


def imu_fields(stamp_ns, gyr=(0, 0, 0), acc=(0, 0, 0), **others):
    vectors = {"angular_velocity": gyr, "linear_acceleration": acc}
    return {"header": header(stamp_ns, "imu"), **vectors, **others}


def save_bag(path, motion, storage="mcap"):
    """As a robot records it: beside the raw topics are a filter's output and drive commands."""
    with write_bag(path, storage) as bag:
        for stamp, gyr, acc, mag in zip(stamps_ns(motion), *motion[1:4], strict=True):
            bag.write("/robot/imu/data", IMU, stamp, imu_fields(stamp))
            bag.write("/robot/imu/data_raw", IMU, stamp, imu_fields(stamp, gyr, acc))
            field = {"header": header(stamp, "imu"), "magnetic_field": mag}
            bag.write("/robot/imu/mag", MAGNETIC_FIELD, stamp + 1000, field)
            bag.write("/cmd_vel", "geometry_msgs/msg/Twist", stamp, {"linear": (1, 0, 0)})
    return path


def damaged(original, splices=()):
    """A strategy for these bytes with a few stretches replaced, and perhaps cut short."""
    places = strategies.integers(0, len(original))
    splices = strategies.binary(max_size=4) | strategies.sampled_from([b"\xff" * 8, *splices])
    edits = strategies.tuples(places, strategies.none() | strategies.integers(0, 20), splices)

    def apply(changes, end):
        data = bytearray(original)
        for place, length, splice in changes:
            data[place : place + (len(splice) if length is None else length)] = splice
        return bytes(data[:end])

    return strategies.builds(apply, strategies.lists(edits, max_size=5), strategies.none() | places)
