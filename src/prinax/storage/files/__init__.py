"""Reading and writing people's files."""

from prinax.storage.files.opening import open_table
from prinax.storage.files.options import ReadOptions
from prinax.storage.files.part import Batch
from prinax.storage.files.table import FileTable
from prinax.storage.files.writing import check_outputs, open_writer, write_table

__all__ = [
    "Batch",
    "FileTable",
    "ReadOptions",
    "check_outputs",
    "open_table",
    "open_writer",
    "write_table",
]
