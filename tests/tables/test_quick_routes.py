"""The quick ways through wide text, Parquet and polars give what the plain ones do."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_exact, signal

import prinax
from prinax.errors import PrinaxError
from prinax.storage.files import columnar, part
from prinax.storage.files.text import delimited

VALUES = signal(60, 210).round(2)
VALUES[np.random.default_rng(0).random(VALUES.shape) < 0.01] = np.nan
VALUES[[30, 40], [0, -1]] = np.nan
NAMES = [f"v{j}" for j in range(210)]


def wide(gap="", separator=",", label="NA"):
    rows = [[gap if np.isnan(x) else str(x) for x in row] for row in VALUES]
    rows = [[f"r{i}", *row, label if i == 50 else "x"] for i, row in enumerate(rows)]
    return "".join(separator.join(row) + "\n" for row in [["name", *NAMES, "kind"], *rows])


FORMS = {
    "plain": (wide(), "NA"),
    "words for gaps": (wide("NA"), "NA"),
    "CRLF and tabs": (wide(separator="\t").replace("\n", "\r\n"), "NA"),
    "decimal commas": (wide(separator=";").replace(".", ","), "NA"),
    "a quoted separator": (wide(label='"a,b"'), "a,b"),
    "a quoted line end": (wide(label='"a\nb"'), "a\nb"),
    "a trailing separator": (wide().replace("\n", ",\n"), "NA"),
    "blank rows": (wide().replace("r45,", "\n" + "," * 211 + "\nr45,"), "NA"),
}


@pytest.mark.parametrize("form", FORMS)
def test_wide_lines(read, chunking, form, request, monkeypatch):
    results, parse = [], delimited.parse_wide

    def noted(*arguments, **how):
        results.append(parse(*arguments, **how))
        return results[-1]

    monkeypatch.setattr(delimited, "parse_wide", noted)
    found = read(FORMS[form][0])
    assert_array_equal(found.values, VALUES)
    assert found.labels["name"] == [f"r{i}" for i in range(60)]
    assert found.labels["kind"] == ["x"] * 50 + [FORMS[form][1]] + ["x"] * 9
    assert any(results) == ("streamed" in request.node.name)


@pytest.mark.parametrize(
    ("cells", "message"), [("", "found 211 fields"), ("1,2,", "found 213"), ("1x,", "'1x' is not")]
)
def test_a_bad_wide_line_has_its_place(read, chunking, cells, message):
    with pytest.raises(PrinaxError, match=f"line 47.*{message}"):
        read(wide().replace(f"r45,{VALUES[45, 0]},", f"r45,{cells}"))


@pytest.mark.parametrize("group", [7, 20, 33, 1000])
def test_parquet_row_groups_of_any_size(read, tmp_path, monkeypatch, group):
    monkeypatch.setattr(part, "CHUNK_BYTES", 8 * 8 * 20)
    monkeypatch.setattr(columnar, "LOOK_AHEAD", 50)
    rows = signal(200, 12)
    frame = pl.DataFrame(rows).with_columns(name=pl.int_range(200).cast(str))
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=group)
    found = read(tmp_path / "t.parquet")
    assert_array_equal(found.values, rows)
    assert found.labels == {"name": list(map(str, range(200)))}


def test_a_wide_polars_frame_of_mixed_columns():
    rows = signal(40, 3000).round(2)
    rows[:, 1], rows[:, 2] = rows[:, 1].round(), rows[:, 2] > rows[0, 2]
    types = {"column_1": pl.Int16, "column_2": pl.Boolean, "column_3": pl.Decimal(9, 2)}
    frame = pl.DataFrame(rows).cast(types)
    for data in frame, pl.concat([frame[:9], frame[9:]], rechunk=False):
        model = prinax.fit(data, 3)
        assert_exact(model, rows)
        assert_allclose(model.transform(data), model.transform(rows), atol=1e-9)
