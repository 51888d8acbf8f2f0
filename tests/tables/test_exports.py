"""Files as instruments and tools export them: turned tables, several headers, odd identifiers."""

import ast
import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prinax
from prinax.errors import PrinaxError
from prinax.storage.files import part

pytestmark = pytest.mark.usefixtures("chunking")

COUNTS = np.random.default_rng(0).integers(0, 300, (30, 4))
GENES, SAMPLES = [f"g{i}" for i in range(30)], ["s1", "s2", "s3", "s4"]


def lines(before, after="", rows=COUNTS, separator="\t"):
    """A line for each row, between these cells. {i} is its number, and {big} a large one."""
    form = (f"{before}{'|'.join(map(str, row))}{after}\n" for row in rows)
    text = "".join(line.format(i=i, big=7919 * i % 5000 + 500) for i, line in enumerate(form))
    return text.replace("|", separator)


def tabs(text):
    return text.replace("|", "\t")


def advice(error):
    """The options that an error names with a value, as keywords."""
    return [{x.name: ast.literal_eval(x.value)} for x in error.value.options if x.value]


GEO = tabs(
    '!Series_title|"A study, of cells"\n!Series_summary|"' + "long " * 60 + '"\n\n'
    + '!Sample_title|"one"|"two"|"three"|"four"\n!Sample_taxid_ch1|9606|9606|9606|9606\n' * 25
    + '!series_matrix_table_begin\n"ID_REF"|"s1"|"s2"|"s3"|"s4"\n'
)  # fmt: skip
STAR = tabs("N_unmapped|910000|420000|660000|150000\nN_noFeature|300000|870000|120000|540000\n")
HEADER = tabs("gene|s1|s2|s3|s4\n")
TURNED = {
    "a width after the samples": (
        tabs("s1|s2|s3|s4|width\n") + lines("g{i}|", "|{big}"),
        "'width'",
    ),
    "GCT": (
        tabs("#1.2\n30|4\nName|Description|s1|s2|s3|s4\n") + lines("g{i}|kinase {i}|"),
        "'Description'",
    ),
    "GCT 1.3": (
        tabs("#1.3\n30|4|2|1\nid|symbol|pr_gene_id|s1|s2|s3|s4\ncell|na|na|A|A|B|B\n")
        + lines("g{i}|K{i}|{big}|"),
        "'symbol', 'pr_gene_id'",
    ),
    "featureCounts": (
        tabs("# Program:featureCounts v2\nGeneid|Chr|Start|End|Strand|Length|s1|s2|s3|s4\n")
        + lines("g{i}|1|{big}|9{big}|+|{big}|").replace("\t1\t500\t", "\t1;1\t500;620\t"),
        "'Chr', 'Start', 'End', 'Strand', 'Length'",
    ),
    "names in the second column": (
        tabs("type|name|s1|s2|s3|s4\n") + lines("coding|g{i}|"),
        "'type'",
    ),
    "peaks": (
        "name,row m/z,row retention time,s1,s2,s3,s4,\n"
        + lines("g{i}|{big}.25|{i}.5|", "|", separator=","),
        "'row m/z', 'row retention time'",
    ),
    "STAR": (HEADER + STAR + lines("g{i}|"), "'N_unmapped' (summary), 'N_noFeature' (summary)"),
    "HTSeq": (
        HEADER + lines("g{i}|") + tabs("__no_feature|9000|4000|6000|1000\n__ambiguous|5|6|7|1\n"),
        "'__no_feature' (summary), '__ambiguous' (summary)",
    ),
    "GEO": (GEO + lines('"g{i}"|') + "!series_matrix_table_end\n", "A study"),
    "a class at the bottom": (HEADER + lines("g{i}|") + tabs("class|a|a|b|b\n"), "class"),
}


@pytest.mark.parametrize("form", TURNED)
def test_annotations_and_summaries_are_set_aside(read, form):
    text, notice = TURNED[form]
    for wanted in None, GENES:
        found = read(text, wanted, transpose=True)
        assert found.names == GENES
        assert_array_equal(found.values, COUNTS.T)
        assert found.labels[found.table.schema.row_label] == SAMPLES
        assert wanted or notice in found.notices


