"""What the tests check against: a float64 SVD, and values from R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
DATA_SETS = ["iris", "decathlon", "usarrests", "airquality"]
WORKED = np.array([(2, 1, 1), (3, 4, 1), (5, 3, 4), (2, 4, 2)])


def from_r(name):
    """A data set's active variables on its complete rows, and R's results for them."""
    values = json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())
    return pd.read_csv(EXAMPLES / f"{name}.csv")[values["variables"]].dropna(), values


def signed_like(columns, reference):
    """These columns, each with the sign that agrees with the reference's."""
    columns = np.asarray(columns)
    return columns * np.sign((columns * np.asarray(reference)).sum(axis=0))


def scaled_table(data, scale=None):
    rows = np.asarray(data, np.float64)
    rows = rows - rows[0]
    rows -= rows.mean(axis=0)
    std = rows.std(axis=0, ddof=1)
    divisor = {None: 1, "zscore": std, "pareto": np.sqrt(std), "minmax": np.ptp(rows, axis=0)}
    return rows / np.where(std > 0, divisor[scale], 1)


def svd(data, scale=None):
    """Eigenvalues, and components signed by the rule."""
    rows = scaled_table(data, scale)
    _, singular, components = np.linalg.svd(rows, full_matrices=False)
    for component in components:
        largest = np.abs(component).max()
        component *= np.sign(next(w for w in component if abs(w) >= 0.9999 * largest))
    return singular**2 / (len(rows) - 1), components


def assert_exact(model, data, scale=None):
    """The promises on eigenvalues and signs, for a model of this dense data."""
    values, components = svd(data, scale)
    count, narrow = model.n_components, np.asarray(data).dtype in ("f2", "f4")
    allowed = (1e-4 if narrow else 1e-8) * np.maximum(values[:count], 1e-12 * values[0])
    np.testing.assert_array_less(np.abs(model.eigenvalues - values[:count]), allowed)
    gaps = np.abs(np.diff(np.concatenate([[np.inf], values, [-np.inf]])))
    distinct = (np.minimum(gaps[:-1], gaps[1:]) > 1e-4 * values) & (values > 1e-12 * values[0])
    agreement = (model.components * components[:count]).sum(axis=1)[distinct[:count]]
    np.testing.assert_allclose(agreement, 1, rtol=0, atol=1e-4 if narrow else 1e-8)
    products = model.components @ model.components.T
    np.testing.assert_allclose(products, np.eye(count), rtol=0, atol=1e-5 if narrow else 1e-10)


def with_spectrum(n, d, values, seed=0):
    """Centred data whose covariance matrix has exactly these eigenvalues."""
    random = np.random.default_rng(seed)
    left = random.standard_normal((n, len(values)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    right = np.linalg.qr(random.standard_normal((d, len(values))))[0]
    return left * np.sqrt(np.asarray(values) * (n - 1)) @ right.T


def signal(n, d, seed=0, decay=0.8):
    """A few strong directions, noise, and column means within ±5."""
    random = np.random.default_rng(seed)
    rank = min(n, d, 20)
    strong = random.standard_normal((n, rank)) * decay ** np.arange(rank)
    noise = 0.3 * random.standard_normal((n, d))
    return strong @ random.standard_normal((rank, d)) + noise + random.uniform(-5, 5, d)
