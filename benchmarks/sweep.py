"""Random shapes, spectra, dtypes, memory orders and counts: is the automatic choice a good one?

Set SWEEP_SEED for other cases.
"""

import os
from functools import partial

import numpy as np
import scipy.sparse

import prinax
from benchmarks.data import counts, dense
from benchmarks.fits import error, scikit_learn
from benchmarks.harness import Row, race

SPECTRA = {"steep": 1.5, "slow": 0.3, "noise": None}
SLACK = 1.3  # how much slower than the best of prinax's own routes "auto" may be


def draw(seed):
    """A name, a table and a number of components."""
    random = np.random.default_rng(seed)
    values, aspect = 10 ** random.uniform(5, 7.4), 10 ** random.uniform(-2.5, 3)
    n, d = int((values * aspect) ** 0.5), int((values / aspect) ** 0.5)
    dtype, order = np.dtype(random.choice(["f4", "f8"])), random.choice(["C", "F"])
    count = int(min(10 ** random.uniform(0, 2.2), min(n, d) / 2))
    if random.random() < 0.2:
        n, d, layout = 3 * n, 3 * d, random.choice(["csr", "csc"])
        density = 10 ** random.uniform(-2.5, -1)
        data = counts(n, d, density * n * d, dtype, seed).asformat(layout)
        return f"{n:,} × {d:,} {dtype}, {layout} {density:.1%}, k = {count}", data, count
    spectrum = random.choice(list(SPECTRA))
    data = np.asarray(dense(n, d, dtype, SPECTRA[spectrum], seed), order=order)
    return f"{n:,} × {d:,} {dtype}, {order}, {spectrum}, k = {count}", data, count


def contestants(data, count):
    """Every route of each library, but for those that are hopeless on this shape."""
    n, d = data.shape
    ours = ["auto", "lanczos"] + ["covariance"] * (d <= min(4 * n, 5000))
    ours += ["gram"] * (n <= min(4 * d, 5000))
    theirs = ["arpack"] + ["covariance_eigh"] * (d <= min(4 * n, 3000))
    if not scipy.sparse.issparse(data):
        theirs += ["randomized"] + ["full"] * (n * d * min(n, d) < 2e9)
    return (
        {name: partial(prinax.fit, data, count, solver=name) for name in ours},
        {name: partial(scikit_learn, data, count, name, False) for name in theirs},
    )


def compare(name, data, count):
    ours, theirs = contestants(data, count)
    times, fitted = race(ours | theirs, rounds=3, budget=1)
    exact = prinax.fit(data.astype(np.float64), count).eigenvalues
    bound = 1e-4 if data.dtype == np.float32 else 1e-8
    errors = {peer: error(fitted[peer].explained_variance_, exact) for peer in theirs}
    peer = min(theirs, key=lambda peer: (errors[peer] > bound, times[peer]))
    solver, best = fitted["auto"].solver, min(ours, key=times.get)
    # Where the route is the same, any difference is the machine's noise or the planning.
    behind = times["auto"] / times[best]
    note = f"{solver.name} × {solver.passes}, {behind:.2f}× the time of {best}"
    return Row(
        f"sweep: {name}", times["auto"], peer, times[peer], 1, peer_error=errors[peer],
        note=note + " MISSED" * (behind > SLACK),
    )  # fmt: skip


def sweep():
    first = int(os.environ.get("SWEEP_SEED", 2000))
    for seed in range(first, first + 40):
        yield compare(*draw(seed))


JOBS = [sweep]
