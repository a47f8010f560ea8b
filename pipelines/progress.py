"""How the command line shows that work goes on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.console
import rich.progress

from resources.run import Progress

_SECONDS_BETWEEN_LINES = 30


class _Bar(Progress):
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self, display: rich.progress.Progress) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None)
        self._last_line = time.monotonic()

    def start(self, step: str, total: int) -> None:
        self._display.reset(self._task, description=step, total=total)

    def advance(self, count: int) -> None:
        self._display.advance(self._task, count)
        if self._display.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line, [task] = time.monotonic(), self._display.tasks
            self.note(f"{task.description}: {task.completed:,.0f} of {task.total:,.0f}")

    def note(self, message: str) -> None:
        self._display.console.print(message, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = rich.console.Console(stderr=True)
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    display = rich.progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    )
    with display:
        yield _Bar(display)
