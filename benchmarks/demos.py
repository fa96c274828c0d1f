"""How well the demos do what they show. GYROKIN_DEMO_SECONDS sets how long each is watched."""

import os

import numpy as np

from benchmarks.measure import print_table
from support.demos import pointing_errors, start_demo, tip_motion, watch
from support.ros import Ros, private_domain


def main() -> None:
    seconds = float(os.environ.get("GYROKIN_DEMO_SECONDS", "48"))
    with private_domain():
        with Ros() as ros:
            start_demo(ros)
            joints, truth, statuses = watch(ros, 5, seconds)
        errors = pointing_errors(joints, truth)
        step = np.abs(np.diff(joints, axis=0)).max()
        unsolved = sum(status.unsolved for status in statuses)
        print_table(
            ["Cycles", "Unsolved", "Mean error, deg", "Worst, deg", "Largest joint step, rad"],
            [(len(joints), unsolved, errors.mean(), errors.max(), step)],
        )

        with Ros() as ros:
            start_demo(ros, "crane")
            joints, deck, statuses = watch(ros, 60, min(seconds, 120))
        driven, locked = tip_motion(joints, deck)
        unsolved = sum(status.unsolved for status in statuses)
        print_table(
            ["Cycles", "Unsolved", "Tip RMS locked, mm", "Compensated, mm", "Ratio"],
            [(len(joints), unsolved, 1e3 * locked, 1e3 * driven, locked / driven)],
        )
