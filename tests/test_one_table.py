"""One table gives one answer, however it is stored; and labels are matched, never positions."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from storage import on_host
from support import EXAMPLES, assert_exact, signal, svd
from typer.testing import CliRunner

import prinax
from prinax.cli import app

IRIS = pd.read_csv(EXAMPLES / "iris.csv")
ROWS = signal(60, 3)
NUMBERS = pd.DataFrame(ROWS, columns=["height", "mass", "age"])


def saved(method, name, **options):
    def save(table, folder):
        getattr(table, method)(folder / name, **options)
        return folder / name

    return save


FORMS = {
    "csv": saved("to_csv", "t.csv", index=False),
    "workbook": saved("to_excel", "t.xlsx", index=False),
    "parquet": saved("to_parquet", "t.parquet"),
    "feather": saved("to_feather", "t.feather"),
    "pandas": lambda table, _: table,
    "polars": lambda table, _: pl.from_pandas(table),
    "arrow": lambda table, _: pa.table(table),
    "batches": lambda table, _: lambda: (table[at : at + 25] for at in range(0, len(table), 25)),
    "dask": lambda table, _: dd.from_pandas(table, 3),
}


@pytest.fixture(params=FORMS)
def form(request, tmp_path):
    return lambda table: FORMS[request.param](table, tmp_path)


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_identifiers_are_labels_and_booleans_are_variables(form):
    smoker = ROWS[:, 0] > np.median(ROWS[:, 0])
    table = NUMBERS.assign(smoker=smoker, site=list("abc") * 20)
    table.insert(0, "row_id", np.arange(101, 161))
    table.insert(1, "visit", pd.date_range("2020-01-01", periods=60))
    model, expected = prinax.fit(data := form(table), scale="zscore"), np.c_[ROWS, smoker]
    assert model.feature_names == ("height", "mass", "age", "smoker")
    assert_exact(model, expected, "zscore")
    scaled = (expected - expected.mean(axis=0)) / expected.std(axis=0, ddof=1)
    assert_allclose(on_host(model.transform(data)), scaled @ model.components.T, atol=1e-9)
    if hasattr(data, "suffix"):
        assert_allclose(
            command("fit", data, "-k", "all", "--json")["eigenvalues"], model.eigenvalues
        )


DAYS = pd.date_range("2020-01-03", periods=60, freq="5D")


def assert_time_runs_forwards(data):
    """The data has the newest row first."""
    changes, model = np.diff(ROWS, axis=0), prinax.fit(data, diff=True)
    expected = (changes - changes.mean(axis=0)) @ svd(changes)[1].T
    assert_allclose(on_host(model.transform(data)), expected[::-1], atol=1e-9)


@pytest.mark.parametrize("style", [None, "%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y"])
def test_rows_dated_newest_first(form, style):
    table = NUMBERS.assign(date=DAYS.strftime(style) if style else DAYS)
    assert_time_runs_forwards(form(table[::-1].reset_index(drop=True)))


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        pd.period_range("2001-01", periods=60, freq="M"),
        pd.Index(range(1960, 2020), name="year"),
    ],
    ids=["days", "periods", "years"],
)
def test_an_index_dated_newest_first(index, batched):
    table = NUMBERS.set_index(index)[::-1]
    assert_time_runs_forwards(FORMS["batches"](table, None) if batched else table)


def test_names_in_another_case_are_found(form):
    model = prinax.fit(NUMBERS, 2)
    shouted = NUMBERS.rename(columns=str.upper).iloc[:, ::-1]
    assert_allclose(on_host(model.transform(form(shouted))), model.transform(ROWS), atol=1e-9)


def test_a_series_or_a_frame_goes_by_the_index():
    flowers, shuffled = IRIS.iloc[:, :4], IRIS.iloc[:, :4].sample(frac=1, random_state=0)
    model = prinax.fit(shuffled, 2)
    for beside in IRIS.Species, IRIS[["Species"]]:
        eta2 = prinax.describe(model, shuffled, beside).supplementary.eta2
        assert eta2[0, 0] == pytest.approx(0.930, abs=5e-4)
    counts = pd.Series(np.arange(150) // 30 + 1)
    assert_exact(prinax.fit(shuffled, weights=counts), np.repeat(flowers, counts, axis=0))
    with pytest.raises(prinax.PrinaxError, match=r"weights.* 149"):
        prinax.fit(shuffled, weights=counts[:149])


def test_colours_go_by_the_index():
    from matplotlib.figure import Figure

    shuffled = IRIS.iloc[:, :4].sample(frac=1, random_state=0)
    model = prinax.fit(shuffled, 2)
    ax = prinax.plot.scores(model, shuffled, color=IRIS.Species, ax=Figure().add_subplot())
    drawn = np.concat([marks.get_offsets()[:, 0] for marks in ax.collections])
    by_name = IRIS.loc[shuffled.index].reset_index(drop=True)
    other = prinax.plot.scores(model, by_name, color="Species", ax=Figure().add_subplot())
    assert len(ax.collections) >= 3
    assert_allclose(drawn, np.concat([marks.get_offsets()[:, 0] for marks in other.collections]))


@pytest.mark.parametrize(
    "opened", [str, pl.read_parquet, pq.read_table], ids=["file", "polars", "arrow"]
)
@pytest.mark.parametrize("writer", ["unnamed", "dask", "patient"])
def test_an_index_saved_in_parquet_labels_the_rows(tmp_path, writer, opened):
    table, path = NUMBERS.set_index(np.arange(60) ** 2), tmp_path / "part.0.parquet"
    if writer == "dask":
        dd.from_pandas(table, 1).to_parquet(tmp_path)
    else:
        table.rename_axis(None if writer == "unnamed" else writer).to_parquet(path)
    model = prinax.fit(opened(path))
    assert model.feature_names == tuple(NUMBERS)
    assert_exact(model, ROWS)


def test_a_mostly_empty_column_is_set_aside_everywhere(form):
    data = form(NUMBERS.assign(rare=NUMBERS.age.where(NUMBERS.index % 3 == 0) ** 2))
    model = prinax.fit(data, 2, missing="impute")
    assert_exact(model, ROWS)
    assert "'rare' (67%)" in " ".join(model.notices)
    assert prinax.fit(data, 2, missing="mean", max_missing=1).n_features == 4
    if hasattr(data, "suffix"):
        assert command("fit", data, "--json")["feature_names"] == list(NUMBERS)


@pytest.mark.parametrize("missing", ["drop", "mean", "impute"])
def test_the_land_of_an_ocean_grid_is_set_aside_and_comes_back_empty(missing):
    grid = np.insert(ROWS, [0, 2], np.nan, axis=1)
    model = prinax.fit(grid, missing=missing)
    assert_exact(model, ROWS)
    assert model.feature_names == ("x2", "x3", "x5")
    assert_allclose(model.inverse_transform(model.transform(grid)), grid)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "csv"])
def test_read_overrides_the_roles(kind, tmp_path):
    data = FORMS[kind](NUMBERS.assign(row_id=np.arange(60)), tmp_path)
    assert prinax.fit(prinax.read(data, labels=["age"])).feature_names == ("height", "mass")
    model = prinax.fit(prinax.read(data, columns=["row_id", "mass"]))
    assert set(model.feature_names) == {"row_id", "mass"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: prinax.read(EXAMPLES / "iris.csv", decimal="x"), r"read\(decimal='x'\)"),
        (lambda: prinax.outliers(ROWS, sacle="zscore"), r"'sacle' .* Did you mean scale=\?"),
        (lambda: prinax.fit(ROWS, scale=np.ones(3)), r"scale=.* 'zscore'"),
        (lambda: prinax.fit(ROWS * np.nan), r"missing='impute'"),
    ],
)
def test_the_library_spells_options_as_its_callers_do(call, message):
    with pytest.raises(prinax.PrinaxError, match=message) as raised:
        call()
    assert "--" not in str(raised.value)


def test_the_command_spells_options_as_flags_and_leaves_names_alone(tmp_path):
    NUMBERS.rename(columns={"age": "missing='drop'"}).shift().to_csv(tmp_path / "t.csv")
    arguments = [
        "fit",
        str(tmp_path / "t.csv"),
        "--missing",
        "error",
        "--columns",
        "missing='drop'",
    ]
    error = CliRunner().invoke(app, arguments).stderr
    assert "--missing impute" in error
    assert "missing='drop'" in error


def test_scores_stream_to_a_file_as_the_command_writes_them(tmp_path, form):
    table = NUMBERS.assign(name=[f"n{row}" for row in range(60)])
    model = prinax.fit(table, 2, lags=1)
    written = pd.read_csv(model.transform(form(table), to=tmp_path / "scores.csv"))
    assert written.name.tolist() == table.name[1:].tolist()
    assert_allclose(written[["PC1", "PC2"]], model.transform(ROWS), atol=1e-9)
    model.save(tmp_path / "model")
    printed = command("transform", tmp_path / "model", FORMS["csv"](table, tmp_path))
    assert printed.splitlines()[0] == (tmp_path / "scores.csv").read_text().splitlines()[0]
