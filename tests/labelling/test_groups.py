"""The whole-array forms of blocks agree with plain sets."""

import random

import numpy as np
import pytest

from rowledger.matching.groups import MOST_SETS, Blocks, Grouping, RowSets, mask_of, numbered, rows_of


def drawn_groupings(draw, count):
    labels = [range(count)] + [[draw.randrange(kinds) for _ in range(count)] for kinds in (1, 2, 4, count)]
    return [Grouping(numbered(list(each))) for each in labels]


@pytest.mark.parametrize("count", [1, 2, 5, 9, 70])
def test_a_set_is_laid_out_in_just_the_groupings_that_it_does_not_cut(count):
    draw = random.Random(count)
    groupings = drawn_groupings(draw, count)
    blocks = Blocks(groupings)
    masks = [sum(draw.sample(each.masks, draw.randint(1, len(each.masks)))) for each in (groupings * 13)[:MOST_SETS]]
    found, numbers = blocks.layouts(RowSets([rows_of(mask) for mask in masks])), list(blocks.rows)
    for place, mask in enumerate(masks):
        for idx, grouping in enumerate(groupings):
            within = {block for block in grouping.masks if block & mask == block}
            listed = found.blocks[(found.owners == place) & (found.groupings == idx)]
            assert found.is_whole[place, idx] == (sum(within) == mask)
            assert sorted(numbers[each] for each in listed) == (sorted(within) if sum(within) == mask else [])
        assert blocks.untouched(mask).tolist() == [idx for idx, block in enumerate(numbers) if not block & mask]
    values = np.array([draw.random() for _ in range(count)])
    assert blocks.reduced(np.minimum, values).tolist() == [values[rows].min() for rows in blocks.rows.values()]
    wide = np.array([values, -values])
    assert blocks.least(wide.T).T.tolist() == blocks.reduced(np.minimum, wide).tolist()


@pytest.mark.parametrize("size", [0, 1, 3, 40, 200])
def test_sparse_and_dense_masks_give_their_rows(size):
    rows = sorted(random.Random(size).sample(range(200), size))
    assert rows_of(mask_of(rows)) == rows
