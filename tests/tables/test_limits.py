"""Time and memory follow what a file holds, never what it declares."""

import gzip
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

pytest.importorskip("resource")

# One process tries them all. The caps turn a runaway into a failure, and are far above the need.
SCRIPT = """
import json, resource, sys, warnings
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
import prinax
warnings.simplefilter("ignore")
for path in sys.argv[1:]:
    try:
        found = prinax.fit(path, 1).mean[:2].tolist()
    except prinax.PrinaxError as error:
        found = str(error)
    print(json.dumps(found), flush=True)
"""
MARKET = "%%MatrixMarket matrix {} real general\n{}\n"
ROWS = b"a,b\n1,2\n3,7\n"


def workbook(path, stray, dimension=None):
    book = openpyxl.Workbook()
    for row in ["a", "b"], [1, 2], [3, 7]:
        book.active.append(row)
    book.active[stray] = "note"
    book.save(path)
    with zipfile.ZipFile(path) as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name, xml in members.items():
            copy.writestr(name, re.sub(rb'(?<=dimension ref=")[^"]+', dimension or rb"\g<0>", xml))


def open_document(path):
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    value = '<table:table-cell office:value-type="float" office:value="1"/>'
    empty = '<table:table-cell table:number-columns-repeated="78"/>'
    rows = row(2, value * 2) + row(1_048_570, empty) + row(1, empty + value)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')


def zeros(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as member,
    ):
        header = {"descr": "<f8", "fortran_order": False, "shape": (20_000, 1000)}
        np.lib.format.write_array_header_1_0(member, header)
        member.writelines([bytes(8_000_000)] * 20)


def market(form, text):
    return lambda path: path.write_text(MARKET.format(form, text))


def packed(*pieces):
    return lambda path: path.write_bytes(b"".join(gzip.compress(x, 1) * n for x, n in pieces))


CASES = {
    "wide.mtx": (market("coordinate", "3 49000000 2\n1 1 1\n2 2 1"), "declares the shape"),
    "long.mtx": (market("coordinate", "2000000000 3 2\n1 1 1\n2 2 1"), "declares the shape"),
    "many.mtx": (market("coordinate", "3 3 900000000\n1 1 1"), "too short"),
    "dense.mtx": (market("array", "30000 30000\n1"), "too short"),
    "bad.mtx": (market("coordinate", "3 3 2\n1 1 x\n9 9 1"), "not a Matrix Market file"),
    "stray.xlsx": (lambda path: workbook(path, "CA1048576"), "stray cells"),
    "understated.xlsx": (lambda path: workbook(path, "XFD99999", b"A1:B3"), "stray cells"),
    "overstated.xlsx": (lambda path: workbook(path, "A9", b"A1:XFD1048576"), [2, 4.5]),
    "stray.ods": (open_document, "stray cells"),
    "blank.csv.gz": (packed((b"\n" * 2**22, 64)), "no rows"),
    "trailing.csv.gz": (packed((ROWS, 1), (b"\n" * 2**22, 64)), "blank lines"),
    "commas.csv.gz": (packed((ROWS, 1), (b",\r\n" * 2**20, 64), (ROWS, 1)), "blank lines"),
    "spreadsheet.csv.gz": (packed((ROWS, 1), (b",\r\n" * 2**20, 1)), [2, 4.5]),
    "zeros.npz": (zeros, "unpacks to"),
}


def test_each_gives_a_result_or_a_refusal_under_a_cap(tmp_path):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", SCRIPT, *CASES]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for (_, right), line in zip(CASES.values(), ran.stdout.splitlines(), strict=True):
        found = json.loads(line)
        assert right in found if isinstance(right, str) else found == right
