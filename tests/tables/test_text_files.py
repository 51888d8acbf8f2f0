"""Delimited text as people save it. Each test runs on a whole file and on a streamed one."""

import gzip
import io
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import prinax
from prinax.errors import PrinaxError
from prinax.storage.files import limits

pytestmark = pytest.mark.usefixtures("chunking")

VALUES = (np.random.default_rng(0).normal(size=(40, 3)) * 9).round(2)
ROWS = [",".join(map(str, row)) for row in VALUES]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "a,b,c\n" + BODY


def with_line(number, text):
    """The clean file, with another text on one line."""
    lines = CLEAN.splitlines()
    lines[number - 1] = text
    return "\n".join(lines) + "\n"


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAME = {
    "clean": CLEAN,
    "semicolons and quoted names": '"a";"b";"c"\n' + BODY.replace(",", ";"),
    "decimal commas": european(CLEAN),
    "tabs and decimal commas": european(CLEAN).replace(";", "\t"),
    "spaces and decimal commas": european(CLEAN).replace(";", " "),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": "   " + CLEAN.replace(",", "    ").replace("\n", "  \n   "),
    "a space after each comma": CLEAN.replace(",", ", "),
    "a space before each comma": CLEAN.replace(",", " ,"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "DOS end mark": CLEAN + "\x1a",
    "blank lines": CLEAN.replace(ROWS[30], "\n  \n,,\n" + ROWS[30]) + ",,\n" * 300,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,c\n" + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_the_form_does_not_change_the_table(read, form):
    found = read(SAME[form])
    assert (found.names, found.labels, found.notices) == (["a", "b", "c"], {}, "")
    assert_array_equal(found.values, VALUES)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Survey, 2024\n\n" + CLEAN, "above line 3"),
        ("Survey,,\n,,\n" + CLEAN, "above line 3"),
        ("Temperature,25,\nOperator,Kim,\n" + CLEAN, "above line 3"),
        ("Size,,Other\n" + CLEAN, "above line 2"),
        ("a,b,c\nm,kg,[°C]\n" + BODY, "line 2, the units"),
        (CLEAN + "Source: the lab\n", "1 line of notes"),
        (CLEAN + ",,\nNotes,,\nAll values rounded,,\n", "2 lines of notes"),
        (CLEAN + "Total,12,13\n", "totals"),
    ],
)
def test_what_surrounds_the_table_is_skipped_with_a_notice(read, text, notice):
    found = read(text)
    assert found.names == ["a", "b", "c"]
    assert_array_equal(found.values, VALUES)
    assert notice in found.notices


def test_options_set_the_start_and_the_end(read):
    found = read("1,2,3\n" + CLEAN + "7,8,9\n\n", skip_rows=1, skip_footer=1)
    assert_array_equal(found.values, VALUES)
    labelled = "firm,a,b\n" + "Shell,1,5\n" * 40 + "Total,2,3\n"
    assert read(labelled, skip_footer=0).labels["firm"][-1] == "Total"


def test_a_category_called_average_is_no_total(read):
    assert len(read("grade,a,b\n" + "Good,1,5\nAverage,2,3\n" * 30).values) == 60


@pytest.mark.parametrize("text", [BODY, european(BODY), "My survey\n" + BODY])
def test_a_file_without_a_header_keeps_its_first_row(read, text):
    found = read(text)
    assert (found.names, found.table.files[0].named) == (["x1", "x2", "x3"], False)
    assert_array_equal(found.values, VALUES)


@pytest.mark.parametrize("first", ["1,,", "NA,2,NA", "0,0,0"])
def test_a_first_row_with_gaps_or_zeros_is_data(read, first):
    assert len(read(f"{first}\n{BODY}").values) == 41


@pytest.mark.parametrize(
    "header",
    ["950,952,955", "1100.5,1102.25,1104", "2019,2020,2021", "0,1,2", "TIC,868,870", "Na,inf,Nd"],
)
def test_wavelengths_and_years_are_a_header(read, header):
    found = read(f"{header}\n{BODY}")
    assert found.names == header.split(",")
    assert_array_equal(found.values, VALUES)


def test_years_head_columns_of_similar_numbers(read):
    counts = np.random.default_rng(1).integers(1500, 2500, (40, 3))
    body = "".join(f"{a},{b},{c}\n" for a, b, c in counts)
    assert_array_equal(read("2001,2002,2003\n" + body).values, counts)


def test_the_header_option_overrides(read):
    assert read(BODY, header=True).names == ROWS[0].split(",")
    assert read("950,952,955\n" + BODY, header=False).values[0, 0] == 950


