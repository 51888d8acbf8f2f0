"""A table as a paper prints it, in LaTeX, Markdown, HTML or a workbook."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from prinax.errors import printable
from prinax.results.labelled import Table

TEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "[": "{[}", "*": "{*}",  # After the end of a row, these would be taken for its options.
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}  # fmt: skip
CSS = """body { font-family: Georgia, serif; }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums; }
caption { padding: 0.4em 0; text-align: left; font-style: italic; }
th, td { padding: 0.15em 0.7em; text-align: right; font-weight: normal; }
tr > :first-child { text-align: left; }
tbody { border-top: 1px solid; }
p { max-width: 40em; font-size: 0.9em; }"""


class PaperRow(NamedTuple):
    name: str
    values: Sequence[float]  # NaN is blank
    decimals: Sequence[int]

    def texts(self) -> list[str]:
        pairs = zip(self.values, self.decimals, strict=True)
        return ["" if math.isnan(value) else f"{value:z.{places}f}" for value, places in pairs]


class Paper(NamedTuple):
    """A rule sets each of the `groups` of rows apart."""

    caption: str
    header: Sequence[str]
    groups: Sequence[Sequence[PaperRow]]
    note: str

    def lines(self, text: Callable[[str], str], minus: str) -> Iterator[list[list[str]]]:
        """The header and then each group, with its words through `text`."""
        yield [[text(title) for title in self.header]]
        for group in self.groups:
            yield [
                [text(printable(row.name)), *(cell.replace("-", minus) for cell in row.texts())]
                for row in group
            ]


def as_latex(paper: Paper) -> str:
    def text(words: str) -> str:
        return words.translate(str.maketrans(TEX))

    groups = (
        "".join(f"{' & '.join(x)} \\\\\n" for x in group) for group in paper.lines(text, "$-$")
    )
    body = "\\midrule\n".join(groups)
    return (
        f"% Needs \\usepackage{{booktabs}}\n\\begin{{table}}\n\\centering\n"
        f"\\caption{{{text(paper.caption)}}}\n"
        f"\\begin{{tabular}}{{l{'r' * (len(paper.header) - 1)}}}\n"
        f"\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"
        f"\\par\\smallskip\n{{\\footnotesize {text(paper.note)}\\par}}\n\\end{{table}}\n"
    )


def as_markdown(paper: Paper) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&#$~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", words)

    header, *rows = (line for group in paper.lines(text, "−") for line in group)
    first, *widths = (max(4, *map(len, column)) for column in zip(header, *rows, strict=True))
    rule = [":".ljust(first, "-"), *(":".rjust(width, "-") for width in widths)]
    padded = (
        [x.ljust(first), *map(str.rjust, cells, widths)] for x, *cells in [header, rule, *rows]
    )
    table = "".join(f"| {' | '.join(line)} |\n" for line in padded)
    return f"{text(paper.caption)}\n\n{table}\n{text(paper.note)}\n"


def as_page(paper: Paper) -> str:
    (header,), *groups = paper.lines(escape, "−")
    head = "".join(f'<th scope="col">{title}</th>' for title in header)

    def row(name: str, *cells: str) -> str:
        return f'<tr><th scope="row">{name}</th>{"".join(f"<td>{x}</td>" for x in cells)}</tr>\n'

    body = "".join(f"<tbody>\n{''.join(row(*x) for x in group)}</tbody>\n" for group in groups)
    caption = escape(paper.caption)
    return (
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{caption}</title>\n'
        f"<style>\n{CSS}\n</style>\n<table>\n<caption>{caption}</caption>\n"
        f"<thead><tr>{head}</tr></thead>\n{body}</table>\n<p>{escape(paper.note)}</p>\n</html>\n"
    )


TEXT_FORMATS = {".tex": as_latex, ".md": as_markdown, ".html": as_page}
PAPER_FORMATS = (*TEXT_FORMATS, ".xlsx")


def write_workbook(path: Path, paper: Paper, whole: Table) -> None:
    """It opens on the formatted table. The first sheet, which programs read, has every digit."""
    import io

    import xlsxwriter

    buffer = io.BytesIO()
    book = xlsxwriter.Workbook(buffer, {"in_memory": True})
    plain, sheet = book.add_worksheet("Values"), book.add_worksheet("Table")
    for each in plain, sheet:  # Text is always text: never a formula, a link or a number.
        each.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    for at, (title, cells) in enumerate({whole.corner: whole.rows, **whole.columns}.items()):
        plain.write_column(0, at, [title, *cells])
    plain.freeze_panes(1, 0)
    sheet.write(0, 0, paper.caption, book.add_format({"italic": True}))
    for at, title in enumerate(paper.header):
        look = {"bold": True, "top": 2, "bottom": 1, "align": "right" if at else "left"}
        sheet.write(1, at, title, book.add_format(look))
    line, formats = 2, {}
    for group in paper.groups:
        for row in group:
            rule = 0 if row is not group[-1] else 2 if group is paper.groups[-1] else 1
            pairs = zip([row.name, *row.values], [0, *row.decimals], strict=True)
            for at, (value, places) in enumerate(pairs):
                if (places, rule) not in formats:
                    pattern = f"{0:.{places}f}"
                    formats[places, rule] = book.add_format({"num_format": pattern, "bottom": rule})
                sheet.write(line, at, None if value != value else value, formats[places, rule])
            line += 1
    note = book.add_format({"text_wrap": True, "valign": "top", "font_size": 9})
    sheet.merge_range(line, 0, line + 4, len(paper.header) - 1, paper.note, note)
    longest = max(len(row.name) for group in paper.groups for row in group)
    sheet.set_column(0, 0, min(longest + 2, 60))
    sheet.set_column(1, len(paper.header) - 1, 13)
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.activate()
    book.close()
    path.write_bytes(buffer.getvalue())
