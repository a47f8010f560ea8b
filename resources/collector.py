"""Spares the garbage collector what it could not free, and the allocator what it would only take again."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PACE = 1_000_000
"""New objects, from which they are searched for cycles. Full caches hold only half as many."""
_GLIBC_TRIM_THRESHOLD, _GLIBC_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 16 * 2**20


def collect_seldom() -> None:
    """For a process of our own. A run makes millions of small records and few cycles."""
    gc.set_threshold(_PACE)
    # glibc would hand each large array back to the system, and take a page fault for every 4 KB of the next.
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            set_option = ctypes.CDLL(None).mallopt
            set_option(_GLIBC_MMAP_THRESHOLD, _KEPT_BYTES // 2)
            set_option(_GLIBC_TRIM_THRESHOLD, _KEPT_BYTES)


def collect_after_task() -> None:
    """Ahead of time, as most of what a task made is freed by now. What is left is not searched again."""
    if 3 * gc.get_count()[0] > 2 * gc.get_threshold()[0]:
        gc.collect(1)


@contextmanager
def lasting() -> Iterator[None]:
    """For imports: what they make is not searched for cycles, now or later."""
    module_count = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > module_count:
            gc.freeze()
        gc.enable()