@pytest.mark.parametrize("header", ['"a","b","c"', ",a,b,c", '"","a","b","c"'])
def test_row_names_as_r_and_pandas_write_them(read, header):
    found = read(header + "\n" + "".join(f'"{7 * i}",{row}\n' for i, row in enumerate(ROWS)))
    assert (found.names, found.table.schema.row_label) == (["a", "b", "c"], "row")
    assert found.labels["row"][:2] == ["0", "7"]
    assert_array_equal(found.values, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_the_encoding(read, encoding):
    assert read(("Größe,µg/L,€\n" + BODY).encode(encoding)).names == ["Größe", "µg/L", "€"]


def test_the_first_accent_may_come_late(read):
    text = "site,a,b\n" + "Bern,1,2\n" * 200 + "Zürich,3,4\n"
    for encoding in ("cp1252", "utf-8"):
        assert read(text.encode(encoding)).labels["site"][-1] == "Zürich"


def test_another_encoding_can_be_named(read):
    assert read(("рост,вес,c\n" + BODY).encode("cp1251"), encoding="cp1251").names[0] == "рост"
    with pytest.raises(PrinaxError, match="encoding="):
        read(("é,b,c\n" + BODY).encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("gap", ["NA", "N/A", "#N/A", "NaN", "null", "?", ".", "", " ", "n/a"])
@pytest.mark.parametrize("line", [2, 35, 41])
def test_gaps_keep_a_column_numeric(read, gap, line):
    assert_array_equal(read(with_line(line, f"1,2,{gap}")).values[line - 2], [1, 2, np.nan])


def test_the_user_can_name_more_gaps(read):
    found = read(with_line(35, "-999,ND,3"), missing_values=[-999, "ND"])
    assert_array_equal(found.values[33], [np.nan, np.nan, 3])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('"1,234.5"', 1234.5), ("12%", 0.12), ("$5", 5), ("-$5.5", -5.5), ("5 €", 5),
        ("(12.5)", -12.5), ("7-", -7), ("−3", -3), ("１２", 12), (".28", 0.28), ("+1E3", 1000),
        ("1'234.5", 1234.5), ("1.5D+02", 150), ('"1,234,567"', 1234567),
    ],
)  # fmt: skip
def test_formatted_numbers(read, cell, value):
    assert read(with_line(35, f"1,{cell},3")).values[33, 1] == value


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1 234,5", 1234.5), ("1\xa0234,5", 1234.5), ("1.234,5", 1234.5), ("1.234", 1234)],
)
def test_formatted_numbers_with_a_decimal_comma(read, cell, value):
    assert read(european(with_line(35, "1,@,3")).replace("@", cell)).values[33, 1] == value


@pytest.mark.parametrize(
    ("separator", "cell"), [(",", "2.6"), (";", "2.6"), (";", "2,6"), ("\t", "2,6")]
)
def test_a_fraction_after_many_whole_numbers(read, separator, cell):
    text = ("a|b\n" + "7|3\n" * 300 + f"1|{cell}\n").replace("|", separator)
    assert read(text).values[-1, 1] == 2.6


@pytest.mark.parametrize(
    ("separator", "cell", "value", "option"),
    [(";", "12.500", 12500, "'.'"), (";", "12,500", 12.5, "'.'"), ("\t", "12,500", 12500, "','")],
)
def test_an_ambiguous_number_follows_the_separator(read, separator, cell, value, option):
    text = f"a{separator}b\n" + f"{cell}{separator}3\n" * 60
    found = read(text)
    assert found.values[0, 0] == value
    assert f"decimal={option}" in found.notices
    assert read(text, decimal=option[1]).values[0, 0] == {12500: 12.5, 12.5: 12500}[value]


@pytest.mark.parametrize("cell", ["<0.5", "1.2x", "l2", "#DIV/0!", "1..2", '"2,6"'])
@pytest.mark.parametrize("line", [2, 35, 41])
def test_a_typo_is_an_error_with_its_place(read, cell, line):
    with pytest.raises(PrinaxError, match=f"line {line}, column 'b'") as error:
        read(with_line(line, f"1,{cell},3"))
    assert cell.strip('"') in str(error.value)


def test_a_typo_in_the_first_row_is_no_header(read):
    with pytest.raises(PrinaxError, match="line 1, column 'x2'"):
        read("1.5,abc,3.25\n" + BODY)


def test_a_column_mostly_under_the_detection_limit_is_not_dropped(read):
    with pytest.raises(PrinaxError, match="'<0.5' is not a number"):  # noqa: RUF043
        read("a,b,c\n" + "1,<0.5,3\n" * 50 + "1,0.7,2\n")


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4", "5"])
@pytest.mark.parametrize("line", [2, 35, 41])
def test_a_ragged_row_is_an_error_with_its_line(read, row, line):
    with pytest.raises(PrinaxError, match=f"line {line}: found"):
        read(with_line(line, row))


def test_a_quoted_separator_does_not_hide_a_short_row(read):
    text = "name,a,b\n" + "x,1,2\n" * 80 + '"y,z",1,2\nw,1\n' + "x,1,2\n" * 80
    with pytest.raises(PrinaxError, match="line 83"):
        read(text)


@pytest.mark.parametrize("header", ["a,b", "a,b,c,d"])
def test_a_header_of_the_wrong_length_is_an_error(read, header):
    with pytest.raises(PrinaxError, match="line 1: the header has"):
        read(f"{header}\n{BODY}")


