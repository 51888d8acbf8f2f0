"""Seeded test data, and its eigenvalues by a route that shares no code with prinax."""

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh


def dense(n, d, dtype=np.float64, decay=0.7, seed=0):
    """Signal with deviations √d · i^−decay (none for None), unit noise, and means within ±5."""
    random = np.random.default_rng(seed)
    rank = 0 if decay is None else min(n, d, 200)
    axes = np.linalg.qr(random.standard_normal((d, rank)))[0].T
    axes *= (np.sqrt(d) * np.arange(1.0, rank + 1) ** -(decay or 0))[:, None]
    means, data = random.uniform(-5, 5, d), np.empty((n, d), dtype)
    step = max(1, 4_000_000 // d)
    for start in range(0, n, step):
        rows = min(step, n - start)
        noise = random.standard_normal((rows, d), np.float32)
        data[start : start + rows] = random.standard_normal((rows, rank)) @ axes + noise + means
    return data


def counts(n, d, stored, dtype=np.float32, seed=0):
    """Like single-cell data: log1p of counts from 40 unequal clusters; heavy-tailed columns."""
    random = np.random.default_rng(seed)
    rates = random.lognormal(0, 1.5, d) * random.lognormal(0, 0.7, (40, d))
    sizes = random.dirichlet(np.full(40, 2.0))
    for _ in range(30):
        rates *= stored / (n * (sizes @ -np.expm1(-rates)).sum())
    clusters, step = random.choice(40, n, p=sizes), max(1, 4_000_000 // d)
    parts = [
        scipy.sparse.csr_array(random.poisson(rates[clusters[start : start + step]]).astype(dtype))
        for start in range(0, n, step)
    ]
    return scipy.sparse.vstack(parts, format="csr").log1p()


def exact_eigenvalues(data, count, zscore=False):
    """In float64, from explicitly centred rows. Squaring is harmless on these mild spectra."""
    n, d = data.shape
    if scipy.sparse.issparse(data):
        data = data.astype(np.float64)
        mean = data.mean(axis=0)
        product = LinearOperator(
            (d, d), lambda v: data.T @ (data @ v) - n * mean * (mean @ v), dtype=float
        )
        return eigsh(product, count, tol=1e-10, return_eigenvectors=False)[::-1] / (n - 1)
    centred = data - data[0].astype(np.float64)
    centred -= centred.mean(axis=0)
    if zscore:
        centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / (n - 1))
    matrix = centred.T @ centred if d <= n else centred @ centred.T
    return scipy.linalg.eigvalsh(matrix, overwrite_a=True)[::-1][:count] / (n - 1)
