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
PEER = "pandas, scikit-learn"
PEER_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
steps = make_pipeline(StandardScaler(), PCA(0.9)).set_output(transform="pandas")
frame = pd.read_csv(sys.argv[1], sep=";")
if sys.argv[2:]:
    steps.fit_transform(frame).to_csv(sys.argv[2], index=False)
else:
    steps.fit(frame)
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


def pandas_then_scikit_learn(path, transpose):
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    frame = frame.T if transpose else frame
    solver = PCA(10, svd_solver="arpack" if len(frame) < frame.shape[1] else "covariance_eigh")
    return make_pipeline(StandardScaler(), solver).fit(frame)[-1]


def save(data, path, separator=","):
    if path.suffix == ".parquet":
        pl.DataFrame(data).write_parquet(path)
    else:
        pl.DataFrame(data).write_csv(path, separator=separator, float_precision=5)


def file_row(job, name, n, d, target=None, transpose=False):
    data = dense(n, d).round(5)
    exact = exact_eigenvalues(data, 10, zscore=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        save(data.T if transpose else data, path)
        del data
        times, fitted = race(
            {
                "prinax": lambda: prinax.fit(
                    prinax.read(path, transpose=transpose), 10, scale="zscore"
                ),
                "peer": partial(pandas_then_scikit_learn, path, transpose),
            }
        )
        note = f"{n:,} × {d:,}, {path.stat().st_size / 1e6:.0f} MB"
    ours, peer = fitted["prinax"].eigenvalues, fitted["peer"].explained_variance_ * (n - 1) / n
    errors = (float(np.abs(values / exact - 1).max()) for values in (ours, peer))
    return Row(job, times["prinax"], PEER, times["peer"], target, *errors, note=note)


def csv_to_model():
    yield file_row("CSV to model, z-scored", "tall.csv", 1_000_000, 50, 2)


def other_files_to_model():
    yield file_row("Parquet to model, z-scored", "tall.parquet", 1_000_000, 50)
    yield file_row("wide CSV to model, z-scored", "wide.csv", 500, 20_000)
    yield file_row("transposed CSV to model, z-scored", "genes.csv", 500, 20_000, transpose=True)


def command_row(job, data, *scores):
    """Whole processes, from start to exit. Each saves its model, and its `scores` if named."""
    with tempfile.TemporaryDirectory() as folder:
        save(data, Path(folder, "data.csv"), separator=";")
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        ours = [*PRINAX, "fit", "data.csv", "--model", "model", *(f"--scores={s}" for s in scores)]
        peer = [sys.executable, "-c", PEER_SCRIPT, "data.csv", *scores]
        times, _ = race({"prinax": partial(run, ours), "peer": partial(run, peer)}, budget=8)
    note = "{:,} × {:,}, whole process".format(*data.shape)
    return Row(job, times["prinax"], PEER, times["peer"], 2, note=note)


def commands():
    # The first has the size and form of the wine quality data.
    yield command_row("command: small CSV to model and scores", dense(1599, 12), "scores.csv")
    yield command_row("command: CSV to model, z-scored", dense(1_000_000, 50))


JOBS = [csv_to_model, other_files_to_model, commands]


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
    runs = (
        ["fit", path, "-k", "10", "--model", model],
        ["transform", model, path, "-o", scores],
        ["reconstruct", model, scores, "-o", os.devnull],
    )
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
