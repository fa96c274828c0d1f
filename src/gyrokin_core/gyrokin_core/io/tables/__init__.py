"""Tables as apps, loggers and spreadsheets save them, read and written as streams."""

from gyrokin_core.io.tables.layout import Column, Row
from gyrokin_core.io.tables.reader import Table
from gyrokin_core.io.tables.writer import CsvWriter, write_csv

__all__ = ["Column", "CsvWriter", "Row", "Table", "write_csv"]
