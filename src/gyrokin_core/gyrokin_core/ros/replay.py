"""Play a bag's IMU and magnetometer topics, and nothing else, with /clock."""

import argparse
import math
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from gyrokin_core.cli import report_errors
from gyrokin_core.errors import GyrokinError, InputError
from gyrokin_core.io.bags import Topic, bag_format, open_bag
from gyrokin_core.io.bags.formats import listed_topics, locate_bag
from gyrokin_core.io.bags.sensor_topics import choose_sensor_topics
from gyrokin_core.ros.player import CLOCK_RATE, Interruption, play

_DISCOVERY_SECONDS = 3.0


def main(argv: Sequence[str] | None = None) -> int:
    """The `replay` executable."""
    words = list(sys.argv[1:] if argv is None else argv)
    own = words.index("--ros-args") if "--ros-args" in words else len(words)
    arguments = _parser().parse_args(words[:own])
    run = _run_ros2_player if arguments.player == "ros2" else _run_builtin_player
    return report_errors("replay", lambda: run(arguments, words[own:]))


def ros2_command(arguments: argparse.Namespace, ros_args: Sequence[str]) -> list[str]:
    """The `ros2 bag play` command that does what the arguments ask."""
    bag = locate_bag(arguments.bag).absolute()
    if bag_format(bag) == "ros1":
        raise InputError(
            f"{bag} is a ROS 1 bag, which `ros2 bag play` cannot open. Convert it with "
            "`rosbags-convert --src OLD.bag --dst NEW_FOLDER` (from `pipx install rosbags`), "
            "or play it as it is with `./run demo --bag`"
        )
    routes = _routes(listed_topics(bag) if bag.is_dir() else _stored_topics(bag), arguments)
    remaps = [f"{topic.name}:={output}" for topic, output in routes.items()]
    remaps += [word for word in ros_args if re.match(r"__(ns|node):=", word)]
    # The delay lets subscribers be found. It would recur in a loop, which loses nothing anyway.
    timing = ["--loop"] if arguments.loop else ["--delay", str(_DISCOVERY_SECONDS)]
    return [
        *("ros2", "bag", "play", str(bag), "--disable-keyboard-controls", *timing),
        *("--rate", str(arguments.rate), "--clock", str(CLOCK_RATE)),
        *("--topics", *(topic.name for topic in routes), "--remap", *remaps),
    ]


def _run_ros2_player(arguments: argparse.Namespace, ros_args: Sequence[str]) -> None:
    command = ros2_command(arguments, ros_args)
    if shutil.which(command[0]) is None:
        raise GyrokinError("there is no ros2 command: source a ROS 2, or use --player builtin")
    os.execvp(command[0], command)


def _run_builtin_player(arguments: argparse.Namespace, ros_args: Sequence[str]) -> None:
    interruption = Interruption()
    with open_bag(arguments.bag) as bag:
        routes = _routes(bag.topics, arguments)
        play(bag, routes, arguments.rate, arguments.loop, ros_args, interruption)


def _stored_topics(file: Path) -> list[Topic]:
    """The topics of a bare .mcap or .db3 file, through ROS's own reader where there is one."""
    try:
        import rosbag2_py
    except ImportError:
        with open_bag(file) as bag:
            return bag.topics
    try:
        entries = rosbag2_py.Info().read_metadata(str(file), "").topics_with_message_count
    except RuntimeError as error:
        raise InputError(f"{file}: {error}") from None
    return [Topic(e.topic_metadata.name, e.topic_metadata.type, e.message_count) for e in entries]


def _routes(topics: Sequence[Topic], arguments: argparse.Namespace) -> dict[Topic, str]:
    """Where each topic to be played goes, the IMU's first. Says what was chosen."""
    imu, accel, mag = choose_sensor_topics(topics, arguments.imu_topic, arguments.mag_topic)
    routes = {imu: arguments.to_imu}
    if accel:
        routes = {imu: imu.topic.name, accel: accel.topic.name}
        _say("rates and acceleration come apart: name them in gyro_topic and accel_topic")
    if mag:
        routes[mag] = arguments.to_mag
    else:
        _say("the bag has no magnetometer")
    for choice, output in routes.items():
        _say(f"playing {choice} on {output}")
    return {choice.topic: output for choice, output in routes.items()}


def _say(message: str) -> None:
    print(f"replay: {message}", file=sys.stderr, flush=True)


def _rate(text: str) -> float:
    if not 0.0 < (rate := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0 and finite, not {text}")
    return rate


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="replay", description=__doc__)
    add = parser.add_argument
    add("bag", help="a ROS 2 bag's folder, or a .mcap, .db3 or ROS 1 .bag file")
    add("--imu-topic", default="", help="the bag's IMU topic (default or empty: found by type)")
    add("--mag-topic", default="", help="the bag's magnetometer topic (likewise)")
    add("--to-imu", default="imu/data_raw", help="where the IMU goes (default: %(default)s)")
    add("--to-mag", default="imu/mag", help="where the field goes (default: %(default)s)")
    add("--rate", type=_rate, default=1.0, help="speed, as a multiple of real time")
    add(
        "--loop",
        nargs="?",
        const=True,
        default=False,
        type=lambda word: word.lower() in ("true", "1"),
        metavar="true|false",
        help="start again at the end",
    )
    add(
        "--player",
        choices=("builtin", "ros2"),
        default="builtin",
        help="ros2 hands over to `ros2 bag play`; builtin needs rosbags and plays ROS 1 bags too",
    )
    return parser
