import warnings
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from prinax.errors import Notice
from prinax.storage import as_source
from prinax.storage.files import part
from prinax.storage.files.text import decoding
from prinax.storage.reading import checked_reading


@pytest.fixture(params=["whole", "streamed"])
def chunking(request, monkeypatch):
    """Runs a test twice: as small files are read, and in chunks as large ones are."""
    if request.param == "streamed":
        monkeypatch.setattr(decoding, "HEAD_BYTES", 200)
        monkeypatch.setattr(decoding, "TAIL_BYTES", 150)
        monkeypatch.setattr(part, "CHUNK_BYTES", 400)


@pytest.fixture
def read(tmp_path):
    """Read a file, or text or bytes saved as one, to the end."""

    def read_all(content, wanted=None, **options):
        paths = content if isinstance(content, list) else [content]
        if isinstance(content, str | bytes):
            paths = [tmp_path / "data.csv"]
            paths[0].write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as late:
            warnings.simplefilter("always", Notice)
            table = as_source(paths, wanted, checked_reading(options))
            batches = list(table.batches(labels=True))
        return SimpleNamespace(
            table=table,
            names=list(table.schema.variables),
            values=np.concatenate([batch.values for batch in batches]),
            labels=pl.concat([batch.labels for batch in batches]).to_dict(as_series=False),
            notices=" ".join([*table.notices, *(str(warning.message) for warning in late)]),
        )

    return read_all
