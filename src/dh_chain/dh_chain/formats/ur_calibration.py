"""The file that ur_calibration reads from a Universal Robots arm, under ur_description's names."""

import math
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from dh_chain.model.validation import about
from gyrokin_core.errors import InputError
from gyrokin_core.units import NUMBER

_JOINTS = {
    "shoulder": "shoulder_pan",
    "upper_arm": "shoulder_lift",
    "forearm": "elbow",
    "wrist_1": "wrist_1",
    "wrist_2": "wrist_2",
    "wrist_3": "wrist_3",
}
_HALF_TURN = f"0 0 {math.pi!r}"


def calibration_as_urdf(kinematics: Any) -> Element:
    """Its root is ROS's `base_link`. The controller's own frame, half a turn on, is `base`."""
    robot = Element("robot")
    SubElement(robot, "link", name="base_link")
    _add(robot, "base_link", "base", "fixed", rpy=_HALF_TURN)
    parent = "base"
    for link, name in _JOINTS.items():
        with about(f"kinematics: {link}"):
            xyz, rpy = (_three(kinematics, link, keys) for keys in ("x y z", "roll pitch yaw"))
        joint = _add(robot, parent, parent := f"{link}_link", "revolute", xyz=xyz, rpy=rpy)
        joint.set("name", f"{name}_joint")
        limit = math.pi if name == "elbow" else math.tau
        SubElement(joint, "axis", xyz="0 0 1")
        SubElement(joint, "limit", lower=repr(-limit), upper=repr(limit))
    _add(robot, parent, "tool0", "fixed")
    return robot


def _three(kinematics: Any, link: str, keys: str) -> str:
    try:
        return " ".join(repr(NUMBER.read(kinematics[link][key])) for key in keys.split())
    except (KeyError, TypeError):
        raise InputError("must give x, y, z, roll, pitch and yaw") from None


def _add(robot: Element, parent: str, child: str, kind: str, **origin: str) -> Element:
    SubElement(robot, "link", name=child)
    joint = SubElement(robot, "joint", name=f"{child}_joint", type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", origin)
    return joint
