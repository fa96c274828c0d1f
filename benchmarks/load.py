"""Twenty minutes of all three nodes under load. GYROKIN_LOAD_SECONDS sets another length."""

import os

import numpy as np

from benchmarks.measure import print_table
from support.load import apply_load, start_nodes
from support.ros import Ros, private_domain, values_of

PERCENTILES = (50, 90, 99, 99.9, 100)


def main() -> None:
    seconds = int(os.environ.get("GYROKIN_LOAD_SECONDS", "1200"))
    with private_domain(), Ros() as ros:
        nodes = start_nodes(ros, controller=True)
        load = apply_load(nodes, seconds)
        chain, robot = (values_of(ros.diagnostic(name)) for name in ("dh_chain", "arm_controller"))
        stops = nodes["dh_chain"].output.count("stopped")
    print(
        f"The supervisor is {chain['motion']}; "
        f"the controller rejected {robot['rejected']} commands, and {stops} stops were logged.\n"
    )

    paths = (
        ("IMU sample to fused output", load.imu_lost, load.imu_latencies),
        ("IK call", load.ik_sent - load.ik_solved, load.ik_latencies),
    )
    print_table(
        ["Path", "Count", "Lost or unsolved", *(f"p{each}, ms" for each in PERCENTILES)],
        [
            (name, f"{len(times):,}", lost, *np.percentile(1e3 * times, PERCENTILES).tolist())
            for name, lost, times in paths
        ],
    )
    marks = (seconds // 10, seconds // 2, seconds)
    print_table(
        ["Node", *(f"MB resident at {mark} s" for mark in marks)],
        [
            (name, *(f"{sizes[mark - 1] / 1e6:.1f}" for mark in marks))
            for name, sizes in load.resident.items()
        ],
    )
