"""What kind of bag a path is, and what it lists, as far as can be told without rosbags."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import yaml

from gyrokin_core.errors import InputError
from gyrokin_core.io.text import read_text

IMU = "sensor_msgs/msg/Imu"
MAGNETIC_FIELD = "sensor_msgs/msg/MagneticField"
VECTOR = "geometry_msgs/msg/Vector3Stamped"

METADATA = "metadata.yaml"
STORAGE_OF_SUFFIX = {".mcap": "mcap", ".db3": "sqlite3"}

_LONGEST_METADATA = 1 << 24


class Topic(NamedTuple):
    """A topic of a bag. `type` is spelled as in ROS 2, such as `sensor_msgs/msg/Imu`."""

    name: str
    type: str
    messages: int


def bag_format(path: str | Path) -> Literal["ros1", "ros2"] | None:
    """Which ROS wrote this bag; None if it is no bag."""
    path = Path(path)
    if path.is_dir():
        return "ros2" if (path / METADATA).is_file() or storage_files(path) else None
    if path.suffix in STORAGE_OF_SUFFIX or path.name == METADATA:
        return "ros2"
    return "ros1" if path.name.endswith((".bag", ".bag.active")) else None


def locate_bag(path: str | Path) -> Path:
    """The file or folder to open for a path that names a bag or its metadata."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if bag_format(path) is None or not (path.is_dir() or path.is_file()):
        raise InputError(f"{path}: not a bag (a .bag, .mcap or .db3 file, or a ROS 2 bag's folder)")
    if path.name == METADATA:
        return path.parent
    if path.is_dir() and not (path / METADATA).is_file():
        first, *others = storage_files(path)
        if others:
            raise InputError(f"{path}: {METADATA} is missing; `ros2 bag reindex` restores it")
        return first
    return path


def storage_files(folder: Path) -> list[Path]:
    """The MCAP and sqlite3 files in a folder."""
    return sorted(path for path in folder.iterdir() if path.suffix in STORAGE_OF_SUFFIX)


def listed_topics(folder: Path) -> list[Topic]:
    """The topics in the metadata of a ROS 2 bag's folder."""
    text = read_text(folder / METADATA, _LONGEST_METADATA)
    try:
        entries = yaml.safe_load(text)["rosbag2_bagfile_information"]["topics_with_message_count"]
        return [
            Topic(str(topic["name"]), str(topic["type"]), int(entry["message_count"]))
            for entry in entries
            for topic in [entry["topic_metadata"]]
        ]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(
            f"{folder / METADATA} is damaged; `ros2 bag reindex` restores it"
        ) from None


def check_sqlite_path(path: Path) -> None:
    """Refuse a path that rosbags would misread, as it hands it to SQLite as an unquoted URI."""
    if mark := re.search(r"[?#]|%[0-9a-fA-F]{2}", str(path)):
        raise InputError(f"{path}: the path of a sqlite3 bag cannot contain {mark[0]!r}; rename it")
