"""Mixed tables against the formulas of FAMD and MCA, on dense indicators."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from storage import on_host
from support import signal, signed_like
from typer.testing import CliRunner

import prinax
from prinax.cli import app
from prinax.steps import indicators
from prinax.storage import levels

FACTORS = ["colour", "size", "grade"]


def mixed(n=120, seed=0):
    rows = signal(n, 6, seed)
    table = pd.DataFrame(rows[:, :3], columns=["a", "b", "c"])
    table["colour"] = pd.qcut(rows[:, 3], 3, ["blue", "green", "red"]).astype(str)
    table["size"] = pd.qcut(rows[:, 4], [0, 0.1, 0.5, 0.8, 1], ["l", "m", "s", "xl"]).astype(str)
    table["grade"] = pd.qcut(rows[:, 5], 3, False) * 5 + 2
    return table


def famd(table, factors=FACTORS):
    """FactoMineR's eigenvalues, and its scores as the divisor n − 1 makes them."""
    numbers = table.drop(columns=factors)
    marks = pd.get_dummies(table[factors].astype("category"), prefix_sep="=", dtype=float)
    parts = (
        (numbers - numbers.mean()) / numbers.std(ddof=0),
        (marks - marks.mean()) / marks.mean() ** 0.5,
    )
    coded = pd.concat(parts, axis=1)
    left, singular, _ = np.linalg.svd(coded, full_matrices=False)
    count, n = coded.shape[1] - len(factors), len(table)
    return singular[:count] ** 2 / n, (left * singular)[:, :count] * np.sqrt((n - 1) / n), coded


def fit(data, count=None, **options):
    return prinax.fit(data, count, **{"categorical": FACTORS, "scale": "zscore"} | options)


def as_csv(table, folder):
    table.to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def as_parquet(table, folder):
    paths = [folder / "1.parquet", folder / "2.parquet"]
    table[:50].to_parquet(paths[0], index=False)
    table[50:].to_parquet(paths[1], index=False)
    return paths


FORMS = {
    "pandas": lambda table, _: table,
    "objects": lambda table, _: table.astype(dict.fromkeys(FACTORS, object)),
    "pandas categories": lambda table, _: table.astype(dict.fromkeys(FACTORS, "category")),
    "polars": lambda table, _: pl.from_pandas(table),
    "polars categories": lambda table, _: pl.from_pandas(table).cast({"size": pl.Categorical}),
    "arrow": lambda table, _: pl.from_pandas(table).to_arrow(),
    "csv": as_csv,
    "parquet": as_parquet,
    "batches": lambda table, _: lambda: (table[at : at + 7] for at in range(0, len(table), 7)),
    "dask": lambda table, _: pytest.importorskip("dask.dataframe").from_pandas(table, 3),
}


