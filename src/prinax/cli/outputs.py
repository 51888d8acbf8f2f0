"""A command's output files appear together, or not at all."""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from typer import Option

from prinax.atomic import atomic_path
from prinax.errors import PrinaxError


def output(help: str, *flags: str) -> Any:
    """An option that names a file to write."""
    return Option(*flags, help=help, metavar="FILE", show_default=False)


def is_piped(json: bool, *tables: str | None) -> bool:
    """Whether one of the tables goes to standard output."""
    if json and "-" in tables:
        raise PrinaxError("--json and a table cannot both go to standard output. Name a file.")
    return "-" in tables


@contextmanager
def staged(
    inputs: Sequence[str | None],
    tables: Sequence[str | None] = (),
    others: Sequence[str | None] = (),
) -> Iterator[dict[str, str]]:
    """Check the outputs, and yield for each the path to write instead until the block succeeds.

    `tables` need the extension of a table format, or may be "-". None stands for no file.
    """
    from prinax.storage.files.writing import check_outputs, table_format

    paths = [path for path in (*tables, *others) if path is not None]
    check_outputs(paths, inputs)
    if "-" in others:
        raise PrinaxError("Only a table can go to standard output. Name a file in place of -.")
    endings = {path: table_format(path) for path in tables if path is not None}
    try:
        with ExitStack() as stack:
            ends = {path: endings.get(path, Path(path).suffix) for path in paths}
            yield {path: stack.enter_context(_stand_in(path, ends[path])) for path in paths}
    except OSError as error:
        if paths and error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise PrinaxError(f"Cannot write {', '.join(paths)}: {error.strerror}.") from None
        raise


@contextmanager
def _stand_in(path: str, ending: str) -> Iterator[str]:
    if path == "-" or (Path(path).exists() and not Path(path).is_file()):
        yield path
        return
    with atomic_path(path) as scratch:
        named = scratch.with_name(f"{scratch.name}-{ending}")  # The ending chooses the format.
        try:
            yield str(scratch.rename(named))
            named.rename(scratch)
        finally:
            named.unlink(missing_ok=True)


def write_pictures(folder: str, pictures: Mapping[str, bytes], format: str) -> None:
    """All of them or none."""
    files = {str(Path(folder, f"{name}.{format}")): content for name, content in pictures.items()}
    with _folder(Path(folder)), staged([], others=list(files)) as stand_ins:
        for path, content in files.items():
            Path(stand_ins[path]).write_bytes(content)


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """Make the folder if need be, and take a new one away again if the block fails."""
    new = not path.is_dir()
    path.mkdir(exist_ok=True)
    try:
        yield
    except BaseException:
        if new:
            with suppress(OSError):
                path.rmdir()
        raise
