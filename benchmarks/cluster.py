"""Dask: beside dask-ml, and the cost of a fit beside its formula.

`python -m benchmarks.cluster` measures the cost on two worker processes.
"""

import pickle
import tempfile
import tracemalloc
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, wait
from threadpoolctl import threadpool_limits

import prinax
from benchmarks.data import dense, exact_eigenvalues
from benchmarks.harness import Row, race
from prinax.storage.dask.files import local_cluster

WORKERS = 2


def beside_dask_ml(job, lazy, exact, target):
    """The peer is dask-ml's fastest solver that is exact."""
    from dask_ml.decomposition import PCA

    solvers = ["tsqr", "randomized"]
    times, values = race(
        {"prinax": lambda: prinax.fit(lazy, 10).eigenvalues}
        | {
            name: lambda name=name: (
                PCA(10, svd_solver=name, random_state=0).fit(lazy).explained_variance_
            )
            for name in solvers
        },
        budget=3,
    )
    errors = {name: float(np.abs(found / exact - 1).max()) for name, found in values.items()}
    peer, other = sorted(solvers, key=lambda name: (errors[name] > 1e-8, times[name]))
    yield Row(
        job, times["prinax"], f"dask-ml, {peer}", times[peer], target, errors["prinax"],
        errors[peer], note=f"{other}: {times[other]:.3g} s, error {errors[other]:.0e}",
    )  # fmt: skip


def on_threads():
    data = dense(1_000_000, 100)
    exact, lazy = exact_eigenvalues(data, 10), da.from_array(data, (50_000, -1), name=False)
    yield from beside_dask_ml("Dask", lazy, exact, 15)
    model = prinax.fit(lazy, 10)
    times, _ = race({
        "prinax": lambda: model.transform(lazy).compute(),
        "peer": lambda: ((lazy - model.mean) @ model.components.T).compute(),
    })  # fmt: skip
    yield Row("Dask: transform", times["prinax"], "dask.array", times["peer"], 1)


def from_files(paths, shape):
    """A Dask array whose chunks the workers read themselves."""
    return da.concatenate(
        [da.from_delayed(dask.delayed(np.load)(path), shape, float) for path in paths]
    )


def on_workers():
    data = dense(1_000_000, 100)
    exact = exact_eigenvalues(data, 10)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(20)]
        list(map(np.save, paths, np.split(data, 20)))
        del data
        with local_cluster(WORKERS) as cluster, Client(cluster):
            lazy = from_files(paths, (50_000, 100)).persist()
            wait(lazy)
            yield from beside_dask_ml("Dask, two worker processes", lazy, exact, 15)


def parquet_frame():
    """The floor is Dask's own reading of the files."""
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(np.split(dense(1_000_000, 50), 20)):
            pd.DataFrame(part).add_prefix("x").to_parquet(Path(folder, f"{number}.parquet"))
        frame = dd.read_parquet(folder)
        times, _ = race({
            "prinax": lambda: prinax.fit(frame, 10, scale="zscore"),
            "floor": lambda: frame.map_partitions(len).compute(),
        })  # fmt: skip
    yield Row("Dask frame from Parquet", times["prinax"], "reading alone", times["floor"])


JOBS = [on_threads, on_workers, parquet_frame]


def measured_cost(client, lazy):
    """What a fit of five components takes, and the name of its solver."""
    received = []

    def get(*arguments, **keywords):
        result = client.get(*arguments, **keywords)
        received.append(len(pickle.dumps(result)))
        return result

    def sent():
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(totals.values())

    # The first of these fits also pays for the workers' imports.
    seconds = race({"fit": lambda: prinax.fit(lazy, 5)}, rounds=2, budget=10)[0]["fit"]
    client.run(tracemalloc.start)
    with dask.config.set(scheduler=get):
        before, model = sent(), prinax.fit(lazy, 5)
    peak = max(peak for _, peak in client.run(tracemalloc.get_traced_memory).values())
    client.run(tracemalloc.stop)
    sizes = np.array([sent() - before, sum(received), peak]) / 1e6
    return [len(received), *sizes, seconds], model.solver


def predicted_cost(path, parts, solver):
    """The formulas of docs/cluster.md. The time is a chunk's, read and multiplied on one core."""
    chunk, tall = np.load(path), solver.name == "covariance"
    width, passes = chunk.shape[1], solver.passes
    result, vectors = 8 * width * (width if tall else 16) / 1e6, np.ones((width, 16))
    with threadpool_limits(1):
        times, _ = race({
            "read": lambda: np.load(path),
            "multiply": lambda: chunk.T @ (chunk if tall else chunk @ vectors),
        })  # fmt: skip
    between = passes * (parts - 1 + WORKERS * (not tall)) * result
    memory = chunk.nbytes / 1e6 + (8 + 2 * np.log2(parts)) * result
    seconds = passes * parts * sum(times.values()) / WORKERS
    return [passes, between, passes * result, memory, seconds]


def main():
    print("Each cell is formula / measured.\n")
    titles = "Table", "Passes", "MB between workers", "MB to client", "Worker's peak MB", "Seconds"
    print("| " + " | ".join(titles) + " |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, local_cluster(WORKERS) as cluster:
        path, client = Path(folder, "chunk.npy"), Client(cluster)
        for rows, width, parts in (8_000, 1_000, 10), (8_000, 1_000, 100), (400, 20_000, 10):
            np.save(path, dense(rows, width))
            cost, solver = measured_cost(client, from_files([path] * parts, (rows, width)))
            pairs = zip(predicted_cost(path, parts, solver), cost, strict=True)
            cells = (f"{formula:.3g} / {found:.3g}" for formula, found in pairs)
            print(f"| {rows * parts:,} × {width:,}, {parts} chunks", *cells, "", sep=" | ")
        client.close()


if __name__ == "__main__":
    main()
