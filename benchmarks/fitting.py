"""Whether `gyro-dynamics fit` finds the spin, and states its uncertainties honestly."""

import contextlib
import os
import time

import numpy as np

from benchmarks.measure import print_table
from gyro_dynamics import Gyroscope
from gyro_dynamics.fitting import fit
from gyrokin_core.errors import InputError
from support.experiments import KINDS, random_experiment


def _row(kind: str, seeds: range) -> list[object]:
    inside: list[dict[str, bool]] = []
    spin_errors, times = [], []
    for seed in seeds:
        record, truth, _ = random_experiment(kind, seed)
        began = time.process_time()
        found = {}
        with contextlib.suppress(InputError):  # A refusal counts as a spin that is not determined.
            found = {n: x for n, x in fit(Gyroscope(), record).estimates.items() if x.determined}
        times.append(time.process_time() - began)
        stated = truth.keys() & found.keys()
        inside.append(
            {n: abs(found[n].value - truth[n]) <= 3 * found[n].uncertainty for n in stated}
        )
        if "spin" in found:
            spin_errors.append(100.0 * abs(found["spin"].value / truth["spin"] - 1.0))
    spins = sum(each.get("spin", False) for each in inside)
    values = [is_inside for each in inside for is_inside in each.values()]
    return [
        kind,
        f"{len(spin_errors)} of {len(seeds)}",
        f"{spins} of {len(spin_errors)}",
        f"{sum(values)} of {len(values)}",
        float(np.median(spin_errors)),
        max(spin_errors),
        float(np.median(times)),
    ]


def main() -> None:
    seeds = range(2000, 2000 + int(os.environ.get("GYROKIN_FITS", "40")))
    header = ["Input", "Spin determined", "Spins inside 3 sigma", "Values inside 3 sigma"]
    header += ["Spin's median error, %", "Worst, %", "Median CPU, s"]
    print_table(header, (_row(kind, seeds) for kind in KINDS))
