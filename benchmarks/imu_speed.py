"""The attitude filters' CPU time for each sample, beside their peers'."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import vqf

from benchmarks.imu_peers import ours, run_ahrs, run_imufusion, run_offline_vqf, run_smooth, run_vqf
from benchmarks.measure import best_times, print_table
from gyrokin_core.arrays import Floats
from imu_fusion import Filter
from support import vehicles

SAMPLES = 60_000
LIVE_RATE = 200.0

# Each with the share of the samples that it gets: the slow ones would take minutes.
FILTERS = {
    "kalman": (ours(), 1.0),
    "slerp": (ours(algorithm="slerp"), 1.0),
    "VQF": (run_vqf, 1.0),
    "imufusion": (run_imufusion, 0.2),
    "ahrs": (run_ahrs, 0.01),
    "`smooth`": (run_smooth, 1.0),
    "Offline VQF": (run_offline_vqf, 1.0),
}


def _readings(rate: float, count: int) -> tuple[Floats, Floats, Floats]:
    trial = vehicles.precessing(0, vehicles.Mems(rate=rate), seconds=count / rate)
    return trial.gyr, trial.acc, trial.mag


def _batch_row(rate: float, with_field: bool) -> list[object]:
    jobs = {}
    for name, (run, share) in FILTERS.items():
        gyr, acc, mag = _readings(rate, round(SAMPLES * share))
        jobs[name] = partial(run, gyr, acc, mag if with_field else None, rate)
    times = best_times(jobs)
    costs = {name: 1e9 * times[name] / (SAMPLES * FILTERS[name][1]) for name in jobs}
    case = f"{rate:g} Hz, {'with' if with_field else 'no'} field"
    return [
        case,
        *costs.values(),
        costs["kalman"] / costs["VQF"],
        costs["`smooth`"] / costs["Offline VQF"],
    ]


def live_microseconds(count: int) -> dict[str, float]:
    """One call for each sample, which each is handed in the form that it takes quickest."""
    rows = list(zip(*_readings(LIVE_RATE, count), strict=True))
    tuples = [tuple(tuple(reading.tolist()) for reading in row) for row in rows]
    fusion, peer = Filter(), vqf.VQF(1.0 / LIVE_RATE)
    jobs: dict[str, Callable[[], object]] = {
        "kalman": lambda: [fusion.update(1.0 / LIVE_RATE, *row) for row in tuples],
        "VQF": lambda: [(peer.update(*row), peer.getQuat9D()) for row in rows],
    }
    return {name: 1e6 * time / count for name, time in best_times(jobs).items()}


def _uncompiled_microseconds() -> float:
    program = "from benchmarks.imu_speed import *; print(live_microseconds(1000)['kalman'])"
    environment = os.environ | {"GYROKIN_NO_NUMBA": "1"}
    return float(subprocess.check_output([sys.executable, "-c", program], env=environment))


def main() -> None:
    print("Nanoseconds a sample, over a whole recording:\n")
    cases = [(rate, field) for rate in (10.0, 20.0, 50.0, 200.0, 1000.0) for field in (True, False)]
    header = ["Input", *FILTERS, "kalman / VQF", "`smooth` / offline VQF"]
    print_table(header, (_batch_row(*case) for case in cases))

    print(f"One sample a call from Python, at {LIVE_RATE:g} Hz with a field:\n")
    costs = live_microseconds(10_000) | {"kalman without numba": _uncompiled_microseconds()}
    rows = ([name, cost, cost * LIVE_RATE / 1e4] for name, cost in costs.items())
    print_table(["Filter", "Microseconds a call", "Percent of a core"], rows)
