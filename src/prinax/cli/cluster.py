"""`--cluster`: workers read the files, and send back only sums, scores and labels."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from prinax.cli.options import Fitting
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.core import Source
    from prinax.core.arrays import Array, Rows
    from prinax.model import Model
    from prinax.storage.files import Batch, FileTable
    from prinax.storage.files.source import FileSource

T = TypeVar("T")

Cluster = Annotated[
    str | None,
    Option(
        metavar="WHERE",
        help="Share the files among Dask workers: local, or a scheduler's address.",
        rich_help_panel="Fitting",
    ),
]


def on_cluster(address: str | None) -> AbstractContextManager[Any]:
    """The functions below run on this cluster inside the block. None does nothing."""
    if address is None:
        return nullcontext()
    if not (find_spec("dask") and find_spec("distributed")):
        raise PrinaxError('--cluster needs Dask. In prinax\'s folder, run: pip install ".[dask]"')
    from prinax.storage.dask.files import connected

    return connected(address)


class _FoundGapError(PrinaxError):
    pass


def _refuse_gaps(batch: "Batch") -> None:
    from prinax.cli.data import has_gaps

    if has_gaps(batch.values):
        raise _FoundGapError


def _outline(batch: "Batch") -> "tuple[Array, Batch]":
    """The gaps by column, and the batch with one column left, which is NaN for an empty row."""
    import numpy as np

    from prinax.cli.data import empty_rows, gaps_by_column
    from prinax.storage.files import Batch

    marks = np.where(empty_rows(batch.values), np.float16("nan"), np.float16(0))
    return gaps_by_column(batch.values), Batch(marks[:, None], batch.labels, batch.done)


def analyse_on_cluster(
    table: "FileTable", fitting: Fitting, work: "Callable[[Source], T]"
) -> "tuple[T, FileSource]":
    """`prinax.cli.data.analyse`, with the workers reading."""
    import numpy as np

    from prinax.cli.data import NamedSource, with_weights, without_empty
    from prinax.storage.dask.files import ClusterFiles

    def outlines(table: "FileTable") -> "Iterator[tuple[Array, Batch]]":
        files = ClusterFiles(table, _outline, labels=True)
        for _ in files.stream(lambda block: np.empty((block.n_rows, 0))):
            yield from files.take_notes()

    fitting.options()
    if fitting.weights is not None:
        table = with_weights(table, fitting)
    if fitting.missing != "error":
        try:
            return work(ClusterFiles(table, _refuse_gaps)), NamedSource(table)
        except _FoundGapError:
            table = without_empty(table, fitting, outlines(table))
    return work(ClusterFiles(table)), NamedSource(table)


def write_scores_on_cluster(
    path: str,
    model: "Model",
    table: "FileTable",
    device: str | None = None,
    show: bool | None = None,
) -> None:
    """`prinax.cli.data.write_scores`, with the workers reading."""
    from prinax.cli.data import LabelledRows, write_rows
    from prinax.storage.dask.files import ClusterFiles
    from prinax.storage.files.part import announce

    table = table.select(model.feature_names[: model.n_columns])
    files, rows = (
        ClusterFiles(table, _outline, labels=True),
        LabelledRows(table, model.recipe.history),
    )
    source = model.open(files, device)
    announce(source.notices)

    def pieces() -> "Iterator[Rows]":
        for piece in source.stream(model.scorer(source)):
            for _, batch in files.take_notes():
                rows.note(batch)
            yield piece

    write_rows(path, model.component_names, rows, pieces(), show)
