"""Spares the garbage collector what it could not free."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_DURING_A_TASK = 250_000
_AFTER_A_TASK = 30_000
"""New objects, from which they are searched for cycles."""


def collect_seldom() -> None:
    """For a process of our own. A run makes millions of small records and few cycles."""
    gc.set_threshold(_DURING_A_TASK)


def collect_after_task() -> None:
    """Most of what a task made is freed by now, so there is least to search. What is left is not searched again."""
    if gc.get_count()[0] > _AFTER_A_TASK:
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
