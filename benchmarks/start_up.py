"""Each node's time to "ready", its memory, and its CPU at its defaults, with and without numba."""

import tempfile
import time

import psutil

from benchmarks.measure import print_table
from support.ros import Ros, private_domain

NODES = ("gyro_dynamics", "imu_fusion", "dh_chain")


def start(node: str, env: dict[str, str], watch: float = 0.0) -> tuple[float, float, float]:
    """Seconds until ready; then MB resident and percent of a core, over `watch` seconds."""
    with Ros() as ros:
        began = time.perf_counter()
        process = psutil.Process(ros.start(node, env=env).pid)
        ready = time.perf_counter() - began
        cpu = process.cpu_percent(watch)
        return ready, process.memory_info().rss / 1e6, cpu


def main() -> None:
    rows = []
    with private_domain():
        for node in NODES:
            with tempfile.TemporaryDirectory() as cache:
                env = {"GYROKIN_CACHE_DIR": cache}
                rows.append((node, "numba, cold cache", *start(node, env, 3)))
                rows.append((node, "numba, warm cache", *start(node, env, 3)))
            rows.append((node, "no numba", *start(node, {"GYROKIN_NO_NUMBA": "1"}, 3)))
    print_table(["Node", "Kernels", "Ready after, s", "MB resident", "% of a core"], rows)
