"""Write the manual's parameter tables and its Python reference, from the sources."""

import enum
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gyrokin_core.ros.parameters import reference

DOCS = Path(__file__).resolve().parents[1] / "docs"
SETTINGS = {
    "gyro_dynamics": "gyro_dynamics.ros.settings",
    "imu_fusion": "imu_fusion.ros.settings",
    "dh_chain": "dh_chain.ros.settings",
    "gyrokin_viewer": "gyrokin_viewer.settings",
}
LIBRARIES = (
    "imu_fusion",
    "imu_fusion.calibration_file",
    "dh_chain",
    "gyro_dynamics",
    "gyro_dynamics.fitting",
    "gyro_dynamics.filming",
)
_INTRODUCTION = """\
# The Python libraries

This page is made from the docstrings. Units are SI, angles are radians, and quaternions have
w first. A wrong argument raises `gyrokin_core.errors.InputError`, which is a `ValueError`.
"""


def pages() -> dict[Path, str]:
    """What each page that is made, in whole or in part, should hold."""
    made = {DOCS / "python_reference.md": "\n".join([_INTRODUCTION, *map(_library, LIBRARIES)])}
    for node, module in SETTINGS.items():
        page, table = DOCS / f"{node}.md", reference(importlib.import_module(module).Settings)
        old = re.search(r"^\| Name \| Default \| Valid.*?(?=\n\n)", page.read_text(), re.M | re.S)
        made[page] = page.read_text().replace(old[0] if old else table, table)
    return made


def _library(name: str) -> str:
    module = importlib.import_module(name)
    things = [(each, getattr(module, each)) for each in module.__all__]
    entries = ["\n".join(_entry(each, thing)) for each, thing in things if callable(thing)]
    return f"## {name}\n\n{inspect.getdoc(module)}\n\n" + "\n".join(entries)


def _entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {name}\n\n```text"
    if isinstance(thing, enum.EnumMeta):
        yield f"{name}: {', '.join(thing.__members__)}\n{_indented(thing)}"
    else:
        yield f"{name}{_signature(thing)}\n{_indented(thing)}"
    for member, value in _members(thing) if inspect.isclass(thing) else ():
        call = _signature(getattr(thing, member)) if callable(getattr(thing, member)) else ""
        yield f"\n.{member}{call}\n{_indented(getattr(value, '__func__', value))}".rstrip()
    yield "```\n"


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    own = [each for each in kind.__mro__ if each.__module__.split(".")[0] in LIBRARIES]
    members = {name: value for each in reversed(own) for name, value in vars(each).items()}
    for name, value in members.items():
        is_code = inspect.isfunction(value) or hasattr(value, "fget") or hasattr(value, "func")
        if not name.startswith("_") and (is_code or isinstance(value, classmethod)):
            yield name, value


def _signature(thing: Any) -> str:
    """Names alone, with the defaults that are plain values."""
    try:
        parameters = list(inspect.signature(thing).parameters.values())
    except ValueError:
        return ""
    words = []
    for each in parameters:
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        is_plain = isinstance(each.default, int | float | str | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if is_plain else "=..."
        words += (
            []
            if each.name == "self"
            else [("**" if each.kind is each.VAR_KEYWORD else "") + each.name + default]
        )
    return f"({', '.join(words)})"


def _indented(thing: Any) -> str:
    text = inspect.cleandoc(thing.__doc__ or "")
    is_automatic = (
        text.startswith(f"{getattr(thing, '__name__', '?')}(") or text == "An enumeration."
    )
    return "" if is_automatic else "\n".join(f"    {line}".rstrip() for line in text.splitlines())


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content)
