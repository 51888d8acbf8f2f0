"""HDF5 and NetCDF files: an AnnData, a field, or a plain dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from prinax.core import Array
from prinax.errors import PrinaxError, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.storage.containers.container import Container, refuse_transposing
from prinax.storage.extras import library
from prinax.storage.files.text.decoding import File


def open_hdf5(file: File, options: ReadOptions, wanted: Wanted) -> Container:
    h5py = library("h5py", "bio" if file.path.suffix == ".h5ad" else "geo", "Reading HDF5")
    with _reading(file, "HDF5"):
        root, datasets = h5py.File(file.path, "r"), dict[str, Any]()
        root.visititems(lambda x, y: datasets.update({x: y}) if hasattr(y, "shape") else None)
        _require_own_values(h5py, root, datasets, file.place)
        if "obs" in root and "var" in root:
            from prinax.storage.containers.cells import open_h5ad

            part = open_h5ad(root, file.place, options)
        elif any("DIMENSION_LIST" in dataset.attrs for dataset in datasets.values()):
            from prinax.storage.containers.fields import open_netcdf

            part = open_netcdf(file.path, file.place, "h5netcdf", options, wanted)
        else:
            part = _plain(datasets, file.place, options)
    if type(part) is not Container:
        refuse_transposing(part, options)
    return _in_file(part, partial(open_hdf5, file, options, wanted))


def open_classic(file: File, options: ReadOptions, wanted: Wanted) -> Container:
    from prinax.storage.containers.fields import open_netcdf

    with _reading(file, "NetCDF"):
        part = open_netcdf(file.path, file.place, "scipy", options, wanted)
    refuse_transposing(part, options)
    return _in_file(part, partial(open_classic, file, options, wanted))


def _in_file(part: Container, reopen: Any) -> Container:
    part.in_file, part.reopen = True, reopen
    return part


@contextmanager
def _reading(file: File, form: str) -> Iterator[None]:
    try:
        yield
    except (PrinaxError, MemoryError, FileNotFoundError):
        raise
    except Exception as error:  # Each of these libraries has exceptions of its own.
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise PrinaxError(f"{file.place} is a damaged {form} file: {cause}") from None


def _require_own_values(h5py: Any, root: Any, datasets: dict[str, Any], place: str) -> None:
    """HDF5 can point into any other file, whose content would then end up in the results."""

    def outside(name: str, link: Any) -> str | None:
        return name if isinstance(link, h5py.ExternalLink) else None

    borrowed = (name for name, x in datasets.items() if x.is_virtual or x.external)
    if name := root.visititems_links(outside) or next(borrowed, None):
        raise PrinaxError(
            f"{place} takes {name!r} from another file. If you trust it, open it with h5py, "
            "anndata or xarray, and pass that to prinax."
        )


def _plain(datasets: dict[str, Any], place: str, options: ReadOptions) -> Container:
    tables = {x: y for x, y in datasets.items() if y.ndim == 2 and y.dtype.kind in "biuf"}
    name = (options["layer"] or "").strip("/") or (next(iter(tables)) if len(tables) == 1 else "")
    if not tables:
        raise PrinaxError(f"{place} is an HDF5 file without any 2-D dataset of numbers.")
    if name not in tables:
        problem = f"has no 2-D dataset {name!r}" if name else "has several datasets"
        raise PrinaxError(
            f"{place} {problem}. Choose among {listing(tables)} with {option('layer')}."
        )
    values = _ByColumn(tables[name]) if options["transpose"] else tables[name]
    description = f"HDF5 dataset {name!r}" + ", transposed" * options["transpose"]
    part = Container(values, None, {}, place, description)
    part.takes = ("layer",)
    return part


class _ByColumn:
    def __init__(self, dataset: Any) -> None:
        self._dataset, self.shape, self.dtype = dataset, dataset.shape[::-1], dataset.dtype
        self.chunks = dataset.chunks and dataset.chunks[::-1]

    def __getitem__(self, rows: slice) -> Array:
        values: Array = self._dataset[:, rows].T
        return values
