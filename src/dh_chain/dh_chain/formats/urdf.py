"""A URDF's tree, or a part of it, as a Model with the robot's own names."""

import contextlib
import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from dh_chain.formats.packages import mesh_address
from dh_chain.formats.urdf_xml import attribute, number, numbers, origin, parse_robot, vector
from dh_chain.model.description import Link, Mimic, Model, Visual
from dh_chain.model.validation import LARGEST_NUMBER, MOST_LINKS, about, check_choice, check_count
from dh_chain.pose import ORIGIN, as_vector, inverse
from gyrokin_core.errors import InputError
from gyrokin_core.vectors import X_AXIS, Vector

_TYPES = {"revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic"}
_USUAL_TOOLS = ("tool0", "tcp", "tool", "ee_link", "end_effector_link", "end_effector", "flange")


def read_urdf(text: str, path: Path | None, root: str | None, tip: str | None) -> Model:
    """`path` is the text's file, if it has one: meshes and included files are looked for there."""
    return model_of_robot(parse_robot(text, path), path, root, tip)


def model_of_robot(robot: Element, path: Path | None, root: str | None, tip: str | None) -> Model:
    tree = _UrdfTree(robot)
    for key, name in (("root", root), ("tip", tip)):
        if name:
            with about(key):
                check_choice("link", name, tree.links)
    root = root or tree.top(tip)
    links = tree.between(root, tip) if tip else tree.below(root)
    materials = {each.get("name"): each for each in robot.findall("material[color]")}
    kept = (tree.links.get(name) for name in (root, *(link.name for link in links)))
    bodies = (link for link in kept if link is not None)
    return Model(
        tuple(links),
        "urdf",
        robot.get("name") or (path.stem if path else "robot"),
        tool=None,
        tool_parent=tip or _likely_tool(root, links),
        root=root,
        visuals=tuple(each for link in bodies for each in _visuals(link, materials, path)),
        flaws=tuple(tree.flaws),
    )


class _Joint(NamedTuple):
    name: str
    type: str
    parent: str
    child: str
    element: Element


