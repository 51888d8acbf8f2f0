"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces it only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device such as /dev/null must not be replaced.
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename is not None and Path(error.filename) == scratch:
            error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)
