"""Seeded test data, and its eigenvalues by a route that shares no code with prinax."""

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh


def dense(n, d, dtype=np.float64, decay=0.7, seed=0, rank=200, means=(-5, 5)):
    """Signal with deviations √d · i^−decay (none for None), unit noise, and uniform means."""
    random = np.random.default_rng(seed)
    rank = 0 if decay is None else min(n, d, rank)
    axes = np.linalg.qr(random.standard_normal((d, rank)))[0].T
    axes *= (np.sqrt(d) * np.arange(1.0, rank + 1) ** -(decay or 0))[:, None]
    means, data = random.uniform(*means, d), np.empty((n, d), dtype)
    step = max(1, 4_000_000 // d)
    for start in range(0, n, step):
        rows = min(step, n - start)
        noise = random.standard_normal((rows, d), np.float32)
        data[start : start + rows] = random.standard_normal((rows, rank)) @ axes + noise + means
    return data


def typical(n, d, dtype, counts=False, seed=0):
    """The everyday table. Integers spread it over their range, and `counts` draws from it."""
    dtype = np.dtype(dtype)
    data = dense(n, d, np.result_type(dtype, np.float32), 0.8, seed, rank=150, means=(-4, 9))
    if counts:
        data = np.random.default_rng(seed).poisson(np.exp(data / 4))
    elif dtype.kind == "u":
        # Bytes fill their range, and wider integers the 12 bits of a sensor.
        top = 255 if dtype.itemsize == 1 else 4095
        data = np.clip(np.rint((data + 10) * (top / 25)), 0, top)
    return data.astype(dtype, copy=False)


def photo_patches(n, side, dtype, seed=0):
    """Real data: square patches of three of scikit-image's colour photographs."""
    import skimage.data
    from sklearn.feature_extraction.image import extract_patches_2d

    photos = skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()
    parts = [
        extract_patches_2d(photo, (side, side), max_patches=-(-n // 3), random_state=seed)
        for photo in photos
    ]
    rows = np.concatenate(parts).reshape(-1, 3 * side**2)[:n]
    return (rows if np.dtype(dtype).kind == "u" else rows / np.float32(255)).astype(dtype)


def faces():
    """Real data: scikit-image's 200 crops of 25 × 25 from Labeled Faces in the Wild."""
    import skimage.data

    return skimage.data.lfw_subset().reshape(200, -1)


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
