"""`prinax check` as a script or a plant runs it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import signal

import prinax

ROWS = pd.DataFrame(signal(560, 5), columns=list("abcde")).assign(tag=[f"t{i}" for i in range(560)])
NORMAL, NEW = ROWS[:500], ROWS[500:]
FAULTY = NEW.assign(c=NEW.c + 40 * (np.arange(60) >= 45))


@pytest.fixture(params=[0, 2], ids=["plain", "lags"])
def plant(run, request):
    NORMAL.to_csv("normal.csv", index=False)
    flags = "-k", 2, "--alpha", 0.0001, "--lags", request.param
    assert run("monitor", "normal.csv", *flags, "-o", "plant").code == 0
    return request.param


def test_an_alarm_has_a_status_of_its_own_and_its_files_are_written(run, plant):
    NEW.to_csv("new.csv", index=False)
    FAULTY.to_csv("faulty.csv", index=False)
    assert run("check", "plant", "new.csv", "--fail-on-alarm").code == 0
    ran = run(
        "check", "plant", "faulty.csv", "--fail-on-alarm", "-o", "rows.csv", "--plots", "plots"
    )
    assert (ran.code, len(pd.read_csv("rows.csv"))) == (3, 60 - plant)
    assert {x.stem for x in Path("plots").iterdir()} == {
        "control_chart",
        "outliers",
        "contributions",
    }
    assert run("check", "plant", "faulty.csv", "--fail-on-alarm", "--alarm-after", 16).code == 0
    (episode,) = run("check", "plant", "faulty.csv", "--json").json["episodes"]
    assert (episode["began"], episode["ended"], episode["ongoing"]) == ("t545", "t559", True)
    assert next(iter(episode["blame"])).startswith("c")


def test_dead_sensors_are_named(run, plant):
    NEW.assign(b=np.nan, d=np.nan).to_csv("dead.csv", index=False)
    ran = run("check", "plant", "dead.csv")
    assert f"{60 - plant} of {60 - plant} rows are flagged" in ran.out
    assert "b empty, d empty" in ran.out


def started(*flags):
    command = [sys.executable, "-m", "prinax", "check", "plant", "-", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, text=True, bufsize=1, **pipes)


def test_each_row_of_a_slow_pipe_is_answered_before_the_next_is_sent(plant):
    header, *lines = FAULTY[15:].to_csv(index=False, sep=";", decimal=",").splitlines(True)
    answers = []
    with started("-o", "-") as process:
        process.stdin.write(header)
        for number, line in enumerate(lines):
            process.stdin.write(line)
            answers += [
                process.stdout.readline() for _ in range((number >= plant) + (number == plant))
            ]
        _, said = process.communicate()
    Path("answers.csv").write_text("".join(answers))
    found, expected = pd.read_csv("answers.csv"), prinax.load("plant").check(FAULTY[15:])
    assert_allclose(found["Q"], expected.q)
    assert found["row"].tolist() == list(range(plant + 1, 46))
    assert found["tag"].tolist() == FAULTY.tag[15 + plant :].tolist()
    assert "Row t544: normal" in said
    assert said.count("Alarm since row t545") == 1


def test_an_alarm_ends_the_wait_for_a_pipe_that_stays_open(plant):
    with started("--fail-on-alarm") as process:
        process.stdin.write(FAULTY.to_csv(index=False))
        assert process.wait(60) == 3