def test_a_late_value_in_an_unnamed_empty_column_is_not_lost(read):
    try:
        found = read("a,b,\n" + "1,2,\n" * 200 + "1,2,9\n")
    except PrinaxError as error:
        found = str(error)
    assert "line 202" in found if isinstance(found, str) else found.values[-1, 2] == 9


def test_an_unclosed_quote_does_not_swallow_rows(read):
    with pytest.raises(PrinaxError, match="line 62: a quotation mark"):
        read("a,b,name\n" + "1,2,x\n" * 60 + '1,2,"y\n' + "1,2,x\n" * 60)


@pytest.mark.parametrize("padding", range(1, 12))  # moves the places where chunks are cut
def test_labels_are_carried_as_written(read, padding):
    labels = ["007", "NA", "1e5", '5" disk', "a, b", "two\nlines", "=1+1", "x" * padding] * 20
    fields = [f'"{label}"' if "," in label or "\n" in label else label for label in labels]
    found = read("a,b,name\n" + "".join(f"1,2,{field}\n" for field in fields))
    assert found.labels == {"name": labels}


def test_locate_counts_titles_and_blank_lines(read):
    table = read("Title\n\n" + CLEAN.replace(ROWS[20], "\n" + ROWS[20])).table
    assert [table.locate(row).split(", ")[1] for row in (0, 39)] == ["line 4", "line 44"]


def test_transposing_a_table_without_names(read):
    text = "".join("   " + "   ".join(f"{value:.7e}" for value in row) + "\n" for row in VALUES.T)
    assert_array_equal(read(text, transpose=True).values, VALUES)


def test_transposing_genes_by_samples(read):
    genes = "".join(f"g{i},{row}\n" for i, row in enumerate(ROWS))
    found = read("gene,007,S2,S3\ngroup,ill,well,ill\n" + genes, transpose=True)
    assert_array_equal(found.values, VALUES.T)
    assert found.names[:2] == ["g0", "g1"]
    assert found.labels == {"gene": ["007", "S2", "S3"], "group": ["ill", "well", "ill"]}
    with pytest.raises(PrinaxError, match="line 42, field 3, column 'bad'"):
        read("gene,S1,S2,S3\n" + genes + "bad,1,<2,3\n", transpose=True)


def test_transposing_spectra_in_columns(read):
    body = "".join(f"{950 + 2 * i},{row}\n" for i, row in enumerate(ROWS))
    found = read("nm,A,B,C\n" + body, transpose=True, columns="952:956")
    assert found.names == ["952", "954", "956"]
    assert_array_equal(found.values, VALUES.T[:, 1:4])


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    table = prinax.read("-")
    for copy in (table, table, pickle.loads(pickle.dumps(table))):
        assert_array_equal(np.concatenate([batch.values for batch in copy.batches()]), VALUES)
    spool = table.files[0].source.file.path if table.held is None else None
    del table, copy
    assert spool is None or not spool.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"), ("\n\n", "no rows"), ("a,b,c\n", "no rows"),
        ("a\nx\nz\n", "no numeric columns"), (bytes(range(256)) * 9, "not"),
        ('[{"a": 1, "b": 2}]', "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-30], "damaged"),
    ],
)  # fmt: skip
def test_what_is_no_table_is_refused(read, content, message):
    with pytest.raises(PrinaxError, match=message):
        read(content)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 100)
    with pytest.raises(PrinaxError, match="101 columns"):
        read("1," * 100 + "1\n")
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    with pytest.raises(PrinaxError, match="a line over the limit"):
        read("a" * 5000)


@pytest.mark.parametrize(
    "bad", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "klingon"}, {"skip_rows": -1}]
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(PrinaxError, match=rf"prinax.read\({next(iter(bad))}="):
        prinax.read("absent.csv", **bad)


@pytest.mark.parametrize("save", [str, european])
def test_a_unit_behind_each_number_does_not_drop_the_column(read, save):
    rows = "".join(f"{a} kg,{b}°C,{c},{i % 3 * 5} mg,{i}A\n" for i, (a, b, c) in enumerate(VALUES))
    found = read(save("a,b,c,dose,seat\n" + rows))
    assert_array_equal(found.values, VALUES)
    assert list(found.labels) == ["dose", "seat"]
    assert "'a' as numbers, in kg" in found.notices
    with pytest.raises(PrinaxError, match="line 42, column 'a': '300 g'"):
        read(save("a,b,c,dose,seat\n" + rows + "300 g,1°C,2,5 mg,9A\n"))


@pytest.mark.parametrize(
    ("last", "kept"),
    [("Max,3,1", 1), ("Min,3,1", 1), ("SD,3,1", 1), ("Max,39,5", 0), ("Mean,19.5,5\nSD,12,0", 0)],
)
def test_max_and_sd_may_be_names(read, last, kept):
    rows = "".join(f"p{i},{i},5\n" for i in range(40))
    assert len(read(f"who,a,b\n{rows}{last}\n").values) == 40 + kept


def test_a_short_row_is_found_where_the_last_column_is_text(read):
    with pytest.raises(PrinaxError, match="line 82: found 2"):
        read("a,b,name\n" + "1,2,x\n" * 80 + "1,2\n" + "1,2,x\n" * 80)