@pytest.mark.parametrize("alone", [False, True], ids=["FAMD", "MCA"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_famd(form, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(levels, "IN_MEMORY", 100)
    table = mixed()[FACTORS] if alone else mixed()
    values, scores, coded = famd(table)
    model = fit(data := FORMS[form](table, tmp_path))
    assert model.feature_names == tuple(coded.columns)
    assert_allclose(model.eigenvalues, values, rtol=1e-10)
    model.save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    assert_allclose(signed_like(on_host(model.transform(data)), scores), scores, atol=1e-9)
    written = pd.read_csv(model.transform(data, to=tmp_path / "scores.csv"))
    assert_allclose(written[list(model.component_names)], model.transform(table), atol=1e-9)


@pytest.mark.parametrize("solver", ["covariance", "gram", "lanczos", "qr"])
@pytest.mark.parametrize("scale", [None, "zscore"])
def test_every_solver_and_the_kernel_that_tabulates(solver, scale, monkeypatch):
    monkeypatch.setattr(indicators, "KERNEL_WORTHY", 0)
    table = mixed().assign(a=lambda x: x.a + 1e6)
    numbers = ["a", "b", "c"]
    if scale is None:
        table[numbers] /= table[numbers].std()
    assert_allclose(fit(table, 4, solver=solver, scale=scale).eigenvalues, famd(table)[0][:4], 1e-8)


def test_true_takes_text_but_not_the_rows_names(tmp_path):
    table = mixed().drop(columns="grade").assign(name=[f"n{at}" for at in range(120)])
    expected = famd(table.drop(columns="name"), FACTORS[:2])[0]
    for data in table, as_csv(table, tmp_path):
        model = fit(data, categorical=True)
        assert_allclose(model.eigenvalues, expected)
        assert model.notices == (
            "Taken as categories: 'colour', 'size'.",
            "Kept as labels, not as variables: 'name'.",
        )
    words = as_csv(table[FACTORS[:2]], tmp_path)
    assert fit(prinax.read(words), categorical=True).n_components == 5
    assert "scale='zscore'" in str(prinax.fit(table, categorical="colour"))


def test_weights_count_as_repeated_rows(tmp_path):
    table = mixed().assign(n=np.arange(120) % 4)
    table.loc[0, "colour"] = "of no weight"
    repeated = table.loc[table.index.repeat(table.n)]
    for columns in list(mixed()), FACTORS:
        expected = famd(repeated[columns])[0]
        assert_allclose(fit(table[columns], weights=table.n).eigenvalues, expected)
        path = as_csv(table[[*columns, "n"]], tmp_path)
        assert_allclose(fit(path, weights="n", weight_kind="relative").eigenvalues, expected)


def test_gaps_form_a_category_and_a_new_one_scores_at_the_centre(tmp_path):
    table = mixed()
    table.loc[::9, ["colour", "grade"]] = np.nan
    model = fit(table, 4)
    assert {"colour=(missing)", "grade=(missing)", "grade=12"} < set(model.feature_names)
    assert_allclose(model.eigenvalues, famd(table.fillna({"colour": "-", "grade": 0}))[0][:4])
    table.to_csv(tmp_path / "r.csv", na_rep="NA", index=False)
    assert_allclose(model.transform(tmp_path / "r.csv"), model.transform(table), atol=1e-12)
    with pytest.warns(prinax.Notice, match="not seen 'size=xxl'"):
        scores = model.transform(table[:3].assign(size=["xxl", *table["size"][1:3]]))
    scaled = model.preprocess(table[:3])
    scaled.loc[0, scaled.columns.str.startswith("size=")] = 0
    assert_allclose(scores, scaled @ model.components.T, atol=1e-12)


def test_gaps_among_the_numbers_and_steps():
    table = mixed().assign(b=lambda x: x.b.mask(x.index % 6 == 0))
    assert_allclose(fit(table, missing="drop").eigenvalues, famd(table.dropna())[0])
    assert_allclose(
        fit(table, missing="mean").eigenvalues, famd(table.fillna({"b": table.b.mean()}))[0]
    )
    truth, gaps = mixed().b, table.b.isna()
    model = fit(table, 3, missing="impute")
    filled = model.preprocess(table).b * model.scale[1] + model.mean[1]
    assert ((filled - truth)[gaps] ** 2).mean() < 0.7 * truth.var()
    changes = mixed().assign(**mixed()[["a", "b", "c"]].diff())[1:]
    assert_allclose(fit(mixed(), diff=True).eigenvalues, famd(changes)[0])
    with pytest.raises(prinax.PrinaxError, match="row 0, column 'b'"):
        fit(table)


def test_describe_and_the_plots_place_each_category_at_its_rows_mean():
    table = mixed().assign(w=np.arange(120) % 3 + 1)
    model = fit(table, 3, weights="w")
    repeated = table.loc[table.index.repeat(table.w)].reset_index(drop=True)
    found, scores = prinax.describe(model, table), model.transform(repeated)
    means = pd.concat([scores.groupby(repeated[name]).mean() for name in FACTORS])
    assert found.categories.names == list(model.feature_names[3:])
    assert_allclose(found.categories.coordinates, means, atol=1e-12)
    between = scores.groupby(repeated["size"]).transform("mean").var() / scores.var()
    assert_allclose(found.columns.coordinates[4], between)
    assert_allclose(found.columns.coordinates.sum(axis=0), model.eigenvalues)
    assert_allclose(found.columns.contribution, 100 * found.columns.coordinates / model.eigenvalues)
    plt.switch_backend("agg")
    for ax in prinax.plot.categories(model), prinax.plot.biplot(model, table):
        (diamonds,) = (x for x in ax.collections if len(x.get_offsets()) == len(means))
        assert_allclose(diamonds.get_offsets(), means[["PC1", "PC2"]], atol=1e-12)
        assert "size=xl" in [text.get_text() for text in ax.texts]
    plt.close("all")


def test_the_other_kinds_take_categories():
    values, _, coded = famd(table := mixed())
    for kind in "sparse:99", "kernel:linear", "kernel:linear,landmarks=60":
        assert_allclose(fit(table, 3, kind=kind).eigenvalues, values[:3])
    assert len(fit(table, 3).inverse_transform(np.zeros((1, 3)))[0]) == coded.shape[1]


def test_the_estimator_takes_a_frame():
    table = mixed()
    estimator = prinax.PCA(3, categorical=FACTORS, scale="zscore")
    assert_allclose(estimator.fit_transform(table), fit(table, 3).transform(table))
    assert_allclose(estimator.transform(table[:5]), fit(table, 3).transform(table[:5]))
    assert list(estimator.feature_names_in_) == list(table)
    assert prinax.PCA(categorical=True).fit(table[FACTORS[:2]]).n_components_ == 5


def test_the_command_on_categories_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_csv(mixed()[FACTORS[:2]].assign(side=["u", "v", "w"] * 40), tmp_path)
    flags = "t.csv --categorical all --supplementary side"
    result = CliRunner().invoke(app, f"describe {flags} --categories c.csv".split())
    assert result.exit_code == 0, result.output
    assert len(pd.read_csv("c.csv")) == 7
    assert "side=u" in result.stdout
    result = CliRunner().invoke(app, f"fit {flags} --report r.html".split())
    assert result.exit_code == 0, result.output
    result = CliRunner().invoke(app, ["fit", "t.csv"])
    assert result.exit_code
    assert "--categorical" in str(result.exception) + result.output


def test_no_dense_indicators_are_built():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 100, (30_000, 3)), columns=FACTORS)
    fit(table[:300], 2)
    tracemalloc.start()
    fit(table, 2, solver="covariance").transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 30_000 * 300 / 5


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (mixed(1500), {"categorical": "a"}, "'a' has 1,500 different values"),
        (mixed(), {"categorical": "color"}, "Did you mean 'colour'"),
        (mixed(), {"categorical": 3}, "names of columns"),
        (mixed()[FACTORS[:2]], {"categorical": None}, "no numeric columns.*categorical="),
        (mixed()[FACTORS], {"log": "log"}, "log is for numbers"),
        (mixed(), {"kind": "robust"}, "kind='robust' cannot take categorical="),
        (mixed(), {"center": False}, "drop center=False"),
        (signal(9, 3), {}, "columns have names"),
    ],
    ids=range(8),
)
def test_mistakes_are_named(data, options, words):
    with pytest.raises(prinax.PrinaxError, match=words):
        fit(data, **options)