class _UrdfTree:
    def __init__(self, robot: Element) -> None:
        self.flaws: list[str] = []
        self.links: dict[str, Element] = {}
        self._joints: dict[str, _Joint] = {}
        self._above: dict[str, _Joint] = {}
        self._below: dict[str, list[_Joint]] = defaultdict(list)
        check_count("links", len(robot.findall("link")), MOST_LINKS)
        for link in robot.findall("link"):
            if self.links.setdefault(name := link.get("name", ""), link) is not link:
                raise InputError(f"link {name!r:.100} is there twice")
        for element in robot.findall("joint"):
            with about(f"joint {element.get('name', '')!r:.100}"):
                self._add_joint(element)

    def _add_joint(self, element: Element) -> None:
        name, kind = element.get("name", ""), attribute(element, ".", "type")
        if not (name and kind):
            raise InputError("a joint needs a name and a type")
        parent, child = attribute(element, "parent", "link"), attribute(element, "child", "link")
        check_choice("parent link", parent, self.links)
        check_choice("child link", child, self.links)
        joint = self._joints[name] = _Joint(name, kind, parent, child, element)
        if self._above.setdefault(child, joint) is not joint:
            raise InputError(f"link {child!r} has two parents; a URDF is a tree")
        self._below[parent].append(joint)

    def top(self, link: str | None) -> str:
        """The root of the tree that a link is in; without one, of the only tree."""
        if link:
            return self._ancestry(link)[-1]
        tops = [name for name in self.links if name not in self._above and self._below[name]]
        if len(tops) != 1:
            listed = f" ({', '.join(tops[:5])}); name one as the root" if tops else ""
            raise InputError(f"its joints form {len(tops)} trees{listed}")
        return tops[0]

    def below(self, root: str) -> list[Link]:
        return self._with_sources(root, list(self._descend(root, set(), fixed_only=False)))

    def between(self, root: str, tip: str) -> list[Link]:
        """The way from root to tip, which may climb first, with whatever is fixed to it."""
        up, down = self._ancestry(root), self._ancestry(tip)
        if up[-1] != down[-1]:
            raise InputError(f"no joints connect {root!r} and {tip!r}")
        while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
            del up[-1], down[-1]
        links = [link for name in up[:-1] for link in self._reversed(self._above[name])]
        links += [self._link(self._above[name]) for name in down[-2::-1]]
        path = dict.fromkeys([*up, *down])
        for name in path:
            links += self._descend(name, set(path), fixed_only=True)
        return self._with_sources(root, links)

    def _ancestry(self, link: str) -> list[str]:
        names = [link]
        while joint := self._above.get(names[-1]):
            names.append(joint.parent)
            if len(names) > len(self.links):
                raise InputError(f"joint {joint.name!r} is part of a loop; a URDF is a tree")
        return names

    def _descend(self, top: str, skipped: set[str], fixed_only: bool) -> Iterator[Link]:
        self._ancestry(top)
        waiting = self._below[top][::-1]
        while waiting:
            joint = waiting.pop()
            if joint.child not in skipped and (joint.type == "fixed" or not fixed_only):
                yield self._link(joint)
                waiting += self._below[joint.child][::-1]

    def _with_sources(self, root: str, links: list[Link]) -> list[Link]:
        """A joint that is left out, yet mimicked by one that is kept, still needs its value."""
        kept = {link.joint for link in links}
        missing = {link.mimic.joint: None for link in links if link.mimic}
        sources = (self._link(self._joints[name]) for name in missing if name not in kept)
        loose: dict[str, Any] = {"parent": root, "origin": ORIGIN}
        return links + [dataclasses.replace(x, name=f"{x.joint}/axis", **loose) for x in sources]

    def _reversed(self, joint: _Joint) -> list[Link]:
        link = self._link(joint)
        back = Link(joint.parent, "fixed", parent=joint.child, origin=inverse(link.origin))
        if link.type == "fixed":
            return [back]
        axis = f"{joint.name}/axis"
        moving = dataclasses.replace(link, name=axis, parent=joint.child, origin=ORIGIN)
        return [dataclasses.replace(moving, direction=-1.0), dataclasses.replace(back, parent=axis)]

    def _link(self, joint: _Joint) -> Link:
        with about(f"joint {joint.name!r:.100}"):
            pose = origin(joint.element)
            place: dict[str, Any] = {"parent": joint.parent, "origin": pose, "joint": joint.name}
            if joint.type == "fixed":
                return Link(joint.child, "fixed", **place)
            if joint.type not in _TYPES:
                raise InputError(
                    f"a {joint.type:.40} joint cannot be part of a chain; "
                    f"choose a root and a tip on one side of it, such as the root {joint.child!r}"
                )
            axis, mimic = vector(joint.element, "axis", "xyz", X_AXIS), self._mimic(joint)
            limits = self._limits(joint, positions=mimic is None)
            return Link(joint.child, _TYPES[joint.type], axis=axis, mimic=mimic, **limits, **place)

    def _limits(self, joint: _Joint, positions: bool) -> dict[str, Any]:
        """A mimic's own range is left out: ROS ignores it, and it often has the wrong sign."""
        if joint.element.find("limit") is None:
            return {}
        limits = {
            "max_speed": _rate_limit(joint, "velocity"),
            "max_acceleration": min(
                _rate_limit(joint, x) for x in ("acceleration", "deceleration")
            ),
        }
        if positions and joint.type != "continuous":
            ends = [number(joint.element, "limit", end, 0.0) for end in ("lower", "upper")]
            if ends[0] > ends[1]:
                self.flaws.append(f"joint {joint.name!r}: its lower and upper limits are swapped")
            for key, end in zip(("min", "max"), sorted(ends), strict=True):
                limits[key] = end if abs(end) < LARGEST_NUMBER else end * math.inf
        return limits

    def _mimic(self, joint: _Joint) -> Mimic | None:
        """Through any mimics of mimics, to the joint that moves by itself."""
        gain, offset, source = 1.0, 0.0, joint
        for _ in self._joints:
            if source.element.find("mimic") is None:
                break
            name = attribute(source.element, "mimic", "joint")
            if name not in self._joints or self._joints[name].type not in _TYPES:
                if source is joint:
                    lost = f"mimics {name!r}, which is no moving joint, and so moves by itself"
                    self.flaws.append(f"joint {joint.name!r} {lost}")
                break
            offset += gain * number(source.element, "mimic", "offset", 0.0)
            gain *= number(source.element, "mimic", "multiplier", 1.0)
            source = self._joints[name]
        else:
            raise InputError("it mimics itself")
        return None if source is joint else Mimic(source.name, gain, offset)


def _rate_limit(joint: _Joint, name: str) -> float:
    """Exporters write zero, or a huge number, for a joint that has no such limit."""
    limit = abs(number(joint.element, "limit", name, 0.0))
    return limit if 0.0 < limit < LARGEST_NUMBER else math.inf


def _likely_tool(root: str, links: list[Link]) -> str:
    """A link with a usual name, or else the last of those that the most joints move."""
    depths = {root: (0, 0)}
    for link in links:
        joints, steps = depths[link.parent or root]
        depths[link.name] = (joints + link.has_joint, steps + 1)
    usual = (name for name in _USUAL_TOOLS if name in depths and depths[name][0])
    return next(usual, None) or max(depths, key=depths.__getitem__)


def _visuals(link: Element, materials: dict[Any, Element], path: Path | None) -> Iterator[Visual]:
    """One that is faulty is left out, as it only bears on the drawing."""
    for visual in link.findall("visual"):
        shape: Any = visual.find("geometry/*")
        if shape is None or shape.tag not in ("box", "cylinder", "sphere", "mesh"):
            continue
        material = visual.find("material[color]")
        if material is None:
            material = materials.get(attribute(visual, "material", "name"))
        with contextlib.suppress(InputError):
            rgba = None if material is None else numbers(material, "color", "rgba", (1.0,) * 4)
            mesh = mesh_address(shape.get("filename", ""), path) if shape.tag == "mesh" else ""
            yield Visual(link.get("name", ""), shape.tag, origin(visual), _size(shape), mesh, rgba)


def _size(shape: Element) -> Vector:
    """A measure that is missing is NaN, and so refused."""
    if shape.tag == "mesh":
        return vector(shape, ".", "scale", (1.0, 1.0, 1.0))
    if shape.tag == "box":
        return vector(shape, ".", "size", (math.nan, math.nan, math.nan))
    width = 2.0 * number(shape, ".", "radius", math.nan)
    length = number(shape, ".", "length", math.nan) if shape.tag == "cylinder" else width
    return as_vector("size", (width, width, length))
