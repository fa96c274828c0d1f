"""Which rows of a file are a DH table's header, which its links, and which the prose around it."""

import itertools
import re
from typing import NamedTuple

from dh_chain.formats.table.headings import GEOMETRY, Heading, is_header, read_heading, units_in
from dh_chain.formats.table.notation import plain
from dh_chain.model.validation import MOST_LINKS, check_count
from gyrokin_core.errors import InputError
from gyrokin_core.io.tables.reader import HEADER_LINES
from gyrokin_core.io.tables.rows import BARS, LONGEST_LINE, SPACES, Row, find_separator, split_rows

_LONGEST_CELL = 1000
_BOTTOM = re.compile(r"\s*(?:[└╰╚┗]|\\end\{)")
_REMARK = re.compile(r"\w ?=|:(?: |$)|^(?:where|table)$|\\caption", re.IGNORECASE)
_SPACED_OUT = re.compile(r"^\s*[A-Za-z]{4,} \d+(?<!theta \d)(?<!alpha \d)(?= )|(?<!\S)\S+ [-+] \S+")


class Grid(NamedTuple):
    """A table with one row a link, whichever way round it was printed."""

    headings: list[Heading]
    links: list[Row]
    place: str
    """What the rows' numbers count: `line`, or in a transposed table `column`."""
    prose: list[str]
    """Titles, captions, comments and footnotes, as plain text."""
    separator: str


def find_grid(text: str) -> Grid:
    """The table whose header, along its top or down its left side, names the DH parameters."""
    lines = text.replace("\N{BYTE ORDER MARK}", "").split("\n")
    check_count("lines", len(lines), 4 * MOST_LINKS)
    check_count("characters in a line", max(map(len, lines)), LONGEST_LINE)
    separator = find_separator(lines[:HEADER_LINES], _size_of_table)
    if separator == SPACES:  # `Joint 1` and `q2 - pi/2` are one cell each.
        lines = [_SPACED_OUT.sub(lambda cell: f' "{cell[0]}"', line) for line in lines]
    rows = [
        row._replace(text=row.text[:_LONGEST_CELL], cells=[x[:_LONGEST_CELL] for x in row.cells])
        for row in split_rows(lines, separator)
    ]
    top = [row for row in rows if row.line <= HEADER_LINES]
    if headers := [row for row in top if is_header(row.cells)]:
        header, place = next((row for row in headers if not row.is_comment), headers[-1]), "line"
        links = used = _links_under(header, rows, lines, separator)
    else:
        used, place = _parameter_rows(top), "column"
        columns = itertools.zip_longest(*(row.cells for row in used), fillvalue="")
        header, *links = (Row(n, "", list(x)) for n, x in enumerate(columns, 1) if any(x))
    check_count("rows", len(links), MOST_LINKS)
    taken = {row.line for row in used} | ({header.line} if headers else set())
    prose = [plain(row.text.replace("\\caption", "")) for row in rows if row.line not in taken]
    headings = list(map(read_heading, header.cells[: header.extent]))
    if links and _is_units(links[0]):
        for index, cell in enumerate(links.pop(0).cells[: len(headings)]):
            units = headings[index].units or units_in(plain(cell))
            headings[index] = headings[index]._replace(units=units)
    if headers and len(links) > 1:
        _check_last_row(links, headings, is_unfinished=links[-1].line == len(lines))
    return Grid(headings, links, place, prose, separator)


def _size_of_table(rows: list[Row]) -> int:
    """The most rows that follow a header and are about as wide. A transposed table counts one."""
    sizes = [
        1 + sum(abs(row.extent - header.extent) <= 2 for row in rows[index + 1 :] if row.numbers)
        for index, header in enumerate(rows)
        if is_header(header.cells)
    ]
    wide = [row for row in rows if row.filled > 1]
    is_transposed = is_header([row.cells[0] for row in wide])
    return max(sizes, default=int(is_transposed))


