"""Every pair of `fit`'s options works, or is refused by name; and each option with each format."""

import inspect
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prinax
from prinax.cli.options import Fitting

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(40, 2)) @ RANDOM.normal(size=(2, 7)) + RANDOM.normal(20, 0.3, (40, 7))
FRAME = pd.DataFrame(DATA, pd.Index([f"r{i}" for i in range(40)], name="name"), list("abcdefg"))
OPTIONS = [
    "-k 2", "-k all", "-k kaiser", "--scale none", "--scale minmax --feature-range -1 1",
    "--log log", "--normalize snv", "--no-center", "--whiten", "--weights g",
    "--weights g --weight-kind relative", "--missing drop", "--missing mean", "--max-missing 0.9",
    "--diff", "--lags 1", "--solver gram", "--solver lanczos", "--solver qr", "--flip 1",
    "--labels f", "--exclude g", "--columns a:e", "--metadata sheet.csv", "--missing-values -999",
    "--supplementary e", "--rotate varimax", "--bootstrap --resamples 20", "--loadings l.csv",
]  # fmt: skip
REFUSED = [
    ("-k kaiser", "--solver lanczos"),
    ("--missing drop", "--max-missing 0.9"),
    ("--labels f", "--metadata sheet.csv"),  # The sheet joins on the first label.
]


@pytest.fixture(autouse=True)
def files(run):
    FRAME.to_csv("data.csv")
    FRAME.assign(b=FRAME.b.mask(FRAME.index == "r7")).to_csv("gappy.csv")
    pd.Series(np.arange(40) % 3, FRAME.index, name="group").to_csv("sheet.csv")


def check_works_or_is_refused(run, file, *options):
    """What works gives a model whose `transform` repeats the scores. Return whether it works."""
    flags = " ".join(options).split()
    ran = run("fit", file, "--json", "--scores", "s.csv", "--model", "m", *flags)
    if ran.code:
        error = ran.err.splitlines()[-1]
        assert error.startswith("Error"), flags
        assert any(flag in error for flag in flags if flag.startswith("-")), (flags, error)
        assert not {"s.csv", "m"} & set(os.listdir())
        return False
    scores = pd.read_csv("s.csv").filter(regex="^[PR]C")
    assert scores.shape[1] == len(json.loads(ran.out)["eigenvalues"])
    assert run("transform", "m", file, "-o", "t.npy").code == 0
    expected = np.load("t.npy")
    if "--rotate" in flags:  # The saved model is not rotated, so its scores span the same space.
        expected = expected @ np.linalg.lstsq(expected, scores)[0]
    assert_allclose(expected, scores, atol=1e-8, err_msg=str(flags))
    for name in ("s.csv", "m"):
        Path(name).unlink()
    return True


@pytest.mark.parametrize("first", range(len(OPTIONS) - 1), ids=OPTIONS.__getitem__)
def test_every_pair_of_options(run, first):
    pairs = [(OPTIONS[first], second) for second in OPTIONS[first + 1 :]]
    refused = [pair for pair in pairs if not check_works_or_is_refused(run, "gappy.csv", *pair)]
    assert refused == [pair for pair in pairs if pair in REFUSED]


@pytest.mark.parametrize("file", ["data.csv", "data.parquet", "data.xlsx"])
def test_every_option_works_with_every_format(run, file):
    FRAME.to_parquet("data.parquet")
    FRAME.to_excel("data.xlsx")
    assert [o for o in OPTIONS if not check_works_or_is_refused(run, file, o)] == []


@pytest.mark.parametrize(
    "flags", ["--feature-range 1 2", "--weight-kind relative", "--max-missing 0.1 --missing drop"]
)
def test_an_option_that_would_do_nothing_is_refused(run, flags):
    ran = run("fit", "data.csv", *flags.split())
    assert (ran.code, ran.err.split()[1]) == (1, flags.split()[0])


def test_the_command_has_every_option_of_the_function():
    assert set(inspect.signature(Fitting).parameters) - {"components"} == set(
        inspect.signature(prinax.fit).parameters
    ) - {"data", "n_components"}


def test_a_supplementary_copy_lands_on_its_original(run):
    FRAME.assign(copy=FRAME.a).to_csv("more.csv")
    result = run("fit", "more.csv", "--supplementary", "copy", "--json").json
    assert result["feature_names"] == list("abcdefg")
    loadings = np.transpose(result["components"]) * np.sqrt(result["eigenvalues"])
    assert_allclose(result["supplementary"]["variables"]["coordinates"], loadings[:1])
