"""Robust PCA, and `outliers` on its default.

robust_hbk.csv is the artificial table of Hawkins, Bradu and Kass (1984, Technometrics 26), from R's
robustbase. Its first 14 rows are outliers.
"""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from storage import STORAGE, on_host
from support import EXAMPLES, ROOT, WORKED, assert_exact
from typer.testing import CliRunner

import prinax
from prinax.cli import app

HBK_FILE = ROOT / "tests" / "reference" / "robust_hbk.csv"
HBK = pd.read_csv(HBK_FILE).to_numpy()


def spoilt(n, d, how, share=0.25, seed=0):
    """Two components and unit noise, and a mask of the rows that were made outliers."""
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(d, 3)))[0].T
    rows = random.normal(size=(n, 2)) * [1.5, 1] * np.sqrt(d) @ axes[:2] + random.normal(
        size=(n, d)
    )
    bad = random.permutation(n) < share * n
    far, count = 8 + np.sqrt(d), bad.sum()
    if how == "clump off the plane":
        rows[bad] += far * axes[2]
    elif how == "clump in the plane":
        rows[bad] += 12 * np.sqrt(d) * axes[1]
    elif how == "one point":
        rows[bad] = 2 * far * axes[2]
    elif how == "scattered":
        rows[bad] += 10 * random.normal(size=(count, d))
    else:
        rows[bad, random.integers(d, size=count)] = 1e6
    return rows + 50, bad


def degrees(model, other):
    return np.degrees(subspace_angles(model.components.T, other.components.T).max())


@pytest.mark.parametrize("scale", [None, "zscore"])
def test_the_known_outliers_of_hawkins_bradu_and_kass(scale):
    found = prinax.outliers(HBK, 2, scale=scale)
    assert np.flatnonzero(found.flagged).tolist() == list(range(14))
    assert_exact(found.model, HBK[14:], scale)
    assert "Set aside 14 of 75 rows" in str(found.model)
    assert prinax.outliers(HBK, 2, scale=scale, kind="classical").flagged.sum() <= 4


def test_the_centre_is_that_of_rrcov():
    centre = [1.53770491803279, 1.78032786885246, 1.68688524590164, -0.0737704918032782]
    assert_allclose(prinax.fit(HBK, 2, kind="robust").mean, centre)


@pytest.mark.parametrize(
    "how", ["clump off the plane", "clump in the plane", "one point", "scattered", "cells"]
)
@pytest.mark.parametrize(
    ("n", "d", "scale"),
    [(300, 10, "zscore"), (5000, 30, None), (80, 200, None), (100, 900, "zscore")],
)
def test_a_quarter_of_the_rows_may_be_outliers(n, d, scale, how):
    rows, bad = spoilt(n, d, how)
    found, clean = prinax.outliers(rows, 2, scale=scale), prinax.fit(rows[~bad], 2, scale=scale)
    assert found.flagged[bad].all()
    assert found.flagged[~bad].mean() < 0.06
    assert degrees(found.model, clean) < 4
    assert_allclose(found.model.std, clean.std, rtol=0.2)


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_sets_the_same_rows_aside(storage, tmp_path):
    rows, bad = spoilt(2600, 6, "scattered", 0.1)
    expected, data = prinax.outliers(rows, 2), STORAGE[storage](rows, tmp_path)
    found = prinax.outliers(data, 2)
    assert found.model.n_set_aside == expected.model.n_set_aside >= 0.95 * bad.sum()
    assert_allclose(found.model.components, expected.model.components, atol=1e-9)
    assert_allclose(on_host(found.q), expected.q, rtol=1e-7)
    assert_allclose(found.limits, expected.limits)


def test_the_order_of_the_rows_changes_nothing():
    rows, _ = spoilt(400, 8, "scattered")
    one, other = (prinax.fit(x, 2, kind="robust") for x in (rows, rows[::-1]))
    assert_allclose(one.components, other.components, atol=1e-10)


