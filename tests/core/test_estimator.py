import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn import config_context, decomposition
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from storage import SPARSE
from support import assert_exact, signal, with_spectrum

import prinax
from prinax.fitting import incremental

ATTRIBUTES = [
    "components_", "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_",
    "noise_variance_", "n_components_", "n_samples_", "n_features_in_",
]  # fmt: skip
WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]


def expected_failures(estimator):
    reason = "it compares null components, of which repeated rows give more"
    return dict.fromkeys(WEIGHT_CHECKS, reason) if estimator.n_components is None else {}


@parametrize_with_checks(
    [prinax.PCA(), prinax.PCA(2), prinax.PCA(2, scale="zscore", whiten=True)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("keep", [None, 0, 3, 0.9, "mle"])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_attributes_and_methods_equal_scikit_learns(keep, dtype):
    rows = signal(200, 30, decay=0.6).astype(dtype)
    ours, theirs = (
        prinax.PCA(keep).fit(rows),
        decomposition.PCA(keep, svd_solver="full").fit(rows.astype(float)),
    )
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-6)
    for method in "transform", "score_samples", "score":
        np.testing.assert_allclose(
            getattr(ours, method)(rows),
            getattr(theirs, method)(rows.astype(float)),
            rtol=1e-5,
            atol=1e-4,
        )
    for method in "get_covariance", "get_precision":
        np.testing.assert_allclose(
            getattr(ours, method)(), getattr(theirs, method)(), rtol=1e-6, atol=1e-6
        )
    assert ours.components_.dtype == ours.transform(rows).dtype == dtype


def test_the_likelihood_is_that_of_a_gaussian():
    rows = signal(100, 6)
    pca = prinax.PCA(2).fit(rows)
    expected = multivariate_normal(pca.mean_, pca.get_covariance()).logpdf(rows)
    np.testing.assert_allclose(pca.score_samples(rows), expected)
    whitened = [kind(2, whiten=True).fit(rows) for kind in (prinax.PCA, decomposition.PCA)]
    np.testing.assert_allclose(*(pca.score_samples(rows) for pca in whitened))


def test_fit_transform_equals_fit_then_transform():
    rows = np.random.default_rng(0).random((600, 80))
    np.testing.assert_array_equal(
        prinax.PCA(4).fit_transform(rows), prinax.PCA(4).fit(rows).transform(rows)
    )


def test_pipeline_grid_search_set_output_and_pickle():
    table, species = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(prinax.PCA(scale="zscore"), LogisticRegression()).set_output(
        transform="pandas"
    )
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}).fit(table, species)
    assert search.best_params_ == {"pca__n_components": 3}
    pca = pickle.loads(pickle.dumps(search.best_estimator_[0]))
    assert list(pca.transform(table)) == ["pca0", "pca1", "pca2"]
    assert pca.model_.feature_names == tuple(table)
    with pytest.raises(ValueError, match="same order"):
        pca.transform(table.iloc[:, ::-1])


def test_edited_attributes_take_effect_as_in_scikit_learn():
    rows = signal(50, 4)
    ours, theirs = prinax.PCA(3).fit(rows), decomposition.PCA(3).fit(rows)
    for pca in ours, theirs:
        pca.components_[1] *= -1
        pca.components_ = pca.components_[:2]
        pca.mean_ = pca.mean_ + 1
    np.testing.assert_allclose(ours.transform(rows), theirs.transform(rows))


@pytest.mark.parametrize("size", [1, 7, 40, 101])
@pytest.mark.parametrize("scale", [None, "minmax"])
def test_partial_fit_is_exact_for_any_batch_size(size, scale):
    rows = signal(101, 6) * np.logspace(0, -5, 6) + 1e6
    pca = prinax.PCA(scale=scale)
    for start in range(0, 101, size):
        pca.partial_fit(rows[start : start + size])
    assert_exact(pca.model_, rows, scale)
    assert pca.n_samples_seen_ == 101


