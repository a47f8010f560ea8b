"""Spares the garbage collector what it could not free."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

IN_A_COMMAND = 800_000
IN_A_WORKER = 240_000
"""New objects, from which they are searched for cycles. A small night makes too few, and each worker holds its own."""


def collect_seldom(pace: int) -> None:
    """For a process of our own. A run makes millions of small records and few cycles."""
    gc.set_threshold(pace)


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
