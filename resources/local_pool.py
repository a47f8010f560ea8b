"""Worker processes on this machine."""

import concurrent.futures as futures
import gc
import multiprocessing
import os
import pickle
import signal
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_LARGE_BYTES = 2**16


class LocalPool(futures.ProcessPoolExecutor):
    """Large results come back as files in `scratch`: reading a pipe costs the run's own process five times as much."""

    def __init__(self, workers: int, scratch: Path) -> None:
        # Forking would copy the open database and the store's lock into each worker.
        super().__init__(workers, multiprocessing.get_context("spawn"), _start_worker, (gc.get_threshold(),))
        self.scratch = scratch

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


def _start_worker(collection_pace: tuple[int, ...]) -> None:
    gc.set_threshold(*collection_pace)
    _end_with_parent()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after `kill -9` of the run, and print tracebacks on Ctrl-C."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
