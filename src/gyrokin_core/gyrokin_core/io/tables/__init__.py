"""Tables as apps, loggers and spreadsheets save them, read and written as streams.

Reading goes from `cells` and `rows` (text), through `layout` and `reader` (a `Table` of numbers),
to `columns` and `clock` (which columns hold a `Quantity`, and the time). A package only declares
the quantities that it wants, and `add_column_flags` gives its command the flags that name them.
A table of formulas, as books print them, is `printed`: it shares all but the stream of numbers.
"""

from gyrokin_core.io.tables.clock import Clock, find_clock, read_series, timed_blocks
from gyrokin_core.io.tables.columns import Selection, find_columns, require_columns
from gyrokin_core.io.tables.headings import Column
from gyrokin_core.io.tables.quantities import Flags, Quantity, add_column_flags, flag_names
from gyrokin_core.io.tables.reader import Table
from gyrokin_core.io.tables.writer import write_csv

__all__ = [
    "Clock",
    "Column",
    "Flags",
    "Quantity",
    "Selection",
    "Table",
    "add_column_flags",
    "find_clock",
    "find_columns",
    "flag_names",
    "read_series",
    "require_columns",
    "timed_blocks",
    "write_csv",
]
