"""`fit`, `transform` and `reconstruct` against a float64 SVD and the library."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import prinax
from prinax.storage.files import part
from prinax.storage.files.text import decoding
from prinax.storage.files.text.delimited import Delimited

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(200, 2)) @ RANDOM.normal(size=(2, 5)) + RANDOM.normal(20, 0.3, (200, 5))
FRAME = pd.DataFrame(DATA, pd.Index([f"{i:03}" for i in range(200)], name="code"), list("abcde"))


@pytest.fixture(params=["whole", "streamed"], autouse=True)
def data_file(request, run, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(decoding, "HEAD_BYTES", 1000)
        monkeypatch.setattr(decoding, "TAIL_BYTES", 500)
        monkeypatch.setattr(part, "CHUNK_BYTES", 3000)
    FRAME.to_csv("data.csv")


def table(source):
    return pd.read_csv(source, dtype={"code": str}, index_col=0)


def test_by_default_it_z_scores_keeps_three_and_says_so(run):
    z = (DATA - DATA.mean(axis=0)) / DATA.std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd(z, full_matrices=False)
    ran = run("fit", "data.csv", "--json", "--scores", "s.csv", "--loadings", "l.csv")
    result = ran.json
    assert (result["n_samples"], result["n_features"], result["n_components"]) == (200, 5, 3)
    assert result["feature_names"] == list("abcde")
    assert_allclose(result["eigenvalues"], singular[:3] ** 2 / 199, rtol=1e-10)
    assert_allclose(np.abs(result["components"]), np.abs(axes[:3]), atol=1e-10)
    assert_allclose(table("s.csv"), z @ np.transpose(result["components"]), atol=1e-10)
    assert list(table("s.csv").index) == list(FRAME.index)
    assert_allclose(table("l.csv").T, result["components"] * np.sqrt([result["eigenvalues"]]).T)
    assert ran.err.count("'code' (identifier)") == 1
    summary = run("fit", "data.csv").out
    assert all(word in summary for word in ("comma-separated", "--scale none", "90%", "PC3"))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-k all --scale none", {"scale": None}),
        (
            "-k 2 --scale minmax --feature-range -1 1",
            {"n_components": 2, "scale": "minmax", "feature_range": (-1, 1)},
        ),
        ("-k 50% --log log --whiten", {"n_components": 0.5, "log": "log", "whiten": True}),
        ("-k kaiser --normalize snv", {"n_components": "kaiser", "normalize": "snv"}),
        ("-k 2 --no-center --solver qr", {"n_components": 2, "center": False}),
        ("-k 2 --diff --lags 2", {"n_components": 2, "diff": True, "lags": 2}),
        (
            "-k 2 --weights E --weight-kind relative",
            {"n_components": 2, "weights": "e", "weight_kind": "relative"},
        ),
    ],
)
def test_options_mean_what_they_do_in_the_library(run, flags, options):
    result = run("fit", "data.csv", "--json", "--scores", "s.csv", *flags.split()).json
    model = prinax.fit(FRAME, **{"scale": "zscore", **options})
    assert_allclose(result["eigenvalues"], model.eigenvalues, rtol=1e-9)
    pd.testing.assert_frame_equal(table("s.csv"), model.transform(FRAME), atol=1e-8)


def test_the_help_lists_the_librarys_choices_and_steps(run):
    shown = run("fit", "--help").out
    assert "zscore|minmax|pareto|binomial|none" in shown
    assert all(name in shown for name in [*prinax.steps.STEPS, *prinax.kinds.KINDS])


def test_changes_in_a_table_dated_newest_first(run):
    dated = FRAME.set_index(pd.date_range("2024-01-01", periods=200, name="day"))
    for name, frame in (("up", dated), ("down", dated[::-1])):
        frame.to_csv(f"{name}.csv")
        assert (
            run("fit", f"{name}.csv", "--diff", "--lags", 1, "--scores", f"s{name}.csv").code == 0
        )
    pd.testing.assert_frame_equal(table("sup.csv"), table("sdown.csv")[::-1], atol=1e-9)


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx", "npy"])
def test_there_and_back_again(run, extension):
    run("fit", "data.csv", "-k", "all", "--log", "log", "--whiten", "--model", "m")
    FRAME.iloc[:, ::-1].assign(extra=1.5).to_csv("new.csv", sep=";", decimal=",")
    assert run("transform", "m", "new.csv", "-o", f"s.{extension}").code == 0
    back = io.StringIO(run("reconstruct", "m", f"s.{extension}").out)
    if extension == "npy":
        assert_allclose(pd.read_csv(back), DATA)
    else:
        pd.testing.assert_frame_equal(table(back), FRAME)


def test_a_pipe_in_and_out(run):
    ran = run("fit", "-", "--scores", "-", "-k", 2, stdin=Path("data.csv").read_text())
    assert table(io.StringIO(ran.out)).shape == (200, 2)
    assert "Read standard input" in ran.err


def test_a_class_code_in_a_file_without_a_header(run):
    np.savetxt("wine.data", np.c_[np.arange(200) % 3, DATA], "%.10g", ",")
    np.save("new.npy", DATA)
    result = run(
        "fit", "wine.data", "--labels", "x1", "--model", "m", "--scores", "s.csv", "--json"
    )
    assert result.json["feature_names"] == ["x2", "x3", "x4", "x5", "x6"]
    for new in ("wine.data", "new.npy", "data.csv"):
        scores = pd.read_csv(io.StringIO(run("transform", "m", new).out))
        assert_allclose(scores.iloc[:, -3:], table("s.csv"), atol=1e-7)
    assert run("reconstruct", "m", "s.csv").out.startswith("x1,x2")


def test_a_sparse_file(run):
    counts = scipy.sparse.random_array((60, 12), density=0.3, rng=0, format="csr")
    scipy.sparse.save_npz("counts.npz", counts)
    result = run("fit", "counts.npz", "--log", "log1p", "-k", 3, "--scores", "s.npy", "--json").json
    model = prinax.fit(counts.toarray(), 3, log="log1p", scale="zscore")
    assert_allclose(result["eigenvalues"], model.eigenvalues)
    assert_allclose(np.load("s.npy"), model.transform(counts.toarray()), atol=1e-7)


def test_signs_follow_a_model_or_the_user(run):
    usual = np.array(run("fit", "data.csv", "--json").json["components"])
    run("fit", "data.csv", "--flip", 2, "--model", "m")
    assert_allclose(
        run("fit", "data.csv", "--align", "m", "--json").json["components"],
        usual * [[1], [-1], [1]],
    )


def test_gaps_are_imputed_and_what_is_too_empty_is_named(run):
    gappy = FRAME.copy()
    gappy.iloc[150:160, 1] = gappy.iloc[70:, 3] = gappy.iloc[190] = np.nan
    gappy.to_csv("gappy.csv")
    ran = run("fit", "gappy.csv", "-k", 2, "--json", "--scores", "s.csv", "--model", "m")
    assert ran.json["missing_cells"] == {"b": 10}
    assert all(text in ran.err for text in ("'d' (65%)", "the row '190'", "'b' 10"))
    model = prinax.fit(gappy.drop(columns="d", index="190"), 2, scale="zscore", missing="impute")
    assert_allclose(ran.json["eigenvalues"], model.eigenvalues, rtol=1e-6)
    rebuilt = table(io.StringIO(run("reconstruct", "m", "s.csv").out))
    assert rebuilt.pop("d").isna().all()
    for result in (table("s.csv"), rebuilt):
        assert list(result.index[result.isna().any(axis=1)]) == ["190"]
    assert run("fit", "gappy.csv", "--json", "--max-missing", 0.7).json["n_features"] == 5
    assert run("fit", "gappy.csv", "--json", "--missing", "drop").json["n_samples"] == 70
    assert "line 72, column 'd'" in run("fit", "gappy.csv", "--missing", "error").err


def test_a_complete_file_is_read_once(run, monkeypatch):
    passes, chunks = [], Delimited._chunks
    monkeypatch.setattr(Delimited, "_chunks", lambda self: passes.append(1) or chunks(self))
    assert run("fit", "data.csv", "--json").json["solver"]["passes"] == 1
    assert len(passes) <= 1


def test_wide_text_is_parsed_once_however_many_passes(run, monkeypatch):
    random = np.random.default_rng(1)
    wide = random.normal(size=(60, 3)) @ random.normal(size=(3, 400)) + random.normal(
        size=(60, 400)
    )
    pd.DataFrame(wide).add_prefix("g").to_csv("wide.csv", index=False)
    passes, chunks = [], Delimited._chunks
    monkeypatch.setattr(Delimited, "_chunks", lambda self: passes.append(1) or chunks(self))
    result = run(
        "fit", "wide.csv", "-k", 2, "--scale", "none", "--solver", "lanczos", "--json"
    ).json
    singular = np.linalg.svd(wide - wide.mean(axis=0), compute_uv=False)
    assert_allclose(result["eigenvalues"], singular[:2] ** 2 / 59, rtol=1e-8)
    assert result["solver"]["passes"] > 2
    assert len(passes) == 1


def test_one_column_with_most_of_the_variance_is_named(run):
    FRAME.assign(c=FRAME.c * 100).to_csv("big.csv")
    assert "'c' alone holds" in run("fit", "big.csv", "--scale", "none").out


def test_names_are_neither_markup_nor_escape_codes(run):
    names = ["[bold]a[/bold]", "\x1b[31mb", "[/x]", "d\ne", "\x9b2J\u202e"]
    FRAME.set_axis(names, axis=1).assign(**{"\x1b]0;t\x07": "x"}).to_csv("odd.csv")
    for flags in ([], ["--json"], ["--columns", "none"]):
        ran = run("fit", "odd.csv", "-k", "all", *flags)
        assert (ran.out + ran.err).replace("\n", "").isprintable()
        assert "[bold]a[/bold]" in ran.out + ran.err


def test_the_library_reads_files_the_same_way():
    FRAME.T.to_csv("turned.csv", sep="|")
    expected = prinax.fit(DATA).eigenvalues
    for data in ("data.csv", prinax.read("turned.csv", transpose=True)):
        assert_allclose(prinax.fit(data).eigenvalues, expected, rtol=1e-10)
    with pytest.raises(prinax.PrinaxError, match="no option 'sep'"):
        prinax.read("data.csv", sep=";")
