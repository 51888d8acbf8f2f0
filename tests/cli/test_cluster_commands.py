"""`--cluster`, on worker processes that these tests start on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import signal

from prinax.fitting.fitter import fit_source
from prinax.storage.dask.files import local_cluster

ROWS = pd.DataFrame(signal(300, 5) + 20, columns=list("abcde"))
ROWS.insert(0, "id", [f"r{row}" for row in range(300)])


@pytest.fixture(scope="module")
def address():
    """The workers' folder is not that of any test, as on a real cluster."""
    with patch.dict(os.environ), local_cluster(2) as cluster:
        yield cluster.scheduler_address


def write(table, ending):
    paths = [f"part{number}.{ending}" for number in range(4)]
    for path, rows in zip(paths, np.split(np.arange(300), [1, 100, 220]), strict=True):
        getattr(table.iloc[rows], f"to_{ending}")(path, index=False)
    return paths


def assert_as_without(run, address, *words):
    alone = run("fit", *words, "--scores", "alone.csv", "--json")
    shared = run("fit", *words, "--scores", "shared.csv", "--json", "--cluster", address)
    assert shared.err == alone.err
    for name in "feature_names", "n_samples", "missing_cells", "read":
        assert shared.json[name] == alone.json[name]
    assert_allclose(shared.json["components"], alone.json["components"], atol=1e-6)
    pd.testing.assert_frame_equal(pd.read_csv("shared.csv"), pd.read_csv("alone.csv"), atol=1e-5)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--diff", "--lags", 2],
        ["--weights", "e", "--log", "log"],
        ["-k", 2, "--solver", "lanczos"],
    ],
    ids=str,
)
def test_a_cluster_gives_the_same_model_and_scores(run, address, ending, options):
    assert_as_without(run, address, *write(ROWS, ending), *options)


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_gaps_are_counted_set_aside_and_filled_alike(run, address, missing):
    gappy = ROWS.copy()
    gappy.loc[5::17, "b"] = gappy.loc[40:, "e"] = gappy.loc[150, "a":] = np.nan
    assert_as_without(run, address, *write(gappy, "csv"), "-k", 1, "--missing", missing)


def test_transform_keeps_the_order_and_the_labels(run, address):
    paths = write(ROWS, "parquet")
    run("fit", *paths, "--model", "model")
    run("transform", "model", *paths, "-o", "alone.csv")
    run("transform", "model", *paths, "-o", "shared.csv", "--cluster", address)
    pd.testing.assert_frame_equal(pd.read_csv("shared.csv"), pd.read_csv("alone.csv"), rtol=1e-10)


@pytest.mark.parametrize("value", ["oops", "inf"])
def test_a_bad_cell_is_placed_in_its_file(run, address, value):
    bad = ROWS.astype({"c": object})
    bad.loc[250, "c"] = value
    paths = write(bad, "csv")
    alone, shared = (run("fit", *paths, *more) for more in ([], ["--cluster", address]))
    assert (shared.code, shared.err) == (1, alone.err)
    assert "part3.csv" in shared.err


def test_local_starts_workers_and_leaves_none_behind(run):
    import psutil

    paths, command = write(ROWS, "parquet"), [sys.executable, "-m", "prinax", "fit"]
    ran = subprocess.run([*command, *paths, "--cluster", "local"], capture_output=True, text=True)
    alone = run("fit", *paths)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, alone.out, alone.err)
    here = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(Path.cwd())]
    assert not psutil.wait_procs([each for each in here if each.pid != os.getpid()], 10)[1]


def test_a_scheduler_that_does_not_answer_is_a_clear_error(run):
    with socket.socket() as closed, patch("prinax.storage.dask.files.PATIENCE", 1):
        closed.bind(("127.0.0.1", 0))  # Ours, and nothing listens on it.
        where = "tcp://{}:{}".format(*closed.getsockname())
        ran = run("fit", *write(ROWS, "csv"), "--model", "model", "--cluster", where)
    assert (ran.code, Path("model").exists()) == (1, False)
    assert f"No Dask scheduler answered at {where}" in ran.err


def test_a_scheduler_that_goes_away_is_a_clear_error(run):
    def fit_then_lose(rows, options):
        cluster.close()
        return fit_source(rows, options)

    with (
        patch.dict(os.environ),
        local_cluster(1) as cluster,
        patch("prinax.fitting.fitter.fit_source", fit_then_lose),
    ):
        ran = run("fit", *write(ROWS, "csv"), "--cluster", cluster.scheduler_address)
    assert ran.code == 1
    assert "Lost the scheduler" in ran.err


def test_without_dask_the_error_names_the_install_command(run):
    with patch("prinax.cli.cluster.find_spec", return_value=None):
        assert "pip install" in run("fit", *write(ROWS, "csv"), "--cluster", "local").err


def test_a_report_does_not_name_the_scheduler(run, address):
    run("fit", *write(ROWS, "csv"), "--cluster", address, "--report", "report.html")
    page = Path("report.html").read_text("utf-8")
    assert ("--cluster ADDRESS" in page, address in page) == (True, False)
