"""The options that several verbs share."""

import argparse
import math
import re
import sys
from typing import Any

from gyro_dynamics import PRESETS, Friction, Gyroscope, Simulation
from gyro_dynamics.quantities import check_range, quantities, values_for
from gyro_dynamics.simulation import MAX_TIME
from gyro_dynamics.trajectory import STATE_NAMES
from gyrokin_core.errors import InputError


def add_quantities(parser: argparse.ArgumentParser, title: str, owner: type) -> Any:
    """Add a group with one option for each quantity that a class declares."""
    group = parser.add_argument_group(title)
    for name, about in quantities(owner).items():
        vector = isinstance(about.default, tuple)
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=float,
            default=about.default,
            help=f"{about.description}, in {about.unit} (default: %(default)s)",
            **({"nargs": 3, "metavar": ("X", "Y", "Z")} if vector else {"metavar": "X"}),
        )
    return group


def add_model(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes -2e-3 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add_quantities(parser, "the gyroscope", Gyroscope).add_argument(
        "--frame-mass",
        type=float,
        metavar="X",
        help="Share this mass between the rod and rings by volume, in kg",
    )
    add_quantities(parser, "friction", Friction)


def gyroscope(arguments: argparse.Namespace) -> Gyroscope:
    friction = Friction(**values_for(Friction, arguments))
    model = Gyroscope(**values_for(Gyroscope, arguments), friction=friction)
    return model if arguments.frame_mass is None else model.with_frame_mass(arguments.frame_mass)


def add_start(parser: argparse.ArgumentParser, duration: float) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--preset", choices=PRESETS, default="lab_fit", help="the start (default: %(default)s)"
    )
    start.add_argument(
        "--state",
        type=float,
        nargs=len(STATE_NAMES),
        metavar=tuple(name.upper() for name in STATE_NAMES),
        help="any other start, in rad and rad/s",
    )
    parser.add_argument(
        "--duration", type=float, default=duration, help="simulated seconds (default: %(default)s)"
    )
    parser.add_argument(
        "--fall-tilt",
        type=float,
        default=math.pi,
        metavar="RAD",
        help="stop when the rod leans this far from upright",
    )


def simulation(arguments: argparse.Namespace) -> Simulation:
    state = arguments.state or PRESETS[arguments.preset]
    return Simulation(gyroscope(arguments), state, fall_tilt=arguments.fall_tilt)


def count_samples(duration: float, rate: float, what: str, most: int) -> int:
    """How many samples, `rate` a second, cover `duration` with both its ends."""
    intervals = check_range("--duration", duration, "s", 0.0, MAX_TIME) * rate
    if intervals > most:
        raise InputError(f"that would be {intervals:.3g} {what}, and the limit is {most:,}")
    return math.floor(intervals + 1e-6) + 1


def report_fall(fell_at: float | None) -> None:
    if fell_at is not None:
        print(f"the gyroscope reaches the fall tilt at {fell_at:.4f} s", file=sys.stderr)
