"""How long the three nodes take to recover from each fault, with the IMU at 1 kHz."""

import statistics
import time
from collections.abc import Callable
from functools import partial

from benchmarks.measure import print_table
from support import faults
from support.ros import Ros, private_domain

TRIES = 5


def recovery(watch: faults.Watch, fault: Callable[[], None]) -> float:
    fault()
    began = time.perf_counter()
    watch.await_flow()
    return time.perf_counter() - began


def main() -> None:
    with private_domain(), Ros() as ros:
        nodes = faults.start_victims(ros)
        watch = faults.Watch(ros)
        cases: dict[str, Callable[[], None]] = {"None": lambda: None}
        for name in nodes:
            cases[f"{name} frozen for {faults.STALL_SECONDS} s"] = partial(
                faults.stall, ros, nodes, name
            )
        cases["A client killed in mid-call"] = partial(faults.kill_a_client_in_mid_call, ros)
        for name in nodes:
            cases[f"{name} killed and restarted"] = partial(
                faults.kill_and_restart, ros, nodes, name
            )
        times = {
            name: [recovery(watch, each) for _ in range(TRIES)] for name, each in cases.items()
        }
    print_table(
        ["Fault", "Median recovery, s", "Longest, s"],
        [(name, statistics.median(each), max(each)) for name, each in times.items()],
    )
