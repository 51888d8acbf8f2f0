"""Files: a CSV to a model, the command as a whole process, and memory on files of any size.

`python -m benchmarks.files [GB]` measures the last on a CSV of that size (4 unless told).
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import prinax
from benchmarks.data import dense, exact_eigenvalues
from benchmarks.harness import Row, race

PRINAX = [sys.executable, "-m", "prinax"]
PEER_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
steps = make_pipeline(StandardScaler(), PCA(0.9)).set_output(transform="pandas")
steps.fit_transform(pd.read_csv(sys.argv[1], sep=";")).to_csv("scores.csv", index=False)
with open("model", "wb") as file:
    pickle.dump(steps, file)
"""
# A child's peak starts from its parent's, so a small process in between does the measuring.
PEAK_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6)
"""


def pandas_then_scikit_learn(path, keep):
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    solver = PCA(keep, svd_solver="arpack" if path.stem == "wide" else "covariance_eigh")
    return make_pipeline(StandardScaler(), solver).fit(pd.read_csv(path))[-1]


def csv_row(job, name, n, d, target):
    data = dense(n, d).round(5)
    exact = exact_eigenvalues(data, 10, zscore=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.csv")
        pl.DataFrame(data).write_csv(path, float_precision=5)
        del data
        times, fitted = race(
            {
                "prinax": partial(prinax.fit, path, 10, scale="zscore"),
                "peer": partial(pandas_then_scikit_learn, path, 10),
            }
        )
        note = f"{n:,} × {d:,}, {path.stat().st_size / 1e6:.0f} MB"
    ours, peer = fitted["prinax"].eigenvalues, fitted["peer"].explained_variance_ * (n - 1) / n
    errors = (float(np.abs(values / exact - 1).max()) for values in (ours, peer))
    return Row(
        job, times["prinax"], "pandas, scikit-learn", times["peer"], target, *errors, note=note
    )


def csv_to_model():
    yield csv_row("CSV to model, z-scored", "tall", 1_000_000, 50, 2)


def wide_csv_to_model():
    yield csv_row("wide CSV to model, z-scored", "wide", 500, 20_000, None)


def whole_command(path=None):
    """A table of the wine data's size and form, or the file at `path`, from start to exit."""
    with tempfile.TemporaryDirectory() as folder:
        if path is None:
            path = Path(folder, "wine.csv")
            pl.DataFrame(dense(1599, 12).round(2)).write_csv(path, separator=";")
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        ours = [*PRINAX, "fit", path, "--scores", "scores.csv", "--model", "model"]
        peer = [sys.executable, "-c", PEER_SCRIPT, path]
        times, _ = race({"prinax": partial(run, ours), "peer": partial(run, peer)}, budget=8)
    yield Row("command, whole process", times["prinax"], "pandas, scikit-learn", times["peer"], 2)


JOBS = [csv_to_model, wide_csv_to_model, whole_command]


def write_large(folder, gigabytes):
    """The same labelled rows as CSV and as Parquet: a block of 100,000 × 50, repeated."""
    block = pl.DataFrame(dense(100_000, 50).round(5))
    block = block.insert_column(0, pl.Series("name", [f"row {i}" for i in range(len(block))]))
    text = block.write_csv(include_header=False, float_precision=5).encode()
    repeats = max(1, round(gigabytes * 1e9 / len(text)))
    paths = Path(folder, f"{gigabytes:g}.csv"), Path(folder, f"{gigabytes:g}.parquet")
    with paths[0].open("wb") as file:
        file.write(block.clear().write_csv().encode())
        file.writelines([text] * repeats)
    pl.concat([block.lazy()] * repeats).sink_parquet(paths[1])
    return paths


def seconds_and_megabytes(*arguments, threads=None):
    """The time and the peak resident memory of one run of the command."""
    environment = os.environ | ({"POLARS_MAX_THREADS": str(threads)} if threads else {})
    began = time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-c", PEAK_SCRIPT, *PRINAX, *arguments],
        env=environment, check=True, capture_output=True,
    )  # fmt: skip
    return time.perf_counter() - began, float(ran.stdout)


def size_rows(path, threads):
    model, scores = path.with_name("model"), path.with_name(f"scores{path.suffix}")
    runs = (["fit", path, "-k", "10", "--model", model], ["transform", model, path, "-o", scores])
    for arguments in runs:
        seconds, peak = seconds_and_megabytes(*arguments, threads=threads)
        cells = path.name, arguments[0], threads or "default", f"{seconds:.1f}", f"{peak:.0f}"
        yield "| " + " | ".join(map(str, cells)) + " |"


def main(gigabytes=4):
    print(
        "| File, by its GB as CSV | Command | polars threads | Seconds | Peak MB |\n"
        + "| --- " * 5
        + "|"
    )
    for size in (float(gigabytes) / 10, float(gigabytes)):
        with tempfile.TemporaryDirectory() as folder:
            for path in write_large(folder, size):
                for threads in (None, 16):
                    print(*size_rows(path, threads), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
