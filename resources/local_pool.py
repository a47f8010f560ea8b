"""Worker processes on this machine."""

import atexit
import concurrent.futures as futures
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from resources.collector import collect_after_task, collect_seldom, lasting

_LARGE_BYTES = 2**16


class LocalPool(futures.ProcessPoolExecutor):
    """Large results come back as files in `scratch`: reading a pipe costs the run's own process five times as much."""

    def __init__(self, workers: int, scratch: Path) -> None:
        # Forking would copy the open database and the store's lock into each worker.
        super().__init__(workers, multiprocessing.get_context("spawn"), _start_worker)
        self.workers, self.scratch = workers, scratch

    def warm_up(self, modules: Sequence[str]) -> None:
        """Start every worker now, and have it import these, without waiting for that."""
        for _ in range(self.workers):
            self.submit(_import_all, modules)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        return super().submit(_call, self.scratch, partial(fn, *args, **kwargs))


class _Parcel:
    """Unpickles as the result that it stands for."""

    def __init__(self, contents: bytes | Path) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Callable[[Any], Any], tuple[bytes | Path]]:
        return _collect if isinstance(self._contents, Path) else pickle.loads, (self._contents,)


def _call(scratch: Path, call: Callable[[], Any]) -> _Parcel:
    data = pickle.dumps(call())
    collect_after_task()
    if len(data) >= _LARGE_BYTES:
        with suppress(OSError):  # A full disk is for the run to report, when it stores the result.
            (file := scratch / uuid.uuid4().hex).write_bytes(data)
            return _Parcel(file)
    return _Parcel(data)


def _collect(file: Path) -> Any:
    with file.open("rb") as stream:
        result = pickle.load(stream)
    file.unlink()
    return result


def _import_all(modules: Sequence[str]) -> None:
    with lasting():
        for name in modules:
            import_module(name)


def _start_worker() -> None:
    collect_seldom()
    atexit.register(_end_at_once)
    _end_with_parent()


def _end_at_once() -> None:
    """The run waits for its workers, which would free their caches object by object. Later handlers run before it."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(0)


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after `kill -9` of the run, and print tracebacks on Ctrl-C."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