@pytest.mark.parametrize(
    "options", [{"diff": True, "lags": 2}, {"weight_kind": "relative"}, {"missing": "drop"}]
)
@pytest.mark.parametrize("kind", [pd.DataFrame, lambda rows: SPARSE["csr"](rows, None)])
def test_partial_fit_takes_the_options_across_batches(options, kind):
    rows, weights = signal(40, 4), np.arange(40) % 5
    rows[17, 1] = np.nan if "missing" in options else 0
    pca = prinax.PCA(2, **options)
    for start in range(0, 40, 2):
        pca.partial_fit(kind(rows[start : start + 2]), sample_weight=weights[start : start + 2])
    np.testing.assert_allclose(
        pca.transform(kind(rows)),
        prinax.fit(rows, 2, weights=weights, **options).transform(rows),
        atol=1e-10,
    )


def test_partial_fit_keeps_eigenvalues_that_squaring_would_lose():
    rows = with_spectrum(1000, 10, np.logspace(0, -12, 10))
    assert_exact(prinax.PCA().partial_fit(rows[:500]).partial_fit(rows[500:]).model_, rows)


def test_partial_fit_goes_on_from_fit_and_survives_a_bad_batch():
    rows = signal(60, 5)
    pca = prinax.PCA(2, scale="zscore").fit(rows[:30]).partial_fit(rows[30:40])
    with pytest.raises(prinax.PrinaxError, match="NaN"):
        pca.partial_fit(np.full((2, 5), np.nan))
    assert_exact(pca.partial_fit(rows[40:]).model_, rows, "zscore")
    with pytest.raises(prinax.PrinaxError, match="cannot add to this fit"):
        prinax.PCA(2, solver="lanczos").fit(rows).partial_fit(rows)
    with pytest.raises(NotFittedError, match="one row"):
        prinax.PCA(2).partial_fit(rows[:1]).transform(rows)


def test_partial_fit_grows_by_its_batches_until_no_model_would_fit(monkeypatch):
    rows, pca = np.random.default_rng(0).normal(size=(210, 4096)), prinax.PCA(2)
    pca.partial_fit(rows[:10])
    tracemalloc.start()
    try:
        for start in range(10, 200, 10):
            pca.partial_fit(rows[start : start + 10])
        assert tracemalloc.get_traced_memory()[1] < 1.5 * rows.nbytes
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(incremental, "available_memory", lambda: 50e6)
    with pytest.raises(prinax.PrinaxError, match=r"8,192 rows of 4,096 .* function that yields"):
        pca.partial_fit(rows[200:])
    assert_exact(pca.model_, rows[:200])


@pytest.mark.parametrize("step", [prinax.PCA, prinax.FeatureSelector])
def test_routed_weights_reach_only_the_steps_that_ask_for_them(step):
    (rows, species), weights = load_iris(return_X_y=True), np.arange(150) % 4
    with config_context(enable_metadata_routing=True):
        last = LogisticRegression(max_iter=500).set_fit_request(sample_weight=True)
        plain = make_pipeline(step(2), last).fit(rows, species, sample_weight=weights)[0]
        asking = step(2).set_fit_request(sample_weight=True)
        make_pipeline(asking, last).fit(rows, species, sample_weight=weights)
    name = "explained_variance_" if step is prinax.PCA else "variance_explained_"
    for routed, table in (plain, rows), (asking, np.repeat(rows, weights, axis=0)):
        np.testing.assert_allclose(getattr(routed, name), getattr(step(2).fit(table), name))


