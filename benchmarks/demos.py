"""How well the demos do what they show. GYROKIN_DEMO_SECONDS sets how long the arm is watched."""

import os
import tempfile

import numpy as np
from std_srvs.srv import Trigger

from benchmarks.measure import print_table
from support.demos import (
    NAMESPACE,
    biased_gyro,
    failures,
    pointing_errors,
    start_demo,
    tip_motion,
    watch,
)
from support.ros import Ros, private_domain


def _crane(*arguments: object) -> tuple[object, ...]:
    with Ros() as ros:
        start_demo(ros, "crane", *arguments)
        joints, deck, statuses = watch(ros, settle=60, duration=48)
        ros.call(Trigger, f"{NAMESPACE}/gyro_dynamics/pause")
        at_rest, _ = tip_motion(*watch(ros, settle=0, duration=15)[:2])
    driven, locked = tip_motion(joints, deck)
    return len(failures(statuses)), 1e3 * locked, 1e3 * driven, locked / driven, 1e3 * at_rest


def _arm(seconds: float) -> None:
    with Ros() as ros:
        start_demo(ros)
        joints, truth, statuses = watch(ros, settle=5, duration=seconds)
    errors = pointing_errors(joints, truth)
    unsolved = len(failures(statuses))
    step = np.abs(np.diff(joints, axis=0)).max()
    print_table(
        ["Cycles", "Unsolved", "Mean error, deg", "Worst, deg", "Largest joint step, rad"],
        [(f"{len(joints):,}", unsolved, errors.mean(), errors.max(), step)],
    )


def main() -> None:
    with private_domain():
        with tempfile.TemporaryDirectory() as folder:
            rows = [(0.0, *_crane()), (1.5, *_crane("--params-file", biased_gyro(folder)))]
        tips = ["Tip RMS locked, mm", "Compensated, mm", "Ratio", "Deck at rest, mm"]
        print_table(["Gyro bias, deg/s", "Unsolved", *tips], rows)
        _arm(float(os.environ.get("GYROKIN_DEMO_SECONDS", "30")))