@pytest.mark.parametrize("form", ["xlsx", "parquet", "pandas", "polars"])
@pytest.mark.parametrize("classes", [False, True])
def test_a_turned_table_is_the_same_in_every_form(tmp_path, form, classes):
    text = tabs("gene|about|s1|s2|s3|s4|Length\n" + "class||a|a|b|b|\n" * classes)
    frame = pd.read_csv(io.StringIO(text + lines("g{i}|x|", "|{big}")), sep="\t")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    data = {"pandas": frame, "polars": pl.from_pandas(frame)}.get(form, tmp_path / f"t.{form}")
    table = prinax.read(data, transpose=True)
    assert (list(table.names), list(table.row_names())) == (GENES, SAMPLES)
    assert_allclose(prinax.fit(table).mean, COUNTS.mean(axis=1))


@pytest.mark.parametrize(
    ("options", "samples", "genes"),
    [
        ({"exclude": "score"}, SAMPLES, GENES),
        ({"exclude": "score,s2,g0"}, ["s1", "s3", "s4"], GENES[1:]),
        ({"columns": ["s1:s4", "g3:g5"]}, SAMPLES, GENES[3:6]),
        ({"columns": "s1,s2,width"}, ["s1", "s2", "width"], GENES),
        ({"exclude": "gene,score"}, SAMPLES, [f"k{i}" for i in range(30)]),
    ],
)
def test_options_take_the_files_own_column_names(read, options, samples, genes):
    text = tabs("gene|symbol|s1|s2|s3|s4|width|score\n") + lines("g{i}|k{i}|", "|{big}|0.{i}")
    found = read(text, transpose=True, **options)
    assert (found.names, *found.labels.values()) == (genes, samples)
    assert_array_equal(found.values[0], [COUNTS[int(name[1:]), 0] for name in genes])


@pytest.mark.parametrize("names", [["ID_1", "ID_2", "ID_3", "ID_4"], ["a", "a", "b", "b"]])
def test_samples_keep_their_names_whatever_they_are(read, names):
    found = read("\t".join(["gene", *names]) + "\n" + lines("g{i}|"), transpose=True)
    assert (found.names, found.labels) == (GENES, {"gene": names})


def test_a_class_row_is_told_of_transpose(read):
    text = HEADER + tabs("Class|ill|ill|well|well\n") + lines("g{i}|")
    with pytest.raises(PrinaxError, match="line 2 holds words") as error:
        read(text)
    found = read(text, **advice(error)[0])
    assert found.labels == {"gene": SAMPLES, "Class": ["ill", "ill", "well", "well"]}
    assert_array_equal(found.values, COUNTS.T)


QUALTRICS = 'ResponseId,Q1,Q2,Q3,Q4\nResponse ID,I like tea,"Rain, or snow",Maps,Age in years\n'
QUALTRICS += ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(5)) + "\n"
AXES = "5000.5,4100.4,3000.3,2400.1\n", "1999.8,2438.8,3333.0,4166.5\n"
HEADERS = {
    "a survey": (QUALTRICS, "Q1"),
    "a logger": ("stamp,T,RH,WS,P\nTS,Deg C,%,m/s,hPa\n,Avg,Smp,Avg,Avg\n", "T"),
    "two axes": (f"Axis (cm-1),{AXES[0]}Axis (nm),{AXES[1]}", "5000.5"),
    "two axes without titles": (f",{AXES[0]},{AXES[1]}", "5000.5"),
    "bands and their wavelengths": (f"band,b1,b2,b3,b4\nWavelength,{AXES[1]}", "b1"),
    "long names and units": ("id,T,P,H,W\nName,Heat,Pressure,Damp,Wind\n,°C,hPa,%,m/s\n", "T"),
}


@pytest.mark.parametrize("form", HEADERS)
def test_several_header_rows_give_the_clean_table(read, form):
    header, first = HEADERS[form]
    found = read(header + lines("R_{i}|", separator=","))
    assert found.names[0] == first
    assert_array_equal(found.values, COUNTS)
    assert "skipped line 2" in found.notices


def test_a_large_rising_first_row_is_data(read):
    text = tabs("land|2001|2002|2003|2004\nWorld|9000|9100|9300|9600\n") + lines("c{i}|")
    assert len(read(text).values) == 31


