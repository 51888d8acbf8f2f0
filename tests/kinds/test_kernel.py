"""Kernel PCA against a dense float64 eigendecomposition of scikit-learn's kernels."""

import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from storage import STORAGE, on_host
from support import scaled_table, signal, signed_like

import prinax
from prinax.kinds import Kernel
from prinax.kinds.kernel import matrix

ROWS, NEW = np.split(signal(260, 6) / 4, [240])
NAMES = "rbf", "poly", "sigmoid", "cosine", "linear"


def dense(kernel, count, cross=None):
    """Variances, and scores signed so that each component's largest is positive."""
    means = kernel.mean(axis=0)
    values, vectors = np.linalg.eigh(kernel - means - means[:, None] + means.mean())
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    cross = (kernel if cross is None else cross) - means
    cross -= cross.mean(axis=1, keepdims=True)
    return values / (len(kernel) - 1), cross @ vectors / np.sqrt(values)


def kernel_of(name, rows, others=None, **settings):
    return pairwise_kernels(rows, others, name, filter_params=True, **settings)


@pytest.mark.parametrize("solver", ["gram", "lanczos"])
@pytest.mark.parametrize("name", NAMES)
def test_each_kernel_matches_the_dense_decomposition(name, solver):
    settings = {"gamma": 0.05, "coef0": 0.3, "degree": 3}
    model = prinax.fit(ROWS, 4, kind=Kernel(name, **settings), solver=solver)
    cross = kernel_of(name, NEW, ROWS, **settings)
    values, scores = dense(kernel_of(name, ROWS, **settings), 4, cross)
    assert model.solver.name == solver
    assert_allclose(model.eigenvalues, values, rtol=1e-10)
    assert_allclose(model.transform(NEW), scores, atol=1e-7 * np.abs(scores).max())


def test_tiles_that_are_made_again_give_the_same_result(monkeypatch):
    rows = signal(900, 5)
    kept = prinax.fit(rows, 6, kind="kernel", scale="zscore")
    monkeypatch.setattr(matrix, "MOST_KEPT", 0)
    monkeypatch.setattr(matrix, "COMPILED", 0)
    again = prinax.fit(rows, 6, kind="kernel", scale="zscore")
    kernel = kernel_of("rbf", scaled_table(rows, "zscore"))
    values, scores = dense(kernel, 6)
    assert kept.solver.name == "lanczos"
    assert_allclose(again.eigenvalues, values, rtol=1e-10)
    assert_allclose(again.transform(rows), scores, atol=1e-7)
    assert_allclose(kept.eigenvalues, values, rtol=1e-10)
    assert_allclose(kept.transform(rows), scores, atol=1e-7)
    assert kept.total_variance == pytest.approx((1 - kernel.mean()) * 900 / 899, rel=1e-12)


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_one_answer(storage, tmp_path):
    data = STORAGE[storage](ROWS, tmp_path)
    for kind in Kernel(), Kernel(landmarks=40):
        if storage.startswith("dask") and not kind.landmarks:
            with pytest.raises(prinax.PrinaxError, match="landmarks=1000"):
                prinax.fit(data, 3, kind=kind)
            continue
        expected = prinax.fit(ROWS, 3, kind=kind).transform(ROWS)
        assert_allclose(
            on_host(prinax.fit(data, 3, kind=kind).transform(data)), expected, atol=1e-8
        )


@pytest.mark.parametrize("landmarks", [None, 60])
def test_signs_do_not_depend_on_row_order_or_dtype(landmarks):
    # Mirrored rows tie for the largest score, with opposite signs.
    rows = np.vstack([ROWS - 1, 1 - ROWS]).astype(np.float32)
    kind, order = Kernel(landmarks=landmarks), np.random.default_rng(0).permutation(len(rows))
    expected = prinax.fit(rows.astype(float), 5, kind=kind).transform(rows.astype(float))
    scores = prinax.fit(rows[order], 5, kind=kind).transform(rows)
    assert scores.dtype == np.float32
    assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_sparse_rows_stay_sparse_in_the_file(name, tmp_path):
    rows = sp.random_array((90, 3000), density=0.02, format="csr", rng=0)
    prinax.fit(rows, 3, kind=Kernel(name, gamma=0.02)).save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    values, scores = dense(kernel_of(name, rows, gamma=0.02), 3)
    assert_allclose(model.eigenvalues, values, rtol=1e-9)
    assert_allclose(model.transform(rows), scores, atol=1e-8)
    assert_allclose(model.transform(rows.toarray()), scores, atol=1e-8)
    assert (tmp_path / "m").stat().st_size < 8 * 90 * 3000 / 3


@pytest.mark.parametrize(("gamma", "apart"), [(1e-12, 0), (1, 1e6)])
def test_an_rbf_kernel_keeps_its_digits_at_any_gamma(gamma, apart):
    rows = ROWS + 1e7 + apart * (np.arange(len(ROWS)) % 2)[:, None]
    values, _ = dense(np.expm1(-gamma * cdist(rows, rows, "sqeuclidean")), 4)
    assert_allclose(prinax.fit(rows, 4, kind=Kernel(gamma=gamma)).eigenvalues, values, rtol=1e-9)


