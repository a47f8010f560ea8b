"""The verifier's integer arithmetic and what it remembers, against the plain way."""

import copy
import random
import weakref
from fractions import Fraction

import pytest

from rowledger.core.records import RowKey
from rowledger.matching import recent
from rowledger.matching.model import TUNED, Parameters
from rowledger.matching.solver import Given, solve
from rowledger.matching.survey import survey_of
from rowledger.matching.verifier import Verifier
from rowledger.tax.conversion import Conversion, Printed, Scaled
from rowledger.tax.rules import RULES, Basis, Level, divide
from tests.labelling.books import document, month


def by_the_rule(rule, printed, factors):
    def rounded(amount):
        return divide(amount.numerator, amount.denominator, rule.rounding)

    pairs = list(zip(printed, factors, strict=True))
    if rule.level in (Level.ROW, Level.UNIT):
        return sum(
            rounded(rounded(amount * factor / count) * count)
            if rule.level is Level.UNIT and factor != 1
            else rounded(amount * factor)
            for (amount, count), factor in pairs
        )
    sums = {each: sum(row.amount for row, factor in pairs if factor == each) for each in factors}
    return sum(
        rounded(factor * (rounded(net) if rule.level is Level.SUBTOTAL else net)) for factor, net in sums.items()
    )


@pytest.mark.parametrize("basis", Basis)
def test_a_conversion_gives_what_fractions_give(basis):
    rng = random.Random(basis)
    for _ in range(100):
        scale, rows = rng.choice([1, 1, 4]), range(rng.randint(1, 5))
        printed = [
            Printed(Fraction(rng.randint(-300, 900), scale), Fraction(rng.choice([2, 2, 3, 14]), 2)) for _ in rows
        ]
        factors = [Fraction(rng.choice([100, 108, 110, 150]), 100) for _ in rows]
        conversion = Conversion(basis, Scaled(printed), [each.as_integer_ratio() for each in factors])
        for rule_idx, amount, _ in conversion.outcomes(rows):
            assert amount == conversion.amount(rows, RULES[rule_idx]) == by_the_rule(RULES[rule_idx], printed, factors)


def test_rows_add_up_just_where_there_is_a_proof_and_a_used_verifier_answers_like_a_new_one():
    made, truth = month(3, 6)
    used, rng = Verifier(made), random.Random(0)
    for rows in (truth + [rng.sample(range(9), rng.randint(0, 4)) for _ in range(20)]) * 2:
        for line in range(len(truth) + 1):
            keys = [RowKey(0, row) for row in rows]
            proof = Verifier(made).verify(line, keys)
            assert (used.verify(line, keys), used.adds_up(line, keys)) == (proof, proof is not None)


def test_a_document_that_is_solved_again_gets_what_its_copy_gets():
    made = month(1, 20)[0]
    given = Given(earlier={each.journal_idx: each.answer for each in solve(made, None, 0.5, is_quick=True).lines})
    assert solve(made, None, 0.95, given) == solve(copy.copy(made), None, 0.95, given)


def test_only_the_latest_verifiers_are_kept_and_the_others_are_freed_at_once(monkeypatch):
    monkeypatch.setattr(recent, "MOST_ROWS_AND_LINES", 7)
    documents, kept, held = [document([100, 250], [350]) for _ in range(3)], recent.RecentVerifiers(), []
    for each in documents:
        held.append(weakref.ref(verifier := Verifier(each)))
        assert verifier.fits(0, [0, 1])
        assert survey_of(verifier) is survey_of(verifier)
        kept.keep(verifier)
    assert held[0]() is None
    assert kept.take(documents[1], Parameters(remainder=0.5)) is None
    assert kept.take(documents[2], TUNED) is verifier
    assert kept.take(documents[2], TUNED) is None
