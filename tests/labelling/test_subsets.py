"""The search for sums, against trying every subset."""

from itertools import product

import numpy as np
import pytest

from rowledger.matching.subsets import likeliest_flags


@pytest.mark.parametrize("count", [1, 6, 10, 11, 14])
@pytest.mark.parametrize("seed", range(3))
def test_every_near_sum_under_the_cutoff_is_found_and_the_likeliest_first(count, seed):
    chance = np.random.default_rng(seed)
    values, log_odds = chance.integers(-20, 200, count), chance.integers(-24, 24, count) / 8
    target = int(values[::2].sum())
    every = np.array(list(product([False, True], repeat=count)))
    costs = (every != (log_odds > 0)) @ np.abs(log_odds)
    wanted = every[(np.abs(every @ values - target) <= 2) & (costs <= 14)]

    found = likeliest_flags(values, log_odds, target, 2, most=10_000, cutoff=14, width=256)
    assert sorted(found.tolist()) == wanted.tolist()
    assert (np.diff(found @ log_odds) <= 0).all()


@pytest.mark.parametrize("cutoff", [12, 1_000])
def test_one_flip_is_found_at_any_place_among_many_choices(cutoff):
    values, log_odds = 1_000_000 + np.arange(88) ** 2, np.linspace(-5, -6, 88)
    for idx, value in enumerate(values.tolist()):
        [found] = likeliest_flags(values, log_odds, value, 0, most=5, cutoff=cutoff, width=256)
        assert found.nonzero()[0].tolist() == [idx]


def test_costs_far_beyond_any_cutoff_do_not_overflow():
    values, log_odds = 1 << np.arange(40), np.array([-1.0] * 3 + [-59.0] * 30 + [-700.0] * 7)
    [found] = likeliest_flags(values, log_odds, 5, 0, most=5, cutoff=1_000, width=256)
    assert found.nonzero()[0].tolist() == [0, 2]


@pytest.mark.parametrize(("count", "width"), [(19, 256), (24, 256), (26, 2048)])
@pytest.mark.parametrize("seed", range(3))
def test_each_half_keeps_its_cheapest_combinations(count, width, seed):
    chance = np.random.default_rng(seed)
    values, costs = chance.integers(-20, 2000, count), np.sort(chance.permutation(3000)[:count] + 1)
    halves = []
    for side in (0, 1):
        every = np.zeros((1 << len(costs[side::2]), count), dtype=bool)
        every[:, side::2] = np.arange(len(every))[:, None] >> np.arange(len(costs[side::2])) & 1
        halves.append(every[(every @ costs).argsort(kind="stable")[:width]])
    left, right = halves
    target = int((left[-1] | right[-1]) @ values)
    wanted = [
        left[one] | right[other] for one, other in np.argwhere((left @ values)[:, None] + right @ values == target)
    ]

    found = likeliest_flags(values, -costs / 1024, target, 0, most=10_000, cutoff=60, width=width)
    assert sorted(found.tolist()) == sorted(each.tolist() for each in wanted)
