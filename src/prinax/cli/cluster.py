"""`--cluster`: workers read the files, and send back only sums, scores and labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Annotated, Any

from prinax.cli.options import option
from prinax.errors import PrinaxError

Cluster = Annotated[str | None, option("Dask workers: local, or a scheduler's address.", "WHERE")]


@contextmanager
def on_cluster(address: str | None) -> Iterator[Callable[[Any], Any]]:
    """Yield what hands a table's files to this cluster's workers. None leaves them here."""
    if address is None:
        yield lambda table: table
        return
    if not (find_spec("dask") and find_spec("distributed")):
        raise PrinaxError('--cluster needs Dask. In prinax\'s folder, run: pip install ".[dask]"')
    from prinax.storage.dask.files import ClusterFiles, connected

    with connected(address):
        yield ClusterFiles
