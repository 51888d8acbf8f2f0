"""h5py and Zarr arrays are never loaded whole, and an unknown object is never taken apart."""

import numpy as np
import pytest
from storage import STORAGE
from support import assert_exact, signal

import prinax
from prinax import PrinaxError
from prinax.storage import sliced


@pytest.mark.parametrize("storage", ["h5py", "zarr"])
def test_rows_are_read_a_slice_at_a_time(storage, monkeypatch, tmp_path):
    rows, lengths = signal(1000, 30), []
    stored = STORAGE[storage](rows, tmp_path)
    read = type(stored).__getitem__

    def noted(array, index):
        lengths.append(len(part := read(array, index)))
        return part

    monkeypatch.setattr(sliced, "SLICE_VALUES", 3000)
    monkeypatch.setattr(type(stored), "__getitem__", noted)
    monkeypatch.delattr(type(stored), "__array__")
    assert_exact(prinax.fit(stored, 3, solver="lanczos"), rows)
    assert_exact(prinax.PCA(3).fit(stored).model_, rows)
    assert 0 < max(lengths) <= 100


def test_a_damaged_chunk_and_a_wrong_shape_are_refused(tmp_path):
    stored = STORAGE["zarr"](signal(300, 30), tmp_path)
    (tmp_path / "rows.zarr" / "c" / "1" / "0").write_bytes(b"damaged")
    with pytest.raises(PrinaxError, match="zarr array cannot be read from row 0 on"):
        prinax.fit(stored, 2)
    with pytest.raises(PrinaxError, match=r"2-D table.*\(4, 3, 2\)"):
        prinax.fit(pytest.importorskip("zarr").zeros((4, 3, 2)))


class Endless:
    """Like a data set whose items are data sets again."""

    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        raise AssertionError("It was taken apart.")


@pytest.mark.parametrize("data", [Endless(), [Endless()], [[Endless()]], {"a": [1, 2]}, {1.0}])
@pytest.mark.parametrize("use", ["fit", "batches", "estimator", "transform"])
def test_an_unknown_object_is_refused_untouched(data, use):
    call = {
        "fit": prinax.fit,
        "batches": lambda batch: prinax.fit(iter([batch])),
        "estimator": prinax.PCA().fit,
        "transform": prinax.fit(np.eye(3)).transform,
    }[use]
    with pytest.raises(
        PrinaxError, match=r"cannot read a (list of )?(Endless|dict|set) as a table"
    ):
        call(data)
