"""A DH table from a spreadsheet, a book or a maker's page, as the document of a chain file."""

import re
from pathlib import Path
from typing import Any

from dh_chain.formats.table.grid import Grid, find_grid
from dh_chain.formats.table.headings import assign_columns
from dh_chain.formats.table.links import read_links
from dh_chain.formats.table.notation import plain
from dh_chain.formats.table.prose import conventions_named
from dh_chain.model.description import CONVENTIONS
from dh_chain.model.validation import about
from gyrokin_core.errors import InputError, unknown_name
from gyrokin_core.io.text import read_text

_MOST_CHARACTERS = 2_000_000


def read_table(path: Path, convention: str | None) -> dict[str, Any]:
    """Read a table, in `convention` if that is given, else in the one it shows, else standard.

    Raises InputError, with the line and column, for what is wrong or could be read two ways.
    """
    text = read_text(path, _MOST_CHARACTERS)
    with about(path):
        grid = find_grid(text)
        khalil = _is_in_khalils_notation(grid)
        grid = grid._replace(headings=assign_columns(grid.headings, khalil))
        return {"convention": convention or _convention(grid, khalil), "links": read_links(grid)}


def _is_in_khalils_notation(grid: Grid) -> bool:
    """His tables have the columns sigma, alpha, d, theta and r."""
    words = [*grid.prose, *(plain(heading.text) for heading in grid.headings)]
    has_r = any(heading.key == "r" for heading in grid.headings)
    return has_r and any(re.search(r"^sigma|khalil", text) for text in words)


def _convention(grid: Grid, khalil: bool) -> str:
    shown = conventions_named(grid.prose)
    lagging = {heading.key for heading in grid.headings if heading.lags}
    if khalil or (lagging & {"a", "alpha"} and "theta" not in lagging):
        shown.add("modified")
    for place, heading in enumerate(grid.headings):
        column = {plain("".join(row.cells[place : place + 1])) for row in grid.links}
        for cell in column - {""} if heading.key == "convention" else ():
            if not (named := conventions_named([cell])):
                raise InputError(unknown_name("convention", cell, CONVENTIONS))
            shown |= named
    if len(shown) > 1:
        raise InputError(
            "it shows both conventions; give its own with --convention (to `table`, with --from)"
        )
    return shown.pop() if shown else "standard"
