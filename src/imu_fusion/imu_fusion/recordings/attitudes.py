"""Attitudes over time: from a table, a TUM trajectory, PX4's .ulg file, or a bag's topic."""

import argparse
import math
import operator
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gyrokin_core.arrays import Floats
from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.bags import IMU, Bag, bag_format
from gyrokin_core.io.tables import (
    Flags,
    Table,
    add_column_flags,
    find_clock,
    flag_names,
    read_series,
    require_columns,
)
from gyrokin_core.io.tables.quantities import QUATERNION, ROLL_PITCH_YAW
from gyrokin_core.optional import require
from imu_fusion.recordings.makers import maker_of
from imu_fusion.recordings.source import Report
from imu_fusion.recordings.ulog_source import read_topics

_ANGLES = ROLL_PITCH_YAW._replace(
    components=(*ROLL_PITCH_YAW.components, ("phi", "theta", "psi"), ("φ", "θ", "ψ"))
)
_TUM = {"time": "1", "quaternion": "8,5,6,7"}  # Its columns are t x y z qx qy qz qw.
_ORIENTATIONS = {
    IMU: "orientation",
    "nav_msgs/msg/Odometry": "pose.pose.orientation",
    "geometry_msgs/msg/PoseStamped": "pose.orientation",
    "geometry_msgs/msg/PoseWithCovarianceStamped": "pose.pose.orientation",
    "geometry_msgs/msg/TransformStamped": "transform.rotation",
    "geometry_msgs/msg/QuaternionStamped": "quaternion",
}


class Attitudes(NamedTuple):
    """N attitudes of a body in a world, in whatever axes the file has."""

    times: Floats
    """Seconds."""
    quaternions_wxyz: Floats
    description: str
    """What they were taken from."""
    problems: dict[str, str]
    """What was left out, by subject."""


def add_attitude_flags(parser: argparse.ArgumentParser, prefix: str = "") -> None:
    """Declare the flags that `read_attitudes` takes, each after `prefix`, such as `estimate-`."""
    add_column_flags(parser, QUATERNION, _ANGLES, prefix=prefix)


def read_attitudes(
    path: str | Path, topic: str = "", flags: Flags | None = None, prefix: str = ""
) -> Attitudes:
    """Read a file, or its `topic`. Rows with a gap or damage are left out, and counted.

    `flags` are a command's parsed arguments, of which those that start with `prefix` apply.
    """
    path = Path(path)
    own = {
        name: (flags or {}).get(f"{prefix}{name}".replace("-", "_"))
        for name in flag_names(QUATERNION, _ANGLES)
    }
    given = {name: value for name, value in own.items() if value is not None}
    try:
        if bag_format(path) or path.suffix.lower() == ".ulg":
            if given:
                raise InputError(
                    f"--{min(given).replace('_', '-')} applies to a table, not to {path}"
                )
            return _from_bag(path, topic) if bag_format(path) else _from_ulog(path, topic)
        if topic:
            raise InputError(f"{path} is no bag, so it has no topic {topic}")
        return _from_table(Table(path), given)
    except InputError as error:
        raise InputError(re.sub(r"(?<!\S)--(?=[a-z])", f"--{prefix}", str(error))) from None


def _from_table(table: Table, flags: Flags) -> Attitudes:
    unit = maker_of(table).units.get("time", "")
    if not table.header and len(table.columns) == 8 and not {"quaternion", "angles"} & {*flags}:
        flags, unit = {**_TUM, **flags}, "s"
    problems: dict[str, str] = {}
    found = require_columns([table], [QUATERNION, _ANGLES], flags)
    clock = find_clock(found, flags, problems, unit)
    times, values = read_series(clock, [found], problems, math.inf)
    description = f"{found}; time from {clock.description}"
    if found.quantity is _ANGLES:
        in_degrees = not any(found.units) and _are_degrees(values, table.path)
        rotation = require("scipy.spatial.transform", "Reading angles").Rotation
        values = np.roll(rotation.from_euler("xyz", values, degrees=in_degrees).as_quat(), 1, 1)
    return Attitudes(times, values, description, problems)


def _are_degrees(angles: Floats, path: Path) -> bool:
    """Only a pitch beyond a turn, or a jump by one, shows the unit: yaw may grow without end."""
    jump = np.abs(np.diff(angles, axis=0)).max(initial=0.0)
    if np.abs(angles[:, 1]).max() > math.tau or abs(jump / 360.0 - 1.0) < 0.1:
        return True
    if abs(jump / math.tau - 1.0) < 0.1 and np.abs(angles).max() < 1.01 * math.tau:
        return False
    raise InputError(f"{path}: its angles could be degrees or radians; give --angle-unit")


def _from_ulog(path: Path, name: str) -> Attitudes:
    name, report = name or "vehicle_attitude", Report()
    topic = read_topics(path, [name], report).get(name, {})
    if "q[0]" not in topic:
        raise InputError(f"{path}: holds no {name} messages with a quaternion q")
    quaternions = np.column_stack([topic[f"q[{index}]"] for index in range(4)]).astype(float)
    return Attitudes(topic["timestamp"] / 1e6, quaternions, name, report.problems)


def _from_bag(path: Path, name: str) -> Attitudes:
    losses: list[str] = []
    bag = Bag(path, losses.append)
    topics = {x.name: x.type for x in bag.topics if x.type in _ORIENTATIONS and x.messages}
    name = f"/{name.lstrip('/')}" if name and name not in topics else name
    if name and name not in topics:
        raise InputError(f"{path}: {unknown_name('topic with an orientation', name, topics)}")
    if not name and len(topics) != 1:
        raise InputError(
            f"{path}: name the topic, as {path}:TOPIC; it has {', '.join(topics) or 'none'}"
        )
    name = name or next(iter(topics))
    orientation, rows = operator.attrgetter(_ORIENTATIONS[topics[name]]), []
    for record in bag.records([name]):
        message = record.decode()
        stamp, q = message.header.stamp, orientation(message)
        if record.type != IMU or message.orientation_covariance[0] != -1.0:
            rows.append(
                (stamp.sec + stamp.nanosec / 1e9 or record.time_ns / 1e9, q.w, q.x, q.y, q.z)
            )
    table = np.reshape(rows, (-1, 5))
    return Attitudes(table[:, 0], table[:, 1:], name, {"bag": "; ".join(losses)} if losses else {})
