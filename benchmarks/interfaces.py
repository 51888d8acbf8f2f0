"""Each kind of table and each option, to scores, beside the same steps on scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

import prinax
from benchmarks.data import dense
from benchmarks.harness import Row, race, versus

SHAPES = (300, 12), (400_000, 60)
KEEP = 5
PEER = "scikit-learn"


def our_scores(data, **options):
    return prinax.fit(data, KEEP, **options).transform(data)


def peer_scores(data):
    solver = "covariance_eigh" if data.shape[0] > data.shape[1] else "arpack"
    return PCA(KEEP, svd_solver=solver, random_state=0).fit_transform(data)


def with_gaps(data, share):
    return np.where(np.random.default_rng(1).random(data.shape) < share, np.nan, data)


def tables():
    for n, d in (*SHAPES, (400, 20_000)):
        data = dense(n, d)
        frame = pd.DataFrame(data).add_prefix("x")
        mixed = frame.astype(dict.fromkeys(frame.columns[::3], "int64")).copy()
        kinds = {
            "array": data,
            "uint8 array": np.clip(10 * data + 128, 0, 255).astype(np.uint8),
            "pandas": frame,
            "pandas, mixed dtypes": mixed,
            "polars": pl.DataFrame(data),
        }
        for kind, table in kinds.items():
            job, peer = f"{kind}, {n:,} × {d:,}", partial(peer_scores, table)
            yield versus(job, partial(our_scores, table), PEER, peer)
            yield versus(
                f"{job}, estimator", partial(prinax.PCA(KEEP).fit_transform, table), PEER, peer
            )


def weighted_by_numpy(data, weights):
    vectors = np.linalg.eigh(np.cov(data, rowvar=False, fweights=weights))[1][:, -KEEP:]
    return data @ vectors - np.average(data, axis=0, weights=weights) @ vectors


def option_rows(n, d):
    data, weights = dense(n, d), np.arange(n) % 3 + 1
    positive, gappy = np.abs(data), with_gaps(data, 0.01)
    cases = [
        (data, {"scale": "zscore"}, StandardScaler().fit_transform),
        (data, {"scale": "minmax"}, MinMaxScaler().fit_transform),
        (positive, {"log": "log1p"}, np.log1p),
        (data, {"normalize": "l2"}, normalize),
        (data, {"normalize": "snv"}, lambda x: (x - x.mean(1)[:, None]) / x.std(1)[:, None]),
        (data, {"diff": True}, lambda x: np.diff(x, axis=0)),
        (data, {"lags": 2}, lambda x: np.hstack([x[2:], x[1:-1], x[:-2]])),
        (gappy, {"missing": "mean"}, SimpleImputer().fit_transform),
    ]
    for table, options, step in cases:
        ((name, value),) = options.items()
        yield versus(
            f"{name}={value}, {n:,} × {d:,}",
            partial(our_scores, table, **options),
            PEER,
            lambda step=step, table=table: peer_scores(step(table)),
        )
    ours = partial(our_scores, data, weights=weights)
    yield versus(
        f"weights, {n:,} × {d:,}", ours, "NumPy", partial(weighted_by_numpy, data, weights)
    )


def options():
    for shape in SHAPES:
        yield from option_rows(*shape)


def missing_values():
    from statsmodels.multivariate.pca import PCA as Statsmodels

    data = with_gaps(dense(20_000, 100), 0.1)
    ours = partial(prinax.fit, data, KEEP, missing="impute", impute_rank=KEEP)
    peer = partial(Statsmodels, data, KEEP, standardize=False, missing="fill-em")
    fastest = versus("missing values", ours, "statsmodels, eig", partial(peer, method="eig"), 5)
    fastest.note = f"default: {race({'svd': peer}, rounds=2)[0]['svd']:.3g} s"
    yield fastest
    found = race({"prinax": partial(prinax.fit, data, KEEP, missing="impute")})[0]["prinax"]
    yield Row("missing values, finding the rank too", found, fastest.peer_name, fastest.peer)


JOBS = [missing_values, tables, options]
