"""Mixed tables, kernel PCA and sparse loadings beside their peers: python -m benchmarks.family."""

import sys
import time
import warnings
from itertools import combinations, product

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.decomposition import KernelPCA, SparsePCA
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_info

import prinax
from benchmarks.harness import HEADER, Row, race


def signal(n, d, seed=0):
    """Rank 150 with deviations √d · i^−0.8, unit noise, and column means from −4 to 9."""
    random, rank = np.random.default_rng(seed), min(d, 150)
    axes = np.linalg.qr(random.standard_normal((d, rank)))[0].T
    strong = random.standard_normal((n, rank)) * np.sqrt(d) * np.arange(1.0, rank + 1) ** -0.8
    return strong @ axes + random.standard_normal((n, d)) + np.linspace(-4, 9, d)


def worst(values, reference):
    return float(np.abs(np.asarray(values) / reference - 1).max())


def kernel():
    rows, job = signal(12_000, 40), "kernel, RBF, 12,000 × 40, 8"
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    peer = KernelPCA(8, kernel="rbf", eigen_solver="arpack", random_state=0)
    fits = {"prinax": lambda: prinax.fit(rows, 8, kind="kernel"), "peer": lambda: peer.fit(rows)}
    best, found = race(fits, rounds=3, budget=3)
    model, name = found["prinax"], "scikit-learn, ARPACK"
    error = worst(model.eigenvalues * (len(rows) - 1), peer.eigenvalues_)
    note = f"{model.solver.passes} passes"
    yield Row(f"{job}: fit", best["prinax"], name, best["peer"], 5, error, note=note)
    runs = {"prinax": lambda: model.transform(rows), "peer": lambda: peer.transform(rows)}
    best, found = race(runs, rounds=3, budget=3)
    error = np.abs(found["prinax"] - found["peer"]).max() / np.abs(found["peer"]).max()
    yield Row(f"{job}: transform", best["prinax"], name, best["peer"], 5, error)


def large_kernel():
    """No peer holds this kernel, so the exact fit stands beside its own approximation."""
    rows = signal(100_000, 40)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    found, seconds = [], []
    for kind in "kernel", "kernel:landmarks=1000":
        began = time.perf_counter()
        found.append(prinax.fit(rows, 8, kind=kind))
        seconds.append(time.perf_counter() - began)
    error = worst(found[1].eigenvalues, found[0].eigenvalues)
    job, peer = "kernel, RBF, 100,000 × 40, 8: fit", "1,000 landmarks"
    note = f"{found[0].solver.passes} passes; run it alone under time -v for its peak memory"
    yield Row(job, seconds[0], peer, seconds[1], peer_error=error, note=note)


def adjusted_share(rows, components):
    centred = rows - rows.mean(axis=0)
    scores = centred @ (components.T / np.linalg.norm(components, axis=1))
    return (np.linalg.qr(scores)[1].diagonal() ** 2).sum() / (centred**2).sum()


def sparse_loadings():
    rows = signal(2_000, 200)
    peer = SparsePCA(6, alpha=8, method="cd", random_state=0)
    counts = np.count_nonzero(peer.fit(rows).components_, axis=1)
    kind = prinax.kinds.Sparse(counts)
    fits = {"prinax": lambda: prinax.fit(rows, 6, kind=kind), "peer": lambda: peer.fit(rows)}
    best, found = race(fits, rounds=3, budget=3)
    ours, theirs = (adjusted_share(rows, x) for x in (found["prinax"].components, peer.components_))
    note = f"{counts.min()} to {counts.max()} weights; explains {ours:.1%}, the peer {theirs:.1%}"
    job = "sparse loadings, 2,000 × 200, 6"
    yield Row(job, best["prinax"], "scikit-learn, cd", best["peer"], 20, note=note)


def sparse_search():
    """How good the search is: against every subset, and against scikit-learn at its counts."""
    random, best, ratios = np.random.default_rng(0), 0, []
    for count in [2, 3, 4, 5] * 25:
        rows = random.normal(size=(30, 3)) @ random.normal(size=(3, 14)) * random.random()
        rows = scale(rows + random.normal(size=(30, 14)))
        subsets = np.array(list(combinations(range(14), count)))
        most = np.linalg.eigvalsh(np.cov(rows.T)[subsets[:, :, None], subsets[:, None]]).max()
        best += prinax.fit(rows, 1, kind=f"sparse:{count}").eigenvalues[0] > most * (1 - 1e-9)
    yield f"The first component is the best of all subsets in {best} of 100 tables."
    loaders = load_iris, load_wine, load_diabetes, load_breast_cancer
    for load, count, alpha in product(loaders, [2, 3, 4], [1, 2, 4, 6, 8]):
        rows = scale(load().data)
        theirs = SparsePCA(count, alpha=alpha, method="cd", random_state=0).fit(rows).components_
        theirs = theirs[theirs.any(axis=1)]
        ours = prinax.fit(rows, kind=prinax.kinds.Sparse(np.count_nonzero(theirs, axis=1)))
        ratios.append(ours.explained_variance_ratio.sum() / adjusted_share(rows, theirs))
    fewer = sum(ratio < 1 - 1e-9 for ratio in ratios)
    yield (
        f"Variance over scikit-learn's: under 1 in {fewer} of {len(ratios)} fits, "
        f"least {min(ratios):.3f}, median {np.median(ratios):.3f}."
    )


def mixed_table():
    import pandas as pd
    import prince

    rows = signal(200_000, 25)
    table = pd.DataFrame(rows[:, :10]).add_prefix("x")
    words = np.array([f"level {letter}" for letter in "abcdefgh"])
    for at, column in enumerate(rows[:, 10:].T):
        table[f"f{at}"] = words[np.searchsorted(np.quantile(column, np.arange(1, 8) / 8), column)]
    factors = table.astype(dict.fromkeys(table.columns[10:], "category"))
    for stored, data in ("text", table), ("pandas categories", factors):
        fits = {
            "prinax": lambda data=data: prinax.fit(data, 5, categorical=True, scale="zscore"),
            "peer": lambda data=data: prince.FAMD(n_components=5, random_state=0).fit(data),
        }
        best, _ = race(fits, rounds=3, budget=3)
        job = f"mixed table, 200,000 × (10 + 15 × 8 levels as {stored}), 5"
        yield Row(job, best["prinax"], "prince FAMD", best["peer"], 15)


JOBS = [mixed_table, kernel, sparse_loadings, large_kernel]

if __name__ == "__main__":
    warnings.simplefilter("ignore", prinax.Notice)
    print("BLAS kernel:", *{x.get("architecture") for x in threadpool_info()} - {None})
    print(HEADER)
    for job in *JOBS, sparse_search:
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            for row in job():
                print(row, flush=True)
