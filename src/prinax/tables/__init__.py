"""Reading and writing people's files."""

from prinax.tables.opening import open_table
from prinax.tables.options import ReadOptions
from prinax.tables.part import Batch
from prinax.tables.table import Table
from prinax.tables.writing import check_outputs, open_writer, write_table

__all__ = [
    "Batch",
    "ReadOptions",
    "Table",
    "check_outputs",
    "open_table",
    "open_writer",
    "write_table",
]
