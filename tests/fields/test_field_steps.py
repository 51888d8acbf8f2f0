"""Each field's steps against DESeq2, edgeR, limma, SciPy or their formulas."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from support import assert_exact, signal, signed_like

import prinax
from prinax import PrinaxError
from prinax.options import FITTING
from prinax.steps import CLR, MSC, SNV, LibrarySize, Log, RemoveEffect, SavitzkyGolay, TopVariance
from prinax.steps.presets import PRESETS
from prinax.storage import sparse

LOG_CPM = [LibrarySize(), Log(base=2, offset=1)]
RECIPES = {
    "cpm_log1p": [LibrarySize(), Log(offset=1)],
    "cpm_log2": LOG_CPM,
    "median_of_ratios_log2": [LibrarySize("median-ratio"), Log(2, 1)],
    "batch_removed": [*LOG_CPM, RemoveEffect("batch")],
    "batch_removed_keep_group": [*LOG_CPM, RemoveEffect("batch", keep="group")],
}


@pytest.fixture(scope="module")
def counts(data):
    return pd.read_csv(data / "counts_sim.csv.gz")


def after(steps, training, new=None, **options):
    """New rows as they leave the steps."""
    model = prinax.fit(training, 1, steps=steps, **options)
    return np.asarray(model.preprocess(training if new is None else new)) + model.mean


@pytest.mark.parametrize("recipe", RECIPES)
def test_counts_agree_with_r_also_from_a_saved_model(recipe, counts, values, tmp_path):
    expected, steps = values[recipe], RECIPES[recipe]
    assert_allclose(after(steps, counts)[:3, :10], expected["corner"], atol=1e-11)
    prinax.fit(counts, 5, steps=[*steps, TopVariance(500)]).save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    assert model.feature_names == tuple(counts.columns[3:][sorted(expected["genes"])])
    assert_allclose(model.eigenvalues, expected["eigenvalues"], rtol=1e-10)
    scores = model.transform(counts.drop(columns="group")[::-1])[::-1]
    assert_allclose(signed_like(scores, expected["scores"]), expected["scores"], atol=1e-9)


def test_the_command_prepares_counts_and_warns_where_it_does_not(command, data, values):
    path, expected = data / "counts_sim.csv.gz", values["median_of_ratios_log2"]["eigenvalues"]
    done = command("fit", path, "--preset", "counts", "-k", 5, "--json")
    assert_allclose(json.loads(done.stdout)["eigenvalues"], expected, rtol=1e-10)
    assert "depth" not in done.stderr
    for arguments in ("fit", "--log", "log1p"), ("describe", "-k", 2):
        said = command(arguments[0], path, *arguments[1:]).stderr
        assert "depth will dominate" in said
        assert "--preset counts" in said
    steps = "library-size", "remove-effect:batch,keep=group"
    flags = "--preset", "counts", "--step", steps[0], "--step", steps[1], "-k", 5, "--json"
    found = json.loads(command("fit", path, *flags).stdout)["eigenvalues"]
    assert_allclose(found, values["batch_removed_keep_group"]["eigenvalues"], rtol=1e-10)
    assert "z-scored" in command("fit", path, "--preset", "counts", "--scale", "zscore").stdout


def test_ratings_and_measurements_are_not_taken_for_counts(command):
    random = np.random.default_rng(0)
    for rows in random.integers(1, 6, (40, 60)), random.lognormal(size=(40, 60)):
        np.save("rows.npy", rows)
        assert "depth" not in command("fit", "rows.npy").stderr


def test_a_given_step_or_option_overrides_the_presets_own(counts):
    assert (*PRESETS, None) == FITTING.choices["preset"]
    model = prinax.fit(counts, 2, preset="counts", log="log1p", steps=["top-variance:50"])
    assert model.steps == (LibrarySize("median-ratio"), Log(offset=1), TopVariance(50))
    assert "size factors (median of ratios), log1p, the 50 columns that vary most" in repr(model)
    smooth, rows = SavitzkyGolay(5, 2), signal(20, 9)
    assert prinax.fit(rows, 2, preset="spectra", steps=[smooth]).steps == (SNV(), smooth)
    assert prinax.fit(rows, 2, preset="spectra", steps=["msc"]).steps == (MSC(),)
    with pytest.raises(PrinaxError, match="'count' is not one of 'counts'"):
        prinax.fit(rows, preset="count")


def test_single_cells_stay_sparse_and_an_empty_cell_stays_empty():
    rows = np.random.default_rng(0).poisson(np.linspace(0.02, 1, 2100), (40, 2100))
    rows[3] = 0
    logs = np.log1p(1e4 * rows / np.maximum(rows.sum(axis=1, keepdims=True), 1))
    top = np.sort(np.argsort(-logs.var(axis=0))[:2000])
    assert_exact(prinax.fit(sp.csr_array(rows), 3, preset="single-cell"), logs[:, top])
    assert all(
        step.keeps_zeros() for name in ("counts", "single-cell") for step in PRESETS[name][0]
    )
    running = prinax.PCA(3, steps=[LibrarySize(target=1e4), Log(offset=1)])
    assert_exact(running.partial_fit(rows[:20]).partial_fit(rows[20:]).model_, logs)


def test_a_new_sample_gets_its_size_factor_from_the_training_reference(counts):
    rows = counts.iloc[:, 3:].to_numpy(float)
    new, full = rows[20:] * (np.arange(2000) % 3 > 0), (rows[:20] > 0).all(axis=0)
    means = np.log(rows[:20, full]).mean(axis=0)
    factors = [np.exp(np.median(np.log(x[x > 0]) - means[x > 0])) for x in new[:, full]]
    found = after([LibrarySize("median-ratio")], rows[:20], new)
    assert_allclose(found, new / np.c_[factors], atol=1e-9)


def test_compositions_and_spectra_follow_their_formulas():
    rows = np.exp(signal(30, 25) / 5)
    assert_exact(
        prinax.fit(rows, 4, preset="compositions"), np.log(rows) - np.log(rows).mean(1)[:, None]
    )
    for window, order, derivative in (11, 2, 1), (15, 3, 2), (25, 4, 0), (1, 0, 0):
        expected = savgol_filter(rows, window, order, derivative)
        assert_allclose(
            after([SavitzkyGolay(window, order, derivative)], rows), expected, atol=1e-11
        )
    slopes, levels = np.polyfit(rows[:20].mean(axis=0), rows[20:].T, 1)
    assert_allclose(after([MSC()], rows[:20], rows[20:]), ((rows[20:].T - levels) / slopes).T)


def confounded_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(signal(60, 4), columns=list("abcd"))
    return table.assign(plate=random.integers(1, 5, 60), age=random.integers(20, 80, 60))


@pytest.mark.parametrize("form", ["frame", "csv"])
def test_numbers_are_removed_as_groups_or_slopes_in_spite_of_gaps_and_weights(form, tmp_path):
    table, weights = confounded_table(), np.arange(60) % 3
    table.iloc[[4, 5, 17], 1] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False, float_format="%.17g")
    design = np.c_[pd.get_dummies(table["plate"]), table["age"]].astype(float)
    expected = table[list("abcd")].to_numpy().copy()
    for column in expected.T:
        roots = np.sqrt(weights * ~np.isnan(column))
        column -= (
            design @ np.linalg.lstsq(design * roots[:, None], np.nan_to_num(column) * roots)[0]
        )
    options = {"weights": weights, "missing": "mean"}
    data = table if form == "frame" else tmp_path / "t.csv"
    with pytest.warns(prinax.Notice, match="'plate' were taken for 4 groups"):
        model = prinax.fit(data, 2, steps=["remove-effect:plate+age"], **options)
    assert model.feature_names == tuple("abcd")
    assert_allclose(model.transform(data), prinax.fit(expected, 2, **options).transform(expected))


def test_an_estimator_refuses_a_step_that_needs_labels():
    with pytest.raises(PrinaxError, match="no label columns for remove-effect"):
        prinax.PCA(2, steps=["remove-effect:plate"]).fit(confounded_table())


def test_a_model_file_does_not_name_the_batches(tmp_path):
    table = confounded_table().assign(site=["Ward Seven", "Ward Nine"] * 30)
    prinax.fit(table, 2, steps=[RemoveEffect("site")]).save(tmp_path / "m")
    assert zipfile.is_zipfile(tmp_path / "m")
    assert b"Ward" not in (tmp_path / "m").read_bytes()
    with pytest.raises(PrinaxError, match=r"'site' has 'Ward Two', which the model has not seen"):
        prinax.load(tmp_path / "m").transform(table.assign(site="Ward Two"))


@pytest.mark.parametrize(
    ("step", "change", "message"),
    [
        (RemoveEffect("plate", keep="x"), {"x": lambda t: t["plate"] > 2}, "confounded"),
        (RemoveEffect("x"), {"x": [f"s{i}" for i in range(60)]}, "each of the 60 rows exactly"),
        (RemoveEffect("x"), {"x": ["p", "q", None] * 20}, "'x' has no value at row 2"),
        (RemoveEffect("plat"), {}, "no column 'plat'. Did you mean 'plate'"),
        (LibrarySize(), {}, r"negative count \(.*\) at row 1, column"),
        (CLR(), dict.fromkeys("abcd", 0.0), "log ratio of 0 at row 0, column 'a'.*clr:0.5"),
        (LibrarySize("median-ratio"), dict.fromkeys([*"abcd", "plate", "age"], 0), "single-cell"),
        (SavitzkyGolay(7, 2), {}, "window within the 6 columns"),
        ("savitzky-golay:4,2", {}, "odd window"),
        ("remove-effect:plate,age", {}, "cannot take"),
    ],
)
def test_what_a_step_cannot_take_is_refused(step, change, message):
    with pytest.raises(PrinaxError, match=message):
        prinax.fit(confounded_table().assign(**change), 2, steps=[step])


@pytest.mark.parametrize("solver", ["covariance", "gram", "lanczos", "qr"])
@pytest.mark.parametrize("scale", [None, "zscore"])
def test_column_weights_multiply_variances_after_scaling(solver, scale, tmp_path):
    rows, weights = signal(50, 30), np.linspace(0, 2, 30)
    z = (rows - rows.mean(axis=0)) / (rows.std(axis=0, ddof=1) if scale else 1) * np.sqrt(weights)
    prinax.fit(rows, 3, scale=scale, column_weights=weights, solver=solver).save(tmp_path / "m")
    model = prinax.load(tmp_path / "m")
    assert_exact(model, z)
    assert_allclose(model.transform(rows), z @ model.components.T, atol=1e-10)
    assert_allclose(model.inverse_transform(model.transform(rows))[:, 0], rows[:, 0].mean())
    assert "columns weighted" in repr(model)
    assert not model.notices


def test_column_weights_go_by_name_and_follow_their_columns_through_the_steps():
    table = confounded_table()[list("abcd")]
    expected = prinax.fit(table * [1, 2, 1, 3], 2, lags=1).eigenvalues
    series = pd.Series([9, 1, 4, 1], list("dcba"))
    for weights in {"d": 9, "b": 4}, "d=9,b=4", series, [1, 4, 1, 9]:
        assert_allclose(prinax.fit(table, 2, lags=1, column_weights=weights).eigenvalues, expected)
    wrong = {"no column 'e'": {"e": 1}, "lacks the columns 'a'": series[:3], "3 numbers": [1, 1, 1]}
    for message, weights in (wrong | {"'b' -1": {"b": -1}, "no variable": [0] * 4}).items():
        with pytest.raises(PrinaxError, match=message):
            prinax.fit(table, 2, column_weights=weights)


def test_the_analyses_keep_column_weights_and_the_binomial_scale(tmp_path):
    rows = np.random.default_rng(0).binomial(2, np.linspace(0.2, 0.7, 6), (200, 6))
    weights, p = np.arange(1.0, 7), rows.mean(axis=0) / 2
    z = rows / np.sqrt(2 * p * (1 - p)) * np.sqrt(weights)
    options = {"scale": "binomial", "column_weights": weights}
    assert_exact(model := prinax.fit(rows, 2, **options), z)
    assert_allclose(prinax.covariance(rows, **options), np.cov(z.T))
    assert_allclose(prinax.correlation(rows, **options), np.corrcoef(z.T))
    assert_allclose(
        prinax.describe(model, rows).variables.cos2,
        prinax.describe(prinax.fit(z, 2), z).variables.cos2,
    )
    assert "root of its weight" in " ".join(str(prinax.explain(rows, 2, **options)).split())
    prinax.report(model, rows, tmp_path / "r.html")
    assert "column_weights=column_weights" in (tmp_path / "r.html").read_text("utf-8")
    intervals = prinax.bootstrap(rows, 2, n_resamples=100, **options)
    low, high = np.asarray(intervals.eigenvalue_interval).T
    assert ((low < model.eigenvalues) & (model.eigenvalues < high)).all()
    with pytest.raises(PrinaxError, match="takes genotypes from 0 to 2"):
        prinax.fit(rows + 5, scale="binomial")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("solver", ["lanczos", "covariance"])
def test_the_kernel_for_single_cells_gives_the_steps_result(solver, dtype, monkeypatch):
    monkeypatch.setattr(sparse, "KERNEL_WORTHY", 0)
    random = np.random.default_rng(0)
    rows = (random.poisson(random.lognormal(-1, 2, 301), (200, 301)) * 1.5).astype(dtype)
    rows[7], weights = 0, np.arange(200) % 3
    logs = np.log1p(1e4 * (rows / np.maximum(rows.sum(axis=1, keepdims=True, dtype=float), 1)))
    repeated = np.repeat(logs, weights, axis=0)
    top = np.sort(np.argsort(-repeated.var(axis=0))[:140])
    options = {"preset": "single-cell", "steps": ["top-variance:140"], "solver": solver}
    model = prinax.fit(sp.csr_array(rows), 4, weights=weights, **options)
    assert_exact(model, repeated[:, top].astype("f4" if dtype == "f4" else "f8"))
    scores = (logs[:, top] - model.mean) @ model.components.T
    assert_allclose(
        model.transform(sp.csr_array(rows)), scores, atol=1e-4 if dtype == "f4" else 1e-10
    )
    rows[150, 299] = -1
    with pytest.raises(PrinaxError, match=r"negative count \(-1\) at row 150, column 299"):
        model.transform(sp.csr_array(rows))


def test_an_effect_is_removed_from_a_dask_frame_of_unknown_length():
    import dask.dataframe as dd

    table = pd.DataFrame(np.random.default_rng(0).random((90, 4)), columns=list("abcd"))
    table["site"] = list("xyz") * 30
    model = prinax.fit(table, 2, steps=["remove-effect:site"])
    scores = model.transform(dd.from_pandas(table, 3)).compute()
    np.testing.assert_allclose(scores, model.transform(table), atol=1e-12)
