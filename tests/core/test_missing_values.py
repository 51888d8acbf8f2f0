import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import EXAMPLES, assert_exact, from_r, signal, signed_like

import prinax
from prinax.core.block import Block
from prinax.fitting import imputation
from prinax.steps.gaps import Filler

AIR = pd.read_csv(EXAMPLES / "airquality.csv").iloc[:, :4]


def planted(n=400, d=20, gaps=0.15, seed=0):
    random = np.random.default_rng(seed)
    whole = random.standard_normal((n, 3)) @ random.standard_normal((3, d))
    whole += 0.1 * random.standard_normal((n, d)) + 10
    return whole, np.where(random.random((n, d)) < gaps, np.nan, whole)


def test_imputation_matches_missmda(solver):
    r = from_r("airquality")[1]["missing"]
    expected, cells = (
        r["missmda_regularized"],
        tuple(np.transpose(r["cells_zero_based_row_column"])),
    )
    filled = prinax.impute(AIR, 2, scale="zscore", solver=solver).to_numpy()
    np.testing.assert_allclose(filled[cells], expected["imputed_values"], atol=1e-4)
    model = prinax.fit(AIR, 2, scale="zscore", missing="impute", impute_rank=2, solver=solver)
    np.testing.assert_allclose(
        model.eigenvalues, expected["pca_of_completed"]["eigenvalues"][:2], rtol=1e-6
    )
    scores = np.array(expected["pca_of_completed"]["scores"]) * np.sqrt(152 / 153)
    np.testing.assert_allclose(signed_like(model.transform(AIR), scores), scores, atol=1e-5)
    assert model.pipeline.gaps.tolist() == [37, 7, 0, 0]


@pytest.mark.parametrize("keep", [3, 0.95, "kaiser", "gavish-donoho", None])
def test_imputation_recovers_planted_values(keep):
    whole, gappy = planted()
    filled = prinax.impute(gappy, keep, scale="zscore")
    observed = ~np.isnan(gappy)
    np.testing.assert_array_equal(filled[observed], whole[observed])
    assert np.std(filled[~observed] - whole[~observed]) < 0.13
    assert prinax.fit(gappy, keep, scale="zscore", missing="impute").n_components == (
        3 if keep else 20
    )


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("shape", [(400, 20), (25, 300)])
def test_the_model_is_that_of_the_filled_table(shape, offset):
    gappy = planted(*shape)[1] + offset
    assert_exact(prinax.fit(gappy, 3, missing="impute"), prinax.impute(gappy))


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_new_rows_are_scored_from_their_observed_cells(missing):
    whole, gappy = planted()
    model = prinax.fit(whole[:300], 3, missing=missing)
    assert model.solver.passes == 1
    assert np.abs(model.transform(gappy[300:]) - model.transform(whole[300:])).max() < 0.5
    np.testing.assert_allclose(model.transform(np.full((1, 20), np.nan)), 0, atol=1e-12)


def test_dropping_and_mean_filling():
    with pytest.warns(prinax.Notice, match="Left out 42 of 153 rows"):
        assert_exact(prinax.fit(AIR, missing="drop"), AIR.dropna())
    with pytest.warns(prinax.Notice, match="44 missing cells, by column: 'Ozone' 37, 'Solar.R' 7"):
        assert_exact(prinax.fit(AIR, missing="mean"), AIR.fillna(AIR.mean()))


@pytest.mark.parametrize("missing", ["mean", "impute"])
def test_empty_rows_and_a_gappy_constant_column_add_nothing(missing):
    rows = signal(50, 4)
    padded = np.full((53, 5), np.nan)
    padded[:50, :4], padded[:47, 4] = rows, 0.1
    model = prinax.fit(padded, 2, scale="zscore", missing=missing)
    np.testing.assert_allclose(model.eigenvalues, prinax.fit(rows, 2, scale="zscore").eigenvalues)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_impute_keeps_the_other_columns(kind):
    filled = prinax.impute(kind(AIR.assign(site="roof")), 2, scale="zscore", log="log")
    assert list(filled.columns) == [*AIR.columns, "site"]
    assert list(filled["Temp"]) == list(AIR["Temp"])
    assert min(filled["Ozone"]) > 0


def test_an_imputation_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(imputation, "MOST_ROUNDS", 2)
    with pytest.raises(prinax.ConvergenceError, match="still moved"):
        prinax.impute(AIR, 2, scale="zscore")


@pytest.mark.parametrize("missing", ["mean", "impute"])
def test_the_signalling_nan_that_r_uses_for_na_is_a_gap(missing):
    quiet = np.random.default_rng(0).standard_normal((37, 5)).cumsum(axis=1)
    quiet[::3, 4] = quiet[1::5, 0] = np.nan
    from_r = quiet.copy()
    from_r.view(np.uint64)[np.isnan(quiet)] = 0x7FF00000000007A2
    np.testing.assert_array_equal(
        prinax.impute(from_r, 2, missing=missing), prinax.impute(quiet, 2, missing=missing)
    )


@pytest.mark.parametrize(("count", "length"), [(3, 0.99), (3, 1.0), (8, 0.99)])
def test_filled_gaps_equal_their_rows_reconstruction(count, length):
    random = np.random.default_rng(0)
    factors = length * np.linalg.qr(random.standard_normal((12, count)))[0].T
    rows = random.standard_normal((50, 12))
    gaps = random.random(rows.shape) < np.linspace(0, 1, 50)[:, None]  # The last row is empty.
    with np.errstate(all="ignore"):  # as in a pass
        filled = Filler(np.zeros(12), np.ones(12), factors).fill(
            Block(np.where(gaps, np.nan, rows))
        )
    expected = np.where(gaps, filled.values @ factors.T @ factors, rows)
    np.testing.assert_allclose(filled.values, expected, atol=1e-9, equal_nan=False)
