"""Workbooks, Parquet, Arrow and matrices, read and written."""

import datetime
import gzip
import os
import pickle

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlwt
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax.errors import PrinaxError
from prinax.storage.files import limits
from prinax.storage.files.writing import check_outputs, open_writer

VALUES = np.random.default_rng(0).normal(size=(30, 3)) * [1, 1e-12, 1e9]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_a_workbook_keeps_every_digit(read, tmp_path):
    rows = [[None, "007", datetime.date(2024, 1, 30 - i), *row] for i, row in enumerate(VALUES)]
    header = [None, "code", "day", 950, 952.5, "c"]
    data = [[], [None, "Title"], header, *rows, [], [None, "Source: the lab"]]
    found = read(workbook(tmp_path, notes=[["About this study"]], data=data))
    assert found.names == ["950", "952.5", "c"]
    assert_allclose(found.values, VALUES, rtol=1e-15)
    assert (found.labels["code"][0], found.labels["day"][0]) == ("007", "2024-01-30")
    assert found.table.newest_first
    assert found.table.locate(0).endswith("sheet 'data', row 4")
    assert all(word in found.notices for word in ("read(sheet=", "'Title'", "Source"))


def test_a_late_typo_in_a_workbook(read, tmp_path):
    path = workbook(tmp_path, data=[["a", "b"], *[[1.5, 2]] * 1500, [1, "<0.5"], [1, 2]])
    with pytest.raises(PrinaxError, match=r"row 1502, column 'b': '<0\.5'"):
        read(path)


def test_numbers_typed_as_text_beside_real_ones(read, tmp_path):
    path = workbook(tmp_path, data=[["a", "b"], ["1,5", 1.234], ["1.234", 2], ["2.000,5", 3]])
    assert_array_equal(read(path).values, [[1.5, 1.234], [1234, 2], [2000.5, 3]])


def test_choosing_a_sheet(read, tmp_path):
    path = workbook(tmp_path, one=[["a", "b"], [1, 2]], two=[["c", "d"], [3, 4]], none=[])
    assert read(path, sheet="Two").names == read(path, sheet=2).names == ["c", "d"]
    with pytest.raises(PrinaxError, match=r"read\(sheet=…\) takes 'one', 'two'"):
        read(path, sheet="three")
    with pytest.raises(PrinaxError, match="no rows"):
        read(path, sheet="none")


