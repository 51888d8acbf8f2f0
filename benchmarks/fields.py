"""Each field's job beside its own tool, and the memory that its large files take.

    python -m benchmarks.fields [cells] [genotypes] [climate] [row] [memory]

It needs scanpy, xeofs, bed-reader and the program plink2. Each time runs from the data to scores.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import prinax
from benchmarks.harness import HEADER, Row, peak_megabytes, race


def error_of(values, exact):
    return float(np.abs(np.asarray(values, float) / exact[: len(values)] - 1).max())


def spectrum(rows):
    """The eigenvalues of centred rows, from LAPACK in float64."""
    gram = rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T
    return np.linalg.eigvalsh(gram)[::-1] / (len(rows) - 1)


def scored(data, count, **options):
    model = prinax.fit(data, count, **options)
    model.transform(data)
    return model


def cell_counts(n_cells, n_genes=20_000, stored=750, seed=0):
    """Pieces of a count matrix: 30 cell types, 40 programmes, and uneven genes and depths."""
    model, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    base = model.lognormal(0, 2, n_genes)
    types = model.normal(size=(30, n_genes)) * (model.random((30, n_genes)) < 0.1)
    programmes = model.normal(size=(40, n_genes)) * (model.random((40, n_genes)) < 0.05)
    profiles = base * np.exp(
        types[np.arange(600) % 30] + model.normal(0, 0.4, (600, 40)) @ programmes
    )
    edges = np.cumsum(profiles / profiles.sum(axis=1, keepdims=True), axis=1)
    for first in range(0, n_cells, 5000):
        depths = (random.lognormal(0, 0.4, min(5000, n_cells - first)) * stored * 1.42).astype(int)
        genes = [edges[random.integers(600)].searchsorted(random.random(n)) for n in depths]
        cells = np.repeat(np.arange(len(depths), dtype="i4"), depths)
        places = cells, np.concatenate(genes).clip(max=n_genes - 1).astype("i4")
        yield sp.csr_matrix((np.ones(len(cells), "f4"), places), (len(depths), n_genes))


def cells():
    import anndata
    import scanpy as sc

    adata = anndata.AnnData(sp.vstack(list(cell_counts(60_000))))
    copies = []

    def with_scanpy():
        own = copies.pop()
        sc.pp.normalize_total(own, target_sum=1e4)
        sc.pp.log1p(own)
        sc.pp.highly_variable_genes(own, n_top_genes=2000)
        sc.pp.pca(own, 50)

    # scanpy overwrites the counts, and the copy that it needs is not timed.
    best = {"prinax": np.inf, "scanpy": np.inf}
    for _ in range(4):
        copies.append(adata.copy())
        ours = {"prinax": lambda: scored(adata, 50, preset="single-cell")}
        times, found = race(ours | {"scanpy": with_scanpy}, rounds=1)
        best = {name: min(best[name], times[name]) for name in best}
    model, counts = found["prinax"], adata.X
    top = counts[:, [int(name) for name in model.feature_names]].astype(float)
    top = sp.csr_array(sp.diags(1e4 / (counts @ np.ones(counts.shape[1]))) @ top).log1p()
    means = top.mean(axis=0)
    gram = sum(
        (part := top[at : at + 5000].toarray() - means).T @ part for at in range(0, 60_000, 5000)
    )
    error = error_of(model.eigenvalues, np.linalg.eigvalsh(gram)[::-1] / 59_999)
    note = f"{counts.nnz / 1e6:.0f} million values, {top.nnz / 1e6:.0f} million in the chosen genes"
    job, megabytes = "single cells, 60,000 × 20,000, top 2,000, 50", peak_megabytes(ours["prinax"])
    yield Row(job, best["prinax"], "scanpy", best["scanpy"], 3, error, None, megabytes, note)


def write_genotypes(path, n_samples, n_variants, distinct=4000):
    """Five populations with an F_ST of 0.02 (Balding and Nichols), and 1% missing calls.

    Beyond the first `distinct` samples they repeat, which makes a large file quick to write.
    """
    from bed_reader import create_bed

    random, groups = np.random.default_rng(0), np.arange(distinct) % 5
    places = {"chromosome": ["1"] * n_variants, "bp_position": np.arange(1, n_variants + 1)}
    alleles = {"allele_1": ["A"] * n_variants, "allele_2": ["G"] * n_variants}
    with create_bed(path, n_samples, n_variants, places | alleles) as bed:
        for share in random.uniform(0.05, 0.5, n_variants):
            shares = random.beta(49 * share, 49 * (1 - share), 5)[groups]
            draws = random.random((3, distinct), "f4")
            calls = (draws[0] < shares).astype("i1") + (draws[1] < shares)
            bed.write(np.resize(np.where(draws[2] < 0.01, np.int8(-127), calls), n_samples))


def genotypes():
    from bed_reader import open_bed

    with tempfile.TemporaryDirectory() as folder:
        write_genotypes(path := Path(folder, "g.bed"), 4000, 60_000)

        def plink(*how):
            out, threads = Path(folder, how[0]), str(os.cpu_count())
            flags = "--bfile", path.with_suffix(""), "--pca", "10", *how, "--threads", threads
            subprocess.run(
                ["plink2", *flags, "--memory", "2000", "--out", out],
                check=True,
                capture_output=True,
            )
            return np.loadtxt(out.with_suffix(".eigenval")) * 60_000 / 3999

        peers = {f"plink2 {how}": lambda how=how: plink(how) for how in ("meanimpute", "approx")}
        ours = {"prinax": lambda: scored(path, 10, preset="genotypes")}
        best, found = race(ours | peers, rounds=3, budget=5)
        gram = np.zeros((4000, 4000))
        for first in range(0, 60_000, 5000):
            calls = open_bed(path).read(np.s_[:, first : first + 5000], "float64")
            p = np.nanmean(calls, axis=0) / 2
            z = np.nan_to_num((calls - 2 * p) / np.sqrt(2 * p * (1 - p)))
            gram += z @ z.T
        exact, peer = np.linalg.eigvalsh(gram)[::-1] / 3999, min(peers, key=best.get)
        errors = error_of(found["prinax"].eigenvalues, exact), error_of(found[peer], exact)
        note = "; ".join(f"{name} {best[name]:.3g} s" for name in peers if name != peer)
        job = "genotypes from .bed, 4,000 × 60,000, 10"
        yield Row(
            job, best["prinax"], peer, best[peer], 4, *errors, peak_megabytes(ours["prinax"]), note
        )


def climate():
    import xarray as xr
    import xeofs
    from scipy.ndimage import gaussian_filter

    random = np.random.default_rng(0)
    maps = gaussian_filter(random.normal(size=(151, 180, 180)), (0, 6, 6), mode="wrap")
    maps = (maps / maps.std()).reshape(151, -1).astype("f4")
    series = (random.normal(size=(1500, 150)) * np.arange(1, 151) ** -0.8).astype("f4")
    values = series @ maps[1:] + random.standard_normal((1500, 180 * 180), "f4") + 15
    values[:, land := maps[0] > np.quantile(maps[0], 0.7)] = np.nan
    coords = {"time": np.arange(1500), "lat": np.arange(180) - 89.5, "lon": np.arange(180) * 2.0}
    field = xr.DataArray(values.reshape(1500, 180, 180), coords, list(coords))

    def with_xeofs():
        model = xeofs.single.EOF(n_modes=10, use_coslat=True).fit(field, "time")
        model.scores()
        return model.explained_variance().to_numpy()

    ours = {"prinax": lambda: scored(field, 10, column_weights="cos-latitude")}
    best, found = race(ours | {"xeofs": with_xeofs}, rounds=5)
    sea = values[:, ~land] * np.sqrt(np.cos(np.radians(coords["lat"]))).repeat(180)[~land]
    exact = spectrum(sea - sea.mean(axis=0))
    errors = error_of(found["prinax"].eigenvalues, exact), error_of(found["xeofs"], exact)
    job = "a field with 30% land, 1,500 × 180 × 180 float32, 10"
    yield Row(
        job, best["prinax"], "xeofs", best["xeofs"], 10, *errors, peak_megabytes(ours["prinax"])
    )


def row():
    from sklearn.decomposition import PCA

    rows = np.random.default_rng(0).standard_normal((5000, 768), "f4")
    peer, one = PCA(128).fit(rows), rows[:1]
    with tempfile.TemporaryDirectory() as folder:
        prinax.fit(rows, 128).save(path := Path(folder, "m"))
        model = prinax.load(path)
    best, _ = race({"prinax": lambda: model.transform(one), "peer": lambda: peer.transform(one)})
    yield Row(
        "one row through a saved model, 768, 128", best["prinax"], "scikit-learn", best["peer"], 5
    )


def write_cells(path, n_cells):
    import anndata
    import h5py
    import pandas as pd

    pieces = cell_counts(n_cells)
    names = pd.DataFrame(index=pd.Index([f"c{i}" for i in range(n_cells)], object))
    with h5py.File(path, "w") as file:
        anndata.io.write_elem(file, "X", next(pieces), dataset_kwargs={"indptr_dtype": "int64"})
        for piece in pieces:
            anndata.io.sparse_dataset(file["X"]).append(piece)
        anndata.io.write_elem(file, "obs", names)
        anndata.io.write_elem(file, "var", names.iloc[:20_000].rename(lambda name: f"g{name}"))


# The child reports its own peak, since what the system reports for it starts from the parent's.
FIT = """
import sys, prinax
prinax.fit(sys.argv[1], int(sys.argv[2]), preset=sys.argv[3])
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(int(peak.split()[1]) * 1024 / 1e6)
"""


def memory(ending=""):
    """The peak resident memory of a whole process that fits a file, on Linux."""
    yield "\n| File | MB on disk | Peak MB |\n" + "| --- " * 3 + "|"
    files = [
        (
            f".h5ad, {n:,} cells",
            lambda path, n=n: write_cells(path, n),
            "f.h5ad",
            "50",
            "single-cell",
        )
        for n in (100_000, 500_000)
    ] + [
        (
            f".bed, {n:,} × 100,000",
            lambda path, n=n: write_genotypes(path, n, 100_000),
            "f.bed",
            "4",
            "genotypes",
        )
        for n in (12_000, 60_000)
    ]
    for title, write, name, *how in files:
        if not name.endswith(ending):
            continue
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name))
            done = subprocess.run(
                [sys.executable, "-c", FIT, path, *how], check=True, capture_output=True
            )
            peak = float(done.stdout)
            yield f"| {title} | {path.stat().st_size / 1e6:,.0f} | {peak:,.0f} |"


JOBS = {job.__name__: job for job in (cells, genotypes, climate, row, memory)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(HEADER)
    for name in sys.argv[1:] or JOBS:
        for line in JOBS[name]():
            print(line, flush=True)
