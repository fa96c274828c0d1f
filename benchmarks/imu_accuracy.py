"""The attitude filter's error on recorded and simulated motion, beside its peers'."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.imu_peers import Peer, ours, run_imufusion, run_offline_vqf, run_smooth, run_vqf
from benchmarks.measure import print_table
from gyrokin_core.arrays import Floats
from imu_fusion import Conversion, InputWarning, fuse
from support import trials, vehicles
from support.data import DATA

Trials = Sequence[Any]

SEEDS = range(100, 108)
SIMULATIONS: dict[str, Callable[[int], Any]] = {
    "Car, ten minutes": vehicles.car,
    "Car, started under way": lambda seed: vehicles.car(seed).between(40.0),
    "Robot at up to 1.5 m/s": partial(vehicles.car, top_speed=1.5),
    "Long steady turn": vehicles.steady_turn,
    "Deck, at the roll centre": vehicles.deck,
    "Deck, 10 m from it, with heave": partial(vehicles.deck, lever=(5.0, 3.0, 8.0), heave=1.0),
    "Precessing, never at rest": vehicles.precessing,
}


def with_field(run: Peer, cases: Trials) -> tuple[float, float]:
    """The mean RMSE: total, and inclination."""
    scores = [trials.rmse(case, run(case.gyr, case.acc, case.mag, case.rate)) for case in cases]
    total, _, inclination = np.mean(scores, axis=0)
    return total, inclination


def without_field(run: Peer, cases: Trials) -> tuple[float, float]:
    """The mean RMSE: inclination, and drift of the heading."""
    results = [(case, run(case.gyr, case.acc, None, case.rate)) for case in cases]
    scores = [(trials.rmse(*pair).inclination, trials.heading_drift(*pair)) for pair in results]
    inclination, drift = np.mean(scores, axis=0)
    return inclination, drift


def six_axis_rows() -> Iterator[list[object]]:
    for name in trials.SETS:
        cases = trials.recorded(name)
        style = "- / {1:.1f}" if name == "model_car" else "{0:.2f} / {1:.1f}"  # No true tilt.
        estimates = [fuse(case.gyr, case.acc, rate=case.rate) for case in cases]
        inside, ratio = trials.honesty_without_field(cases, estimates)
        moving = [case.moving() for case in cases]
        cells = [
            without_field(run, cases) for run in (ours(), run_vqf, run_smooth, run_offline_vqf)
        ]
        cells += [without_field(run, moving) for run in (ours(), run_vqf)]
        share = "- / {1:.0f}" if name == "model_car" else "{0:.0f} / {1:.0f}"
        texts = [*(style.format(*cell) for cell in cells), share.format(*(100.0 * inside))]
        yield [name, *texts, "-" if name == "model_car" else f"{ratio[0]:.1f}"]


def nine_axis_rows() -> Iterator[list[object]]:
    slerp = ours(algorithm="slerp", slerp_time_constant=3.0)
    runs = (ours(), run_vqf, run_imufusion, slerp, run_smooth, run_offline_vqf)
    for name in trials.SETS:
        if (cases := trials.recorded(name))[0].mag is not None:
            estimates = [fuse(case.gyr, case.acc, case.mag, rate=case.rate) for case in cases]
            inside = 100.0 * trials.honesty(cases, estimates)[0].min()
            yield [name, *(f"{with_field(run, cases)[0]:.2f}" for run in runs), f"{inside:.0f}"]


def odometry_rows() -> Iterator[list[object]]:
    groups = {name: trials.recorded(name) for name in ("car", "kitti")}
    simulated = vehicles.hard_starts(100) | {"weaving": vehicles.weaving(100, seconds=180.0)}
    groups |= {f"Simulated: {name}": [case] for name, case in simulated.items()}
    for name, cases in groups.items():
        aided = (fuse(x.gyr, x.acc, rate=x.rate, velocity=x.velocity) for x in cases)
        pairs = zip(cases, aided, strict=True)
        tilts = [without_field(run, cases)[0] for run in (ours(), ours(motion="vehicle"), run_vqf)]
        tilts.insert(2, np.mean([trials.rmse(x, y.quaternions_wxyz).inclination for x, y in pairs]))
        yield [name, *(f"{tilt:.2f}" for tilt in tilts)]


def altered_rows(sets: dict[str, Trials]) -> Iterator[list[object]]:
    changes: dict[str, Callable[[Any], Any]] = {
        f"{rate} Hz, {way}": partial(trials.Trial.thinned, rate=rate, averaged=way == "averaged")
        for rate in (50, 20)
        for way in ("averaged", "decimated")
    }
    changes["Started in motion"] = trials.Trial.moving
    changes["5 deg/s more bias"] = lambda case: case._replace(gyr=case.gyr + np.radians(5.0))
    changes["Gyro scale 5% off"] = lambda case: case._replace(gyr=case.gyr * (1.05, 0.95, 1.05))
    changes["9 uT more hard iron"] = lambda case: case._replace(mag=np.add(case.mag, (5, -5, 5)))
    in_si = ours(Conversion(gyro_unit="rad/s"))
    for name, change in changes.items():
        changed = [[change(case) for case in cases] for cases in sets.values()]
        totals = ((with_field(in_si, cases)[0], with_field(run_vqf, cases)[0]) for cases in changed)
        yield [name, *(f"{own:.2f} ({peer:.2f})" for own, peer in totals)]


def simulated_rows(simulations: dict[str, Trials]) -> Iterator[list[object]]:
    for name, cases in simulations.items():
        scores = [
            (with_field(run, cases)[0], *without_field(run, cases)) for run in (ours(), run_vqf)
        ]
        estimates = [fuse(case.gyr, case.acc, case.mag, rate=case.rate) for case in cases]
        inside = 100.0 * trials.honesty(cases, estimates)[0].min()
        cells = (f"{own:.2f} ({peer:.2f})" for own, peer in zip(*scores, strict=True))
        yield [name, *cells, f"{inside:.0f}"]


def turntable_rows() -> Iterator[list[object]]:
    def worst(run: Peer, case: Any, mag: Floats | None) -> float:
        quaternions = run(case.gyr, case.acc, mag, case.rate)
        return float(trials.errors(quaternions, case.quat_ref).heading[case.scored].max())

    for rate in (0.5, 1.0, 2.0):
        cases = [vehicles.turntable(seed, rate) for seed in SEEDS]
        cells = []
        for use_field in (True, False):
            own, peer = (
                np.mean([worst(run, case, case.mag if use_field else None) for case in cases])
                for run in (ours(), run_vqf)
            )
            cells.append(f"{own:.2f} ({peer:.1f})")
        yield [f"{rate:g} deg/s", *cells]


def main() -> None:
    warnings.simplefilter("ignore", InputWarning)  # Some of the sensors are far off, as is known.
    if (DATA / "imu").is_dir():
        print("Without a magnetometer. Mean RMSE in degrees, tilt / drift:\n")
        header = [
            "Set",
            "`fuse`",
            "VQF",
            "`smooth`",
            "Offline VQF",
            "`fuse`, moving",
            "VQF, moving",
        ]
        print_table([*header, "% inside 3 sigma", "Tilt's sigma / RMSE"], six_axis_rows())
        print("With a magnetometer. Mean RMSE in degrees, in total:\n")
        header = ["Set", "`fuse`", "VQF", "imufusion", "slerp", "`smooth`", "Offline VQF"]
        print_table([*header, "% inside 3 sigma"], nine_axis_rows())
        print("The same trials, altered. Total, with VQF's in brackets:\n")
        sets: dict[str, Trials] = {name: trials.recorded(name) for name in trials.NINE_AXIS}
        print_table(["Change", *sets], altered_rows(sets))
        print_table(["Tilt", "`free`", "`vehicle`", "With odometry", "VQF"], odometry_rows())
    else:
        print(f"The recorded trials are not at {DATA / 'imu'}; set GYROKIN_DATA.\n")

    simulations: dict[str, Trials] = {
        name: [make(seed) for seed in SEEDS] for name, make in SIMULATIONS.items()
    }
    print("Simulations. Mean RMSE in degrees, with VQF's in brackets:\n")
    header = [
        "Motion",
        "Total, with field",
        "Tilt, no field",
        "Drift, no field",
        "% inside 3 sigma",
    ]
    print_table(header, simulated_rows(simulations))
    print("A turntable, for 2 minutes after 20 s at rest. Largest heading error, and VQF's:\n")
    print_table(["Rate", "With field", "No field"], turntable_rows())
