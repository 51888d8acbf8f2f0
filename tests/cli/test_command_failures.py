"""A failed run gives one message and a non-zero exit, and leaves no output."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from prinax.model import Model

PRINAX = [sys.executable, "-m", "prinax"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def data_file(run):
    rows = np.random.default_rng(0).normal(size=(5000, 4))
    np.savetxt("data.csv", rows, "%.3f", ",", header="a,b,c,d", comments="")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit data.csv -k 9", "-k 9"),
        ("fit data.csv -k 1.5", "-k takes"),
        ("fit data.csv -k 0", "-k takes"),
        ("fit data.csv --log log", "data.csv, line 2, column 'b'"),
        ("fit data.csv --step magic", "--step takes one of"),
        ("fit data.csv --weights w", "no column 'w'"),
        ("fit data.csv --flip 9", "--flip 9"),
        ("fit data.csv --align data.csv", "not a prinax model"),
        ("fit data.csv --model ./data.csv", "overwrite the input"),
        ("fit . --model data.csv", "overwrite the input"),
        ("fit data.csv --model s.csv", "overwrite the output"),
        ("fit data.csv --model no/m", "no folder"),
        ("fit data.csv --model .", "is a folder"),
        ("fit data.csv --model -", "Only a table"),
        ("fit data.csv --loadings l.docx", "End it in .csv"),
        ("fit data.csv --loadings - --json", "standard output"),
        ("transform absent data.csv", "absent: No such file"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    ran = run(*arguments.split(), "--scores" if arguments.startswith("fit") else "-o", "s.csv")
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert message in ran.err
    assert os.listdir() == ["data.csv"]


@pytest.mark.parametrize(("failure", "code"), [(KeyboardInterrupt, 130), (MemoryError, 1)])
def test_a_late_failure_takes_back_the_earlier_outputs(run, monkeypatch, failure, code):
    def fail(*_):
        raise failure

    Path("s.csv").write_text("old")
    monkeypatch.setattr(Model, "save", fail)
    ran = run("fit", "data.csv", "--scores", "s.csv", "--loadings", "l.parquet", "--model", "m")
    assert ran.code == code
    assert (sorted(os.listdir()), Path("s.csv").read_text()) == (["data.csv", "s.csv"], "old")


def test_a_read_only_folder_is_refused_before_the_work(run, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # The superuser may write anywhere.
    assert "read-only" in run("fit", "absent.csv", "--model", "m").err


@posix
@pytest.mark.parametrize("name", ["s.csv", "s.parquet", "s.xlsx", "s.npy"])
def test_a_full_disk(name):
    command = ["sh", "-c", 'ulimit -f 40; exec "$@"', "sh", *PRINAX, "fit", "data.csv"]
    ran = subprocess.run([*command, "--scores", name], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, f"Error: Cannot write {name}: File too large.\n")
    assert os.listdir() == ["data.csv"]


@posix
def test_no_room_for_standard_input(tmp_path):
    command = ["sh", "-c", 'ulimit -f 40; exec "$@" <data.csv', "sh", *PRINAX, "fit", "-"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    ran = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert ran.stderr.startswith("Error: Cannot copy standard input to a temporary file")
    assert os.listdir() == ["data.csv"]


def started(command, hangup=signal.SIG_DFL, **more):
    """A shell starts background jobs deaf to some signals, and their children inherit that."""
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: hangup}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        return subprocess.Popen(command, stderr=subprocess.PIPE, **more)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def printing_scores():
    """A process that is stuck in the middle of its scores, since nobody reads them."""
    command = [*PRINAX, "fit", "data.csv", "--scores", "-", "--model", "m"]
    process = started(command, stdout=subprocess.PIPE)
    assert process.stdout.readline().startswith(b"PC1")
    return process


@posix
def test_a_closed_pipe_ends_quietly():
    with printing_scores() as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert os.listdir() == ["data.csv"]


@posix
def test_a_closed_standard_output_is_no_failure():
    subprocess.run(["sh", "-c", 'exec "$@" >&-', "sh", *PRINAX, "fit", "data.csv"], check=True)


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(number):
    with printing_scores() as process:
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert (process.returncode, os.listdir()) == (128 + number, ["data.csv"])


def waiting_for_input(hangup=signal.SIG_DFL):
    """A process that has begun its outputs and its copy of standard input, which stays open."""
    command = [*PRINAX, "fit", "-", "--scores", "s.csv", "--model", "m"]
    environment = os.environ | {"TMPDIR": os.getcwd()}
    process = started(command, hangup, stdin=subprocess.PIPE, env=environment)
    process.stdin.write(Path("data.csv").read_bytes())
    process.stdin.flush()
    while process.poll() is None and not list(Path().glob("prinax-*")):
        time.sleep(0.05)
    time.sleep(0.2)  # for it to reach the read that blocks
    return process


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM"])
def test_a_wait_for_standard_input_can_be_stopped_and_leaves_nothing(name):
    with waiting_for_input() as process:
        process.send_signal(getattr(signal, name))
        assert process.wait(30) == 128 + getattr(signal, name)
        assert b"Traceback" not in process.stderr.read()
    assert os.listdir() == ["data.csv"]


@posix
def test_under_nohup_a_closed_terminal_stops_nothing():
    with waiting_for_input(hangup=signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, sorted(os.listdir())) == (0, ["data.csv", "m", "s.csv"])


@pytest.mark.parametrize(
    ("encoding", "arguments", "expected"),
    [
        ("cp932", "fit --help", "(spectrum − a) / b"),
        ("cp1252", "fit --help", "(spectrum - a) / b"),
        ("cp1252", "explain data.csv --exclude d", "det(C - LI) = 0"),
        ("cp437", "explain data.csv", "C = Z'Z / (n - 1)"),
    ],
)
def test_output_in_a_windows_code_page_is_readable(encoding, arguments, expected):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    out = subprocess.check_output([*PRINAX, *arguments.split()], env=environment).decode(encoding)
    assert expected in " ".join(out.replace("－", "−").split())
    assert "\\" not in out


def test_a_name_outside_the_code_page_is_escaped_and_tables_stay_utf_8():
    Path("data.csv").write_text("名,a,温度\n甲,1,2\n乙,3,1\n丙,4,7\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*PRINAX, "fit", "data.csv", "--scores", "-"]
    ran = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert ran.stdout.decode().startswith("名,PC1,PC2\n甲,")
    assert rb"\u6e29\u5ea6" in ran.stderr


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *PRINAX[1:], *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}


def test_help_and_a_small_fit_import_little():
    assert not imported_by("--help") & {"numpy", "polars", "rich"}
    heavy = {"scipy", "sklearn", "numba", "pandas", "pyarrow", "matplotlib", "clevercsv"}
    assert not imported_by("fit", "data.csv", "--scores", "s.csv", "--model", "m") & heavy
