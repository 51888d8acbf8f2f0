"""Seeded tables saved with random quirks read back exactly; mangled ones never crash."""

import random
from contextlib import suppress

import numpy as np
import pytest

from prinax.errors import PrinaxError

NAMES = ["height", "pH", "Na", "fixed acidity", "1 MO", "µg/L", "a,b", "100m", "inf", "x;y", "K"]
LABELS = ["Bern", "New York", "O'Neil", "Zürich", 'a "b"', "x, y", "NA", "two\nlines", "S-1", "a;b"]
TITLES = [
    ["Survey of 2024"], ["Results, by site", ""], ["# Exported: 2022-09-01", "# Source: lab"],
    ["Instrument: X1", "Operator: Kim", ""],
]  # fmt: skip
NOTES = [["Source: the lab"], ["", "Notes", "Values in mg, rounded"], ["* estimated"], ["", ""]]


def saved_table(seed):
    """Return a file's bytes, and the names, values and labels that it holds."""
    pick = random.Random(seed)
    n, d = pick.choice([3, 6, 15, 60]), pick.choice([2, 3, 5, 9])
    separator = pick.choice([",", ",", ";", ";", "\t", "|", " "])
    comma = separator != "," and pick.random() < 0.4
    grouped = separator != " " and pick.random() < 0.2
    values = np.random.default_rng(seed).normal(3, 5, (n, d))
    values = (values * [pick.choice([1, 10, 3000]) for _ in range(d)]).round(2)
    for j in range(1, d):
        values[:, j] = values[:, j].round(pick.choice([0, 1, 2]))
    gap = pick.choice(["NA", "?", "n/a", "#N/A", *[""] * 3 * (separator != " ")])
    if pick.random() < 0.4 and n > 3 and d > 2:
        for row in pick.sample(range(n), n // 3):
            values[row, pick.randrange(1, d)] = np.nan

    def number(value):
        text = gap if np.isnan(value) else f"{value:{',' * grouped}.2f}".removesuffix(".00")
        return text.translate(str.maketrans(",.", ".,")) if comma else text

    names = pick.choice([pick.sample(NAMES, d)] * 3 + [None])
    if names and d > 2 and n > 5 and pick.random() < 0.2:
        names = [str(2001 + j) for j in range(d)]
    labels = [pick.choice(LABELS[: pick.choice([4, 10])]) for _ in range(n)]
    labels = labels if pick.random() < 0.6 else None
    at = pick.choice([0, d])
    rows = [[number(value) for value in row] for row in values]
    for row, label in zip(rows, labels or [], strict=False):
        row.insert(at, label)
    if names:
        rows.insert(0, [*names[:at], *["site"] * bool(labels), *names[at:]])
    always = pick.random() < 0.15

    def field(text):
        risky = always or any(mark in text for mark in (separator, '"', "\n"))
        return '"' + text.replace('"', '""') + '"' if risky else text

    joint = separator + " " * pick.choice([0, 0, 0, 1])
    trailing = separator * (pick.random() < 0.15)
    lines = [joint.join(map(field, row)) + trailing for row in rows]
    if pick.random() < 0.2:
        lines.insert(pick.randrange(2, n), pick.choice(["", "  ", separator * (len(rows[0]) - 1)]))
    padding = separator * (len(rows[0]) - 1) * (pick.random() < 0.4)

    def around(choices):
        chosen = pick.choice(choices) if pick.random() < 0.3 else []
        return [(field(line) if padding else line) + padding for line in chosen]

    above = around(TITLES) if names or separator != " " else []
    end = pick.choice(["\n", "\n", "\r\n", "\r"])
    text = end.join([*above, *lines, *around(NOTES)]) + pick.choice([end, ""])
    encoding = pick.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return text.encode(encoding), names, values, labels


@pytest.mark.parametrize("seed", range(120))
def test_any_mix_of_quirks_reads_back_exactly(read, chunking, seed):
    content, names, values, labels = saved_table(seed)
    found = read(content)
    np.testing.assert_array_equal(found.values, values)
    assert found.names == names if names else not found.table.files[0].named
    assert list(found.labels.values()) == ([labels] if labels else [])


def mangled(seed):
    pick = random.Random(seed)
    content = bytearray(saved_table(seed)[0])
    for _ in range(pick.choice([1, 3, 10])):
        at = pick.randrange(len(content) + 1)
        junk = pick.choice(
            [b"", b'"', b"\n", b"\r", b",", b";", b"\0", b"\xff", b"#", b"1e999", b" "]
        )
        content[at : at + pick.choice([0, 1, 5, 500])] = junk
    return bytes(content), {
        "transpose": pick.random() < 0.2,
        "header": pick.choice([None, None, True, False]),
        "skip_rows": pick.choice([None, None, None, 0, 2]),
        "skip_footer": pick.choice([None, None, None, 0, 3]),
    }


def test_a_mangled_file_is_read_or_refused(read, chunking):
    readable = 0
    for seed in range(120):
        content, options = mangled(seed)
        with suppress(PrinaxError):
            found = read(content, **options)
            assert found.values.shape[1] == len(set(found.names))
            assert "data.csv" in found.table.locate(len(found.values) - 1)
            readable += 1
    assert readable > 10
