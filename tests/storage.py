"""One table in every kind of storage."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp


def frame(rows):
    return pd.DataFrame(rows, columns=[f"v{j}" for j in range(rows.shape[1])])


def read_only(rows, _):
    view = rows.view()
    view.flags.writeable = False
    return view


def memory_map(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


def wide_indices(rows, _):
    matrix = sp.csr_array(rows)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_duplicates(rows, _):
    """Each value stored as two halves, and the columns in falling order."""
    plain = sp.csr_array(rows[:, ::-1])
    indices = np.repeat(rows.shape[1] - 1 - plain.indices, 2)
    return sp.csr_array((np.repeat(plain.data / 2, 2), indices, 2 * plain.indptr), rows.shape)


def csv(rows, folder):
    frame(rows).to_csv(folder / "rows.csv", index=False, float_format="%.17g")
    return folder / "rows.csv"


def parquet_parts(rows, folder):
    paths = [folder / f"part{number}.parquet" for number in range(3)]
    for path, part in zip(paths, np.array_split(rows, 3), strict=True):
        frame(part).to_parquet(path)
    return paths


def batches(size):
    return lambda rows, _: lambda: (rows[i : i + size] for i in range(0, len(rows), size))


def library(name):
    return pytest.importorskip(name)


def torch_tensor(device):
    def store(rows, _):
        torch = library("torch")
        if device == "cuda" and not torch.cuda.is_available():
            pytest.skip("no GPU")
        return torch.tensor(rows, device=device)

    return store


def hdf5_dataset(rows, folder):
    file = library("h5py").File(folder / "rows.h5", "w")
    return file.create_dataset("rows", data=rows, chunks=(16, 4))


def zarr_array(rows, folder):
    return library("zarr").create_array(folder / "rows.zarr", data=rows, chunks=(100, 30))


def annotated(values):
    """With plain objects as text, which every release of anndata can write."""
    names = ([f"{x}{i}" for i in range(n)] for x, n in zip("cv", values.shape, strict=True))
    cells, genes = (pd.DataFrame(index=pd.Index(each, object)) for each in names)
    return library("anndata").AnnData(values, cells, genes)


def h5ad(rows, folder, form=sp.csr_matrix):
    annotated(form(rows)).write_h5ad(folder / "rows.h5ad")
    return folder / "rows.h5ad"


def backed(rows, folder):
    return library("anndata").read_h5ad(h5ad(rows, folder, sp.csc_matrix), backed="r")


def field(rows, _=None):
    return library("xarray").DataArray(rows, {"v": list(frame(rows))}, ("time", "v"), "rows")


def netcdf(rows, folder):
    field(rows).T.to_netcdf(folder / "rows.nc", engine="h5netcdf")
    return folder / "rows.nc"


def survey(ending):
    def store(rows, folder):
        getattr(library("pyreadstat"), f"write_{ending}")(frame(rows), folder / f"rows.{ending}")
        return folder / f"rows.{ending}"

    return store


def vectors_in_parquet(rows, folder):
    pd.DataFrame({"v": list(rows)}).to_parquet(folder / "rows.parquet", row_group_size=100)
    return folder / "rows.parquet"


def strict_array(rows, _):
    xp = library("array_api_strict")
    return xp.asarray(rows, device=xp.Device("device1"))


DEVICES = {"array-api-strict": strict_array}
if find_spec("torch"):
    DEVICES |= {"torch": torch_tensor("cpu"), "torch on a GPU": torch_tensor("cuda")}
if find_spec("cupy"):
    DEVICES["cupy"] = lambda rows, _: library("cupy").asarray(rows)

SPARSE = {
    "csr": lambda rows, _: sp.csr_array(rows),
    "csc matrix": lambda rows, _: sp.csc_matrix(rows),
    "coo": lambda rows, _: sp.coo_array(rows),
    "64-bit indices": wide_indices,
    "unsorted duplicates": unsorted_duplicates,
}

STORAGE = {
    "C order": lambda rows, _: rows,
    "Fortran order": lambda rows, _: np.asfortranarray(rows),
    "strided": lambda rows, _: np.repeat(rows, 2, axis=1)[:, ::2],
    "big-endian": lambda rows, _: rows.astype(rows.dtype.newbyteorder(">")),
    "read-only": read_only,
    "memory map": memory_map,
    "lists": lambda rows, _: rows.tolist(),
    "pandas": lambda rows, _: frame(rows).assign(label="text"),
    "polars": lambda rows, _: library("polars").from_pandas(frame(rows)),
    "arrow": lambda rows, _: library("pyarrow").table(frame(rows)),
    "csv": csv,
    "parquet files": parquet_parts,
    "batches": batches(37),
    "dask array": lambda rows, _: library("dask.array").from_array(rows, chunks=(70, 50)),
    "dask frame": lambda rows, _: library("dask.dataframe").from_pandas(frame(rows), 2),
    "h5py": hdf5_dataset,
    "zarr": zarr_array,
    "anndata": lambda rows, _: annotated(sp.csr_matrix(rows)),
    "backed anndata": backed,
    "h5ad": h5ad,
    "xarray": field,
    "dask field": lambda rows, _: field(rows).chunk(time=70),
    "netcdf": netcdf,
    "spss": survey("sav"),
    "stata": survey("dta"),
    "vectors in pandas": lambda rows, _: pd.DataFrame({"v": list(rows), "size": 1.5}),
    "vectors in polars": lambda rows, _: library("polars").DataFrame({"v": rows}),
    "vectors in parquet": vectors_in_parquet,
    **SPARSE,
    **DEVICES,
}


def on_host(result):
    """Any result of prinax as a NumPy array."""
    if hasattr(result, "compute"):
        result = result.compute()
    if type(result).__module__.partition(".")[0] in ("torch", "cupy", "array_api_strict"):
        from prinax.storage.device import to_host

        return to_host(result)
    return np.asarray(result)
