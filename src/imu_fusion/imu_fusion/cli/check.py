"""Say what is wrong with a recording, and which parameters correct it.

It looks at the rate, gaps, units, the gyro's bias and scale, clipping, the magnetic field and
the odometry, and at whether the sensors agree.
"""

import argparse
import sys

import yaml

from imu_fusion.analysis import check as checks
from imu_fusion.analysis.inertial_checks import GyroScale, Rest
from imu_fusion.cli import common
from imu_fusion.options import Options

_PROBLEMS_FOUND = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strict", action="store_true", help=f"exit with {_PROBLEMS_FOUND} if there is a problem"
    )
    common.add_input_arguments(parser)
    common.add_sensor_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    recording = common.open_recording(arguments, Options(motion=arguments.motion))
    watchers = checks.essential(recording)
    if not recording.obstacle:
        calibration = recording.filter.preprocessor.calibration
        watchers += [Rest(calibration), GyroScale(calibration)]
    for fused in recording.fused(common.with_progress):
        for check in watchers:
            check.add(fused)
    report = recording.report
    for check in watchers:
        check.conclude(report)

    print("Found")
    common.print_entries(report.facts, sys.stdout, "  ")
    print("\nProblems" if report.problems else "\nNo problems")
    common.print_entries(report.problems, sys.stdout, "  ")
    if report.parameters:
        print("\nParameters for the node, if its driver gives the same")
        print(yaml.safe_dump({"/**/imu_fusion": {"ros__parameters": report.parameters}}), end="")
    return _PROBLEMS_FOUND if arguments.strict and report.problems else 0
