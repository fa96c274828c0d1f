"""What the imu_fusion node costs, beside a typed rclpy relay that does nothing."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks.measure import print_table
from support.imu_driver import Driver
from support.ros import Ros, private_domain, ros_arguments

_RELAY = """
import os, rclpy
from sensor_msgs.msg import Imu
from gyrokin_core.ros.spin import spin
rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("relay")
output = node.create_publisher(Imu, "imu/data", 1000)
qos = rclpy.qos.QoSProfile(depth=1000, reliability=rclpy.qos.ReliabilityPolicy.BEST_EFFORT)
node.create_subscription(Imu, "imu/data_raw", output.publish, qos, raw="RAW" in os.environ)
spin(node)
"""
_ROUNDS = 9


class Load(NamedTuple):
    cpu_per_message: float
    lost: int


def _load(driver: Any, rate: float, seconds: float, with_mag: bool = False) -> Load:
    process = psutil.Process(driver.process.pid)
    before = sum(process.cpu_times()[:2])
    sent, answered = driver.stream(rate, seconds, with_mag)
    return Load((sum(process.cpu_times()[:2]) - before) / sent, sent - answered)


@contextlib.contextmanager
def _node(ros: Any, namespace: str, **env: str) -> Iterator[Any]:
    process = ros.start("imu_fusion", namespace=namespace, env=env)
    with Driver(ros, process, namespace) as driver:
        yield driver
    process.stop()


def _cost(ros: Any) -> None:
    def relay_in(namespace: str, **env: str) -> Any:
        command = [sys.executable, "-c", _RELAY, *ros_arguments(namespace=namespace)]
        return Driver(ros, ros.run(command, env=env), namespace, mag=False)

    with (
        relay_in("/relay") as relay,
        relay_in("/raw_relay", RAW="1") as raw_relay,
        relay_in("/default_relay", GYROKIN_EXECUTOR="default") as default_relay,
        _node(ros, "/events") as events,
        _node(ros, "/default", GYROKIN_EXECUTOR="default") as default,
    ):
        cases = {
            "Typed relay": (relay, False),
            "Relay of CDR bytes": (raw_relay, False),
            "imu_fusion": (events, False),
            "imu_fusion, a field with every sample": (events, True),
            "Typed relay, default executor": (default_relay, False),
            "imu_fusion, default executor": (default, False),
        }
        rounds = [
            [_load(driver, 1000.0, 1.5, mag).cpu_per_message for driver, mag in cases.values()]
            for _ in range(_ROUNDS)
        ]
        lost = [_load(driver, 2000.0, 5.0, mag).lost for driver, mag in cases.values()]
    costs = np.array(rounds)
    medians = (np.median(each, axis=0).tolist() for each in (1e6 * costs, costs / costs[:, :1]))
    print_table(
        ("Process", "CPU a sample at 1 kHz (us)", "To the relay", "Lost of 10,000 at 2 kHz"),
        zip(cases, *medians, lost, strict=True),
    )


def _footprint(ros: Any, name: str, no_numba: str) -> tuple[object, ...]:
    with _node(ros, f"/footprint{no_numba}", GYROKIN_NO_NUMBA=no_numba) as driver:
        load = _load(driver, 200.0, 6.0, with_mag=True)
    return name, 100 * 200.0 * load.cpu_per_message, load.lost


def _overload(ros: Any) -> None:
    """Without numba and with TF, so that one Python driver can outrun the node."""
    with _node(ros, "/overload", GYROKIN_NO_NUMBA="1") as driver:
        driver.set(publish_tf=True, publish_debug_topics=True)
        rows = [(rate, _load(driver, rate, 3.0).lost) for rate in (15_000.0, 200.0)]
    print_table(("Without numba, 3 s each in turn (Hz)", "Dropped"), rows)


def main() -> None:
    with private_domain(), Ros() as ros:
        _cost(ros)
        print_table(
            ("Kernels", "% of a core at 200 Hz", "Lost"),
            [_footprint(ros, "Compiled", "0"), _footprint(ros, "Without numba", "1")],
        )
        _overload(ros)
