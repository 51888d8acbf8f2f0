"""Standard input as it arrives, for a pipe that is slow or never ends."""

import io
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Queue
from typing import IO, TYPE_CHECKING, NamedTuple

from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.storage.files.source import FileSource

FIRST_WAIT, WAIT = 0.25, 0.005  # seconds for which lines are collected, to be read together
MOST_BYTES, READ_BYTES = 32 << 20, 1 << 16
HEAD_LINES = 30  # are read again with each arrival, so that all are read in the same way

Opener = Callable[[bool], "FileSource"]  # it is told whether the input has ended


class Arrival(NamedTuple):
    table: "FileSource"
    repeated: int = 0  # its first rows came before
    live: bool = False


def is_pipe() -> bool:
    with suppress(OSError, ValueError):
        return sys.stdin.fileno() >= 0 and not sys.stdin.seekable()
    return False


def arrivals(opener: Opener, history: int, has_header: bool) -> Iterator[Arrival]:
    """Tables of the new lines, each after the first lines and the `history` lines before it."""
    chunks = _chunks()
    text, ended = next(chunks)
    if ended or b"\0" in text or text.startswith((b"\x1f\x8b", b"PAR1", b"PK")):
        with tempfile.TemporaryFile() as whole:
            whole.write(text)
            whole.writelines(more for more, _ in chunks)
            yield Arrival(_opened(whole, opener, True))
        return
    head, latest, repeated = list[bytes](), list[bytes](), 0
    while True:
        cut = len(text) if ended else text.rfind(b"\n") + 1
        # A line break within quotes ends no row.
        if new := text[:cut].splitlines(True) if ended or not text.count(b'"', 0, cut) % 2 else []:
            lines = [*head, *latest, *new]
            try:
                table = _opened(io.BytesIO(b"".join(lines)), opener, ended)
                if _count(table) <= history or (len(lines) <= has_header and not ended):
                    raise PrinaxError(f"Standard input has no more than {history} rows.")
            except PrinaxError as error:
                if head:
                    raise error.after(_RENUMBERED) from None
                if ended or len(lines) > HEAD_LINES + history:
                    raise
            else:
                yield Arrival(table, repeated, True)
                text, size = text[cut:], _whole(lines, HEAD_LINES)
                before, head = head + latest, head if len(head) >= HEAD_LINES else lines[:size]
                filled = [line for line in lines[len(head) :] if line.strip()]
                latest = filled[len(filled) - _whole(filled[::-1], history) :]
                if len(again := head + latest) == len(lines):
                    repeated = _count(table)
                elif len(again) != len(before):
                    repeated = _count(_opened(io.BytesIO(b"".join(again)), opener, False))
        if ended:
            return
        more, ended = next(chunks)
        text += more


_RENUMBERED = "Among the latest lines of the pipe, numbered as if they followed its first ones: "


def _whole(lines: list[bytes], count: int) -> int:
    """How many lines make so many rows."""
    quotes = rows = 0
    for number, line in enumerate(lines):
        if rows == count:
            return number
        quotes += line.count(b'"')
        rows += quotes % 2 == 0
    return len(lines)


def _count(table: "FileSource") -> int:
    return table.n_rows or table.reduce(lambda block: block.n_rows, int.__add__)


def _opened(file: IO[bytes], opener: Opener, ended: bool) -> "FileSource":
    file.seek(0)
    with _as_standard_input(file):
        return opener(ended)


@contextmanager
def _as_standard_input(file: IO[bytes]) -> Iterator[None]:
    real, sys.stdin = sys.stdin, io.TextIOWrapper(file)
    try:
        yield
    finally:
        sys.stdin.detach()
        sys.stdin = real


def _chunks() -> Iterator[tuple[bytes, bool]]:
    """What has come within a moment of its first byte, and whether that was all."""
    queue, descriptor = Queue[bytes](MOST_BYTES // READ_BYTES), sys.stdin.fileno()

    def read() -> None:
        with suppress(OSError):
            while data := os.read(descriptor, READ_BYTES):
                queue.put(data)
        queue.put(b"")

    threading.Thread(target=read, daemon=True).start()
    wait, parts = FIRST_WAIT, [b"?"]
    while parts[-1]:
        parts = [queue.get()]
        size, deadline = 0, time.monotonic() + wait
        with suppress(Empty):
            while parts[-1] and size < MOST_BYTES and (left := deadline - time.monotonic()) > 0:
                parts.append(queue.get(timeout=left))
                size += len(parts[-1])
        wait = WAIT
        yield b"".join(parts), not parts[-1]
