import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from support import signal, signed_like, with_spectrum

import prinax
from prinax import PrinaxError
from prinax.analysis.bootstrap.intervals import aligned
from prinax.analysis.bootstrap.resampling import Population, by_iterating, by_moments, by_refitting


def population(width):
    axes = np.random.default_rng(0).standard_normal((2, width)) * [[1.5], [0.7]]
    return axes.T @ axes + 0.5 * np.eye(width)


def coverage(n, width, repeats, draw=lambda rows, random: rows, matrix=None, **options):
    """How often 90% intervals hold the true eigenvalues, and the true loadings."""
    random, matrix = np.random.default_rng(1), population(width) if matrix is None else matrix
    root = np.linalg.cholesky(matrix).T
    if options.get("scale"):
        matrix = matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    values, vectors = np.linalg.eigh(matrix)
    values, loadings = values[:-3:-1], (vectors * np.sqrt(values))[:, :-3:-1]
    hits = []
    for seed in range(repeats):
        data = draw(random.standard_normal((n, width)) @ root, random)
        found = prinax.bootstrap(data, 2, n_resamples=200, level=0.9, seed=seed, **options)
        truths = values, signed_like(loadings, found.model.loadings)
        pairs = zip((found.eigenvalue_interval, found.loading_interval), truths, strict=True)
        hits.append(
            [((ends[..., 0] < true) & (true < ends[..., 1])).mean() for ends, true in pairs]
        )
    return np.mean(hits, axis=0)


@pytest.mark.parametrize(
    ("n", "width", "repeats", "scale"),
    [(200, 6, 150, None), (200, 6, 150, "zscore"), (40, 90, 40, None)],
)
def test_intervals_cover_at_about_their_level(n, width, repeats, scale):
    assert_allclose(coverage(n, width, repeats, scale=scale), 0.9, atol=0.05)


def test_the_bias_of_the_eigenvalues_of_a_wide_table_is_taken_out():
    # Two factors barely stand out of 40 columns of noise, which inflates them by a third.
    axes = np.random.default_rng(0).standard_normal((2, 40)) * [[0.4], [0.25]]
    matrix = axes.T @ axes + np.eye(40)
    assert coverage(60, 40, 60, matrix=matrix, scale="zscore")[0] == pytest.approx(0.9, abs=0.07)


def test_components_that_resamples_lack_get_the_widest_intervals():
    data = signal(20, 60)
    with pytest.warns(prinax.Notice, match="too few distinct rows"):
        found = prinax.bootstrap(data, n_resamples=50)
    low, high = found.eigenvalue_interval.T
    assert (high[:19] > 0).all()
    assert (low == 0).any()
    assert_allclose(found.loading_interval[:, high.argmax(), 1], data.std(axis=0, ddof=1))


def test_a_time_series_needs_blocks():
    def persistent(rows, random):
        return lfilter([0.6], [1, -0.8], rows, axis=0)[50:]

    assert (coverage(2000, 4, 60, persistent) < 0.7).all()
    assert_allclose(coverage(2000, 4, 100, persistent, block_length=50), 0.9, atol=0.06)


@pytest.mark.parametrize("scale", [None, "zscore", "pareto"])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("block", [1, 7])
def test_each_resample_is_the_fit_of_its_rows(scale, center, block):
    data = signal(1200, 5) + 1e8 * center
    model, sample = (
        prinax.fit(data, 5, scale=scale, center=center),
        Population(data, None, False, block),
    )
    counts = np.concat([part[0] for _, part in sample.draws(1, np.random.default_rng(3))])
    assert abs(counts.sum() - 1200) < 20 if block > 1 else counts.sum() == 1200
    assert (counts[:1197].reshape(-1, block).std(axis=1) == 0).all()
    expected = prinax.fit(data.repeat(counts, axis=0), scale=scale, center=center)
    for values, components in (
        next(by_moments(sample, model, 1, np.random.default_rng(3))),
        next(by_refitting(sample, model, 1, np.random.default_rng(3))),
    ):
        assert_allclose(values[0], expected.eigenvalues, rtol=1e-4)
        assert_allclose(np.abs(components[0]), np.abs(expected.components), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"scale": "zscore"}, {"scale": "pareto", "center": False}])
@pytest.mark.parametrize(("decay", "size"), [(0.8, 1), (0.8, 1e25), (0.1, 1), (0, 1e-25)])
@pytest.mark.parametrize("method", [by_moments, by_iterating])
def test_iterating_errs_far_less_than_resamples_differ(method, options, decay, size):
    data = signal(700, 140, decay=decay) * size  # Without decay, three components are noise.
    model, sample = prinax.fit(data, 4, **options), Population(data, None, False, 1)
    counts = np.concat([part for _, part in sample.draws(6, np.random.default_rng(3))], axis=1)
    fits = [prinax.fit(data.repeat(each, axis=0), 6, **options) for each in counts]
    values, components = zip(*((fit.eigenvalues, fit.components) for fit in fits), strict=True)
    exact = aligned(np.array(values), np.array(components), model)
    found = aligned(*next(method(sample, model, 6, np.random.default_rng(3))), model)
    for ours, theirs in (found.values, exact.values), (found.loadings, exact.loadings):
        assert (np.abs(ours - theirs).mean(axis=-1) < 0.05 * theirs.std(axis=-1)).all()


