"""The table of labels against components, against SciPy's tests."""

import numpy as np
import pytest
from scipy import stats
from support import signal

import prinax
from prinax.analysis.association import associations

ROWS = signal(200, 5)
MODEL = prinax.fit(ROWS, 3)
SCORES = MODEL.transform(ROWS)
NOISE = np.random.default_rng(5).standard_normal(200)


def test_numbers_get_pearsons_test_and_groups_the_analysis_of_variance():
    amount = NOISE - SCORES[:, 1] / SCORES[:, 1].std() / 3
    grade = np.digitize(amount, [-1, 0, 1])
    text = np.array([*"abc", None], object)[grade]
    names = np.array([f"n{row}" for row in range(200)], object)
    labels = {"amount": amount.astype(str).astype(object), "grade": grade, "text": text}
    found = associations(MODEL, labels | {"name": names, "same": 0 * grade}, SCORES, np.ones(200))
    assert list(found.strength.rows) == ["amount", "grade", "grade (as groups)", "text"]
    for at, scores in enumerate(SCORES.T):
        for row, values in enumerate([amount, grade]):
            expected = tuple(stats.pearsonr(values, scores))
            assert (found.strength[row, at], found.p_value[row, at]) == pytest.approx(expected)
        for row, count in (2, 4), (3, 3):
            f, p = stats.f_oneway(*(scores[grade == code] for code in range(count)))
            odds = f * (count - 1) / (np.sum(grade < count) - count)
            assert found.strength[row, at] ** 2 == pytest.approx(odds / (1 + odds))
            assert found.p_value[row, at] == pytest.approx(p)


def test_a_column_that_was_fitted_is_not_tested(iris):
    table = iris.assign(half=["a", "b"] * 75)
    described = prinax.describe(prinax.fit(table, 2, categorical=["Species"]), table)
    assert list(described.labels.strength.rows) == ["half"]


def test_weights_count_as_repeated_rows():
    weights = np.arange(200) % 4
    found = associations(MODEL, {"x": NOISE}, SCORES, weights * 1.0)
    expected = stats.pearsonr(NOISE.repeat(weights), SCORES[:, 0].repeat(weights))
    assert (found.strength[0, 0], found.p_value[0, 0]) == pytest.approx(tuple(expected))


def test_a_slow_series_is_seldom_taken_for_a_trend():
    from scipy.signal import lfilter

    random, dates = np.random.default_rng(0), np.datetime64("2020-01-01") + np.arange(1_000)
    series = lfilter([1], [1, -0.9], random.standard_normal((200, 1_000, 3)), axis=1)
    found = [associations(MODEL, {"day": dates}, scores, np.ones(1_000)) for scores in series]
    # Pearson's test calls about two in three of these significant.
    assert np.mean([each.p_value[0] < 0.05 for each in found]) == pytest.approx(0.05, abs=0.025)
    assert "the tests of day count fewer" in str(found[0])