def first_column(name, cells):
    return f"{name},a,b\n" + "".join(f"{x},{i * 7 % 5}.5,{i % 3}\n" for i, x in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("plot", [710203, 710205, 710206, 710231, 710232, 710290]),
        ("fips", [1001, 1003, 1005, 1007, 1009, 2013]),
        ("parcel", [5503100, 5503190, 5504020, 5510000, 5512345]),
        ("station", [3, 17, 40, 41, 98]),
        ("tree", [*range(101, 115), *range(201, 215)]),
        ("peak", [f"{i}.{237 + i}/{97 + 17 * i}.04" for i in range(12)]),
        ("feature", [f"{i}.23_{97 + i}.04m/z" for i in range(12)]),
    ],
)
def test_codes_in_the_first_column_are_labels(read, name, cells):
    found = read(first_column(name, cells))
    assert (found.names, found.labels) == (["a", "b"], {name: list(map(str, cells))})


@pytest.mark.parametrize(
    "cells",
    [range(58, 73), [21000, 34500, 38000, 52000, 97000], range(0, 300, 10), [1, 2, 4, 7, 9]],
)
def test_a_table_sorted_by_its_first_measurement_keeps_it(read, cells):
    assert read(first_column("size", cells)).names == ["size", "a", "b"]


@pytest.mark.parametrize("between", ["\nAnnual returns\n", "\nAnnual returns,,,,\n\n", "\n", ""])
def test_stacked_tables_are_refused_and_each_can_be_read(read, between, monkeypatch):
    header, second = ",A,B,C,D\n", COUNTS[::-1] + 1
    text = "Monthly returns\n" + header + lines("2001{i:02}|", separator=",") + between + header
    text += lines("19{i:02}|", rows=second, separator=",") + "\nCopyright the lab\n"
    with monkeypatch.context() as patch:
        patch.setattr(part, "CHUNK_BYTES", 4000)  # The diagnosis looks only within a chunk.
        with pytest.raises(PrinaxError, match="another table starts here") as error:
            read(text)
    for options, values in zip(advice(error), (COUNTS, second), strict=True):
        assert_array_equal(read(text, **options).values, values)


def test_a_repeated_header_of_wavelengths_is_no_spectrum(read):
    with pytest.raises(PrinaxError, match="line 32 repeats the header"):
        read((tabs("name|950|952|954|956\n") + lines("s{i}|")) * 2)


def test_lines_in_quotation_marks_are_named_as_the_cause(read):
    header = '",' + ",".join(f'""column {j}""' for j in range(400)) + '"\n'
    with pytest.raises(PrinaxError, match="each row in one field") as error:
        read(header + lines('"r{i}|', '"', np.tile(COUNTS / 8, 100), ","))
    assert len(str(error.value)) < 450


def test_files_read_together_have_one_decimal_mark(read, tmp_path):
    texts = {"comma": "1,5|1.200", "open": "1|1.250", "point": "2.5|3", "plain": "1,5|3"}
    for name, text in texts.items():
        (tmp_path / name).write_text(tabs("a|b\n" + f"{text}\n" * 40))
    for names in ("comma", "open"), ("open", "comma"):
        assert set(read([tmp_path / x for x in names]).values[:, 1]) == {1200, 1250}
    assert set(read([tmp_path / "point", tmp_path / "open"]).values[:, 1]) == {3, 1.25}
    assert set(read([tmp_path / "point", tmp_path / "plain"]).values[:, 0]) == {2.5, 1.5}
    with pytest.raises(PrinaxError, match="with one mark"):
        read([tmp_path / "comma", tmp_path / "point"])


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "pandas"])
def test_cells_under_a_limit_get_half_of_it(tmp_path, form):
    cells = {"lead": ["<LOD", "0.8", "2.5", "0.6", "ND"], "zinc": ["3.5", "<0.5", "< 2", "9", "4"]}
    frame = pd.DataFrame(cells).iloc[[0, 1, 2, 3, 4] * 9]
    data = frame if form == "pandas" else tmp_path / f"t.{form}"
    if form != "pandas":
        getattr(frame, f"to_{form}".replace("xlsx", "excel"))(data, index=False)
    with pytest.raises(PrinaxError, match=r"'<LOD' .* under a limit") as error:
        prinax.fit(data)
    assert "missing_values" not in str(error.value)
    model = prinax.fit(prinax.read(data, **advice(error)[0]))
    assert_allclose(model.mean, [np.mean([0.3, 0.8, 2.5, 0.6, 0.3]), np.mean([3.5, 0.25, 1, 9, 4])])
    assert any("'lead' 0.3" in notice for notice in model.notices)


