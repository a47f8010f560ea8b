"""The likelihood of a key, against one case and one denominator at a time."""

import math
import random

import numpy as np
import pytest

from rowledger.matching.model import TUNED
from rowledger.matching.sharing.keys import Known, key_logs


def after_rounding(parts, fractions, slack):
    count = np.count_nonzero(parts)
    *_, second, largest = sorted(abs(parts - fractions * parts.sum()))
    return (1 + 2 * second) ** (1 - count) * (second <= slack and largest <= slack * count)


def chance(parts, slack, known):
    total, count = parts.sum(), np.count_nonzero(parts)
    found = TUNED.free_key * math.factorial(count - 1) / total ** (count - 1)
    for step in (*range(2, 401), 1000, 10_000):
        whole = (parts / total * step).round()
        if whole.sum() == step and ((whole > 0) == (parts != 0)).all() and slack * count / total * step < 0.5:
            odds = TUNED.any_denominator * 0.6 * step**-1.5 + dict(TUNED.denominators).get(step, 0)
            odds += TUNED.equal_parts * (step == count)
            odds *= TUNED.tiny_part ** ((whole > 0) & (100 * whole < step)).sum()
            found += odds / math.comb(step - 1, count - 1) * after_rounding(parts, whole / step, slack)
    return found + TUNED.known_key * after_rounding(parts, known, 2 * slack) * 0.5 ** (count - 1)


@pytest.mark.parametrize("lines", [2, 3, 5])
def test_many_cases_at_once_are_as_likely_as_each_by_itself(lines):
    rng = random.Random(lines)
    counts = np.array([[rng.randint(at < 2, 7) for at in range(lines)] for _ in range(12)])
    keys = counts / counts.sum(1, keepdims=True)
    parts = np.array([(key * rng.randint(500, 90_000)).round() for key in keys])
    parts[::3, 0] += 17
    parts, slack = np.vstack((parts, parts[:4])), np.array([1.1] * 14 + [3.3] * 2)
    known = Known(np.tile(keys[1][:, None, None], len(parts)), np.full((1, len(parts)), 0.5))
    logs, best = key_logs(parts, slack, np.zeros(len(parts), dtype=int), known, TUNED)
    assert logs == pytest.approx([math.log(chance(*case, keys[1])) for case in zip(parts, slack, strict=True)])
    assert best[1] == pytest.approx(keys[1])
