"""The separator of a text file."""

import re

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_SPACED_NUMBERS = re.compile(rf"(?:^|\s){_NUMBER} +{_NUMBER}$")


def find_separator(text: str) -> str:
    """Return a comma, semicolon, tab or pipe, or a space for runs of white space."""
    if declared := re.match(r'"?sep=(.)"?\W*\n', text, re.IGNORECASE):
        return declared[1]
    lines = [line for line in re.sub(r'"[^"\n]*"', "x", text).split("\n")[:2000] if line.strip()]
    lines = [line for line in lines if re.search(r"\d", line) and line[0] != "#"] or lines
    lines = [line.rstrip(" \r") for line in lines[:: len(lines) // 40 + 1]]
    present = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    common = [mark for mark, count in present.items() if 3 * count >= max(1, *present.values())]
    spaced = sum(bool(_SPACED_NUMBERS.search(line[-200:])) for line in lines)
    if (
        not common
        or (spaced > max(present.values()))
        or (common == [","] and 2 * spaced > len(lines) and ", " not in lines[len(lines) // 2])
    ):
        return " "
    if len(common) == 1:
        return common[0]

    import clevercsv  # Its import takes longer than reading a small file.

    sample = "\n".join(line[:500] for line in lines)
    dialect = clevercsv.Detector().detect(sample, delimiters=common)
    found = dialect.delimiter if dialect else None
    # Decimal commas are as regular as separators, but no other mark stands inside numbers.
    rival = max(common[:-1], key=present.__getitem__)
    return found if found in common and (found != "," or present[rival] < present[","]) else rival
