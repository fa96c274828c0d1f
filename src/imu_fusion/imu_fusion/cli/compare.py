"""Score an attitude against a reference, after finding the reference's clock, axes and heading.

Each is a table with a time and quaternions or angles, a TUM trajectory, a PX4 .ulg file, or a
bag's pose, odometry or Imu topic, written BAG:TOPIC.
"""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gyrokin_core.io.figures import FIGURE
from gyrokin_core.io.outputs import add_force, check_output
from gyrokin_core.rotations import to_rpy
from imu_fusion.analysis.functions import DEFAULT_FITS
from imu_fusion.cli import common
from imu_fusion.recordings.attitudes import add_attitude_flags, read_attitudes

if TYPE_CHECKING:
    from imu_fusion.analysis.comparing import Comparison

_LARGE_TILT = math.radians(1.0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("estimate", help="such as the output of fuse")
    add("reference")
    add("--topic", default="", help="the reference's, if it is a bag")
    add(
        "--fit",
        nargs="*",
        default=DEFAULT_FITS,
        metavar="WHAT",
        help="any of time, axes and heading (the default), and of body and world, which fit any "
        "rotation and so can hide a constant tilt",
    )
    add("--time-offset", type=common.finite, metavar="S", help="added to the reference's times")
    add("--json", action="store_true", help="print JSON, in s and degrees")
    add("--plot", metavar="FILE", help="also draw the errors, as .png, .svg or .pdf")
    add_force(parser)
    add_attitude_flags(parser)
    add_attitude_flags(parser, "estimate-")


def run(arguments: argparse.Namespace) -> None:
    from imu_fusion.analysis.charts import plot_comparison  # SciPy is slow to import.
    from imu_fusion.analysis.comparing import compare_tracks
    from imu_fusion.analysis.tracks import Track

    ours, theirs = _split(arguments.estimate, ""), _split(arguments.reference, arguments.topic)
    check_output(arguments.plot, FIGURE, inputs=[ours[0], theirs[0]], force=arguments.force)
    estimate = read_attitudes(*ours, vars(arguments), "estimate-")
    reference = read_attitudes(*theirs, vars(arguments))
    for name, each in (("estimate", estimate), ("reference", reference)):
        common.print_entries(each.problems, sys.stderr, f"warning: the {name}'s ")
    tracks = Track("estimate", *estimate[:2]), Track("reference", *reference[:2])
    result = compare_tracks(*tracks, arguments.fit, arguments.time_offset)
    if arguments.plot:
        plot_comparison(result, arguments.plot)
    if arguments.json:
        print(json.dumps(_summary(result)))
    else:
        sources = {"estimate": estimate.description, "reference": reference.description}
        common.print_entries(sources | _report(result, arguments), sys.stdout)
    common.print_entries(result.problems, sys.stderr, "warning: ")


def _summary(result: "Comparison") -> dict[str, object]:
    errors = {name: math.degrees(value) for name, value in result.rms.items()}
    counts = {"scored": len(result.times), "unmatched": result.unmatched}
    fit = {"time_offset": result.time_offset, **_angles(result), "fitted": result.fitted}
    return {**errors, **fit, **counts}


def _report(result: "Comparison", arguments: argparse.Namespace) -> dict[str, str]:
    shared = f"{len(result.times):,} samples over {result.times[-1] - result.times[0]:,.1f} s"
    if result.unmatched:
        shared += f"; {result.unmatched:,} more of the estimate have no reference at their time"
    offset = "none, as the turning does not show one" if "time" in arguments.fit else "none"
    if result.time_offset:
        offset = f"{result.time_offset:+.4f} s, added to the reference's times"
    entries = {
        "shared": shared,
        "fitted": ", ".join(result.fitted) or "nothing",
        "time offset": offset,
    }
    for name, angles in _angles(result).items():
        entries[f"{name} rotation"] = f"roll, pitch and yaw {angles} deg"
    for name, value in result.rms.items():
        entries[f"{name} error"] = f"{math.degrees(value):.3f} deg RMS"
    if result.rms["tilt"] > _LARGE_TILT and not {"body", "world"} & set(result.fitted):
        entries["note"] = (
            "a constant tilt counts as error. If it is the reference's own, add to --fit time axes "
            "heading: body, for markers that are fixed at an angle; world, if it is not level"
        )
    return entries


def _angles(result: "Comparison") -> dict[str, list[float]]:
    return {
        name: [round(math.degrees(angle), 3) + 0.0 for angle in to_rpy(tuple(wxyz.tolist()))]
        for name, wxyz in (("world", result.world_wxyz), ("body", result.body_wxyz))
    }


def _split(name: str, topic: str) -> tuple[str, str]:
    path, _, own_topic = name.rpartition(":")
    return (path, own_topic) if path and not Path(name).exists() else (name, topic)
