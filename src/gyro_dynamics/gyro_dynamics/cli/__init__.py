"""The gyro-dynamics command."""

from collections.abc import Sequence

from gyro_dynamics.cli import animate, fit, inertia, simulate, track
from gyrokin_core.cli import run_verbs


def main(argv: Sequence[str] | None = None) -> int:
    description = "Simulate and animate a gyroscope, and fit it to measurements."
    return run_verbs("gyro-dynamics", description, (inertia, simulate, track, fit, animate), argv)
