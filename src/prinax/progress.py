"""A progress bar on standard error, which appears only once a job has proved long."""

import sys
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 1.0  # seconds before the bar appears by itself


class ProgressBar:
    """Shows the passes made inside a `with` block: always, never, or (None) on a terminal."""

    def __init__(self, title: str, show: bool | None = None) -> None:
        self._title = title
        self._show = show
        self._passes = 0
        self._display: Progress | None = None

    def __enter__(self) -> None:
        self._began = time.monotonic()
        # An inner job reports to the bar of the job that it is part of.
        self._token = _current.set(_current.get() or self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        if self._display is not None:
            self._display.stop()

    def update(self, done: float | None) -> None:
        if self._show is None and time.monotonic() - self._began > PATIENCE:
            self._show = sys.stderr is not None and sys.stderr.isatty()
        if not self._show:
            return
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._display = Progress(
                console=console, transient=console.is_terminal, redirect_stdout=False
            )
            self._display.add_task(self._title, total=1)
            self._display.start()
        title = f"{self._title}, pass {self._passes}" if self._passes > 1 else self._title
        self._display.update(self._display.task_ids[0], completed=done, description=title)


_current: ContextVar[ProgressBar | None] = ContextVar("progress", default=None)


def begin_pass() -> None:
    if bar := _current.get():
        bar._passes += 1
        if bar._show:
            bar.update(0)


def report(done: float | None) -> None:
    """Say what share of the current pass is done, or None where that is not known."""
    if bar := _current.get():
        bar.update(done)
