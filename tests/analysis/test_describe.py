import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from support import DATA_SETS, EXAMPLES, from_r, signal

import prinax
from prinax import PrinaxError

DECATHLON = pd.read_csv(EXAMPLES / "decathlon.csv", index_col="Athlete")
EVENTS = list(DECATHLON.columns[:10])


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-8, atol=1e-9)


def signs(found, reference):
    return np.sign((found.variables.coordinates * reference["var"]["coord"]).sum(axis=0))


def assert_like_factominer(found, reference, n):
    sign, var, ind = signs(found, reference), reference["var"], reference["ind"]
    close(found.variables.coordinates * sign, var["coord"])
    close(found.variables.correlation * sign, var["cor"])
    close(found.variables.cos2, var["cos2"])
    close(found.variables.contribution, var["contrib_percent"])
    stretch = np.sqrt(n / (n - 1))  # FactoMineR divides by n
    close(found.rows.coordinates * sign * stretch, ind["coord"])
    close(found.rows.distance * stretch, ind["dist"])
    close(found.rows.cos2, ind["cos2"])
    close(found.rows.contribution, ind["contrib_percent"])


@pytest.mark.parametrize("name", DATA_SETS)
def test_variables_and_rows_match_factominer(name):
    data, values = from_r(name)
    found = prinax.describe(prinax.fit(data, scale="zscore", whiten=True), data)
    assert_like_factominer(found, values["factominer"], len(data))


@pytest.mark.parametrize("kind", ["frequency", "relative"])
def test_weights_count_as_repeated_rows(kind):
    counts = np.arange(41) % 5
    data, repeated = DECATHLON[EVENTS], DECATHLON.iloc[np.repeat(np.arange(41), counts)]
    model = prinax.fit(data, 3, scale="zscore", weights=counts, weight_kind=kind)
    found = prinax.describe(model, DECATHLON, ["Rank", "Competition"], weights=counts)
    model = prinax.fit(repeated[EVENTS], 3, scale="zscore")
    expected = prinax.describe(model, repeated, ["Rank", "Competition"])
    each = found.rows.contribution / np.maximum(counts, 1)[:, None]
    close(each.repeat(counts, axis=0), expected.rows.contribution)
    close(found.supplementary.variables.coordinates, expected.supplementary.variables.coordinates)
    close(found.supplementary.eta2, expected.supplementary.eta2)


def test_a_column_of_weights_is_remembered_and_a_vector_is_asked_for():
    data, weights = DECATHLON[EVENTS], np.tile([0.5, 1.5], 21)[:41]
    by_vector = prinax.fit(data, 3, weights=weights)
    with pytest.raises(PrinaxError, match="weights="):
        _ = prinax.describe(by_vector, data).rows.contribution
    table = data.assign(w=weights)
    close(
        prinax.describe(prinax.fit(table, 3, weights="w"), table).rows.contribution,
        prinax.describe(by_vector, data, weights=weights).rows.contribution,
    )


@pytest.mark.parametrize(
    "data", [DECATHLON, pl.read_csv(EXAMPLES / "decathlon.csv"), EXAMPLES / "decathlon.csv"]
)
def test_supplementary_columns_match_factominer(data):
    reference = from_r("decathlon")[1]["factominer"]
    model = prinax.fit(DECATHLON[EVENTS], scale="zscore")
    found = prinax.describe(model, data, supplementary=["Rank", "Competition", "Points"])
    assert list(found.rows.names) == list(DECATHLON.index)
    sign, extra = signs(found, reference), found.supplementary
    numeric, groups = reference["quanti_sup"], reference["quali_sup"]
    assert list(extra.variables.names) == numeric["names"]
    close(extra.variables.coordinates * sign, numeric["coord"])
    close(extra.variables.correlation * sign, numeric["cor"])
    close(extra.variables.cos2, numeric["cos2"])
    assert list(extra.categories.names) == ["Competition=Decastar", "Competition=OlympicG"]
    close(extra.categories.coordinates * sign * np.sqrt(41 / 40), groups["coord"])
    close(extra.categories.distance * np.sqrt(41 / 40), groups["dist"])
    close(extra.categories.cos2, groups["cos2"])
    close(extra.categories.v_test * sign, groups["v_test"])
    close(extra.eta2[0], groups["eta2"])
    assert extra.to_frame().loc["Points", "PC1 cos2"] == pytest.approx(numeric["cos2"][1][0])
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "zscore", "whiten": True},
        {"scale": "pareto", "log": "log"},
        {"scale": "minmax", "feature_range": (-1, 4)},
        {"scale": "minmax", "feature_range": (1, 2), "center": False},
        {"center": False},
        {"diff": True, "lags": 2},
        {"weights": np.arange(41) % 4},
        {"weights": np.arange(41) % 4 / 100, "weight_kind": "relative", "scale": "pareto"},
    ],
)
def test_a_supplementary_copy_lies_on_its_original(options):
    data = DECATHLON[EVENTS]
    model = prinax.fit(data, 4, **options)
    found = prinax.describe(model, data, {"copy": data["Discus"]}, weights=options.get("weights"))
    for measure in ("coordinates", "correlation", "cos2"):
        original = getattr(found.variables, measure)[EVENTS.index("Discus")]
        assert_allclose(getattr(found.supplementary.variables, measure)[0], original, atol=1e-7)