def _links_under(header: Row, rows: list[Row], lines: list[str], separator: str) -> list[Row]:
    """The rows below the header that are no remarks, down to a frame's bottom or another table."""
    bottoms = (n for n, line in enumerate(lines, 1) if n > header.line and _BOTTOM.match(line))
    end, previous = next(bottoms, len(lines)), header
    below = [row for row in rows if row.line > header.line and not row.is_comment]
    links: list[Row] = []
    for row, following in itertools.zip_longest(below, below[1:]):
        follows_on, fits = row.line == previous.line + 1, len(row.cells) == len(header.cells)
        after_a_gap = bool(links) and not follows_on
        if is_header(row.cells):
            if row.cells != header.cells or not follows_on:
                raise InputError(f"line {row.line}: a second DH table starts here; keep one")
            previous = row
        elif after_a_gap and following and _heads_a_table(row, following, lines):
            end = min(end, row.line - 1)
        elif row.line > end or (after_a_gap and separator == BARS and not fits):
            continue
        elif _is_link(row, follows_on and fits, is_unfinished=row.line == len(lines)):
            links.append(previous := row)
    return links


def _heads_a_table(row: Row, following: Row, lines: list[str]) -> bool:
    """Whether it is a row of names, or has a rule below it but none above, as in Markdown."""
    above, below = ("--" in lines[row.line + offset] for offset in (-2, 0))
    is_ruled = below and not above and following.line == row.line + 2
    return following.extent == row.extent > 1 and (is_ruled or not row.numbers)


def _is_link(row: Row, is_in_line: bool, is_unfinished: bool) -> bool:
    """Whether a row is a link's, whole or cut short, rather than a remark."""
    first = next(filter(None, row.cells))
    if row.filled == 1:
        is_name = is_unfinished and re.fullmatch(r"[\w.+-]+(?: \d+)?", first)
        return bool(is_name or re.fullmatch(r"[-+#\d.,;|\s]+", first))
    if first.lower().startswith(("total", "sum")) or _is_units(row):
        return True
    has_numbers = any(re.search(r"\d|^(?:-|pi|q)", plain(cell)) for cell in row.cells)
    return not _REMARK.search(first) and (has_numbers or is_in_line or is_unfinished)


def _parameter_rows(rows: list[Row]) -> list[Row]:
    """The rows of a transposed table, which has a column for each link."""
    wide = [row for row in rows if row.filled > 1 and not row.is_comment]
    if not is_header([row.cells[0] for row in wide]):
        raise InputError(
            "a DH table needs a header row, naming at least a, alpha, d and theta, within its "
            f"first {HEADER_LINES} lines"
        )
    parameters = [row for row in wide if read_heading(row.cells[0]).key in GEOMETRY]
    width = max(len(row.cells) for row in parameters)
    if short := next((row for row in parameters if len(row.cells) < width), None):
        raise InputError(f"line {short.line} is cut short: {len(short.cells)} cells of {width}")
    return [row for row in wide if 2 * row.filled > width or read_heading(row.cells[0]).key]


def _is_units(row: Row) -> bool:
    texts = [re.sub(r"/s\S*", "", plain(cell)) for cell in row.cells]
    return not re.search(r"\d", "".join(texts)) and sum(bool(units_in(text)) for text in texts) > 1


def _check_last_row(links: list[Row], headings: list[Heading], is_unfinished: bool) -> None:
    """Refuse one that stops earlier than all the others, where the file was cut off."""
    *earlier, row = links
    keys, end = [heading.key for heading in headings], len(row.cells) - 1
    is_shortest = all(len(row.cells) < min(len(each.cells), len(keys)) for each in earlier)
    is_unlike = all(each.cells[end : end + 1] != row.cells[end:] for each in earlier)
    trails_off = is_unlike and row.cells[end] in ("", "-") and {*keys[end : end + 1]} & {*GEOMETRY}
    was_cut = is_unfinished and (is_shortest or trails_off)
    if was_cut or (is_shortest and keys[end : end + 2] == ["min", "max"]):
        raise InputError(f"line {row.line} is cut short: the file ends before the row does")
