"""Where work is done: in this process, on local cores, or on a Dask cluster."""

import concurrent.futures as futures
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from resources.code_keys import source_digest
from resources.collector import collect_after_task
from resources.local_pool import LocalPool
from resources.paging import in_parts
from resources.settings import Execution
from rowledger.core.errors import RowledgerError

T = TypeVar("T")
R = TypeVar("R")
_Done = tuple[float, list[R]]
"""The seconds that some items took, and their results."""

_TASKS_PER_WORKER = 3
_CHUNK = 8
_CHUNK_SECONDS, _MOST_IN_CHUNK, _DONE_PER_STEP = 0.4, 4, 12
_SECONDS_ALONE = 5.0
"""Each local worker takes up to a second to start, so on less work than this they save little and cost much."""


class Executor:
    """Maps functions over items, taking only a few items ahead so that memory stays bounded.

    It leaves the pool idle until this process has spent `seconds_alone` of CPU time on the items itself.
    """

    def __init__(self, pool: futures.Executor | None = None, workers: int = 1, seconds_alone: float = 0) -> None:
        self._pool, self._seconds_alone = pool, seconds_alone
        self.workers = workers

    @property
    def is_alone(self) -> bool:
        """Whether the next task is done in this process."""
        return self._pool_in_use() is None

    @property
    def shared_folder(self) -> Path | None:
        """For files that tasks read or write, once those go to workers on this machine."""
        return pool.scratch if isinstance(pool := self._pool_in_use(), LocalPool) else None

    @contextmanager
    def beside(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[list[R]]:
        """A few tasks that run beside the block. However that ends, none of them is at work afterwards.

        The list has their results once the block is over.
        """
        pool = self._pool_in_use()
        results = [] if pool else list(self.map(function, items))
        started = [pool.submit(function, item) for item in items] if pool else []
        try:
            yield results
        finally:
            futures.wait(started)
        results += [future.result() for future in started]

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in the order of the items."""
        pending: deque[futures.Future[_Done[R]]] = deque()
        rest, pace = iter(items), _Pace(self.workers)
        for item in rest:
            if not (pool := self._pool_in_use()):
                yield self._call(function, item)
                continue
            pending.append(pool.submit(_call_each, function, pace.chunk(item, rest)))
            if len(pending) >= self.workers * _TASKS_PER_WORKER:
                yield from pace.results(pending.popleft())
        while pending:
            yield from pace.results(pending.popleft())

    def as_finished(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results as they come, so that a slow item holds up neither the workers nor the saving of the others."""
        pending: set[futures.Future[_Done[R]]] = set()
        rest, pace = iter(items), _Pace(self.workers)
        for item in rest:
            if not (pool := self._pool_in_use()):
                yield self._call(function, item)
                continue
            pending.add(pool.submit(_call_each, function, pace.chunk(item, rest)))
            if len(pending) >= self.workers * _TASKS_PER_WORKER:
                done, pending = futures.wait(pending, return_when=futures.FIRST_COMPLETED)
                yield from chain.from_iterable(map(pace.results, done))
        yield from chain.from_iterable(map(pace.results, futures.as_completed(pending)))

    def map_small(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """For calls that take milliseconds, which travel in chunks from the start."""
        results, pending = [], []
        for chunk in in_parts(items, _CHUNK):
            if pool := self._pool_in_use():
                pending.append(pool.submit(_call_each, function, chunk))
            else:
                results += self._call(partial(_call_each, function), chunk)[1]
        return results + [result for future in pending for result in future.result()[1]]

    def _pool_in_use(self) -> futures.Executor | None:
        return self._pool if self._seconds_alone <= 0 else None

    def _call(self, function: Callable[[T], R], item: T) -> R:
        started = time.process_time()
        result = function(item)
        collect_after_task()
        self._seconds_alone -= time.process_time() - started
        return result


class _Pace:
    """Short items travel together, since each task costs the run's own process the same.

    Chunks grow only as items get done, so that a step of few items still ends on all workers at once.
    """

    def __init__(self, workers: int) -> None:
        self._workers, self._done, self._size = workers, 0, 1

    def chunk(self, first: T, rest: Iterator[T]) -> list[T]:
        return [first, *islice(rest, self._size - 1)]

    def results(self, future: "futures.Future[_Done[R]]") -> list[R]:
        seconds, results = future.result()
        self._done += len(results)
        fitting = int(_CHUNK_SECONDS * len(results) / max(seconds, 1e-6))
        self._size = max(1, min(fitting, self._done // (_DONE_PER_STEP * self._workers), _MOST_IN_CHUNK))
        return results


def _call_each(function: Callable[[T], R], items: list[T]) -> _Done[R]:
    started = time.monotonic()
    results = [function(item) for item in items]
    return time.monotonic() - started, results


@contextmanager
def open_executor(
    settings: Execution, scratch: Path, *, may_be_short: bool = False, started: LocalPool | None = None
) -> Iterator[Executor]:
    """For a run that `may_be_short`, local workers start only once it has proved not to be.

    Those that were `started` ahead of the run are used, unless the settings have changed since.
    """
    if settings.dask_scheduler:
        with _on_dask(settings.dask_scheduler) as executor:
            yield executor
    elif settings.workers > 1:
        pool = started if started and started.workers == settings.workers else LocalPool(settings.workers, scratch)
        try:
            yield Executor(pool, settings.workers, _SECONDS_ALONE * may_be_short)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield Executor()


@contextmanager
def _on_dask(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise RowledgerError("a Dask scheduler is set, but rowledger was installed without its `dask` extra") from None
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=30, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RowledgerError(f"the Dask scheduler at {address} cannot be reached: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=300)
        except TimeoutError:
            raise RowledgerError(f"the Dask scheduler at {address} has no workers") from None
        versions = client.run(source_digest, on_error="return")
        if others := sorted(worker for worker, version in versions.items() if version != source_digest()):
            raise RowledgerError(f"the Dask worker {others[0]} does not have this version of rowledger installed")
        yield Executor(client.get_executor(pure=False), max(1, sum(client.nthreads().values())))
