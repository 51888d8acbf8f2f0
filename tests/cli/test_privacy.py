"""What is passed on says nothing private: a model file no row or note, and a report no folder."""

import re
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import signal

import prinax
from prinax.paths import without_folders

# Each private word has the mark in it, so that one search finds them all.
MARK = "zq"
PEOPLE = [f"Patient{MARK} {a}{b}" for a in "ABCDE" for b in "uvwxyz"]
TITLE, FOOTER = f"Ward{MARK} study, confidential", f"Source: compiled for Trust{MARK}"
VARIABLES = ["height", "weight", "pulse", "sugar", "steady", "scarce"]


@pytest.fixture
def folder(run, tmp_path):
    """A table with a title, notes, gaps and an empty row, in several formats, and its metadata."""
    folder = tmp_path / f"home{MARK}" / f"o'clock{MARK} (old) work{MARK}"
    folder.mkdir(parents=True)
    values = np.c_[signal(30, 4).round(4) + 50, np.ones(30), np.r_[1:4, [np.nan] * 27]]
    values[3, 1] = values[7] = np.nan
    table = pd.DataFrame(values, pd.Index(PEOPLE, name="name"), VARIABLES)
    (folder / "table.csv").write_text(f"{TITLE}\n\n{table.to_csv()}\n{FOOTER}\n")
    table.to_parquet(folder / "table.parquet")
    table.T.to_csv(folder / "turned.csv")
    with pd.ExcelWriter(folder / "table.xlsx", engine="openpyxl") as book:
        table.to_excel(book, sheet_name=f"Sheet{MARK}", startrow=2)
        table.head(3).to_excel(book, sheet_name=f"Draft{MARK}")
        sheet = book.sheets[f"Sheet{MARK}"]
        sheet["A1"], sheet["A36"] = TITLE, FOOTER
    for number, part in enumerate([table[:15], table[15:].assign(extra=np.arange(15) % 4 / 7)]):
        (folder / "parts" / f"site={number}").mkdir(parents=True)
        part.to_csv(folder / "parts" / f"site={number}" / "part.csv")
    (folder / "parts" / "site=2").mkdir()
    table[:0].to_csv(folder / "parts" / "site=2" / "part.csv")
    names = [*PEOPLE[1:], f"Stranger{MARK}"]
    doctors = [f"Doctor{MARK} {number % 2}" for number in range(30)]
    pd.DataFrame({"name": names, "doctor": doctors}).to_csv(folder / "people.csv", index=False)
    return folder


def assert_holds_nothing_private(path):
    data = Path(path).read_bytes()
    model = getattr(saved := prinax.load(path), "model", saved)
    assert model.columns[:4] == tuple(VARIABLES[:4])
    assert b'"height"' in data  # so the search can see text
    assert MARK.encode() not in data[: data.index(b".npy")].lower()
    for text in "Patient", "Doctor", "Stranger", "Ward", "Trust", "Sheet", "Draft", "home", "work":
        assert not re.search(f"{text}{MARK}".encode(), data)
    assert not re.search(rb"\.(csv|xlsx|parquet)", data)
    assert not any(value.tobytes() in data for value in signal(30, 4).round(4).ravel() + 50)


FILES = ["table.csv", "table.xlsx", "table.parquet", "turned.csv", "parts"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("missing", ["impute", "mean"])
def test_saved_models_and_monitors_hold_nothing_private(run, folder, name, missing):
    turned, sheet = name == "turned.csv", folder / "people.csv"
    words = [folder / name, "--metadata", sheet, "-k", 2, "--missing", missing]
    table = prinax.read(folder / name, metadata=sheet, transpose=turned)
    for command, flag in ("fit", "--model"), ("monitor", "-o"):
        ran = run(command, *words, *["--transpose"] * turned, flag, folder / "saved")
        assert (ran.code, f"Stranger{MARK}" in ran.err) == (0, True), ran.err
        assert_holds_nothing_private(folder / "saved")
        getattr(prinax, command)(table, 2, missing=missing).save(folder / "saved")
        assert_holds_nothing_private(folder / "saved")


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_a_frames_index_reaches_no_model_file(folder, missing):
    frame = pd.read_parquet(folder / "table.parquet").drop(columns="scarce")
    weights = pd.Series(np.arange(30) % 3 + 1, frame.index, name=f"Ward{MARK}")
    model = prinax.fit(frame, 2, missing=missing, weights=weights, scale="zscore")
    for changed in model, model.flip(0).truncate(1):
        changed.save(folder / "saved")
        assert_holds_nothing_private(folder / "saved")


def test_the_groups_whose_effect_is_removed_are_not_named_in_the_file(run, folder):
    words = "--metadata", folder / "people.csv", "--step", "remove-effect:doctor", "-k", 2
    table = pd.read_parquet(folder / "table.parquet")[1:]
    table.to_csv("known.csv")
    assert run("fit", "known.csv", *words, "--model", "saved").code == 0
    assert_holds_nothing_private("saved")


def text_of(path):
    page = Path(path).read_text("utf-8")
    pictures = (b64decode(code).decode() for code in re.findall(r'svg\+xml;base64,([^"]+)"', page))
    return page + "".join(pictures)


def assert_names_no_folder(path, tmp_path):
    page = text_of(path)
    installed = str(Path(prinax.__file__).parent)
    for word in f"home{MARK}", f"clock{MARK}", f"work{MARK}", tmp_path.name, installed:
        assert word not in page
    return page


@pytest.mark.parametrize("name", ["table.xlsx", "parts"])
def test_the_commands_report_names_files_without_their_folders(run, folder, tmp_path, name):
    run("fit", folder / name, "--model", folder / "earlier")
    ran = run(
        "fit", folder / name, f"--metadata={folder.relative_to(tmp_path) / 'people.csv'}",
        "--align", folder / "earlier", "--scores", folder / "s.csv", "--model", folder / "m",
        "--report", folder / "r.html",
    )  # fmt: skip
    assert ran.code == 0, ran.err
    page = assert_names_no_folder(folder / "r.html", tmp_path)
    assert "<li>people.csv has rows that the data lacks" in page
    words = "--metadata=people.csv --align earlier --scores s.csv --model m --report r.html"
    assert f">prinax fit {name} {words}<" in page


def test_a_report_names_no_folder_of_the_fit_that_came_before_it(folder, tmp_path):
    table = prinax.read(folder / "table.csv", metadata=folder / "people.csv")
    model = prinax.fit(table, 2, missing="mean")
    prinax.report(model, pd.read_parquet(folder / "table.parquet"), folder / "r.html")
    assert "<li>people.csv has no row for" in assert_names_no_folder(folder / "r.html", tmp_path)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("/a b/c.csv", "/a b/c.csv, line 3, and (/a b/d.csv)", "c.csv, line 3, and (d.csv)"),
        ("/c.csv", "Of /c.csv: 'a/b' is x / y.", "Of c.csv: 'a/b' is x / y."),
        ("mg/c.csv", "mg/c.csv has 'mg/L' and 'img/x'.", "c.csv has 'mg/L' and 'img/x'."),
        ("./a//c.csv", "Read ./a//c.csv", "Read c.csv"),
    ],
)
def test_only_folders_are_cut(path, text, expected):
    assert without_folders([text], [path]) == (expected,)