@pytest.mark.parametrize("center", [True, False])
def test_a_correlation_is_that_of_the_column_with_the_scores(center):
    data = signal(60, 5)
    found = prinax.describe(prinax.fit(data, center=center), data)
    close(found.variables.correlation, np.corrcoef(data.T, found.rows.coordinates.T)[:5, 5:])
    close(found.variables.cos2.sum(axis=1), 1)
    close(found.rows.cos2.sum(axis=1), 1)


@pytest.mark.parametrize("options", [{"scale": "zscore"}, {"lags": 1}, {"normalize": "l2"}])
def test_every_source_gives_the_same(options):
    import dask.array

    data = signal(9000, 14)
    data[np.abs(data) < 4] = 0
    data[:, 3] += 1e6 * ("normalize" not in options)
    groups = {"group": np.array(list("abc"))[np.arange(9000) ** 2 % 7 % 3]}
    model = prinax.fit(data, 3, **options)
    scaled, scores = model.preprocess(data), model.transform(data)
    members = groups["group"][model.pipeline.history :] == "b"
    for source in (
        data,
        scipy.sparse.csc_array(data),
        lambda: np.array_split(data, 7),
        iter(np.array_split(data, 7)),
        dask.array.from_array(data, (2000, 14)),
    ):
        found = prinax.describe(model, source, groups)
        close(found.rows.cos2, scores**2 / (scaled**2).sum(axis=1, keepdims=True))
        categories = found.supplementary.categories
        close(categories.coordinates[1], scores[members].mean(axis=0))
        close(categories.distance[1], np.linalg.norm(scaled[members].mean(axis=0)))


def test_dropped_rows_contribute_nothing():
    data = pd.read_csv(EXAMPLES / "airquality.csv").astype({"Month": "category"})
    model = prinax.fit(data.iloc[:, :4], 2, scale="zscore", missing="drop")
    found, clean = (prinax.describe(model, rows, "Month") for rows in (data, data.dropna()))
    close(found.rows.contribution[data.dropna().index], clean.rows.contribution)
    close(found.supplementary.categories.v_test, clean.supplementary.categories.v_test)


def test_gaps_in_supplementary_columns():
    data = signal(40, 4)
    number, label = data[:, 0] ** 2, np.array(["a", "b", None, "a"] * 10, object)
    number[:7] = np.nan
    found = prinax.describe(prinax.fit(data, 2), data, {"number": number, "label": label})
    expected = np.corrcoef(number[7:], found.rows.coordinates[7:].T)[0, 1:]
    close(found.supplementary.variables.correlation[0], expected)
    assert found.supplementary.categories.names == ["label=(missing)", "label=a", "label=b"]


def test_categories_that_are_numbers_go_by_their_value():
    data, months = signal(40, 4), pd.Series([10, 9, None, -1] * 10, dtype="category")
    found = prinax.describe(prinax.fit(data, 2), data, {"m": months}).supplementary
    assert found.categories.names == ["m=-1", "m=9", "m=10", "m=(missing)"]


def test_rows_keep_their_names_under_diff_whichever_way_time_runs():
    data = pd.DataFrame(signal(20, 3), pd.date_range("2020-01-01", periods=20))
    model = prinax.fit(data, diff=True)
    extra = pd.DataFrame({"x": data[0] ** 2, "g": list("ab") * 10})
    onward, backward = (prinax.describe(model, data[::s], extra[::s]) for s in (1, -1))
    assert onward.rows.to_frame().index[0] == data.index[1]
    pd.testing.assert_frame_equal(onward.rows.to_frame(), backward.rows.to_frame()[::-1])
    pd.testing.assert_frame_equal(*(d.supplementary.to_frame() for d in (onward, backward)))


def test_what_has_no_variance_gets_zeros():
    data = np.array([[1, 2, 0.1], [2, 4, 0.1], [3, 6, 0.1]])
    found = prinax.describe(prinax.fit(data, scale="zscore"), data, {"flat": [0.1] * 3})
    close(found.variables.cos2, [[1, 0, 0], [1, 0, 0], [0, 0, 0]])
    close(found.rows.cos2[:, 0], [1, 0, 1])
    close(found.rows.contribution, [[50, 0, 0], [0, 0, 0], [50, 0, 0]])
    close(found.supplementary.variables.correlation, 0)


@pytest.mark.parametrize(
    ("supplementary", "message"),
    [
        (["Nope"], "no column 'Nope'"),
        ({"short": [1, 2]}, "41 rows"),
        ({"void": np.full(41, np.nan)}, "'void' has fewer than two"),
        ({"vast": np.full(41, np.inf)}, "'vast' is infinite at row 0"),
        (41, "mapping"),
    ],
)
def test_bad_supplementary_columns_are_named(supplementary, message):
    with pytest.raises(PrinaxError, match=message):
        prinax.describe(prinax.fit(DECATHLON[EVENTS], 2), DECATHLON, supplementary)


def test_a_gap_is_reported_with_its_place():
    data = signal(10, 3)
    model = prinax.fit(data)
    data[4, 1] = np.nan
    with pytest.raises(PrinaxError, match="row 4, column 1"):
        prinax.describe(model, data)
