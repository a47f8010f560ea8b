"""Whole-array steps for groups of unequal size."""

from collections.abc import Sequence, Sized

import numpy as np

from rowledger.matching.subsets import Flags, Ints, pairs


def lengths(groups: Sequence[Sized]) -> Ints:
    return np.fromiter(map(len, groups), np.int64, len(groups))


def starts_of(sizes: Ints | Sequence[int]) -> Ints:
    """Where each group starts if they are laid end to end, and then where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def spans(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Every position in these spans, after the number of its span."""
    owners, offsets = pairs(sizes)
    return owners, starts[owners] + offsets


def is_first(keys: Ints) -> Flags:
    """Whether each key differs from the one before it."""
    found = np.ones(len(keys), dtype=bool)
    found[1:] = keys[1:] != keys[:-1]
    return found


def distinct(keys: Ints) -> Ints:
    """In ascending order. `np.unique` hashes them, which is several times slower."""
    keys = np.sort(keys)
    return keys[is_first(keys)]


def numbered_keys(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys, none negative, in ascending order, and the position among them of each."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)
    # Sorting is several times as fast as `argsort`, so each key carries its position in its low bits.
    ordered = np.sort(keys << bits | np.arange(len(keys)))
    keys, numbers = ordered >> bits, np.empty(len(keys), dtype=np.int64)
    is_new = is_first(keys)
    numbers[ordered & (1 << bits) - 1] = is_new.cumsum() - 1
    return keys[is_new], numbers
