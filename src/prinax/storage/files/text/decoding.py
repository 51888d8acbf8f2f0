"""A text file as bounded chunks of UTF-8, each ending where a record does."""

import csv
import gzip
import io
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from prinax.errors import PrinaxError, announce, option
from prinax.storage.files import limits

HEAD_BYTES = 2**18
TAIL_BYTES = 2**16
KNOWN = "utf-8", "utf-8-sig", "utf-16", "cp1252"
AS_THEY_ARE = "ascii", "utf-8"  # the encodings that polars reads


class File:
    """A path that can be read again and again. A pipe is copied to disk first."""

    def __init__(self, path: str) -> None:
        self.place = "standard input" if path == "-" else path
        self.path = Path(path).absolute()
        if path != "-" and self.path.is_file():
            return
        with nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe:
            try:
                with tempfile.NamedTemporaryFile(prefix="prinax-", delete=False) as spool:
                    weakref.finalize(self, Path(spool.name).unlink, missing_ok=True)
                    shutil.copyfileobj(pipe, spool)
            except OSError as error:
                raise PrinaxError(
                    f"Cannot copy {self.place} to a temporary file: {error.strerror}. The "
                    "environment variable TMPDIR names the folder for it."
                ) from None
        self.path = Path(spool.name)

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Yield the content, unpacked if it is gzipped, and the file that tells the progress."""
        with self.path.open("rb") as raw:
            content: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            try:
                yield content, raw
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise PrinaxError(f"{self.place} is a damaged gzip file: {error}") from None


class Excerpt(NamedTuple):
    data: bytes
    done: float
    last: bool


def encoding_of(data: bytes, place: str) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=KNOWN, compat_names=False)
    if found["encoding"] is None:
        raise PrinaxError(
            f"{place} is not text in UTF-8, UTF-16 or cp1252, nor another format that prinax "
            f"reads. If it is text, name its encoding with {option('encoding')}."
        )
    return found["encoding"].removesuffix("-sig")


class Text:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.place = file, file.place
        with file.open() as (content, _):
            head = content.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES and (cut := max(head.rfind(b"\n"), head.rfind(b"\r"))) > 0:
            head = head[: cut + cut % 2]  # whole characters, in UTF-16 too
        self.encoding = encoding or ("ascii" if head.isascii() else encoding_of(head, self.place))
        self.notices = [] if encoding else self._assumed(self.encoding)
        self.as_bytes = self.encoding in AS_THEY_ARE and not re.search(b"\r[^\n]", head)

    def _assumed(self, encoding: str) -> list[str]:
        notice = (
            f"{self.place} is not Unicode, and was read as {encoding}. If its names or labels "
            f"look wrong, name its encoding with {option('encoding')}."
        )
        return [] if encoding.startswith(("ascii", "utf")) else [notice]

    def last_line(self, separator: str) -> int:
        """The number of the last line that is not blank."""
        before = last = 0
        for data, _, _ in self.chunks(2**24, separator):
            if filled := data.rstrip(b" \t\r\n" + separator.encode()):
                last = before + filled.count(b"\n") + 1
            before += data.count(b"\n")
        return last

    def chunks(self, size: int, separator: str) -> Generator[Excerpt, None, None]:
        """The last chunk holds at least `TAIL_BYTES`, so that it has all the notes at the end."""
        encoding, total = self.encoding, max(1, self.file.path.stat().st_size)
        with self.file.open() as (content, raw):
            # Latin-1 passes any bytes through, so that only the line ends change.
            codec = "latin-1" if encoding in AS_THEY_ARE else encoding
            stream: IO[Any] = content if self.as_bytes else io.TextIOWrapper(content, codec)

            read = partial(self._whole_lines, stream, stream is raw)
            ahead = (read(1) + read(size)).removeprefix(b"\xef\xbb\xbf")
            while True:
                data = ahead
                while _ends_in_quotes(data, separator) and (more := read(len(data) // 8)):
                    data += more
                    if len(data) > size + 2 * limits.MAX_LINE_BYTES:
                        raise self._too_long()
                done, ahead = raw.tell() / total, read(max(size, TAIL_BYTES))
                if last := len(ahead) < TAIL_BYTES:
                    data = (data + ahead).removesuffix(b"\x1a")  # the end mark of DOS
                if self.encoding == "ascii" and not data.isascii():  # The top did not tell.
                    if encoding == "ascii":
                        announce(*self._assumed(encoding := encoding_of(data, self.place)))
                    data = data.decode(encoding, "replace").encode()
                yield Excerpt(data, 1.0 if last else done, last)
                if last:
                    return

    def _whole_lines(self, stream: IO[Any], seeks: bool, count: int) -> bytes:
        """The next `count` characters, and the rest of their last line."""
        try:
            if seeks:  # Finding the end first spares a copy of the chunk.
                start = stream.seek(count, io.SEEK_CUR) - count
                rest = stream.readline(limits.MAX_LINE_BYTES)
                stream.seek(start)
                lines = stream.read(count + len(rest))
            else:
                lines = stream.read(count) + (rest := stream.readline(limits.MAX_LINE_BYTES))
        except UnicodeError as error:
            raise self.undecodable(error) from None
        if len(rest) >= limits.MAX_LINE_BYTES:
            raise self._too_long()
        if isinstance(lines, bytes):
            return lines
        return bytes(lines, "latin-1" if self.encoding in AS_THEY_ARE else "utf-8")

    def _too_long(self) -> PrinaxError:
        line = f"a line over the limit of {limits.MAX_LINE_BYTES // 2**20} MB"
        return PrinaxError(f"{self.place} has {line}, or a quotation mark that is never closed.")

    def undecodable(self, error: UnicodeError) -> PrinaxError:
        problem = f"{self.place} is not valid {self.encoding} throughout ({error})"
        return PrinaxError(f"{problem}. Name its encoding with {option('encoding')}.")

    def decode(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeError as error:
            raise self.undecodable(error) from None


def _ends_in_quotes(data: bytes, separator: str) -> bool:
    if b'"' not in data:
        return False
    # A mark inside a field, as in 5" disk, opens nothing, so counting the marks would not do.
    single = data.replace(b'""', b"")
    last = single.rfind(b'"')
    if last < 0 or (last > 0 and single[last - 1] not in b"\n " + separator.encode()):
        return False
    quoted = rb'"(?<![^\n %s]")(?:[^"]++|"")*+("|\Z)' % re.escape(separator.encode())
    return any(not closing for closing in re.findall(quoted, data)[-1:])


def split_rows(
    text: str, separator: str, first_line: int, place: str
) -> tuple[list[list[str]], list[int]]:
    """Split text into rows of fields. Return them, and the line on which each begins."""
    lines = io.StringIO(text, newline=None).readlines()
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts, read = [], [], 0
    for row in reader:
        if reader.line_num > read + 1:
            try:
                list(csv.reader(lines[read : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                raise PrinaxError(
                    f"{place}, line {first_line + read}: a quotation mark is never closed."
                ) from None
        rows.append(row)
        starts.append(first_line + read)
        read = reader.line_num
    return rows, starts