@pytest.mark.parametrize("landmarks", [None, 50])
def test_weights_count_as_repeated_rows(landmarks):
    counts, kind = np.arange(len(ROWS)) % 3, Kernel(landmarks=landmarks)
    weighted = prinax.fit(ROWS, 4, kind=kind, weights=counts, scale="zscore")
    repeated = prinax.fit(ROWS.repeat(counts, axis=0), 4, kind=kind, scale="zscore")
    assert_allclose(weighted.explained_variance_ratio, repeated.explained_variance_ratio, 1e-9)
    assert_allclose(weighted.transform(NEW), repeated.transform(NEW), atol=1e-8)


@pytest.mark.parametrize("solver", ["gram", "lanczos"])
def test_a_linear_kernel_is_classical_pca(solver):
    model, classical = prinax.fit(ROWS, 8, kind=Kernel("linear"), solver=solver), prinax.fit(ROWS)
    assert_allclose(model.eigenvalues, np.pad(classical.eigenvalues, (0, 2)), rtol=1e-10)
    loadings = signed_like(model.loadings[:, :6], classical.loadings)
    assert_allclose(loadings, classical.loadings, atol=1e-9)
    assert not model.transform(NEW)[:, 6:].any()
    assert prinax.fit(ROWS, kind=Kernel("linear")).n_components == 6


def test_landmarks_give_the_nystrom_approximation_and_say_so():
    exact, model = (prinax.fit(ROWS, 3, kind=Kernel(landmarks=x)) for x in (None, 80))
    held = model.kind.rows + model.kind.origin
    cross = kernel_of("rbf", ROWS, held)
    values, scores = dense(cross @ np.linalg.solve(kernel_of("rbf", held), cross.T), 3)
    assert_allclose(model.eigenvalues, values, rtol=1e-8)
    assert_allclose(signed_like(model.transform(ROWS), scores), scores, atol=1e-7)
    assert (model.eigenvalues < exact.eigenvalues).all()
    assert_allclose(model.explained_variance_ratio, exact.explained_variance_ratio, rtol=0.02)
    assert "Nyström approximation from 80 landmarks" in str(model)
    assert "Nyström" not in str(prinax.fit(ROWS, 3, kind=Kernel(landmarks=240)))


@pytest.mark.parametrize("landmarks", [None, 80])
def test_loadings_are_correlations_and_follow_flips(landmarks):
    model = prinax.fit(ROWS, 0.7, kind=Kernel(landmarks=landmarks), scale="zscore", whiten=True)
    shares, scores = model.explained_variance_ratio, model.transform(ROWS)
    assert shares[:-1].sum() < 0.7 < shares.sum()
    assert_allclose(scores.std(axis=0, ddof=1), 1)
    assert_allclose(model.loadings, np.corrcoef(ROWS.T, scores.T)[:6, 6:], atol=1e-8)
    changed = model.flip(1).truncate(2)
    assert_allclose(changed.transform(ROWS), scores[:, :2] * [1, -1], atol=1e-10)
    assert changed.kind.signs(changed.components).tolist() == [1, -1]


@pytest.mark.parametrize("missing", ["drop", "mean", "impute"])
def test_gaps_are_filled_before_the_kernel(missing):
    gappy = ROWS.copy()
    gappy[::7, 2] = np.nan
    for rows in gappy, ROWS:
        model, linear = (prinax.fit(rows, k, missing=missing, kind=x) for k, x in KINDS)
        filled = linear.preprocess(gappy) + linear.mean
        assert_allclose(model.transform(gappy), model.transform(filled), atol=1e-7)


KINDS = (8, "kernel"), (6, "classical")


def test_saving_says_that_the_file_holds_rows(tmp_path):
    model = prinax.fit(ROWS, 3, kind="kernel:poly,degree=2", scale="zscore")
    with pytest.warns(prinax.Notice, match="holds rows.* 240 "):
        model.save(tmp_path / "m")
    assert_array_equal(prinax.load(tmp_path / "m").transform(NEW), model.transform(NEW))
    with zipfile.ZipFile(tmp_path / "m") as whole, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, whole.read(name.replace("kind_duals", "kind_rows")))
    with pytest.raises(prinax.PrinaxError, match="damaged"):
        prinax.load(tmp_path / "bad")


def test_a_kernel_without_neighbours_or_variance_is_named():
    assert "far from all others" in str(prinax.fit(ROWS * 1000, 2, kind="kernel"))
    assert not prinax.fit(np.ones((9, 2)), 2, kind="kernel").eigenvalues.any()
    twice = prinax.fit(np.tile(ROWS[:2], (20, 1)), 3, kind="kernel:landmarks=9")
    assert (twice.eigenvalues > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "kernel:gauss"}, "one of the kernels"),
        ({"kind": "kernel:gamma=-1"}, "0 or more"),
        ({"kind": "kernel:landmarks=0.5"}, "landmarks"),
        ({"kind": "kernel:landmarks=2"}, "2 landmarks give at most 2"),
        ({"kind": "kernel:poly,degree=0.5,coef0=-9"}, "not finite"),
        ({"n_components": 241}, "240 rows give at most"),
        ({"n_components": "kaiser"}, "kaiser.* cannot take kind='kernel'"),
        ({"center": False}, "always centres"),
        ({"solver": "qr"}, "gram"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(prinax.PrinaxError, match=words):
        prinax.fit(ROWS, **{"n_components": 3, "kind": "kernel"} | options)