def test_an_old_workbook_transposed(read, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate([["gene", "S1", "S2", "S3"], ["g1", 1.5, 2, 3], ["g2", 4, 5, 0.25]]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "old.xls")
    found = read(tmp_path / "old.xls", transpose=True)
    assert (found.names, found.labels) == (["g1", "g2"], {"gene": ["S1", "S2", "S3"]})
    assert_array_equal(found.values, [[1.5, 4], [2, 5], [3, 0.25]])


def test_workbook_limits(read, tmp_path, monkeypatch):
    path = workbook(tmp_path, data=[["a", "b"], [1, 2]])
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read(path).names == ["a", "b"]
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(PrinaxError, match="spans over"):
        read(path)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(PrinaxError, match="unpacks to"):
        read(path)


@pytest.mark.parametrize("form", ["to_parquet", "to_feather"])
def test_typed_files(read, tmp_path, chunking, form):
    frame = pd.DataFrame(VALUES, columns=["a", "^b.*$", "*"], index=range(60, 0, -2)[::-1]).iloc[
        ::-1
    ]
    frame = frame.assign(id=range(30), day=pd.date_range("2024-01-01", periods=30)[::-1], kind="7")
    frame.iloc[5, 0] = np.nan
    getattr(frame, form)(tmp_path / "data[1]")
    found = read(tmp_path / "data[1]")
    assert_array_equal(found.values, frame.iloc[:, :3])
    assert list(found.labels) == ["id", "day", "kind"]
    assert found.table.newest_first
    assert (found.table.n_rows, found.table.dtype) == (30, np.float64)


def test_float32_stays_float32(read, tmp_path):
    pl.DataFrame(VALUES.astype("f4")).write_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", VALUES.astype("f4"))
    for name in ("a.parquet", "a.npy"):
        assert read(tmp_path / name).values.dtype == np.float32


def test_a_typo_among_numbers_that_parquet_stores_as_text(read, tmp_path):
    pl.DataFrame({"a": [1, 5, 2], "b": ["1.5", "<0.5", "2.5"]}).write_parquet(tmp_path / "a.pq")
    with pytest.raises(PrinaxError, match="row 2, column 'b'"):
        read(tmp_path / "a.pq")


def test_transposed_parquet(read, tmp_path):
    pl.DataFrame({"gene": ["g", "h"], "S1": [1, 2], "S2": [3.5, 4]}).write_parquet(
        tmp_path / "a.pq"
    )
    found = read(tmp_path / "a.pq", transpose=True)
    assert (found.names, found.labels) == (["g", "h"], {"gene": ["S1", "S2"]})
    assert_array_equal(found.values, [[1, 2], [3.5, 4]])


def test_npy_is_mapped_and_does_not_travel_with_the_table(read, tmp_path, chunking):
    data = np.tile(VALUES, (100, 1))
    np.save(tmp_path / "a.npy", data)
    table = read(tmp_path / "a.npy", exclude="x1").table
    assert isinstance(table.held.array, np.memmap)
    sent = pickle.dumps(table)
    assert len(sent) < 5000
    assert_array_equal(pickle.loads(sent).held.array, data[:, 1:])
    assert_array_equal(read(tmp_path / "a.npy", exclude="x2").values, data[:, ::2])


@pytest.mark.parametrize("name", ["a.npz", "a.mtx", "a.mtx.gz"])
def test_sparse_files_stay_sparse(tmp_path, chunking, name):
    data = scipy.sparse.random_array((40, 9), density=0.3, rng=0, format="csc")
    scipy.sparse.save_npz(tmp_path / "a.npz", data)
    scipy.io.mmwrite(tmp_path / "a.mtx", data)
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress((tmp_path / "a.mtx").read_bytes()))
    table = prinax.read(tmp_path / name, transpose=True)
    assert_allclose(table.held.matrix.toarray(), data.T.toarray())
    batches = scipy.sparse.vstack([batch.values for batch in table.batches()])
    assert_allclose(batches.toarray(), data.T.toarray())


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((2, 2), complex), np.array([[{}]]), np.zeros((0, 3))]
)
def test_arrays_that_are_no_table_of_numbers(read, tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(PrinaxError, match=r"a\.npy"):
        read(tmp_path / "a.npy")


LABELS = ["=1+1", "007", "-5", "@x", "'a", "+cmd", 'a,"b"', "http://example.org", None, "{=1}"] * 3


def write(path):
    with open_writer(path, ["a", "=b", "c"]) as append:
        for rows in (slice(0, 7), slice(7, 30)):
            append(VALUES[rows], pl.DataFrame({"name": LABELS[rows]}))
    return path


@pytest.mark.parametrize("extension", ["csv", "TSV", "csv.gz", "parquet", "xlsx", "npy"])
def test_what_is_written_reads_back(read, tmp_path, extension):
    found = read(write(tmp_path / f"out.{extension}"))
    assert_allclose(found.values, VALUES, rtol=1e-15 * (extension == "xlsx"))
    if extension != "npy":
        assert (found.names, found.labels) == (["a", "=b", "c"], {"name": LABELS})
    assert os.listdir(tmp_path) == [f"out.{extension}"]


@pytest.mark.parametrize("extension", ["parquet", "xlsx", "npy"])
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
def test_a_file_cut_short_is_refused(read, tmp_path, extension, kept):
    content = write(tmp_path / f"out.{extension}").read_bytes()
    with pytest.raises(PrinaxError):
        read(content[: int(kept * len(content))])


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    names = pd.read_csv(write(tmp_path / "out.csv"), dtype=str)
    assert list(names["name"][:4]) == ["'=1+1", "007", "-5", "'@x"]
    assert "'=b" in names
    cells = openpyxl.load_workbook(write(tmp_path / "out.xlsx")).active["A"][1:]
    assert [cell.value for cell in cells] == LABELS
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx", "npy"])
def test_a_failed_write_leaves_the_old_file(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    path.write_text("old")

    def interrupted():
        with open_writer(path, "abc") as append:
            append(VALUES, None)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (os.listdir(tmp_path), path.read_text()) == ([path.name], "old")


def test_no_output_overwrites_an_input_or_another_output(tmp_path):
    data = write(tmp_path / "data.csv")
    (tmp_path / "soft.txt").symlink_to(data)
    os.link(data, tmp_path / "hard.csv")
    for output in ("data.csv", "soft.txt", "hard.csv"):
        for given in (data, tmp_path):
            with pytest.raises(PrinaxError, match="would overwrite the input"):
                check_outputs([tmp_path / output], [given])
    with pytest.raises(PrinaxError, match="would overwrite the output"):
        check_outputs([tmp_path / "new.csv", tmp_path / "." / "new.csv"], [data])
    with pytest.raises(PrinaxError, match="no folder"):
        check_outputs([tmp_path / "absent" / "new.csv"], [data])
    check_outputs([tmp_path / "new.csv", None, os.devnull, os.devnull], [data])


def test_a_failed_formula_is_no_gap(read, tmp_path):
    path = workbook(tmp_path, data=[["a", "b"], [1, 2.5], [3, "#N/A"], [5, 1.5]])
    assert_array_equal(read(path).values[:, 1], [2.5, np.nan, 1.5])
    path = workbook(tmp_path, data=[["a", "b"], [1, 2.5], [3, "#DIV/0!"], [5, 1.5]])
    assert openpyxl.load_workbook(path).active["B3"].data_type == "e"
    with pytest.raises(PrinaxError, match="row 3, column 'b': '#DIV/0!'"):
        read(path)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.npy", "a.xlsx"])
def test_a_number_that_marks_a_gap_does_so_in_every_format(read, tmp_path, name):
    with open_writer(tmp_path / name, ["a", "b"]) as write_rows:
        write_rows(np.array([[1.5, 2], [-999, 4], [3, -99.9]]), None)
    found = read(tmp_path / name, missing_values=["-999", "-99.90"])
    assert_array_equal(found.values, [[1.5, 2], [np.nan, 4], [3, np.nan]])
    assert found.table.held is None


@pytest.mark.parametrize(
    ("name", "option"),
    [("a.csv", "sheet"), ("a.xlsx", "separator"), ("a.parquet", "skip_rows"), ("a.npy", "header")],
)
def test_an_option_that_the_format_would_ignore_is_refused(read, tmp_path, name, option):
    with open_writer(tmp_path / name, ["a", "b"]) as write_rows:
        write_rows(np.eye(2), None)
    with pytest.raises(PrinaxError, match=rf"{option}=…\) does not apply"):
        read(tmp_path / name, **{option: ";" if option == "separator" else 1})
