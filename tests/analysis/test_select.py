import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import scaled_table, signal

import prinax
from prinax import PrinaxError

GROUPS = np.array([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 0, 0])


def planted(n, seed, groups=GROUPS):
    """Noisy copies of a few factors, about half of them negated."""
    random = np.random.default_rng(seed)
    signs = np.random.default_rng(0).choice([-1, 1], len(groups))
    factors = random.standard_normal((n, groups.max() + 1))
    return factors[:, groups] * signs + 0.2 * random.standard_normal((n, len(groups))) + seed


def explained(table, columns):
    """The share of the variance that a least-squares fit on these columns explains."""
    basis = np.linalg.qr(table[:, columns])[0]
    return ((basis.T @ table) ** 2).sum() / (table**2).sum()


@pytest.mark.parametrize("method", ["forward", "pfa", "clever"])
@pytest.mark.parametrize("groups", [GROUPS, np.arange(12) % 2, np.arange(300) % 6])
@pytest.mark.parametrize("scale", [None, "zscore"])
def test_one_column_of_each_planted_group_is_kept(method, groups, scale):
    count = groups.max() + 1
    for seed in range(4):
        series = [planted(n, seed + n, groups) for n in (60, 85, 130)]
        data = series if method == "clever" else series[-1]
        for wanted in (count, 0.89):
            found = prinax.select_features(data, wanted, method, scale=scale)
            assert sorted(groups[found.indices]) == list(range(count))


@pytest.mark.parametrize("shape", [(60, 15), (12, 50)])
@pytest.mark.parametrize("units", [0, 5])
def test_forward_takes_the_best_column_at_each_step(shape, units):
    data = signal(*shape) * np.logspace(0, units, shape[1])
    table, found = scaled_table(data), prinax.select_features(data, 9)

    def left(columns):
        basis = np.linalg.qr(table[:, columns])[0]
        return ((table - basis @ (basis.T @ table)) ** 2).sum()

    chosen = []
    for _ in range(9):
        others = set(range(shape[1])) - set(chosen)
        chosen.append(min(others, key=lambda column: left([*chosen, column])))
    assert found.indices.tolist() == chosen


@pytest.mark.parametrize("method", ["forward", "pfa"])
@pytest.mark.parametrize("scale", [None, "zscore", "minmax"])
def test_the_share_is_that_of_a_regression(method, scale):
    data = signal(80, 25)
    table, found = (
        scaled_table(data, scale),
        prinax.select_features(data, 0.95, method, scale=scale),
    )
    steps = [explained(table, found.indices[: i + 1]) for i in range(len(found.indices))]
    assert_allclose(found.cumulative, steps, rtol=1e-10)
    assert 0.95 < found.variance_explained <= found.best_possible
    fewer = prinax.select_features(data, len(steps) - 1, method, scale=scale)
    assert fewer.variance_explained <= 0.95


@pytest.mark.parametrize("method", ["forward", "pfa"])
def test_copies_and_constants_come_last(method):
    x, y = signal(40, 2).T
    data = pd.DataFrame({"flat": 1.0, "x": x, "minus": -x, "y": y, "text": "a"})
    assert prinax.select_features(data, 0.999, method, scale="zscore").names == ["x", "y"]
    everything = prinax.select_features(data, 4, method, scale="zscore")
    assert everything.names == ["x", "y", "minus", "flat"]
    assert_allclose(everything.cumulative[1:], 1)


@pytest.mark.parametrize("method", ["forward", "pfa"])
def test_every_source_and_weights_give_the_same(method, tmp_path):
    data, weights = signal(90, 14), np.arange(90) % 3
    repeated = data.repeat(weights, axis=0)
    pd.DataFrame(repeated).add_prefix("c").to_csv(tmp_path / "rows.csv", index=False)
    expected = prinax.select_features(repeated, 5, method)
    for source, options in (
        (data, {"weights": weights}),
        (repeated, {"whiten": True}),
        (repeated.astype(np.float32), {}),
        (scipy.sparse.csr_array(repeated), {}),
        (lambda: np.array_split(repeated, 4), {}),
        (tmp_path / "rows.csv", {}),
        (np.r_[repeated[:1] * 0, repeated.cumsum(axis=0)], {"diff": True}),
    ):
        found = prinax.select_features(source, 5, method, **options)
        assert found.indices.tolist() == expected.indices.tolist()
        assert found.variance_explained == pytest.approx(expected.variance_explained, abs=1e-5)


def test_clever_takes_series_by_name_or_from_one_long_table():
    series = [pd.DataFrame(planted(n, n)).add_prefix("ch") for n in (40, 55, 70)]
    expected = prinax.select_features(series, 4, "clever")
    within = np.concat([scaled_table(part) for part in series])
    assert expected.variance_explained == pytest.approx(explained(within, expected.indices))
    reordered = [series[0], *(part[part.columns[::-1]] for part in series[1:])]
    assert prinax.select_features(reordered, 4, "clever").names == expected.names
    for keys in ([7, 8, 9], "abc"):
        long = pd.concat([p.assign(id=key) for p, key in zip(series, keys, strict=True)])
        found = prinax.select_features(long.sort_index(), 4, "clever", series="id")
        assert str(found) == str(expected)


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (signal(9, 3), {"n_features": 4}, "more than the 3"),
        (signal(9, 3), {"n_features": 0}, "count from 1"),
        (signal(9, 3), {"n_features": 2.0}, "count from 1"),
        (signal(9, 3), {"lags": 1}, "cannot take lags"),
        (signal(9, 3), {"method": "best"}, "'forward', 'pfa', 'clever'"),
        (signal(9, 3), {"method": "clever"}, "several series"),
        ([signal(9, 3), signal(9, 4)], {"method": "clever"}, "Series 1 has 4 columns"),
        ([signal(9, 3), signal(1, 3)], {"method": "clever"}, "In series 1: .*one row"),
        (np.ones((5, 3)), {}, "constant"),
    ],
)
def test_mistakes_are_named(data, arguments, message):
    with pytest.raises(PrinaxError, match=message):
        prinax.select_features(data, **arguments)


@parametrize_with_checks([prinax.FeatureSelector(), prinax.FeatureSelector(1, method="pfa")])
def test_the_selector_passes_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_the_selector_returns_the_columns_as_they_were():
    data = pd.DataFrame(planted(100, 1)).add_prefix("ch")
    selector = prinax.FeatureSelector(4, scale="zscore").set_output(transform="pandas")
    kept = selector.fit_transform(data)
    assert set(kept) == set(prinax.select_features(data, 4, scale="zscore").names)
    pd.testing.assert_frame_equal(kept, data[kept.columns])
    clever = prinax.FeatureSelector(4, method="clever").fit([data[:40], data[40:]])
    assert sorted(GROUPS[clever.get_support()]) == [0, 1, 2, 3]
