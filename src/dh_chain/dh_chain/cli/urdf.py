"""Export a chain as URDF."""

import argparse

from dh_chain.cli import common
from dh_chain.formats.urdf_writer import to_urdf
from dh_chain.model.tree import Tree
from gyrokin_core.io.outputs import OutputKind, add_force, check_output

_URDF = OutputKind((".urdf", ".xml"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_chain(parser)
    parser.add_argument("-o", "--output", help="a .urdf or .xml file (default: standard output)")
    parser.add_argument("--prefix", default="", help="goes before each link's name")
    add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, _URDF, inputs=[arguments.chain], force=arguments.force)
    model = common.load(arguments).model
    text = to_urdf(Tree(model), arguments.prefix)
    if model.loops:
        common.warn("URDF has no loops, so they are left open")
    common.write_text(text, arguments.output)
