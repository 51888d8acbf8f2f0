"""File names in place of paths, for text that is passed on. A folder often names its owner."""

import os
import re
from collections.abc import Iterable, Sequence

from prinax.errors import Message


def without_folders(texts: Iterable[str], paths: Sequence[str]) -> tuple[str, ...]:
    """The texts, with the folders of these files cut from wherever they name one."""
    if not (texts := tuple(texts)) or not (
        folders := set(filter(None, map(os.path.dirname, paths)))
    ):
        return texts
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    prefix = re.compile(rf"(?<![^\s(])(?:{longest_first})(?:[/\\]+|(?<=[/\\]))(?=\S)")
    return tuple(Message(prefix.sub("", Message(text).template)) for text in texts)
