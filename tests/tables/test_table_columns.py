"""Which columns are variables, finding them by name, several files, metadata and dates."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from prinax.errors import PrinaxError

SPECTRA = "sample,fat,950,1000.5,1650,1700\nA,3,0.1,0.2,0.3,0.4\nB,5,0.5,0.1,0.7,0.2\n"


def with_column(name, cells):
    return f"{name},a,b\n" + "".join(f"{cell},{i % 7}.5,{i % 3}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", [5, 3, 5]), ("PatientID", [911, 12, 40]), ("sample_id", [1, 2, 3]),
        ("Unnamed: 0", [0, 1, 2]), ("No.", [1, 2, 3]), ("code", ["007", "12", "130"]),
        ("date", [45306, 45325, 45301]), ("when", ["31.01.2024", "01.02.2024"]),
        ("Year", range(1990, 1999)), ("n", range(1, 31)),
    ],
)  # fmt: skip
def test_identifiers_and_dates_are_labels(read, name, cells):
    found = read(with_column(name, cells))
    assert (found.names, found.labels) == (["a", "b"], {name: list(map(str, cells))})
    assert repr(name) in found.notices


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("NO", [31, 12, 40, 12]),
        ("acid", [1, 2, 3]),
        ("ID", [1.5, 2.5]),
        ("time", [9.8, 9.6, 9.9, 9.7]),
    ],
)
def test_measurements_with_such_names_stay_variables(read, name, cells):
    assert read(with_column(name, cells)).names == [name, "a", "b"]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": "950:1650"}, ["950", "1000.5", "1650"]),
        ({"columns": ["1000:"]}, ["1000.5", "1650", "1700"]),
        ({"columns": "sample:950"}, ["fat", "950"]),
        ({"columns": "1650.0, FAT"}, ["1650", "fat"]),
        ({"exclude": ["fat", "900:1001"]}, ["1650", "1700"]),
        ({"labels": "fat", "exclude": 1700}, ["950", "1000.5", "1650"]),
    ],
)
def test_names_and_ranges(read, options, names):
    found = read(SPECTRA, **options)
    assert found.names == names
    assert list(found.labels) == ["sample", *["fat"] * ("labels" in options)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "fatt"}, "no column 'fatt'. Did you mean 'fat'"),
        ({"exclude": "1:3"}, "not positions"),
        ({"columns": "sample,fat"}, "line 2, column 'sample': 'A' is not a number"),
    ],
)
def test_a_wrong_choice_is_explained(read, options, message):
    with pytest.raises(PrinaxError, match=message):
        read(SPECTRA, **options)


def test_repeated_names_are_numbered(read):
    found = read("a,a,a_2,b\n1,2,3,4\n5,3,1,0\n")
    assert found.names == ["a", "a_3", "a_2", "b"]
    assert "repeats" in found.notices


@pytest.mark.parametrize(
    "text",
    [
        "id,950\n1,2.5\n4,3.5\n",
        "950.0;extra;ID \n2,5;9;1\n3,5;9;4\n",
        "1 2.5\n4 3.5\n",
        "A,1,2.5\nB,4,3.5\n",
    ],
)
def test_a_models_columns_are_found_however_the_file_is_saved(read, text):
    found = read(text, wanted=["id", "950"])
    assert found.names == ["id", "950"]
    assert_array_equal(found.values, [[1, 2.5], [4, 3.5]])


def test_a_model_settles_whether_numbers_are_a_header(read):
    assert_array_equal(read("7,3\n5,8\n", wanted=["3", "7"]).values, [[8, 5]])


def test_a_models_column_that_is_absent_is_named(read):
    with pytest.raises(PrinaxError, match="no column 'c'"):
        read("a,b,d\n1,2,3\n", wanted=["a", "b", "c"])
    for wanted in (["a", "b"], ["x1", "x2"]):
        with pytest.raises(PrinaxError, match="no header and 3 numeric columns"):
            read("1.5,5,3\n4,2,6\n", wanted=wanted)


def test_column_and_select(read, chunking):
    table = read(with_column("id", range(100, 0, -1)), exclude="b").table
    assert table.column("id")[0] == "100"
    assert_array_equal(table.column("b"), np.arange(100) % 3)
    assert_array_equal(next(table.select(["b", "id"]).batches()).values[0], [0, 100])


def save(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return [folder / f"{name}.csv" for name in files]


def test_a_folder_is_one_table_matched_by_name(read, tmp_path):
    save(tmp_path, p10="B;A\n6,5;5\n", p2="a,b,site\n1,2,x\n3,4,y\n", README="Not data")
    found = read(tmp_path)
    assert_array_equal(found.values, [[1, 2], [3, 4], [5, 6.5]])
    assert found.labels == {"site": ["x", "y", None]}
    assert found.table.locate(2).endswith("p10.csv, line 2")
    parts = pickle.loads(pickle.dumps(found.table.by_file()))
    assert_array_equal(np.concatenate([b.values for p in parts for b in p.batches()]), found.values)


def test_files_whose_columns_differ(read, tmp_path):
    narrow, wide = save(tmp_path, narrow="a,b\n1,2\n", wide="a,b,c\n1,2,3\n")
    assert "Left out 'c'" in read([narrow, wide]).notices
    with pytest.raises(PrinaxError, match=r"narrow\.csv has no column 'c'"):
        read([wide, narrow])


def test_metadata_joins_on_the_row_label(read, tmp_path):
    (sheet,) = save(tmp_path, sheet="tissue,name,age,a\nliver,S2,41,x\nlung,S1,35,y\nskin,S9,1,z\n")
    found = read(with_column("sample", ["S1", "S2", "S3"]), metadata=sheet)
    assert found.names == ["a", "b"]
    assert list(found.labels) == ["sample", "tissue", "age", "a (metadata)"]
    assert found.labels["tissue"] == ["lung", "liver", None]
    assert_array_equal(found.table.column("age"), [35, 41, np.nan])
    assert "no row for 'S3'" in found.notices
    assert "lacks: 'S9'" in found.notices


@pytest.mark.parametrize(
    ("sheet", "message"),
    [("name,x\nS1,a\nS1,b\n", "more than one row for 'S1'"), ("name,x\nT1,a\n", "No column of")],
)
def test_metadata_that_cannot_be_joined(read, tmp_path, sheet, message):
    with pytest.raises(PrinaxError, match=message):
        read(with_column("sample", ["S1", "S2"]), metadata=save(tmp_path, sheet=sheet)[0])


@pytest.mark.parametrize(
    "dates",
    [
        ["2023-12-30", "2024-01-02", "2024-01-03"],
        ["30/12/2023", "02/01/2024", "01/02/2024"],
        ["12/30/23", "1/2/24", "2/1/24"],
        ["11.01.2024", "12.01.2024", "01.02.2024", "02.02.2024"],
        ["30 Dec 2023", "2 Jan 2024", "1 February 2024"],
        ["2024-01-01T09:00:00Z", "2024-01-01T10:00:00Z", "2024-01-01T11:30:00Z"],
        ["1/5/2024 11:00 AM", "1/5/2024 1:00 PM", "1/5/2024 2:00 PM"],
        ["2023Q4", "2024Q1", "2024Q2"], ["Nov 2023", "Dec 2023", "Jan 2024"],
        ["9:58", "9:59", "10:00"], [45306, 45307, 45310],
    ],
)  # fmt: skip
def test_the_direction_of_time(read, dates):
    assert not read(with_column("date", dates)).table.newest_first
    assert read(with_column("date", dates[::-1])).table.newest_first


def test_dates_whose_direction_is_in_doubt(read, tmp_path):
    with pytest.raises(PrinaxError, match="day or the month"):
        _ = read(with_column("date", ["01/02/2024", "02/01/2024"])).table.newest_first
    years = {
        f"y{y}": with_column("date", [f"{y}-0{m}-01" for m in (4, 3, 2, 1)]) for y in (2020, 2021)
    }
    old, new = save(tmp_path, **years)
    assert read([new, old]).table.newest_first
    with pytest.raises(PrinaxError, match="newest file first"):
        _ = read([old, new]).table.newest_first


def test_partitions_belong_to_their_folder(read, tmp_path):
    for folder, value in (("month=10", 3), ("month=2", 1), ("old", 9)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part.csv").write_text(f"a,b\n{value},0.5\n{value + 1},0.7\n")
    assert list(read(tmp_path).values[:, 0]) == [1, 2, 3, 4]
