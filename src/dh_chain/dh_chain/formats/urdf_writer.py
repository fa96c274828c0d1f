"""The chain as URDF. That format has no loops, so passive joints come out as ordinary ones."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from dh_chain.kernels.poses import Pose
from dh_chain.model.description import Link
from dh_chain.model.frames import Edge, edges, root_frame
from dh_chain.model.shapes import Rod, link_radius, rods
from dh_chain.model.tree import Tree
from dh_chain.model.validation import LARGEST_NUMBER
from gyrokin_core import rotations
from gyrokin_core.vectors import Z_AXIS, add, norm, scale, subtract

_COLOURS = {"driven": (0.26, 0.58, 0.95, 1.0), "body": (0.60, 0.63, 0.68, 1.0)}


def to_urdf(tree: Tree, prefix: str = "") -> str:
    """`prefix` goes before the names of links, as in TF, and not before those of joints."""
    robot = Element("robot", name=tree.model.name)
    if tree.model.loops:
        robot.append(Comment(f" Left open: {len(tree.model.loops)} closed loop(s). "))
    for name, rgba in _COLOURS.items():
        SubElement(SubElement(robot, "material", name=name), "color", rgba=_numbers(rgba))
    joints = edges(tree)
    names = [root_frame(tree), *(edge.child for edge in joints)]
    links = {name: SubElement(robot, "link", name=prefix + name) for name in names}
    for rod in rods(tree, link_radius(tree)):
        _add_visual(links[rod.link], rod)
    robot.extend(_joint(edge, prefix) for edge in joints)
    indent(robot)
    return f'<?xml version="1.0"?>\n{tostring(robot, "us-ascii").decode()}\n'


def _joint(edge: Edge, prefix: str) -> Element:
    joint = Element("joint", name=f"{edge.child}/fixed", type="fixed")
    SubElement(joint, "parent", link=prefix + edge.parent)
    SubElement(joint, "child", link=prefix + edge.child)
    _add_origin(joint, edge.origin)
    if edge.joint:
        _add_motion(joint, edge.joint.link)
    return joint


def _add_motion(joint: Element, link: Link) -> None:
    """URDF requires numbers where a chain may have no limit, and so gets very large ones."""
    endless = link.type == "revolute" and link.min == -math.inf and link.max == math.inf
    joint.attrib.update(name=link.joint_name, type="continuous" if endless else link.type)
    SubElement(joint, "axis", xyz=_numbers(scale(link.axis, float(link.direction))))
    limits = {"effort": LARGEST_NUMBER, "velocity": min(link.max_speed, LARGEST_NUMBER)}
    if not endless:
        limits.update(lower=max(link.min, -LARGEST_NUMBER), upper=min(link.max, LARGEST_NUMBER))
    SubElement(joint, "limit", {key: _numbers([value]) for key, value in limits.items()})
    if link.mimic:
        source, multiplier, offset = link.mimic
        factors = {"multiplier": _numbers([multiplier]), "offset": _numbers([offset])}
        SubElement(joint, "mimic", {"joint": source, **factors})


def _add_visual(link: Element, rod: Rod) -> None:
    visual, span = SubElement(link, "visual"), subtract(rod.end, rod.start)
    _add_origin(visual, Pose(add(rod.start, scale(span, 0.5)), rotations.between(Z_AXIS, span)))
    size = {"radius": f"{rod.radius:.6g}", "length": f"{norm(span):.6g}"}
    SubElement(SubElement(visual, "geometry"), "cylinder", size)
    SubElement(visual, "material", name="driven" if rod.role == "driven" else "body")


def _add_origin(element: Element, pose: Pose) -> None:
    rpy = rotations.to_rpy(pose.rotation)
    SubElement(element, "origin", xyz=_numbers(pose.position), rpy=_numbers(rpy))


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 15) + 0.0:.16g}" for value in values)
