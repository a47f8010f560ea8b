"""An invoice normally follows one habit and one tax rule, so each line is evidence about the others."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from rowledger.matching.groups import Grouping
from rowledger.matching.model import Parameters
from rowledger.matching.prior import HABITS, Prior
from rowledger.matching.subsets import Floats, normalized
from rowledger.matching.verifier import Verifier
from rowledger.tax.rules import RULES, Basis, Level, Rounding

OF_BASIS = {basis: np.array([rule.basis is basis for rule in RULES], dtype=float) for basis in Basis}
BASES = tuple(OF_BASIS)
_BY_BASIS = np.array(list(OF_BASIS.values())).T
RULE_NAMES = [rule.name for rule in RULES]


class Conventions:
    """For each line, the probability of each habit, grouping and tax rule, given every line but itself."""

    def __init__(
        self, verifier: Verifier, prior: Prior, groupings: Sequence[Grouping], gaps: Mapping[Basis, float]
    ) -> None:
        count, self._parameters = len(verifier.amounts), verifier.parameters
        tuned = self._parameters
        history = np.array([prior.habits.get(habit, 0.0) for habit in HABITS])
        self._habit_counts = np.array(tuned.habits) + tuned.vendor_history * history / max(1.0, history.sum() / 2)
        kinds = np.array([tuned.crossed_grouping if each.is_crossed else 1.0 for each in groupings[1:]])
        self.grouping_prior = normalized(np.concatenate(([max(kinds.sum(), tuned.crossed_grouping)], kinds)))
        self._rule_prior = _rule_prior(tuned, prior, gaps)
        self.habits = normalized(self._habit_counts)[None].repeat(count, 0)
        self.groupings = self.grouping_prior[None].repeat(count, 0)
        self.rules = self._rule_prior[None].repeat(count, 0)
        self.invoice_rules = self._rule_prior
        """The same for the whole invoice."""
        self._bases: list[list[float]] = []

    def bases(self, line: int) -> list[float]:
        """The probability of each of the `BASES`."""
        self._bases = self._bases or self.rules.dot(_BY_BASIS).tolist()
        return self._bases[line]

    def update(self, layouts: Floats, rules: Floats) -> None:
        """Take each line's likelihood by grouping and habit, and by rule; zeros if it is open."""
        # Habit and grouping are each judged given the other, so twice.
        for _ in range(2):
            habits = self.habits * (self.groupings[:, None] @ layouts)[:, 0]
            habits /= habits.sum(1, keepdims=True) + 1e-300
            groupings = (layouts @ self.habits[:, :, None])[:, :, 0]
            self.habits = normalized(self._habit_counts + habits.sum(0) - habits)
            self.groupings, _ = _pooled(self.grouping_prior, groupings, self._parameters.other_grouping)
        self.rules, self.invoice_rules = _pooled(self._rule_prior, rules, self._parameters.other_rule)
        self._bases = []


def _pooled(prior: Floats, likelihoods: Floats, departs: float) -> tuple[Floats, Floats]:
    evidence = likelihoods * ((1 - departs) / (likelihoods.dot(prior) + 1e-300))[:, None] + departs
    logs = np.add.reduce(np.log(evidence))
    total = prior * np.exp(logs - logs[logs.argmax()])
    total /= np.add.reduce(total)
    others = total / evidence
    return others * ((1 - departs) / np.add.reduce(others, 1, keepdims=True)) + departs * prior, total


def _rule_prior(tuned: Parameters, prior: Prior, gaps: Mapping[Basis, float]) -> Floats:
    """Favour the bases under which all the items come to all the lines, and the rules that this vendor had before."""
    by_basis = dict.fromkeys(OF_BASIS, 1e-6)
    for basis, gap in gaps.items():
        by_basis[basis] = (tuned.remove_tax if basis is Basis.REMOVE_TAX else 1) * (1 if gap else tuned.balancing_basis)
    history = np.array([prior.tax_rules.get(name, 0.0) for name in RULE_NAMES])
    usual, shapes = _plain_rules(tuned)
    plain = np.dot(list(by_basis.values()), shapes)
    return normalized(plain * (1 + tuned.vendor_history * history / usual / max(1.0, history.sum() / 3)))


@cache
def _plain_rules(tuned: Parameters) -> tuple[Floats, Floats]:
    """The weight of each rule, and for each basis the probability of each of its rules."""
    levels, roundings = dict(zip(Level, tuned.levels, strict=True)), dict(zip(Rounding, tuned.roundings, strict=True))
    usual = np.array([levels[rule.level] * roundings[rule.rounding] for rule in RULES])
    return usual, normalized(usual * list(OF_BASIS.values()))
