"""Outliers, learning a monitor and checking rows, beside the same steps on scikit-learn."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import prinax
from benchmarks.data import counts, dense
from benchmarks.harness import Row, race, versus

PEER = "scikit-learn, NumPy"


def peer_fit(data, keep, solver, zscore):
    scaler = StandardScaler() if zscore else "passthrough"
    return make_pipeline(scaler, PCA(keep, svd_solver=solver, random_state=0)).fit(data)


def peer_distances(steps, data):
    """T² and Q the quickest way, with Q as a difference of squares, and without limits or blame."""
    pca = steps[-1]
    rows = data if steps[0] == "passthrough" else steps[0].transform(data)
    scores = np.asarray(pca.transform(rows))
    if scipy.sparse.issparse(rows):
        lengths = rows.power(2).sum(axis=1) - 2 * (rows @ pca.mean_) + pca.mean_ @ pca.mean_
    else:
        centred = np.asarray(rows) - pca.mean_
        lengths = np.vecdot(centred, centred)
    return scores**2 @ (1 / pca.explained_variance_), lengths - np.vecdot(scores, scores)


def peer_limits(data, fit):
    held_out = [peer_distances(fit(data[rest]), data[own]) for rest, own in KFold(10).split(data)]
    return fit(data), np.quantile(np.hstack(held_out), 0.99, axis=1)


def screening_rows(job, data, keep, solver="covariance_eigh", zscore=False):
    scale, fit = (
        "zscore" if zscore else None,
        partial(peer_fit, keep=keep, solver=solver, zscore=zscore),
    )
    yield versus(
        f"outliers, classical, {job}",
        lambda: prinax.outliers(data, keep, scale=scale, kind="classical"),
        PEER,
        lambda: peer_distances(fit(data), data),
    )
    monitor, steps = prinax.monitor(data, keep, limits="theory", scale=scale), fit(data)
    yield versus(
        f"check, {job}", lambda: monitor.check(data), PEER, lambda: peer_distances(steps, data)
    )


def monitor_row(job, data, keep, solver="covariance_eigh"):
    fit = partial(peer_fit, keep=keep, solver=solver, zscore=True)
    return versus(
        f"monitor, {job}",
        lambda: prinax.monitor(data, keep, scale="zscore"),
        "a loop over scikit-learn",
        lambda: peer_limits(data, fit),
    )


def tall_screening():
    data = dense(1_000_000, 100)
    yield from screening_rows("tall", data, 10)
    yield from screening_rows("tall, z-scored", data, 10, zscore=True)


def table_screening():
    frame = pd.DataFrame(dense(300_000, 50)).add_prefix("x")
    yield from screening_rows("pandas 300,000 × 50, z-scored", frame, 10, zscore=True)
    yield from screening_rows("500 × 52, z-scored", dense(500, 52), 11, zscore=True)


def wide_screening():
    yield from screening_rows("images", dense(70_000, 784, np.float32), 50)
    yield from screening_rows("wide", dense(500, 100_000), 10, "arpack")


def sparse_screening():
    yield from screening_rows("sparse 20,000 × 5,000", counts(20_000, 5_000, 5e6), 20, "arpack")


def learning():
    yield monitor_row("500 × 52", dense(500, 52), 11)
    yield monitor_row("200,000 × 100", dense(200_000, 100), 10)
    yield monitor_row("200 × 10,000", dense(200, 10_000), 5, "arpack")


def one_row():
    data = dense(500, 52)
    monitor, steps = prinax.monitor(data, 11, scale="zscore"), peer_fit(data, 11, "auto", True)
    yield versus(
        "check, one row",
        lambda: monitor.check(data[:1]),
        PEER,
        lambda: peer_distances(steps, data[:1]),
    )


RRCOV = """
suppressMessages(library(rrcov))
x <- matrix(readBin("rows", "double", 1e6), ncol = 100, byrow = TRUE)
cat(min(replicate(3, system.time(PcaHubert(x, k = 5))[["elapsed"]])))
"""


def robust():
    """The first row needs R with rrcov, which times itself."""
    data = dense(10_000, 100)
    data[::10] += 10 * np.random.default_rng(1).standard_normal((1000, 100))
    ours = race({"prinax": lambda: prinax.fit(data, 5, kind="robust")})[0]["prinax"]
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            data.tofile(Path(folder, "rows"))
            peer = float(subprocess.check_output(["Rscript", "-e", RRCOV], cwd=folder))
        yield Row("robust, 10,000 × 100", ours, "rrcov's PcaHubert", peer, 10)
    for width in 10, 30, 100:
        data = dense(1_000_000, width)
        screen, fit = (partial(function, data, 5) for function in (prinax.outliers, prinax.fit))
        yield versus(f"outliers, 1,000,000 × {width}", screen, "prinax.fit", fit, 0.25)


def checking_a_file():
    """The floor is the same command's transform, which reads and writes as much."""
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(dense(500_000, 50)).write_csv(Path(folder, "in.csv"), float_precision=5)

        def run(*words):
            command = [sys.executable, "-m", "prinax", *words]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        run("monitor", "in.csv", "-k", "5", "-o", "monitor")
        commands = {
            name: partial(run, name, "monitor", "in.csv", "-o", "out.csv")
            for name in ("check", "transform")
        }
        times, _ = race(commands, rounds=3)
    yield Row("prinax check, 210 MB CSV", times["check"], "prinax transform", times["transform"])


JOBS = [
    tall_screening, table_screening, wide_screening, sparse_screening, learning, one_row,
    checking_a_file, robust,
]  # fmt: skip
