"""The jobs that people run every day, from data to scores, beside scikit-learn.

`fresh` draws other shapes, dtypes and counts. Set FRESH_SEED for another set.
"""

import os
from functools import partial
from statistics import geometric_mean

import numpy as np
from sklearn.decomposition import PCA

import prinax
from benchmarks.data import exact_eigenvalues, faces, photo_patches, typical
from benchmarks.fits import error
from benchmarks.harness import Row, race

PEER_ERROR = 1e-3  # people compare with what they run today, even where it is less exact

# The job, a function for its table, the components, and the target.
TABLES = [
    ("embeddings", partial(typical, 200_000, 384, "f4"), 128, 1.3),
    ("embeddings", partial(typical, 100_000, 768, "f4"), 256, 1.3),
    ("embeddings", partial(typical, 50_000, 1_536, "f4"), 256, 1.3),
    ("embeddings", partial(typical, 100_000, 768, "f2"), 128, 3),
    ("real photo patches", partial(photo_patches, 80_000, 16, "f4"), 50, 1.5),
    ("real photo patches", partial(photo_patches, 80_000, 16, "f4"), 0.99, 1.5),
    ("real photo patches", partial(photo_patches, 80_000, 16, "u1"), 50, None),
    ("images", partial(typical, 60_000, 784, "f4"), None, 1.1),
    ("images", partial(typical, 60_000, 784, "u1"), 50, 2.5),
    ("images", partial(typical, 60_000, 784, "u1"), 0.95, 1.8),
    ("spectral cube", partial(typical, 1_000_000, 200, "u2"), 10, 2.5),
    ("cell counts", partial(typical, 50_000, 2_000, "f4", counts=True), 50, 2),
    ("cell counts", partial(typical, 3_000, 2_000, "f4", counts=True), 50, 1.2),
    ("faces", partial(typical, 400, 4_096, "f4"), 150, 2),
    ("faces", partial(typical, 1_288, 1_850, "f4"), 150, 1.5),
    ("real faces", faces, 50, None),
    ("all components", partial(typical, 5_000, 500, "f8"), None, 1.1),
    ("small", partial(typical, 1_797, 64, "f8"), 10, 1.3),
    ("small", partial(typical, 10_000, 30, "f8"), None, 1.3),
]


def peer_solvers(n, d, keep):
    """Every solver of scikit-learn that takes this request and is not hopeless on this shape."""
    solvers = ["covariance_eigh"] * (d <= min(4 * n, 3000)) + ["full"] * (n * d * min(n, d) < 5e9)
    if isinstance(keep, int) and keep < min(n, d) and (n < 50 * d or keep <= 10):
        solvers += ["arpack", "randomized"]
    return solvers or ["auto"]


def compare(job, data, keep, target):
    n, d = data.shape
    estimators = {
        name: PCA(keep, svd_solver=name, random_state=0) for name in peer_solvers(n, d, keep)
    }
    estimators["prinax"] = prinax.PCA(keep)
    times, _ = race({name: partial(each.fit_transform, data) for name, each in estimators.items()})
    model = estimators.pop("prinax").model_
    exact = exact_eigenvalues(data, min(n - 1, d))
    errors = {
        name: error(each.explained_variance_[: n - 1], exact) for name, each in estimators.items()
    }
    # Where no solver comes that close, the most exact one stands in.
    bound = max(PEER_ERROR, 2 * min(errors.values()))
    peer = min(errors, key=lambda name: (errors[name] > bound, times[name]))
    count = f"{keep:.0%} ({model.n_components})" if isinstance(keep, float) else keep or "all"
    return Row(
        f"{job}, {n:,} × {d:,} {data.dtype}, {count}", times["prinax"], peer, times[peer], target,
        error(model.eigenvalues[: n - 1], exact), errors[peer],
        note=f"{model.solver.name} × {model.solver.passes}",
    )  # fmt: skip


def with_summary(title, tables):
    rows = []
    for job, make, keep, target in tables:
        rows.append(compare(job, make(), keep, target))
        yield rows[-1]
    ours, peer = (geometric_mean(getattr(row, side) for row in rows) for side in ("ours", "peer"))
    slower = sum(row.peer < row.ours for row in rows)
    yield Row(f"{title}: geometric mean", ours, "", peer, 2, note=f"slower on {slower}")


def draw(seed):
    """A job like those above: mostly tall, of any dtype, with a count, a fraction or all."""
    random = np.random.default_rng(seed)
    values, aspect = 10 ** random.uniform(5, 8), 10 ** random.uniform(-1.3, 3.3)
    n, d = int((values * aspect) ** 0.5), int((values / aspect) ** 0.5)
    if min(n, d) > 2_500:
        n, d = int(values / 2_500), 2_500
    dtype = random.choice(["f4", "f4", "f4", "f8", "f8", "f2", "u1", "u2"])
    count = int(min(10 ** random.uniform(0.3, 2.5), min(n, d) / 2))
    keep = [count, count, count, float(random.choice([0.8, 0.9, 0.95])), None][random.integers(5)]
    if random.random() < 0.2 and n > d > 48:
        return (
            "real photo patches",
            partial(photo_patches, n, int((d / 3) ** 0.5), dtype, seed),
            keep,
            1,
        )
    return "drawn", partial(typical, n, d, dtype, seed=seed), keep, 1


def tuned():
    yield from with_summary("everyday jobs", TABLES)


def fresh():
    first = int(os.environ.get("FRESH_SEED", 9100))
    yield from with_summary("fresh jobs", map(draw, range(first, first + 24)))


JOBS = [tuned, fresh]
