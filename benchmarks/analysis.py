"""The rules for how many, describe, rotations, the bootstrap and feature selection."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import prinax
from benchmarks.data import dense
from benchmarks.harness import Row, race, versus
from prinax.fitting import horn

LOOP = "a loop over scikit-learn"


def frame(n, d):
    return pd.DataFrame(dense(n, d)).add_prefix("v")


def describe():
    """Both fit five components, and give every measure of the variables and the rows."""
    import prince

    def ours(table):
        found = prinax.describe(prinax.fit(table, 5, scale="zscore"), table)
        return found.variables.to_frame(), found.rows.to_frame()

    def peer(table):
        found = prince.PCA(n_components=5, random_state=0).fit(table)
        return (
            found.column_correlations, found.column_cosine_similarities_,
            found.column_contributions_, found.row_coordinates(table),
            found.row_cosine_similarities(table), found.row_contributions_,
        )  # fmt: skip

    for n, d in (41, 10), (20_000, 50), (200_000, 50), (300, 5_000):
        table = frame(n, d)
        job = f"describe, {n:,} × {d:,}"
        yield versus(job, partial(ours, table), "prince", partial(peer, table), 3)
        if n == 200_000:
            same = pl.from_pandas(table)
            yield versus(f"{job}, polars", partial(ours, same), "prince", partial(peer, table), 3)


def bootstrap():
    """The loop aligns only the signs."""

    def peer(data, keep, scale, count):
        random, loadings = np.random.default_rng(0), []
        for _ in range(count):
            rows = data[random.integers(len(data), size=len(data))]
            found = PCA(keep).fit(StandardScaler().fit_transform(rows) if scale else rows)
            loadings.append(found.components_.T * np.sqrt(found.explained_variance_))
            loadings[-1] *= np.sign((loadings[-1] * loadings[0]).sum(axis=0))
        return np.quantile(loadings, [0.025, 0.975], axis=0)

    for n, d, keep, scale in (
        (150, 4, 3, "zscore"), (1_000, 50, 3, None), (2_000, 100, 5, None),
        (2_000, 100, 3, "zscore"), (100_000, 30, 3, "zscore"), (5_000, 300, 3, "zscore"),
        (2_000, 200, 20, None), (100, 2_000, 3, "zscore"),
    ):  # fmt: skip
        data = dense(n, d)
        ours = partial(prinax.bootstrap, data, keep, scale=scale)
        job = f"bootstrap, {n:,} × {d:,}, {keep}, {scale or 'unscaled'}, 1,000 resamples"
        yield versus(job, ours, LOOP, partial(peer, data, keep, scale, 20), 5, times=50)


def parallel_analysis():
    """The loop fits 100 tables of noise, the fewest that people use."""

    def ours(data, scale):
        horn._percentiles.cache_clear()
        return prinax.fit(data, "parallel", scale=scale)

    def peer(data, count):
        random, solver = np.random.default_rng(0), "covariance_eigh" if tall else "full"
        noise = (random.standard_normal(data.shape) for _ in range(count))
        return [PCA(svd_solver=solver).fit(table).explained_variance_ for table in noise]

    for n, d in (150, 4), (300, 20), (1_000, 50), (100_000, 50), (5_000, 500), (100, 5_000):
        data, tall = dense(n, d), n > d
        for scale in "zscore", None:
            job = f"parallel analysis, {n:,} × {d:,}, {scale or 'unscaled'}"
            yield versus(job, partial(ours, data, scale), LOOP, partial(peer, data, 5), 5, times=20)


def selection():
    """Pivoted QR is the usual way to pick columns. It takes the longest, not the most useful."""
    from scipy.linalg import qr

    def pivots(data):
        return qr(data - data.mean(axis=0), mode="r", pivoting=True, overwrite_a=True)[1]

    for n, d in (150, 12), (100_000, 100), (3_000, 1_000), (200, 20_000):
        data = dense(n, d)
        for method in "forward", "pfa":
            ours = partial(prinax.select_features, data, 10, method)
            job = f"select 10 ({method}), {n:,} × {d:,}"
            yield versus(job, ours, "SciPy's pivoted QR", partial(pivots, data))
    series = np.split(dense(100_000, 60), 200)
    yield versus(
        "select 10 (clever), 200 series of 500 × 60",
        partial(prinax.select_features, series, 10, "clever"),
        "scikit-learn's fits alone",
        lambda: [PCA().fit(part) for part in series],
    )


def rotation():
    """statsmodels stops at a gradient of 1e-5, and prinax at 1e-13."""
    from statsmodels.multivariate.factor_rotation import rotate_factors

    for d, count in (10, 3), (200, 10), (2_000, 30):
        model = prinax.fit(dense(2_000, d), count, scale="zscore")
        rows = model.loadings / np.linalg.norm(model.loadings, axis=1, keepdims=True)
        yield versus(
            f"varimax, {d:,} × {count}",
            partial(prinax.rotate, model),
            "statsmodels",
            partial(rotate_factors, rows, "varimax"),
        )


def adequacy():
    def floor(data):
        matrix = np.corrcoef(data, rowvar=False)
        return np.linalg.inv(matrix), np.linalg.slogdet(matrix)

    for n, d in (150, 10), (200_000, 100), (5_000, 1_000):
        data = dense(n, d)
        job, peer = f"adequacy, {n:,} × {d:,}", "NumPy's corrcoef, inv and slogdet"
        yield versus(job, partial(prinax.adequacy, data), peer, partial(floor, data))


def analysis_commands():
    """Whole processes on a CSV, beside the one pass of `prinax fit`."""

    def run(*words):
        subprocess.run([sys.executable, "-m", "prinax", *words], check=True, capture_output=True)

    groups = pl.Series("group", np.array(list("abcdefgh"))[np.arange(200_000) % 8])
    table = pl.DataFrame(dense(200_000, 50)).with_columns(groups)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        table.write_csv(path, float_precision=5)
        floor = race({"fit": partial(run, "fit", path)}, rounds=2)[0]["fit"]
        for command in (
            "how-many",
            "select -n 10",
            "select -n 10 --series group",
            "describe -k 5 --supplementary group --rotate varimax",
            "describe -k 5 --bootstrap",
        ):
            ours = race({"ours": partial(run, *command.split(), path)}, rounds=2)[0]["ours"]
            yield Row(f"prinax {command}, CSV of 200,000 × 50", ours, "prinax fit", floor)


JOBS = [describe, bootstrap, parallel_analysis, selection, rotation, adequacy, analysis_commands]
