"""TopVariance and MSC against NumPy, on every storage and through every interface."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from storage import STORAGE, frame, on_host
from support import assert_exact, signal
from typer.testing import CliRunner

import prinax
from prinax import steps
from prinax.cli import app

ROWS = signal(120, 12) * np.random.default_rng(1).uniform(0.5, 2, 12)
NEW = signal(9, 12, seed=2)


def top_variance(rows):
    return rows[:, np.sort(np.argsort(-ROWS.var(axis=0))[:5])]


def msc(rows):
    slopes, levels = np.polyfit(ROWS.mean(axis=0), rows.T, 1)
    return (rows - levels[:, None]) / slopes[:, None]


@pytest.fixture(params=["top-variance:5", "msc"])
def case(request):
    known = {"top-variance:5": (steps.TopVariance(5), top_variance), "msc": (steps.MSC(), msc)}
    return request.param, *known[request.param]


def scores(model, by_hand, rows):
    return (by_hand(rows) - by_hand(ROWS).mean(axis=0)) @ model.components.T


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage(case, storage, tmp_path):
    _, step, by_hand = case
    data = STORAGE[storage](ROWS, tmp_path)
    model = prinax.fit(data, 3, steps=[step])
    assert_exact(model, by_hand(ROWS))
    assert_allclose(on_host(model.transform(data)), scores(model, by_hand, ROWS), atol=1e-9)


def test_new_rows_get_what_was_learned_in_the_estimator_and_from_a_file(case, tmp_path):
    _, step, by_hand = case
    estimator = prinax.PCA(3, steps=[step]).fit(ROWS)
    estimator.model_.save(tmp_path / "model")
    for scorer in estimator, prinax.load(tmp_path / "model"):
        assert_allclose(scorer.transform(NEW), scores(estimator.model_, by_hand, NEW), atol=1e-9)


def test_the_command_explain_and_the_report(case, tmp_path):
    text, step, by_hand = case
    frame(ROWS).to_csv(path := tmp_path / "rows.csv", index=False)
    options = [str(path), "-k", "3", "--scale", "none", "--step", text]
    ran = CliRunner().invoke(app, ["fit", *options, "--json", "--report", str(tmp_path / "r.html")])
    expected = prinax.fit(by_hand(ROWS), 3).eigenvalues
    assert_allclose(json.loads(ran.stdout)["eigenvalues"], expected)
    assert step.words() in (tmp_path / "r.html").read_text("utf-8")
    assert step.words() in " ".join(CliRunner().invoke(app, ["explain", *options]).stdout.split())


def test_top_variance_names_its_variables_and_keeps_all_of_a_narrower_table():
    names = prinax.fit(frame(ROWS), steps=[steps.TopVariance(5)]).feature_names
    assert names == tuple(f"v{j}" for j in top_variance(np.arange(12)[None])[0])
    assert_exact(prinax.fit(ROWS, steps=[steps.TopVariance(500)]), ROWS)


def test_steps_learn_after_logs_and_with_the_weights():
    positive, counts = np.exp(ROWS), np.arange(120) % 4
    model = prinax.fit(positive, 3, log="log", steps=["top-variance:5"], weights=counts)
    repeated = np.repeat(ROWS, counts, axis=0)
    assert_exact(model, repeated[:, np.sort(np.argsort(-repeated.var(axis=0))[:5])])


def test_gaps_do_not_lower_a_columns_rank():
    rows = np.random.default_rng(0).normal(size=(400, 3)) * [1, 1.2, 0.1]
    rows[::5, 1] = rows[1::5, 1] = np.nan
    assert prinax.fit(rows, steps=["top-variance:1"], missing="mean").feature_names == ("x2",)


@pytest.mark.parametrize(
    ("step", "message"),
    [("top", "one of"), ("top-variance:m=3", "it has n"), ("top-variance:0", "at least one")],
)
def test_a_wrong_step_is_refused(step, message):
    with pytest.raises(prinax.PrinaxError, match=message):
        prinax.fit(ROWS, steps=[step])
