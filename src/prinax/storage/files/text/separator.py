"""The separator of a text file."""

import re
from collections.abc import Callable

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?")
_MARKS = "\t;|,"


def find_separator(text: str) -> str:
    """Return a comma, semicolon, tab or pipe, or a space for runs of white space."""
    if declared := re.match(r'"?sep=([!#-~\t])"?\W*\n', text, re.IGNORECASE):
        return declared[1]
    lines = _sample(text)
    # Lines count by their numbers, so that titles and notes have little say.
    weights = [len(re.findall(r"[\d:./-]*\d", line)) ** 2 or 1 for line in lines]

    def share(holds: Callable[[str], object]) -> float:
        held = (weight for line, weight in zip(lines, weights, strict=True) if holds(line))
        return sum(held) / max(1, sum(weights))

    shares = {mark: share(re.compile(re.escape(mark)).search) for mark in _MARKS}
    common = [mark for mark in _MARKS if shares[mark] > 0.5]
    if common in ([], [","]) and share(_is_spaced) > 0.5:
        return " "
    if not common:
        likeliest = max(_MARKS, key=shares.__getitem__)
        return likeliest if sum(likeliest in line for line in lines) > 1 else " "

    def regularity(mark: str) -> float:
        counts = {line.count(mark) for line in lines} - {0}
        most = max(share(lambda line: line.count(mark) == count) for count in counts)  # noqa: B023
        # The starts of long lines differ by chance, so there the whole lines tell.
        if long := [line.count(mark) for line in text.split("\n", 100)[:100] if len(line) > 500]:
            most = max(most, max(long.count(count) * (count > 0) for count in long) / len(long))
        # Decimal commas are as regular as separators, but no other mark stands inside numbers.
        return most * (0.8 if mark == "," else 1)

    return max(common, key=regularity)


def _sample(text: str) -> list[str]:
    """The starts of some lines, without what stands in quotation marks."""
    lines = [line for line in text.split("\n", 2000)[:2000] if not line.startswith("!")]
    head = "\n".join(line[:500] for line in lines).replace("\0", "")
    bare = re.sub(r'"[^"\n]*(?:\n[^"\n]*)??"', lambda m: "x" if m[0][1].isalpha() else "0", head)
    lines = [line.strip(" \r") for line in bare.split("\n") if line.strip() and line[0] != "#"]
    return lines[:: len(lines) // 40 + 1]


def _is_spaced(line: str) -> bool:
    words = line.split()[:20]
    others = [word for word in words if not _NUMBER.fullmatch(word)]
    return len(words) - len(others) > 1 and not any("," in word for word in others)
