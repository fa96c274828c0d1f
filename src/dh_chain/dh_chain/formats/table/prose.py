"""What the title, caption and footnotes say about a table: its convention, units and symbols."""

import re
from collections.abc import Iterator

from gyrokin_core.units import lengths_and_angles

_DH = r"(?:d-?h|denavit)\b"
_NOUN = rf"(?:{_DH}|(?:convention|notation)s?\b)"
_SUBJECT = rf"(?:{_NOUN}(?:\W+hartenberg)?(?: (?:param\w+|table|type))?)"
_NAMES = {  # Words that name a convention by themselves, and those that do so beside a noun.
    "modified": (r"m-?dh|mod[-_ ]?dh", r"modified|proximal|craig|khalil(?:\W+kleinfinger)?"),
    "standard": (r"s-?dh|std[-_ ]?dh", r"standard|classic(?:al)?|distal|spong"),
}
_DENIAL = re.compile(r"\b(?:not|non|last|unlike|than|instead of|converted from)\W+(?:the |in )?$")
_UNIT_STATEMENT = re.compile(
    r"\b(?:in|units?\W+(?:are )?)\s*((?:(?:[a-z]+|°)\b[ ,;/&]*){1,4})|[(\[]([a-z°,;/ ]+)[)\]]"
)
_DEFINITION = re.compile(
    r"\b([a-z]+)_?(\d*) ?= ?([-+]?\d+(?:[.,]\d+)?(?: ?(?:mm|cm|m|deg|rad)\b|°)?)(?![\w/*^])"
)


def conventions_named(prose: list[str]) -> set[str]:
    """The conventions that these lines name. `Last modified` and `modified gripper` name none."""
    return {
        convention
        for line in prose
        for convention, (alone, adjective) in _NAMES.items()
        for match in _mentions(line, alone, adjective)
        if not _DENIAL.search(line[: match.start()])
    }


def _mentions(line: str, alone: str, adjective: str) -> Iterator[re.Match[str]]:
    word = rf"\b(?:{adjective})(?:'s|\u2019s)?"
    patterns = [
        rf"\b(?:{alone})\b",
        rf"{word}(?: \(\w+\))?[-_ )]+{_NOUN}",  # modified DH
        rf"\b{_SUBJECT}(?: is| after| per| of| according to)?\W+{word}\s*(?:$|[),;.\"])",
        rf"^\W*{word}[^\w:]*$",
    ]
    if re.search(rf"\b{_NOUN}", line):
        patterns.append(rf"\({word}(?:,? \d{{4}}(?<!modified \d{{4}}))?\)")  # DH table (Craig)
    for pattern in patterns:
        yield from re.finditer(pattern, line)


def units_named(prose: list[str]) -> set[str]:
    """The units of statements such as `lengths in mm` and `units: mm, deg`."""
    return {
        unit
        for line in prose
        for statement in _UNIT_STATEMENT.finditer(line)
        for unit in lengths_and_angles(statement[1] or statement[2])
    }


def symbols_defined(prose: list[str]) -> dict[str, str]:
    """The values in a legend such as `where L1 = 0.4 m, d4 = 0.12 m`, by symbol."""
    definitions = (match for line in prose for match in _DEFINITION.finditer(line))
    return {match[1] + match[2]: match[3] for match in definitions}
