"""Residuals, and a given covariance or correlation matrix, from the library and the command."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLES, assert_exact, svd

import prinax

STATES = pd.read_csv(EXAMPLES / "usarrests.csv", index_col=0)


@pytest.mark.parametrize(
    "options", [{}, {"scale": "zscore", "whiten": True}, {"log": "log"}], ids=str
)
def test_residuals_are_the_data_less_its_reconstruction(options):
    model, rows = prinax.fit(STATES, 2, **options), STATES.to_numpy()
    values = np.log(rows) if "log" in options else rows
    mean, unit = values.mean(axis=0), values.std(axis=0, ddof=1) if "scale" in options else 1
    axes = svd(values, options.get("scale"))[1][:2]
    rebuilt = (values - mean) / unit @ axes.T @ axes * unit + mean
    expected = STATES - (np.exp(rebuilt) if "log" in options else rebuilt)
    pd.testing.assert_frame_equal(model.residuals(STATES), expected, atol=1e-9)


def test_the_command_writes_them_with_labels_and_leaves_gaps_empty(run):
    gappy = STATES.mask(np.eye(*STATES.shape, dtype=bool))
    gappy.to_csv("gappy.csv")
    run("fit", "gappy.csv", "-k", 2, "--model", "m")
    written = pd.read_csv(io.StringIO(run("residuals", "m", "gappy.csv").out), index_col=0)
    model = prinax.load("m")
    pd.testing.assert_frame_equal(written, gappy - model.inverse_transform(model.transform(gappy)))


@pytest.mark.parametrize("scale", [None, "zscore"])
@pytest.mark.parametrize("n_samples", [None, 50])
def test_a_covariance_matrix_gives_the_components_of_its_rows(scale, n_samples, tmp_path):
    prinax.fit_matrix(STATES.cov(), 3, n_samples, scale=scale).save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    assert_exact(model, STATES, scale)
    assert (model.feature_names, model.n_samples) == (tuple(STATES), n_samples or 0)
    expected = prinax.fit(STATES, 3, scale=scale).transform(STATES)
    with pytest.warns(prinax.Notice, match="centred already"):
        assert_allclose(model.transform(STATES - STATES.mean()), expected, atol=1e-9)


def test_the_rules_work_with_the_number_of_rows():
    with pytest.raises(prinax.PrinaxError, match="n_samples="):
        prinax.fit_matrix(STATES.corr(), "parallel")
    found = prinax.how_many(prinax.fit_matrix(STATES.corr(), None, 50)).to_frame()
    assert_allclose(found, prinax.how_many(prinax.fit(STATES, scale="zscore")).to_frame())


@pytest.mark.parametrize("triangle", [False, True])
def test_a_correlation_matrix_is_not_taken_for_rows(run, triangle):
    matrix = STATES.corr()
    matrix.where(np.tri(4, dtype=bool) | (not triangle)).to_csv("r.csv")
    refused = run("fit", "r.csv")
    assert refused.code == 1
    assert "--matrix" in refused.err
    assert "--no-matrix" in refused.err
    found = run(
        "fit", "r.csv", "--matrix", "--n-samples", 50, "-k", "all", "--rotate", "varimax", "--json"
    )
    assert_allclose(found.json["eigenvalues"], svd(STATES, "zscore")[0])
    assert run("fit", "r.csv", "--no-matrix", "--json").json["n_samples"] == 4
    assert "no rows" in run("fit", "r.csv", "--matrix", "--scores", "s.csv").err


def test_the_library_refuses_it_too_but_not_the_estimator():
    for matrix in STATES.corr().to_numpy(), STATES.cov():
        with pytest.raises(prinax.PrinaxError, match="matrix=True"):
            prinax.fit(matrix)
        assert_exact(prinax.fit(matrix, 2, matrix=False), matrix)
        assert_exact(prinax.PCA(2).fit(matrix).model_, matrix)
    assert_exact(prinax.fit(STATES.cov(), matrix=True), STATES)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((3, 2)), "3 rows and 2 columns"),
        ([[1, 0.5], [0.2, 1]], "0.5 one way and 0.2 the other"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "eigenvalue -0.8"),
    ],
)
def test_what_is_no_covariance_matrix_is_refused(matrix, cause):
    with pytest.raises(prinax.PrinaxError, match=cause):
        prinax.fit_matrix(matrix)


def test_a_rounded_matrix_may_be_slightly_indefinite():
    rounded = np.corrcoef(np.random.default_rng(0).normal(size=(12, 8))).round(2)
    with pytest.warns(prinax.Notice, match="under 0"):
        model = prinax.fit_matrix(rounded, 3)
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(rounded)[::-1][:3])