def assert_same_methods(ours, theirs, rows):
    scores = theirs.transform(rows)
    calls = {"transform": [rows], "inverse_transform": [scores], "score_samples": [rows]}
    for name, given in (calls | {"get_covariance": [], "get_precision": []}).items():
        found, expected = (getattr(pca, name)(*given) for pca in (ours, theirs))
        assert found.dtype == expected.dtype, name
        loose = "f4" in (rows.dtype, theirs.components_.dtype)
        np.testing.assert_allclose(found, expected, *[2e-3 if loose else 1e-9] * 2, err_msg=name)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_fresh_estimator_works_from_attributes_set_by_hand(whiten, dtype):
    rows = (signal(80, 6) + 3).astype(dtype)
    theirs, ours = decomposition.PCA(3, whiten=whiten).fit(rows), prinax.PCA(3, whiten=whiten)
    for name in "components_", "mean_", "explained_variance_":
        setattr(ours, name, getattr(theirs, name))
    np.testing.assert_allclose(ours.transform(rows), theirs.transform(rows), atol=1e-4)
    with pytest.raises(NotFittedError, match="noise_variance_"):
        ours.score(rows)
    ours.noise_variance_ = theirs.noise_variance_
    assert_same_methods(pickle.loads(pickle.dumps(ours)), theirs, rows)
    assert list(ours.get_feature_names_out()) == ["pca0", "pca1", "pca2"]
    assert_exact(ours.fit(rows[:, :4]).model_, rows[:, :4])


def test_attributes_that_cannot_give_a_result_are_refused():
    rows, pca = signal(20, 3), prinax.PCA(2)
    pca.components_ = np.eye(3)[:2]
    with pytest.raises(NotFittedError, match="no mean_"):
        pca.transform(rows)
    pca.mean_ = np.zeros(2)
    with pytest.raises(prinax.PrinaxError, match=r"shapes are \(2, 3\), \(2,\)"):
        pca.transform(rows)
    pca.mean_ = np.zeros(3)
    np.testing.assert_allclose(pca.transform(rows), rows[:, :2])
    with pytest.raises(prinax.PrinaxError, match="2 columns, but the model takes 3"):
        pca.transform(rows[:, :2])
    for options in {"scale": "zscore"}, {"scale": None, "column_weights": np.arange(1, 4)}:
        with pytest.raises(NotFittedError, match="how this PCA scales"):
            pca.set_params(**options).transform(rows)
    pca.fit(rows).components_ *= 2
    with pytest.raises(prinax.PrinaxError, match="orthonormal"):
        pca.score(rows)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("shape", [(80, 6), (3, 8), (80, 3)], ids=str)
def test_edited_variances_take_effect_as_in_scikit_learn(whiten, shape):
    rows = signal(*shape) * 5
    count = 2 if len(rows) == 3 else 3
    ours, theirs = (
        kind(count, whiten=whiten).fit(rows) for kind in (prinax.PCA, decomposition.PCA)
    )
    for pca in ours, theirs:
        pca.noise_variance_ = 0.05
    assert_same_methods(ours, theirs, rows)
    for pca in ours, theirs:
        pca.explained_variance_ = pca.explained_variance_[:1] * 2
        pca.components_ = pca.components_[:1]
    assert_same_methods(ours, theirs, rows)


@pytest.mark.parametrize("fitted", ["f8", "f4"])
@pytest.mark.parametrize("given", ["f8", "f4"])
def test_results_have_scikit_learns_dtype(fitted, given):
    rows = signal(80, 6)
    ours, theirs = (kind(3).fit(rows.astype(fitted)) for kind in (prinax.PCA, decomposition.PCA))
    assert_same_methods(pickle.loads(pickle.dumps(ours)), theirs, rows.astype(given))
    scores = np.ones((2, 3), given)
    assert ours.inverse_transform(scores).dtype == theirs.inverse_transform(scores).dtype


def test_uncentred_scores_are_truncated_svds_and_its_ratio_follows_from_them():
    rows = load_digits().data
    ours = prinax.PCA(5, center=False).fit(rows)
    theirs = decomposition.TruncatedSVD(5, algorithm="arpack", random_state=0).fit(rows)
    scores = ours.transform(rows)
    np.testing.assert_allclose(scores, theirs.transform(rows), atol=1e-8)
    np.testing.assert_allclose(ours.singular_values_, theirs.singular_values_)
    np.testing.assert_allclose(scores.var(0) / rows.var(0).sum(), theirs.explained_variance_ratio_)
    firsts = [pca.explained_variance_ratio_[0] for pca in (ours, theirs)]
    np.testing.assert_allclose(firsts, [0.696, 0.029], atol=5e-4)
