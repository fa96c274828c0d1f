"""Start a demo's nodes and show them: in RViz where there is one, and otherwise in a browser.

These are the executables and parameter files of the demos' launch files, with no need of launch.
"""

import argparse
import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from ament_index_python import get_package_prefix, get_package_share_path

DEMOS = {
    "gyroscope": "a gyroscope precesses in slow motion, and an arm points along its fused axis",
    "crane": "a crane on a rolling, pitching deck holds its tip still",
    "imu": "your own IMU steers the arm",
}
CONFIG = get_package_share_path("gyrokin_bringup") / "config"
STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
PR_SET_PDEATHSIG = 1

Command = list[str]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("name", nargs="?", choices=DEMOS, help="; ".join(f"{k}: {v}" for k, v in DEMOS.items()))
    add("--bag", type=Path, help="replay this bag's IMU, which then steers the arm")
    add("--loop", action="store_true", help="start the bag again at its end")
    add("--imu-topic", default="", help="your driver's or your bag's sensor_msgs/Imu topic")
    add("--mag-topic", default="", help="its sensor_msgs/MagneticField topic")
    add("--view", choices=("rviz", "browser", "none"), help="default: RViz if it can open")
    add("--namespace", default="gyrokin_demo", help="default: %(default)s")
    add("--params-file", type=Path, help="parameters to apply over the demo's own")
    arguments = parser.parse_args()

    own_imu = arguments.bag or arguments.imu_topic or arguments.mag_topic
    arguments.name = arguments.name or ("imu" if own_imu else "gyroscope")
    if own_imu and arguments.name != "imu":
        parser.error(
            f"the {arguments.name} demo simulates its IMU; leave out its name to use yours"
        )
    for path in (arguments.bag, arguments.params_file):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    if arguments.view == "rviz" and not shutil.which("rviz2"):
        parser.error("rviz2 is not installed; use --view browser")
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    arguments.view = arguments.view or (
        "rviz" if has_screen and shutil.which("rviz2") else "browser"
    )
    return arguments


def executable(package: str, name: str) -> str:
    return str(Path(get_package_prefix(package), "lib", package, name))


def commands(arguments: argparse.Namespace) -> Iterator[Command]:
    """The command line of each process of the demo."""
    namespace = arguments.namespace.strip("/")
    in_demo = ["--ros-args", "-r", f"__ns:=/{namespace}"]
    configured = [*in_demo, "-p", f"use_sim_time:={arguments.bag is not None}"]
    for file in filter(None, (CONFIG / f"demo_{arguments.name}.yaml", arguments.params_file)):
        configured += ["--params-file", str(file)]

    def node(package: str, stem: str, remaps: Mapping[str, str]) -> Command:
        command = [executable(package, f"{package}_node"), *configured]
        command += ["-p", f"frame_prefix:={namespace}{'/' if namespace else ''}{stem}"]
        return command + [word for old, new in remaps.items() for word in ("-r", f"{old}:={new}")]

    if arguments.bag:
        inputs = {}
        topics = [f"--imu-topic={arguments.imu_topic}", f"--mag-topic={arguments.mag_topic}"]
        replay = executable("gyrokin_core", "replay")
        yield [replay, str(arguments.bag.resolve()), f"--loop={arguments.loop}", *topics, *in_demo]
    elif arguments.name == "imu":
        inputs = {
            "imu/data_raw": "/" + (arguments.imu_topic or "imu/data_raw").lstrip("/"),
            "imu/mag": "/" + (arguments.mag_topic or "imu/mag").lstrip("/"),
        }
    else:
        inputs = {topic: f"gyro_dynamics/{topic}" for topic in ("imu/data_raw", "imu/mag")}
        yield node("gyro_dynamics", "gyro_", {})
    yield node("imu_fusion", "imu_fusion_", {**inputs, "~/truth": "gyro_dynamics/imu/truth"})
    steers = "~/base_imu" if arguments.name == "crane" else "~/goal_attitude"
    yield node("dh_chain", "dh_", {steers: "imu/data"})

    if arguments.view == "rviz":
        yield ["rviz2", "-d", str(CONFIG / "rviz" / f"demo_{arguments.name}.rviz"), *configured]
    elif arguments.view == "browser":
        yield [executable("gyrokin_viewer", "viewer_node"), *configured]


def supervise(programs: list[Command]) -> int:
    """Run the programs until one ends or a signal comes, end the rest, and return the status."""
    awaited = {*STOP_SIGNALS, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    libc = ctypes.CDLL(None)

    def prepare_child() -> None:
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGTERM)  # Even killing this process leaves none.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)

    children = [subprocess.Popen(command, preexec_fn=prepare_child) for command in programs]
    ended: list[int] = []
    while not ended and signal.sigwait(awaited) not in STOP_SIGNALS:
        ended = [status for child in children if (status := child.poll()) is not None]
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(10)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
    return int(any(ended))


def main() -> int:
    arguments = parse_arguments()
    about = f"{arguments.bag} steers the arm" if arguments.bag else DEMOS[arguments.name]
    print(f"gyrokin: {about}. Ctrl-C stops it.", flush=True)
    return supervise(list(commands(arguments)))


if __name__ == "__main__":
    sys.exit(main())
