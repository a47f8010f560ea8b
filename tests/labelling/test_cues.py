"""Cues are found and counted in whole arrays. These tests do the same one use at a time."""

import math
import random
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from rowledger.core.text import series_of, squeezed, words
from rowledger.history.arrays import numbered_keys
from rowledger.history.coding import Coding
from rowledger.history.cues import cues_of
from rowledger.history.journals import Journals
from rowledger.history.periods import in_periods
from rowledger.history.samples import Placed, Sample
from rowledger.matching.model import TUNED
from rowledger.tables.rows import Role, Row

WORDS = ["Ada", "Stone", "AdaStone", "x", "ln-52", "山田", "※", ""]
LABEL_COUNT = 4


def made(seed):
    rng = random.Random(seed)

    def text():
        return " ".join(rng.choices(WORDS, k=rng.choice([0, 1, 1, 2, 3, 14])))

    def row(at):
        fields = tuple((column, text()) for column in rng.sample(["User", "Site", ""], rng.randrange(3)))
        amount = rng.choice([None, Decimal(5), Decimal("5.0"), Decimal(700)])
        return Row(0, at, Role.ITEM, "", amount, heading=rng.choice(["", f"{text()} / {text()}"]), fields=fields)

    items, samples = [[row(at) for at in range(rng.randint(1, 4))] for _ in range(rng.randint(1, 6))], []
    for rows in items:
        labels = rng.choices(range(LABEL_COUNT), k=rng.randint(1, 3))
        sure = [at for at in range(len(rows)) if rng.random() < 0.6]
        taught = {at: (rng.randrange(len(labels)), rng.choice([0.0, 0.7, 0.99])) for at in sure}
        full = frozenset(line for line, _ in taught.values() if rng.random() < 0.5)
        samples.append(Sample(rng.choice("ab"), len(rows), labels, taught, full))
    return items, samples


def cells(row):
    return [*row.fields, *(("", level) for level in row.heading.split(" / "))]


def plain_cues(row, vendor, repeats):
    found = [(squeezed(text), column, 1.0) for column, text in cells(row) if squeezed(text)]
    for column, text in cells(row):
        pieces = words(text)[:12]
        places = {len(pieces) - 1: "last"} | {0: "first"}
        own = [(word, places.get(at, "word")) for at, word in enumerate(pieces) if len(word) > 1]
        own += [(f"{series}…", "series") for series in map(series_of, pieces[:1]) if series]
        own += [(first + second, "pair") for first, second in pairwise(pieces)]
        found += [(cue, f"{column}\t{place}", repeats[text] ** -0.75) for cue, place in own]
    found += [(f"{vendor}\t{row.amount.normalize()}", "\tamount", 1.0)] if row.amount else []
    firsts = {}
    for cue, slot, weight in found:
        firsts.setdefault(cue, (cue, f"{vendor}\t{slot}", pytest.approx(weight)))
    return list(firsts.values())


