"""From the text of a URDF or xacro file to its XML elements, and the numbers in those."""

import re
import threading
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dh_chain.formats.packages import package_folder
from dh_chain.kernels.poses import Pose
from dh_chain.pose import ORIGIN, as_quaternion, as_vector, from_xyz_rpy
from gyrokin_core.errors import InputError
from gyrokin_core.optional import require
from gyrokin_core.vectors import ZERO, Vector

_VERSIONS = ("1.0", "1.1", "1.2")
_COMMENT_OR_DECLARATION = re.compile(r"<!--.*?(-->|\Z)|<\?xml\s.*?(\?>|\Z)", re.DOTALL)
_XACRO_SYNTAX = re.compile(r"<xacro:|\$\{|\$\(arg ")
_xacro_lock = threading.Lock()  # xacro keeps its state in globals.


def parse_robot(text: str, path: Path | None) -> Element:
    """The <robot> element with all that is in it. A xacro file at `path` is expanded first.

    It is read as leniently as ROS does: with any comments, and prefixes that were never declared.
    """
    text = _COMMENT_OR_DECLARATION.sub(lambda skipped: "\n" * skipped[0].count("\n"), text)
    declares_xacro = path and (".xacro" in path.suffixes or "xmlns:xacro" in text)
    if path and declares_xacro and _XACRO_SYNTAX.search(text):
        return parse_robot(_expand_xacro(text, path), None)
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(f"not well-formed XML: {error}") from None
    robot = builder.close()
    if robot.tag != "robot":
        raise InputError(f"a URDF starts with <robot>, not <{robot.tag:.60}>")
    if (version := robot.get("version", "1.0").strip()) not in _VERSIONS:
        raise InputError(f"URDF version {version!r:.20} is not one of {', '.join(_VERSIONS)}")
    return robot


def _expand_xacro(text: str, path: Path) -> str:
    """`$(find NAME)` also finds a package that is not built, and works where there is no ROS.

    xacro has no public way to say where packages are, so its own look-up is replaced meanwhile.
    """
    xacro = require("xacro", "reading a xacro file")
    substitutions = vars(require("xacro.substitution_args", "reading a xacro file"))
    with _xacro_lock:
        original = substitutions["_eval_find"]
        substitutions["_eval_find"] = lambda name: package_folder(path, name)
        try:
            return str(xacro.process_file(str(path)).toxml())
        except Exception as error:  # It raises whatever an expression in the file does.
            cause = f"xacro: {' '.join(str(error).split()):.400}"
            advice = "for a file that takes arguments, load what `xacro FILE NAME:=VALUE` prints"
            raise InputError(f"{cause}; {advice}" if "<xacro:arg" in text else cause) from None
        finally:
            substitutions["_eval_find"] = original


def attribute(parent: Element, tag: str, name: str) -> str:
    """An attribute of the first element at a path, such as `.` or `limit`; empty if absent."""
    element = parent.find(tag)
    return "" if element is None else element.get(name, "").strip()


def numbers(parent: Element, tag: str, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
    """An attribute's numbers, which must be as many as the default's."""
    if not (text := attribute(parent, tag, name)):
        return default
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != len(default):
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers"
        raise InputError(f"{tag} {name} must be {wanted}, not {text!r:.100}")
    return values


def number(parent: Element, tag: str, name: str, default: float) -> float:
    return numbers(parent, tag, name, (default,))[0]


def vector(parent: Element, tag: str, name: str, default: Vector = ZERO) -> Vector:
    return as_vector(f"{tag} {name}", numbers(parent, tag, name, default))


def origin(parent: Element) -> Pose:
    """The pose in an element's <origin>."""
    position = vector(parent, "origin", "xyz")
    if not attribute(parent, "origin", "quat_xyzw"):
        return from_xyz_rpy(position, vector(parent, "origin", "rpy"))
    if attribute(parent, "origin", "rpy"):
        raise InputError("origin has both rpy and quat_xyzw")
    x, y, z, w = numbers(parent, "origin", "quat_xyzw", ORIGIN.rotation)
    return Pose(position, as_quaternion("origin quat_xyzw", (w, x, y, z)))