def test_a_limit_that_nothing_tells(read):
    with pytest.raises(PrinaxError, match="no value above its limit") as error:
        read(text := "a,b,c\n" + "1,BDL,2\n3,<LOQ,5\n" * 20, half_limit=True)
    assert read(text, half_limit=True, **advice(error)[0]).names == ["a", "c"]


@pytest.mark.parametrize("late", [False, True])
def test_an_assumed_encoding_is_announced(read, late):
    text = "name,a,b\n" + "x,1,2\n" * 200 + "Омск,3,4\n" if late else "рост,вес\n1,2\n3,5\n"
    assert "read as cp1252" in read(text.encode("cp1251")).notices
    for named, saved in ("cp1251", "cp1251"), (None, "utf-8"), (None, "utf-16"):
        found = read(text.encode(saved), encoding=named)
        assert "encoding" not in found.notices
        assert found.labels["name"][-1] == "Омск" if late else found.names == ["рост", "вес"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_folders_keys_are_labels_and_a_part_may_be_empty(read, tmp_path, form):
    root, frame = tmp_path / "run=7", pl.DataFrame(COUNTS, SAMPLES)
    parts = {"a/day=1": frame[:0], "a/day=2": frame[:20], "New%20York/day=1": frame[20:]}
    for folder, rows in parts.items():
        (root / f"site={folder}").mkdir(parents=True)
        getattr(rows, f"write_{form}")(root / f"site={folder}" / f"part.{form}")
    for given in root, sorted(root.glob("*/*/*")):
        found = read(given)
        assert_array_equal(found.values, np.roll(COUNTS, 10, axis=0))
        assert found.labels["site"] == ["New York"] * 10 + ["a"] * 20
        assert list(found.labels) == ["site", "day"]
        assert "Left out 1 such file" in found.notices
    assert list(found.table.column("day")[[0, -1]]) == ["1", "2"]
    assert list(read(root, exclude="day").labels) == ["site"]


@pytest.mark.parametrize("form", ["feather", "stream"])
def test_arrow_files_and_streams_with_a_pandas_index(read, tmp_path, form):
    import pyarrow as pa

    table = pa.table(pd.DataFrame(COUNTS, pd.Index(COUNTS[:, 0] / 2, name="dose"), SAMPLES))
    writer = pa.ipc.new_file if form == "feather" else pa.ipc.new_stream
    with writer(str(tmp_path / "t"), table.schema) as file:
        file.write_table(table, 7)
    found = read(tmp_path / "t")
    assert (found.names, list(found.labels)) == (SAMPLES, ["dose"])
    assert_array_equal(found.values, COUNTS)


def test_decimal256_is_read_from_memory_and_named_in_a_file(read, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet

    table = pa.table({"a": pa.array(COUNTS[:, 0]).cast(pa.decimal256(50, 2)), "b": COUNTS[:, 1]})
    assert_allclose(prinax.fit(table).mean, COUNTS[:, :2].mean(axis=0))
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    with pytest.raises(PrinaxError, match="'a' is of the Parquet type decimal256"):
        read(tmp_path / "t.parquet")


VCF = tabs("##fileformat=VCFv4.2\n#CHROM|POS|ID|QUAL|s1\n" + "1|100|.|30|0/1\n" * 9).encode()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (VCF, "VCF"), (gzip.compress(VCF), "VCF"), (b"MATLAB 5.0 MAT-file, Platform", r"\.mat"),
        (b"% Plants, dried\n\n@RELATION plants\n@attribute a numeric\n@data\n1,2\n", "ARFF"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"), (b"SQLite format 3\0", "SQLite"),
        (b"(\xb5/\xfd\0\0", "Zstandard"), (gzip.compress(b"PAR1\x15\0"), "gzipped"),
        (b"\x80\x04\x95", "pickle"), (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)  # fmt: skip
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(PrinaxError, match=name):
        read(content)


def test_an_address_is_not_taken_for_a_path():
    with pytest.raises(PrinaxError, match="local files, not s3://"):
        prinax.read("s3://bucket/table.parquet")