def uses(cues):
    return list(zip(cues.rows.tolist(), cues.cues.tolist(), cues.slots.tolist(), cues.weights.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(30))
def test_each_row_has_the_cues_of_its_own_cells(seed):
    items, samples = made(seed)
    repeats = Counter(text for rows in items for text in {text for row in rows for _, text in cells(row)})
    rows = [(row, sample.vendor) for own, sample in zip(items, samples, strict=True) for row in own]
    cues = cues_of(items, [each.vendor for each in samples], is_discounted=True)
    found = [(row, cues.texts[cue], cues.slot_names[slot], weight) for row, cue, slot, weight in uses(cues)]
    assert found == [(at, *cue) for at, each in enumerate(rows) for cue in plain_cues(*each, repeats)]


def plain_observations(journals, cues, placed):
    """By cue, then by sample and line: the evidence for each label, and the three tallies."""
    noise, members, found = TUNED.against_cue, defaultdict(list), defaultdict(dict)
    column_ratios, rests = journals.of_doubt(placed.is_full, noise)
    for row, cue, _, weight in uses(cues):
        sample, line, ratios = placed.samples[row], placed.lines[row], np.zeros(LABEL_COUNT)
        if line < 0:
            ratios[journals.labels[journals.columns_of(sample)]] = column_ratios[journals.columns_of(sample)]
        else:
            ratios[placed.labels[row]] = placed.sureness[row] / journals.usual[line]
        members[cue, sample, line].append((ratios, rests[sample] if line < 0 else 1 - placed.sureness[row], weight))
    for (cue, *place), own in members.items():
        ratios, rest, weight = (np.mean(each, 0) for each in zip(*own, strict=True))
        floor = noise + (1 - noise) * rest
        gains = 1 + (1 - noise) * ratios / floor
        tallies = 1, math.log(floor), math.log(floor * gains.sum())
        found[cue][tuple(place)] = min(weight * len(own), 1) * np.array([*np.log(gains), *tallies])
    return found


@pytest.mark.parametrize("seed", range(30))
def test_a_row_is_foretold_by_all_lines_but_its_own_and_those_in_doubt_beside_it(seed):
    items, samples = made(seed)
    cues = cues_of(items, [each.vendor for each in samples], is_discounted=True)
    journals, placed = Journals(samples, LABEL_COUNT), Placed.of(samples)
    coding, observations = Coding(journals, cues, placed, TUNED), plain_observations(journals, cues, placed)
    votes = np.zeros((len(placed.lines), LABEL_COUNT))
    for row, cue, slot, _ in uses(cues):
        own = {(placed.samples[row], line) for line in (placed.lines[row], -1)}
        others = [each for place, each in observations[cue].items() if place not in own]
        *evidence, count, floors, alone = sum(others, np.zeros(LABEL_COUNT + 3))
        total = np.exp(evidence).sum()
        odds = coding.slot_odds()[cues.slot_names[slot]] * total * math.exp(floors - alone / max(count, 1))
        votes[row] += (count > 0.5) * odds / (1 + odds / 3000) * np.exp(evidence) / total
    for idx, sample in enumerate(samples):
        own, labels = votes[placed.samples == idx], sorted(set(sample.labels))
        within = own + 1 / len(labels)
        total = within[:, labels].sum(1) + TUNED.label_elsewhere * own @ journals.are_elsewhere(idx)
        shares = (1 - TUNED.surprise) * within[:, sample.labels] / total[:, None] + TUNED.surprise / len(labels)
        assert coding.predict(idx, np.zeros((len(own), len(labels))), None) == pytest.approx(shares)


def test_the_invoices_beside_a_move_have_both_periods_and_the_latest_keeps_the_cues_number():
    rows = [Row(0, at, Role.ITEM, "", None, heading=name) for at, name in enumerate(["ada", "ben"])]
    samples = [Sample("v", 2, [month // 5, 3], {0: (0, 0.99), 1: (1, 0.99)}) for month in range(15)]
    whole = cues_of([rows] * 15, ["v"] * 15)
    cues, months = in_periods(whole, Placed.of(samples), TUNED.change, TUNED.against_cue), defaultdict(list)
    for row, cue, _, _ in uses(cues):
        months[cues.texts[cue], cue < len(whole.texts), cue].append(row // 2)
    assert [(key[:2], own[0], own[-1]) for key, own in months.items()] == [
        (("ada", False), 0, 5),
        (("ben", True), 0, 14),
        (("ada", False), 4, 10),
        (("ada", True), 9, 14),
    ]


@pytest.mark.parametrize("most", [1, 50, 1 << 56, 1 << 62])
def test_keys_of_any_size_are_numbered_in_order(most):
    keys = np.random.default_rng(0).integers(most, size=100)
    found, numbers = numbered_keys(keys)
    assert found.tolist() == sorted(set(keys.tolist()))
    assert found[numbers].tolist() == keys.tolist()
