import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn import decomposition
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from storage import SPARSE
from support import assert_exact, signal, with_spectrum

import prinax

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
