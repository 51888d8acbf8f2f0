import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import DATA_SETS, from_r, signal, with_spectrum

import prinax
from prinax import PrinaxError
from prinax.fitting.horn import noise_eigenvalues
from prinax.fitting.rules import Spectrum

RULES = ["kaiser", "broken-stick", "parallel", "gavish-donoho"]


def planted(n, d, rank, seed):
    random = np.random.default_rng(seed)
    axes = np.eye(rank)[np.arange(d) % rank].T * random.choice([-1, 1], d)
    return random.standard_normal((n, rank)) @ axes + 0.5 * random.standard_normal((n, d)) + 7


@pytest.mark.parametrize("scale", [None, "zscore"])
@pytest.mark.parametrize(("n", "d", "rank"), [(300, 20, 3), (1000, 80, 5), (60, 500, 4)])
def test_the_rules_recover_a_planted_rank(n, d, rank, scale):
    for seed in range(3):
        data = planted(n, d, rank, seed)
        counts = prinax.how_many(data, scale=scale)
        for rule in RULES:
            assert prinax.fit(data, rule, scale=scale).n_components == counts[rule]
            # With few rows, every component beats an average column.
            assert counts[rule] == rank or (rule == "kaiser" and n < d)


@pytest.mark.parametrize("rule", RULES)
def test_the_rules_recover_a_planted_rank_through_gaps(rule):
    data = planted(300, 20, 3, 0)
    data[np.random.default_rng(1).random(data.shape) < 0.15] = np.nan
    assert prinax.fit(data, rule, scale="zscore", missing="impute").n_components == 3
    assert prinax.how_many(data, scale="zscore", missing="impute")[rule] == 3


def test_parallel_analysis_finds_a_component_in_a_twentieth_of_noise():
    noise = np.random.default_rng(0).standard_normal((400, 40, 8))
    found = [prinax.how_many(table, scale="zscore")["parallel"] > 0 for table in noise]
    assert 0.02 < np.mean(found) < 0.09
    assert prinax.fit(noise[found.index(False)], "parallel", scale="zscore").n_components == 1


def test_imputation_does_not_turn_noise_into_structure():
    random = np.random.default_rng(0)
    noise = random.standard_normal((200, 100, 8))
    noise[random.random(noise.shape) < 0.25] = np.nan
    counts = [prinax.how_many(rows, scale="zscore", missing="impute")["parallel"] for rows in noise]
    chances = [prinax.adequacy(rows, missing="impute").bartlett.p_value for rows in noise]
    assert 0.02 < np.mean(np.array(counts) > 0) < 0.09
    assert 0.02 < np.mean(np.array(chances) < 0.05) < 0.09


def test_every_eigenvalue_has_a_threshold_under_unequal_weights():
    counts = prinax.how_many(signal(12, 40), weights=np.arange(12) + 1, weight_kind="relative")
    assert np.isfinite(counts.to_frame().to_numpy()).all()


@pytest.mark.parametrize(
    ("n", "variances"),
    [(30, np.ones(6)), (50, np.arange(1.0, 11)), (12, np.arange(1.0, 31)), (300, np.ones(64)),
     (20, np.ones(100))],
)  # fmt: skip
def test_the_chance_eigenvalues_are_those_of_real_tables_of_noise(n, variances):
    noise = np.random.default_rng(1).standard_normal((600, n, len(variances)))
    noise -= noise.mean(axis=1, keepdims=True)
    noise *= np.sqrt(variances) / np.linalg.norm(noise, axis=1, keepdims=True)
    values = np.linalg.eigvalsh(noise.mT @ noise if n > len(variances) else noise @ noise.mT)
    bars = noise_eigenvalues(variances, n - 1)
    over = (values[:, ::-1][:, : len(bars)] > bars).mean(axis=0)
    assert 0.015 < over[0] < 0.09
    assert 0.035 < over.mean() < 0.07


def test_the_thresholds_follow_their_formulas():
    counts = prinax.how_many(with_spectrum(50, 4, [7, 3, 1.2, 0.8]))
    assert_allclose(counts.thresholds["kaiser"], 3)
    assert counts["kaiser"] == 1  # An eigenvalue equal to the average is not over it.
    assert_allclose(counts.thresholds["broken-stick"], [6.25, 3.25, 1.75, 0.75])
    assert counts["broken-stick"] == 1  # The last piece is passed too, but after a failure.
    assert counts.to_frame().loc["PC2", "eigenvalue"] == pytest.approx(3)


@pytest.mark.parametrize(("rows", "omega"), [(100, 2.858), (200, 2.171), (1000, 1.609)])
def test_gavish_and_donoho_s_coefficients(rows, omega):
    bars = Spectrum(np.ones(100), np.ones(100), rows).bars("gavish-donoho")
    assert np.sqrt(bars[0]) == pytest.approx(omega, abs=1e-3)


def test_data_without_noise_keeps_its_rank():
    assert prinax.fit(with_spectrum(50, 20, [5, 2, 1]), "gavish-donoho").n_components == 3


@pytest.mark.parametrize("shape", [(80, 9), (10, 40)])
def test_weights_sources_and_constant_columns_change_nothing(shape):
    data, weights = signal(*shape), np.arange(shape[0]) % 3 + 1
    repeated = np.repeat(data, weights, axis=0)
    expected = prinax.how_many(repeated).to_frame()
    for found in (
        prinax.how_many(data, weights=weights),
        prinax.how_many(scipy.sparse.csr_array(repeated[:, ::-1])),
        prinax.how_many(lambda: np.array_split(repeated, 3)),
        prinax.how_many(np.c_[repeated, np.ones(len(repeated))]),
        prinax.how_many(prinax.fit(repeated).truncate(2)),
    ):
        pd.testing.assert_frame_equal(found.to_frame(), expected, atol=1e-9)


def test_a_model_without_all_eigenvalues_is_refused():
    with pytest.raises(PrinaxError, match="Pass the data"):
        prinax.how_many(prinax.fit(signal(600, 300), 2, solver="lanczos"))


@pytest.mark.parametrize("name", DATA_SETS)
def test_kmo_and_bartlett_match_psych(name):
    data, values = from_r(name)
    found = prinax.adequacy(data.assign(constant=3.0))
    assert found.kmo == pytest.approx(values["kmo"]["overall"], rel=1e-10)
    assert_allclose(found.kmo_by_variable, [*values["kmo"]["per_variable"], np.nan], rtol=1e-10)
    assert found.bartlett._asdict() == pytest.approx(values["bartlett"], rel=1e-9, abs=0)


def test_adequacy_counts_weights_as_rows():
    data, weights = signal(30, 4), np.arange(30) % 3
    weighted = prinax.adequacy(data, weights=weights)
    assert weighted.bartlett == pytest.approx(prinax.adequacy(data.repeat(weights, 0)).bartlett)


def test_adequacy_names_what_makes_it_undefined():
    data = pd.DataFrame(signal(30, 3), columns=["a", "b", "c"])
    with pytest.raises(PrinaxError, match="'a', 'c', 'sum' are linearly dependent"):
        prinax.adequacy(data.assign(sum=data.a + data.c))
    for width in (30, 200_000):
        with pytest.raises(PrinaxError, match="more rows than variables"):
            prinax.adequacy(np.random.default_rng(0).random((30, width)))
    with pytest.raises(PrinaxError, match="center=False"):
        prinax.adequacy(data, center=False)