@pytest.mark.parametrize("shape", [(3000, 40), (3000, 300), (100, 3000)])
def test_data_without_noise_is_resampled(shape):
    found = prinax.bootstrap(with_spectrum(*shape, [9, 4, 1]), 3, n_resamples=60, scale="pareto")
    low, high = found.eigenvalue_interval.T / found.model.eigenvalues
    assert ((low > 0.6) & (low < 1) & (high > 1) & (high < 1.6)).all()


def test_resamples_are_aligned_in_sign_and_order():
    # Two factors of nearly equal strength swap places, and x and −x vie to set the sign.
    random = np.random.default_rng(0)
    factors = np.linalg.qr(random.standard_normal((300, 2)))[0] * np.sqrt(300) * [1.1, 1]
    data = factors[:, [0, 0, 1, 1]] * [1, -1, 1, -1] + 0.1 * random.standard_normal((300, 4))
    ends = prinax.bootstrap(data, 2).loading_interval[[0, 1, 2, 3], [0, 0, 1, 1]]
    assert (np.abs(ends) > 0.65).all()
    assert (ends.prod(axis=1) > 0).all()


def test_every_source_gives_the_same_intervals(tmp_path):
    data = signal(700, 5)
    pd.DataFrame(data).add_prefix("c").to_csv(tmp_path / "rows.csv", index=False)
    expected = prinax.bootstrap(data, 2, n_resamples=100)
    gappy = np.insert(data, [3, 600], [1, 2, np.nan, 4, 5], axis=0)
    for source, options in (
        (pd.DataFrame(data), {"whiten": True}),
        (scipy.sparse.coo_array(data), {}),
        (iter(np.array_split(data, 9)), {}),
        (tmp_path / "rows.csv", {"missing": "impute"}),
        (np.exp(data), {"log": "log"}),
        (gappy, {"missing": "drop"}),
        (data, {"weights": np.full(700, 0.3), "weight_kind": "relative"}),
    ):
        found = prinax.bootstrap(source, 2, n_resamples=100, **options)
        assert_allclose(found.loading_interval, expected.loading_interval, atol=1e-4)
    other = prinax.bootstrap(data, 2, n_resamples=100, seed=1)
    assert not np.allclose(other.eigenvalue_interval, expected.eigenvalue_interval)


def test_frequency_weights_are_repeated_rows():
    data, counts = signal(50, 4), np.arange(50) % 20
    found = prinax.bootstrap(data, 2, weights=counts, n_resamples=4000)
    expected = prinax.bootstrap(data.repeat(counts, axis=0), 2, n_resamples=4000)
    assert_allclose(*(np.diff(r.eigenvalue_interval) for r in (found, expected)), rtol=0.06)


def test_imputed_values_do_not_pass_for_observed_ones():
    data = np.random.default_rng(0).multivariate_normal(np.zeros(5), population(5), 150)
    data[:90, 0] = np.nan
    found = prinax.bootstrap(data, 2, missing="impute", n_resamples=60)
    naive = prinax.bootstrap(prinax.impute(data, 2), 2)
    assert np.diff(found.loading_interval[0]).sum() > 1.2 * np.diff(naive.loading_interval[0]).sum()


@pytest.mark.parametrize(
    ("shape", "options"),
    [((30, 200), {"scale": "zscore"}), ((30, 200), {"center": False}), ((200, 140), {}),
     ((60, 4), {"scale": "minmax"}), ((200, 4), {"lags": 1, "diff": True})],
)  # fmt: skip
def test_the_intervals_surround_the_fit_on_every_route(shape, options):
    found = prinax.bootstrap(signal(*shape, decay=0.4), 1, n_resamples=50, **options)
    low, high = found.loading_interval.T[:, 0]
    loadings = found.model.loadings[:, 0]
    assert ((low < loadings) & (loadings < high)).mean() > 0.95
    assert np.median(high - low) < 1.5 * np.median(np.abs(loadings))
    assert found.block_length == (8 if "lags" in options else 1)


def test_constant_columns_and_null_components_have_no_width():
    data = np.c_[signal(20, 2), np.full(20, 0.1), np.arange(20) == 0]
    found = prinax.bootstrap(data, scale="zscore")
    assert found.eigenvalue_interval[3].tolist() == [0, 0]
    assert_allclose(found.loading_interval[2], 0, atol=1e-12)
    assert np.abs(found.loading_interval).max() < 1 + 1e-5


@pytest.mark.parametrize(
    "arguments", [{"level": 95}, {"n_resamples": 3}, {"block_length": 0}, {"block_length": 20}]
)
def test_mistakes_are_named(arguments):
    with pytest.raises(PrinaxError, match=f"{next(iter(arguments))}="):
        prinax.bootstrap(signal(40, 3), 2, **arguments)
