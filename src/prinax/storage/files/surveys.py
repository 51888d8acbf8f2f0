"""SPSS's .sav and Stata's .dta. Their declared missing codes are gaps."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.options import ReadOptions, Wanted
from prinax.storage.extras import library
from prinax.storage.files.columnar import Columnar
from prinax.storage.files.part import Batch, Part
from prinax.storage.files.source import FileSource
from prinax.storage.files.text.decoding import File
from prinax.storage.files.turning import turned

# Before Stata 13, a file began with its format's number and its byte order.
_OLD = (bytes([number, order, 1]) for number in range(110, 116) for order in (1, 2))
STATA_STARTS = b"<stata_dta>", *_OLD


def open_survey(form: str, file: File, options: ReadOptions, wanted: Wanted) -> Part:
    reader = library("pyreadstat", "stats", f"Reading a file of {form}")
    read = reader.read_sav if form == "SPSS" else reader.read_dta
    try:
        frame, about = read(str(file.path), output_format="polars", encoding=options["encoding"])
    except (reader.ReadstatError, reader.PyreadstatError, ValueError, OverflowError) as error:
        raise PrinaxError(f"{file.place} is a damaged {form} file: {error}") from None
    return turned(
        Survey(frame, about.variable_value_labels, file.place, form, options), options, wanted
    )


class Survey(Columnar):
    """A column with value labels is numbers as a variable, and words as a label."""

    takes: Any = "decimal", "encoding"

    def __init__(
        self, frame: pl.DataFrame, words: Any, place: str, form: str, options: ReadOptions
    ) -> None:
        super().__init__(frame.lazy, place, form, options, None)
        self.table, self.words = SurveySource, {}
        for position, column in enumerate(frame):
            codes, known = column.drop_nulls().unique().to_list(), words.get(column.name, {})
            # A scale that names only its ends stays numbers.
            if codes and all(code in known for code in codes):
                self.words[position] = {code: str(known[code]) for code in codes}

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        for batch in super().read(variables, labels):
            named = (
                batch.labels[self.names[j]].replace_strict(self.words[j], return_dtype=pl.String)
                for j in labels
                if j in self.words
            )
            yield batch._replace(labels=batch.labels.with_columns(named))

    def label_type(self, position: int) -> pl.DataType:
        return pl.String() if position in self.words else super().label_type(position)


class SurveySource(FileSource):
    def column(self, name: str) -> Array:
        """Colours and supplementary groups go by the words, even of a variable."""
        (name,), first = self.schema.spelled([name]), self.files[0]
        if name in first.names and first.names.index(name) in getattr(first, "words", ()):
            return self.label_column(name).to_numpy()
        return super().column(name)
