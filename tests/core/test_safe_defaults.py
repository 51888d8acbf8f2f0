"""Gaps, weights and rules on the tables where the obvious method misleads."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLES, assert_exact, signal

import prinax
from prinax.fitting import imputation

RANDOM = np.random.default_rng(0)
FACTORS = RANDOM.normal(size=(300, 4)) @ np.repeat(np.eye(4), 5, axis=1)
ANSWERS = np.clip(np.round(3 + 0.8 * (FACTORS + RANDOM.normal(size=(300, 20)))), 1, 5)
DECATHLON = pd.read_csv(EXAMPLES / "decathlon.csv").iloc[:, 1:11].to_numpy(float)


def with_gaps(rows, share, seed=0):
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def error_over_the_means(rows, gappy, filled):
    def error(values):
        return np.linalg.norm(((values - rows) / rows.std(axis=0))[np.isnan(gappy)])

    return error(filled) / error(np.nanmean(gappy, axis=0))


@pytest.mark.parametrize("keep", [1, 0.9, None])
def test_a_questionnaire_is_filled_from_its_factors_whatever_is_kept(keep):
    gappy = with_gaps(ANSWERS, 0.3)
    model = prinax.fit(gappy, keep, scale="zscore", missing="impute")
    assert model.pipeline.impute_rank == 4
    assert (
        error_over_the_means(ANSWERS, gappy, model.preprocess(gappy) * model.scale + model.mean)
        < 0.9
    )


def test_the_decathlon_is_filled_no_worse_than_by_its_means():
    tables = [with_gaps(DECATHLON, 0.3, seed) for seed in range(12)]
    errors = [
        error_over_the_means(DECATHLON, x, prinax.impute(x, 0.9, scale="zscore")) for x in tables
    ]
    assert np.mean(errors) <= 1


def test_filling_noise_makes_no_component():
    noise = np.random.default_rng(0).normal(size=(40, 100))
    whole, filled = (
        prinax.fit(x, 2, scale="zscore", missing="impute") for x in (noise, with_gaps(noise, 0.4))
    )
    assert filled.explained_variance_ratio[0] < 1.5 * whole.explained_variance_ratio[0]


def test_a_rank_that_never_settles_gives_way_to_the_means(monkeypatch):
    monkeypatch.setattr(imputation, "PATIENCE", 1)
    gappy = with_gaps(ANSWERS, 0.3)
    assert_allclose(prinax.impute(gappy), prinax.impute(gappy, missing="mean"))


def test_new_rows_are_not_filled_from_components_of_noise():
    gappy = with_gaps(ANSWERS[30:], 0.2)
    model = prinax.fit(ANSWERS[:30], 17, missing="impute")
    assert error_over_the_means(ANSWERS[30:], gappy, model.preprocess(gappy) + model.mean) < 1


def test_transform_counts_the_gaps_that_it_fills(tmp_path):
    model, new = prinax.fit(ANSWERS, 4, missing="impute"), ANSWERS[:9].copy()
    with warnings.catch_warnings(action="error"):
        model.transform(new)
    new[:3, 1] = new[0, 4] = np.nan
    for to in None, tmp_path / "scores.csv":
        with pytest.warns(
            prinax.Notice, match="Imputed 4 missing cells, by column: 'x2' 3, 'x5' 1"
        ):
            model.transform(new, to=to)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_cross_validation_counts_the_factors(gaps):
    table, options = with_gaps(ANSWERS, gaps), {"scale": "zscore", "missing": "impute"}
    assert prinax.fit(table, "cross-validation", **options).n_components == 4
    counts = prinax.how_many(table, **options)
    assert counts["cross-validation"] == counts.recommended == 4
    assert min(counts.held_out_errors, key=counts.held_out_errors.get) == 4
    assert str(counts).startswith(f"Keep 4 components. {counts.reason}")


def test_the_recommendation_sees_past_a_dominant_component():
    table = FACTORS + 5 * RANDOM.normal(size=(300, 1)) + 0.3 * RANDOM.normal(size=(300, 20))
    counts = prinax.how_many(table, scale="zscore")
    assert (counts["parallel"], counts.recommended) == (1, 4)
    assert "parallel analysis 1" in counts.reason


@pytest.mark.parametrize("name", ["lognormal", "rare"])
def test_parallel_analysis_keeps_its_level_on_skewed_columns(name):
    random = np.random.default_rng(0)
    shape = 60, 100, 20
    tables = random.lognormal(size=shape) if name == "lognormal" else random.random(shape) < 0.03
    found = [prinax.how_many(x, scale="zscore")["parallel"] > 0 for x in tables]
    assert np.mean(found) <= 0.1
    assert (
        prinax.fit(
            np.exp(FACTORS + RANDOM.normal(0, 0.5, (300, 20))), "parallel", scale="zscore"
        ).n_components
        == 4
    )


@pytest.mark.parametrize("as_column", [False, True])
def test_weights_that_are_not_whole_are_relative(as_column):
    table = pd.DataFrame(ANSWERS).add_prefix("q")
    data, weights = (table.assign(w=0.00334), "w") if as_column else (table, np.full(300, 0.00334))
    assert_exact(prinax.fit(data, 4, weights=weights), ANSWERS)


def test_partial_fit_takes_such_weights_as_fit_does():
    estimator = prinax.PCA(4)
    for part in np.split(ANSWERS, 3):
        estimator.partial_fit(part, sample_weight=np.full(100, 0.00334))
    assert_exact(estimator.model_, ANSWERS)


@pytest.mark.parametrize("name", ["how_many", "adequacy", "bootstrap", "outliers", "monitor"])
def test_a_surveys_weights_are_refused_until_their_kind_is_given(name):
    rows, weights = signal(80, 4), RANDOM.integers(900_000, 1_100_000, 80)
    function, count = getattr(prinax, name), () if name in ("how_many", "adequacy") else (2,)
    with pytest.raises(prinax.PrinaxError, match="weight_kind='relative'"):
        function(rows, *count, weights=weights)
    found = function(rows, *count, weights=weights, weight_kind="relative")
    if name == "adequacy":
        assert found.bartlett.chi_square == pytest.approx(
            function(rows).bartlett.chi_square, rel=0.1
        )


def test_rows_too_small_to_square_are_normalised_like_any():
    rows = signal(40, 5)
    tiny = rows * np.where(np.arange(40) % 2, 1e-200, 1)[:, None]
    assert_exact(prinax.fit(tiny, 3, normalize="l2"), rows / np.linalg.norm(rows, axis=1)[:, None])


def test_a_large_table_is_imputed_roughly_and_its_model_is_still_exact(monkeypatch):
    gappy = with_gaps(signal(500, 40, decay=0.95), 0.1)
    settled = prinax.impute(gappy)
    monkeypatch.setattr(imputation, "MANY_CELLS", 0)
    model, filled = prinax.fit(gappy, 3, missing="impute"), prinax.impute(gappy)
    assert model.pipeline.impute_rank > 14  # so that conjugate gradients fill
    assert_exact(model, filled)
    assert_allclose(filled, settled, atol=0.05)
