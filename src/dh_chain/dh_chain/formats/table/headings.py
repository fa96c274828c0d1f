"""What each column of a DH table holds, from its heading."""

import difflib
import re
from typing import NamedTuple

from dh_chain.formats.table.notation import plain
from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.units import ANGLE, LENGTH

GEOMETRY = ("a", "alpha", "d", "theta")
TRAVEL = ("min", "max", "home", "max_speed", "max_acceleration")

_KEYS = ("name", "type", *GEOMETRY, "direction", *TRAVEL, "convention")
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_INDEX = re.compile(r"(?:\b|(?<=alpha)|(?<=theta)|(?<=\b[adrq]))[ijkn](?: ?([-+]) ?1)?\b")
_LAST_WORD = re.compile(r"(.+?)(?: in| ?/)? ?(\b[a-z]+|°)(?:/s\S*)?")
_LONGEST_HEADING = 200
_MOST_COLUMNS = 64

_MEANINGS = (  # The first that fits a heading, without its index and unit, is what it means.
    ("", r".*\b(?:mass|inertia|torque|force|effort|current|load|payload|note|comment)s?\b.*"),
    ("max_acceleration", r".*\b(?:accel\w*|acc)\b.*"),
    ("max_speed", r".*\b(?:speed|velocity|vel|vmax|v max|qd max)\b.*"),
    ("range", r".*\bmin\w*\W+max.*"),
    ("min", r".*(?:\b|q|theta)(?:min|minimum|lower)\b.*|q ?\^?-"),
    ("max", r".*(?:\b|q|theta)(?:max|maximum|upper)\b.*|q ?\^?\+"),
    ("range", r".*\b(?:range|limits?|travel|qlim)\b.*"),
    ("home", r"(?:\w+ )?home(?: \w+)?"),
    ("type", r"(?:joint |link )?(?:type|kind)|r ?/ ?p|sigma"),
    ("direction", r"(?:joint |rotation )?(?:direction|dir|sign)"),
    ("convention", r"(?:dh )?convention"),
    ("variable", r"(?:joint )?var(?:iable)?(?: q)?|q"),
    ("offset", r"(?:joint |zero )?offset"),
    ("zero", r"(?:theta|q|angle|angular) ?(?:offset|off|0)|offset (?:theta|angle)"),
    ("alpha", r"(?:.* )?alpha(?: .*)?|(?:link )?twist(?: angle)?"),
    ("theta", r"(?:.* )?theta\*?(?: .*)?|(?:joint )?angle(?: q)?"),
    ("a", r"(?:.* )?a|a (?:link|length|common).*|(?:link )?length|common normal"),
    ("r", r"(?:.* )?r"),
    ("d", r"(?:.* )?d\*?|d (?:link|joint|offset).*|link offset|(?:joint |offset )distance"),
    ("name", r"(?:joint |link |axis )?name|joint|link"),
    ("other_geometry", r"beta|gamma|b|[xyz]|roll|pitch|yaw"),
)


class Heading(NamedTuple):
    """A column: `key` is empty for one that says nothing about the kinematics."""

    text: str
    key: str
    units: tuple[str, ...]
    """Usually one or none. A column of limits may have two, as in `min (deg or mm)`."""
    lags: bool
    """Whether it has the index i-1, as a and alpha have in the modified convention."""


def read_heading(text: str) -> Heading:
    """Take a heading such as `Link twist alpha_{i-1} [deg]` apart."""
    words = plain(text[:_LONGEST_HEADING]).replace("_", " ")
    lags = any(index[1] == "-" for index in _INDEX.finditer(words))
    words = _INDEX.sub(" ", words)
    bracketed = [inside.strip() for inside in _BRACKETED.findall(words) if inside.strip()]
    words = " ".join(_BRACKETED.sub(" ", words).replace(",", " ").split()).rstrip(":")
    if (suffix := _LAST_WORD.fullmatch(words)) and units_in(suffix[2]):
        words, bracketed = suffix[1].strip(), [suffix[2], *bracketed]
    remarks = [inside for inside in bracketed if not units_in(inside)]
    key = _meaning(words) or next(filter(None, map(_meaning, remarks)), "")
    units = [unit for inside in bracketed for unit in units_in(inside)]
    unknown_units = [inside for inside in remarks if " " not in inside and not _meaning(inside)]
    return Heading(text, key, tuple(units or unknown_units), lags)


def units_in(text: str) -> tuple[str, ...]:
    """The units of length and angle that some plain text names."""
    words = re.findall(r"[a-z]+|°", re.sub(r"\bin +(?=[a-z])(?!or\b)", "", text))
    return tuple(filter(None, (LENGTH.unit_named(x) or ANGLE.unit_named(x) for x in words)))


def is_header(cells: list[str]) -> bool:
    """Whether they name three of the DH parameters, so that an error can name the fourth."""
    names = [cell for cell in cells[:_MOST_COLUMNS] if not re.fullmatch(r"[-+\d.,]*", cell)]
    keys = {read_heading(name).key for name in names} if len(names) >= 3 else set()
    return len(keys & {*GEOMETRY, "r", "offset", "zero", "variable"}) >= 3


def assign_columns(headings: list[Heading], khalil: bool) -> list[Heading]:
    """Settle the headings whose meaning depends on the others, and check the whole.

    In Khalil's notation `d` is the distance along x and `r` that along z. Elsewhere `r` is `a`.
    """
    keys = [heading.key for heading in headings]

    def rename(old: str, new: str) -> None:
        keys[:] = [new if key == old else key for key in keys]

    if khalil and "r" in keys and "a" not in keys:
        rename("d", "a")
        rename("r", "d")
    rename("r", "" if "a" in keys else "a")
    if "d" not in keys:
        rename("offset", "d")
    rename("zero", "offset")
    for stand_in in ("offset", "variable"):
        if "theta" not in keys:
            rename(stand_in, "theta")
    names = [place for place, key in enumerate(keys) if key == "name"]
    for place in sorted(names, key=lambda place: "name" not in headings[place].text.lower())[1:]:
        keys[place] = ""
    columns = [heading._replace(key=key) for heading, key in zip(headings, keys, strict=True)]
    _check(columns)
    return columns


def _check(columns: list[Heading]) -> None:
    keys = [column.key for column in columns]
    absent = [key for key in _KEYS if key not in keys]
    for column in columns:
        word = _BRACKETED.sub("", plain(column.text[:_LONGEST_HEADING])).strip()
        if not column.key and difflib.get_close_matches(word, absent, cutoff=0.8):
            raise InputError(unknown_name("column", word, _KEYS))
        if column.key not in ("", "other_geometry") and keys.count(column.key) > 1:
            rivals = " and ".join(repr(each.text) for each in columns if each.key == column.key)
            raise InputError(f"two columns give {column.key}: {rivals:.200}")
    for key in GEOMETRY:
        if key not in keys:
            raise InputError(f"the column {key} is missing")


def _meaning(words: str) -> str:
    return next((key for key, pattern in _MEANINGS if re.fullmatch(pattern, words)), "")