@pytest.mark.parametrize("missing", ["mean", "impute", "drop"])
def test_outliers_have_no_say_in_the_filling_of_gaps(missing):
    rows, bad = spoilt(600, 10, "cells", 0.15)
    gappy = np.where(
        (np.random.default_rng(1).random(rows.shape) < 0.05) & (rows < 1e5), np.nan, rows
    )
    gappy[0] = np.nan
    model = prinax.fit(gappy, 2, kind="robust", missing=missing)
    assert degrees(model, prinax.fit(rows[~bad], 2)) < 4
    assert_allclose(model.mean, 50, atol=0.5)
    counted = ~(np.isnan(gappy).any(axis=1) if missing == "drop" else np.isnan(gappy).all(axis=1))
    assert model.n_samples + model.n_set_aside == counted.sum()


@pytest.mark.parametrize("width", [6, 400])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_a_bad_value_is_named_with_its_place(width, value, cause):
    rows, _ = spoilt(2500, width, "scattered")
    rows[2203, 4] = value
    with pytest.raises(prinax.PrinaxError, match=f"{cause} value .* row 2203, column 4"):
        prinax.fit(rows, 2, kind="robust")


CLEAN = {
    "normal": lambda random, shape: random.normal(size=shape),
    "lognormal": lambda random, shape: random.lognormal(size=shape),
    "poisson": lambda random, shape: random.poisson(2, shape),
    "t5": lambda random, shape: random.standard_t(5, shape),
    "yes or no": lambda random, shape: random.random(shape) < 0.2,
    "seldom yes": lambda random, shape: random.random(shape) < 0.05,
}


@pytest.mark.parametrize("shape", [(1000, 10), (400, 3), (50, 8), (60, 300)], ids=str)
@pytest.mark.parametrize("name", CLEAN)
def test_few_clean_rows_are_flagged_whatever_their_distribution(name, shape):
    tables = (CLEAN[name](np.random.default_rng(seed), shape) for seed in range(6))
    found = [prinax.outliers(table, 2, scale="zscore") for table in tables]
    flagged, expected = np.sum([(x.flagged.sum(), x.expected) for x in found], axis=0)
    assert flagged <= 0.06 * 6 * shape[0]
    assert shape[0] < 1000 or 0.5 < flagged / expected < 1.5


def test_a_third_of_the_rows_is_a_group_and_no_outliers():
    flowers = pd.read_csv(EXAMPLES / "iris.csv").iloc[:, :4]
    for scale in None, "zscore":
        assert prinax.outliers(flowers, 2, scale=scale).flagged.sum() <= 6


@pytest.mark.parametrize(
    "rows",
    [WORKED, np.ones((30, 3)), np.arange(60.0).reshape(20, 3)],
    ids=["few", "constant", "a line"],
)
def test_nothing_is_set_aside_where_nothing_stands_out(rows):
    assert prinax.fit(rows, 1, kind="robust").n_set_aside == 0


def test_the_estimator_the_file_the_command_and_the_report(tmp_path):
    prinax.PCA(2, kind="robust").fit(HBK).model_.save(tmp_path / "model")
    model = prinax.load(tmp_path / "model")
    assert (model.kind, model.n_set_aside) == (prinax.kinds.Robust(), 14)
    assert_exact(model, HBK[14:])
    words = ["outliers", str(HBK_FILE), "-k", "2", "--json"]
    assert json.loads(CliRunner().invoke(app, words).stdout)["n_flagged"] == 14
    for kind, count in ("robust", 14), ("classical", 4):
        page = prinax.report(prinax.fit(HBK, 2), HBK, tmp_path / "r.html", kind=kind)
        assert f"Of the 75 rows, {count} are over" in page.read_text("utf-8")


@pytest.mark.parametrize("function", ["bootstrap", "monitor", "explain"])
def test_what_needs_every_row_refuses_it_by_name(function):
    with pytest.raises(prinax.PrinaxError, match="kind='robust'"):
        getattr(prinax, function)(HBK, 2, kind="robust")


@pytest.mark.parametrize(
    "options", [{"kind": "robust"}, {"n_components": "cross-validation"}], ids=str
)
def test_partial_fit_refuses_what_must_see_all_rows(options):
    with pytest.raises(prinax.PrinaxError, match="needs all rows at once"):
        prinax.PCA(**options).partial_fit(HBK)
