"""SPSS and Stata files, and columns of vectors."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from support import assert_exact, signal

import prinax
from prinax import PrinaxError

ITEMS = np.random.default_rng(0).integers(1, 4, (60, 3)).astype(float)
WORDS = {"q1": {1: "never", 2: "at times", 3: "always"}, "sex": {1: "female", 2: "male"}}


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_missing_codes_are_gaps_and_value_labels_name_the_groups(ending, command):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = pd.DataFrame(ITEMS, columns=["q1", "q2", "q3"]).assign(sex=[1.0, 2.0] * 30)
    if ending == "sav":
        table.loc[4, "q2"] = 9
        pyreadstat.write_sav(
            table, "s.sav", variable_value_labels=WORDS, missing_ranges={"q2": [9]}
        )
    else:
        table["q2"] = [*table["q2"][:4], "a", *table["q2"][5:]]
        how = {"variable_value_labels": WORDS, "missing_user_values": {"q2": ["a"]}}
        pyreadstat.write_dta(table.astype({"q1": "int32", "sex": "int32"}), "s.dta", **how)
    flags = "--labels sex --missing drop --scale none --scores s.csv --json"
    found = json.loads(command("fit", f"s.{ending}", *flags.split()).stdout)
    assert_allclose(found["eigenvalues"], prinax.fit(np.delete(ITEMS, 4, axis=0)).eigenvalues)
    assert pd.read_csv("s.csv")["sex"][:2].tolist() == ["female", "male"]
    assert "female" in command("fit", f"s.{ending}", "--supplementary", "sex").stdout
    with open(f"s.{ending}", "r+b") as file:
        file.truncate(300)
    assert f"s.{ending} is a damaged" in command("fit", f"s.{ending}", code=1).stderr


def test_an_old_stata_file_is_known(tmp_path):
    pytest.importorskip("pyreadstat")
    pd.DataFrame(ITEMS, columns=list("abc")).to_stata(
        tmp_path / "s", write_index=False, version=114
    )
    assert_exact(prinax.fit(tmp_path / "s"), ITEMS)


ROWS = signal(50, 6).astype("f4")
TABLE = pd.DataFrame({"title": list("ab") * 25, "emb": list(ROWS), "likes": np.arange(50) % 7})


def in_file(name):
    def store(table, folder):
        getattr(pl.from_pandas(table), f"write_{name}")(folder / "t")
        return folder / "t"

    return store


FORMS = {
    "pandas": lambda table, _: table,
    "polars": lambda table, _: pl.from_pandas(table),
    "arrow": lambda table, _: pa.concat_tables([pa.table(table)[:20], pa.table(table)[20:]]),
    "parquet": in_file("parquet"),
    "arrow file": in_file("ipc"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_vectors_are_the_variables_unless_told_otherwise(form, tmp_path):
    data = FORMS[form](TABLE, tmp_path)
    with pytest.warns(prinax.Notice, match="the variables are the 6 entries of 'emb'"):
        model = prinax.fit(data, 2)
    assert_exact(model, ROWS)
    assert model.feature_names[5] == "emb[5]"
    assert np.asarray(model.transform(data)).dtype == "f4"
    written = pd.read_csv(model.transform(data, to=tmp_path / "s.csv"))
    assert list(written) == ["title", "likes", "PC1", "PC2"]
    assert_allclose(written.iloc[:, 2:], model.transform(ROWS), atol=1e-5)
    assert_exact(prinax.fit(data, 2, weights="likes"), np.repeat(ROWS, TABLE["likes"], axis=0))
    assert_exact(prinax.fit(prinax.read(data, columns="likes,emb")), np.c_[TABLE["likes"], ROWS])
    for told in {"columns": "likes"}, {"exclude": "emb"}:
        assert prinax.fit(prinax.read(data, **told)).feature_names == ("likes",)


@pytest.mark.parametrize("form", FORMS)
def test_several_short_or_missing_vectors(form, tmp_path):
    data = FORMS[form](TABLE.assign(other=list(ROWS[:, :2])), tmp_path)
    with pytest.raises(PrinaxError, match="several columns of vectors: 'emb', 'other'"):
        prinax.fit(data)
    model = prinax.fit(prinax.read(data, columns="other"))
    assert_allclose(np.asarray(model.transform(data)), model.transform(ROWS[:, :2]))
    for cell, message in (
        (ROWS[0, :5], r"row 3[01] has 5 entries in 'emb'"),
        (None, "missing value"),
    ):
        data = FORMS[form](TABLE.assign(emb=[*ROWS[:30], cell, *ROWS[31:]]), tmp_path)
        with pytest.raises(PrinaxError, match=message):
            prinax.fit(data)
    assert_exact(prinax.fit(data, 2, missing="drop"), np.delete(ROWS, 30, axis=0))


def test_scores_keep_the_frames_index_and_other_lists_stay_labels():
    table = TABLE.set_index(np.arange(50) * 2)
    assert prinax.fit(table, 2).transform(table).index.equals(table.index)
    tagged = TABLE.assign(emb=[list(range(i % 4)) for i in range(50)], tags=[["x", "y"]] * 50)
    assert prinax.fit(tagged).feature_names == ("likes",)
