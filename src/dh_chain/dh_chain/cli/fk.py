"""Print where a link is, for given joint values."""

import argparse
import json

from dh_chain.cli import common
from dh_chain.pose import as_pose
from gyrokin_core.rotations import to_rpy
from gyrokin_core.units import LENGTH, NUMBER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_chain(parser)
    common.add_joints(parser)
    parser.add_argument("--link", default="", help="default: the tool")
    parser.add_argument("--json", action="store_true", help="print JSON, in m and rad")
    common.add_angles(parser)


def run(arguments: argparse.Namespace) -> None:
    chain = common.load(arguments)
    given = common.read_joints(chain, arguments.q, arguments)
    matrix, found = chain.fk(given, arguments.link), chain.assemble(given)
    position, rotation = as_pose("pose", matrix)
    if not found.solved:
        common.warn(found.message)
    if arguments.json:
        answer = {"xyz": position, "rpy": to_rpy(rotation), "quaternion_wxyz": rotation}
        joints = dict(zip(chain.joint_names, found.q.tolist(), strict=True))
        print(json.dumps({**answer, "matrix": matrix.tolist(), "joints": joints}))
        return
    common.print_row("xyz", position, LENGTH)
    common.print_row("rpy", to_rpy(rotation), common.angle_scale(arguments))
    common.print_row("wxyz", rotation, NUMBER)
    if chain.model.loops:
        common.print_joints(chain, found.q, arguments)
