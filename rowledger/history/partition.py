"""Shares values out over labels so that each label's total comes right in several tallies at once."""

import math
from typing import NamedTuple

import numpy as np

from rowledger.matching.subsets import Floats, Ints, likeliest_flags, tilted

_BEAM = 60
_MISSED_LABEL = math.log(0.03)
_MISSED_TALLY = math.log(0.05)
"""How often a lost row, an adjustment or a changed habit spoils a label's total: everywhere, and in one tally."""
_UNBOOKED = 0.005
_WITHIN_A_STEP = 0.3
"""The standard deviation of a sum that is known to within one step."""


class Tallies(NamedTuple):
    """Sums in ticks. A tally is one invoice, or a part of one."""

    values: Ints
    """By tally and value: what the value's rows come to."""
    play: Ints
    """The same shape: how far rounding can move that."""
    totals: Ints
    """By tally and label: what the label's lines come to."""
    slack: Ints
    """By tally: how far the rounding of lines can move a total."""
    steps: Ints
    """By tally: the step between amounts, where most are round."""
    most_worth: Floats
    """By tally and label: the log odds against so many rows of each price, which is all that a total can show."""


class Partition(NamedTuple):
    """The log odds against the totals matching by accident, and the probability of each value's label if not."""

    log_odds: float
    shares: Floats


def partition(tallies: Tallies, prior: Floats, least: float) -> Partition | None:
    """Search label by label, smallest first, keeping the likeliest ways so far. None unless the odds reach `least`."""
    order = np.abs(tallies.totals).sum(0).argsort(kind="stable").tolist()
    labels, scores = np.full((1, len(prior)), -1), np.zeros(1)
    spare = np.full((1, len(prior)), _UNBOOKED)
    for done, label in enumerate(order, 1):
        later, is_free = prior[:, order[done:]].sum(1), labels < 0
        odds = prior[:, label] / (later + spare.max(0))
        subsets, evidence = _subsets(tallies, label, np.flatnonzero(is_free.any(0)), odds)
        # Where the rest adds up, so must the last label: it can only fail.
        evidence = np.minimum(evidence, 0) if done == len(order) else evidence
        # Each way goes on with each subset that it has free, and with none, as if the label's total were spoiled.
        way, subset = np.nonzero(~is_free @ subsets.T == 0)
        gains = (evidence + subsets @ np.log(prior[:, label]))[subset]
        spoiled, logs = spare + prior[:, label], np.log(spare + later) * is_free
        rests = (logs.sum(1)[:, None] - logs @ subsets.T)[way, subset], (np.log(spoiled + later) * is_free).sum(1)
        scores = np.concatenate((scores[way] + gains, scores + _MISSED_LABEL))
        outlook = scores + np.concatenate(rests)
        kept = _highest(outlook, _BEAM)
        kept = kept[outlook[kept] > outlook.max() - 12]
        ways = np.concatenate((way, np.arange(len(labels))))[kept]
        is_met, labels = kept < len(way), labels[ways]
        labels[is_met] = np.where(subsets[subset[kept[is_met]]], label, labels[is_met])
        spare = np.where(is_met[:, None], spare[ways], spoiled[ways])
        scores, outlook = scores[kept], outlook[kept]
        if outlook[0] < 2.5 * _MISSED_LABEL:
            return None
    log_odds = float(np.logaddexp.reduce(outlook))
    # A few small totals can match while the values have nothing to do with the labels.
    if log_odds < least or (labels[0] >= 0).mean() < 0.6:
        return None
    is_label = labels[:, :, None] == np.arange(prior.shape[1])
    return Partition(log_odds, np.tensordot(np.exp(outlook - log_odds), is_label, 1))


def _subsets(tallies: Tallies, label: int, free: Ints, odds: Floats) -> tuple[Floats, Floats]:
    """Sets of free values that come to the label's total in its largest tally, as 0 and 1, and the evidence of all."""
    values, play, totals = tallies.values[:, free], tallies.play[:, free], tallies.totals[:, label]
    main = int(np.abs(totals).argmax())
    target = int(totals[main])
    log_odds = tilted(values[main], np.log(odds[free]), target)
    shares = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    windows = tallies.slack + (play @ shares).astype(np.int64)
    width = 256 if len(totals) == 1 else 4096
    found = likeliest_flags(values[main], log_odds, target, int(windows[main]), most=width, cutoff=25, width=width)
    if not len(found):
        return np.zeros((0, len(odds))), np.zeros(0)
    sums = np.einsum("tv,sv->ts", np.concatenate((values, play)), found.astype(np.int64))
    hits = np.abs(sums[: len(totals)] - totals[:, None]) <= tallies.slack[:, None] + sums[len(totals) :]
    # Each tally counts for what the earlier ones leave open, so twelve equal bills are no better than one.
    steps = np.maximum(2 * windows, tallies.steps).astype(float)
    scaled = values * np.sqrt(shares * (1 - shares)) / steps[:, None]
    spreads = np.linalg.qr(np.concatenate((scaled.T, _WITHIN_A_STEP * np.eye(len(totals)))), "raw")[0].diagonal()
    worth = np.log(np.maximum(np.minimum(2.5 * np.abs(spreads), np.abs(totals) / steps), 1))
    evidence = np.where(hits, np.minimum(worth, tallies.most_worth[:, label])[:, None], _MISSED_TALLY).sum(0)
    kept = _highest(evidence, 2 * _BEAM)
    subsets = np.zeros((len(kept), len(odds)))
    subsets[:, free] = found[kept]
    return subsets, evidence[kept]


def _highest(scores: Floats, most: int) -> Ints:
    """Positions, from the highest score. Of those that agree to six places, the earlier comes first."""
    keys = (scores * -1e6).round().astype(np.int64) * len(scores) + np.arange(len(scores))
    keys.sort()
    return keys[:most] % len(scores)
