"""Which plans a document is searched under, and for how long."""

from collections.abc import Collection
from dataclasses import replace

from rowledger.matching.attempt import Attempt, Fixed, likeliest
from rowledger.matching.sharing.columns import column_plans
from rowledger.matching.sharing.joins import joined_plans
from rowledger.matching.sharing.names import WHOLE
from rowledger.matching.sharing.plans import Plan
from rowledger.matching.sharing.sieve import Proposal
from rowledger.matching.sharing.spreads import spread_plans

_PROMISING = 3.0
"""Log odds at which a plan is searched before whole rows are."""
_USUAL = -0.5
_COMMON = -2.5
_SHORT = 12
_MOST_PLANS = 3
_MOST_JOINS = 3
_CELLS = 5_000
"""Rows times lines, over all the plans of one document."""


def explore(plain: Attempt, fixed: Fixed, *, is_quick: bool, will_learn: bool) -> tuple[list[Attempt], bool]:
    """Try the plans, the most promising first, until one explains every line. Also says whether that was all.

    A quick look at a long invoice tries only what is promising, if the other invoices have yet to teach.
    """
    verifier, prior = plain.verifier, plain.prior
    is_glance = is_quick and will_learn and verifier.item_count > _SHORT
    is_usual = any(share > 0.2 for way, share in prior.ways.items() if way.startswith(("spread", "columns")))
    proposals, attempts = _propose(plain) if is_usual else [], []
    if proposals and _is_promising(proposals[0]):
        attempts.append(Attempt(verifier, prior, proposals.pop(0).plan, fixed).run(is_quick=True))
    # Whole rows are always a rival, but they get no long search where another way is the vendor's own.
    is_shared = prior.ways.get("key", 0) > 0.2 or any(each.plan.log_prior > _USUAL for each in attempts)
    is_brief = _is_done(attempts) or (is_shared and prior.ways.get(WHOLE, 0) < 0.2)
    attempts.insert(0, plain.run(is_quick=is_quick or is_brief, is_glance=is_glance))
    beaten: list[Attempt] = []
    for proposal in proposals if is_usual or plain.is_complete else _propose(plain):
        if not _is_done(attempts) and (not is_glance or _is_promising(proposal)):
            attempt = Attempt(verifier, prior, proposal.plan, fixed)
            (attempts if attempt.challenge(likeliest(attempts)) else beaten).append(attempt)
    if is_glance:
        return attempts, likeliest(attempts).is_complete
    if not is_quick:
        _deepen(attempts, fixed)
    _join(attempts, fixed, [each for each in (*attempts[1:], *beaten) if each.plan.log_prior > _COMMON][:1])
    if not is_quick:
        _deepen(attempts, fixed)
    return attempts, True


def _is_done(attempts: list[Attempt]) -> bool:
    return any(each.is_complete for each in attempts)


def _is_promising(proposal: Proposal) -> bool:
    """The vendor's own way needs no natural group to speak for it, as a stale list spoils those."""
    return proposal.plan.log_prior > _USUAL or proposal.evidence + proposal.plan.log_prior > _PROMISING


def _affordable(attempt: Attempt) -> int:
    """How many more plans a document of this size may be searched under. A vendor that shares rows gets two."""
    cells = attempt.verifier.item_count * len(attempt.verifier.amounts)
    return max(_CELLS // cells, 2 * any(share > 0.2 for way, share in attempt.prior.ways.items() if way != WHOLE))


def _propose(plain: Attempt) -> list[Proposal]:
    """Ways to spread or to cut rows, the best first. There are none if whole rows reach every line."""
    if not _affordable(plain) or len(plain.sieve.lines) < 2 or plain.sieve.whole.all():
        return []
    found = [each for plans in (spread_plans, column_plans) for each in plans(plain.verifier, plain.plan, plain.sieve)]
    return sorted(found, key=lambda each: -round(each.evidence + each.plan.log_prior, 6))[
        : min(_MOST_PLANS, _affordable(plain))
    ]


def _deepen(attempts: list[Attempt], fixed: Fixed) -> None:
    """Give a full search to the attempt that leads after a quick one, or else to the vendor's own way."""
    usual = [each for each in attempts if each.plan.ways and each.plan.log_prior > -1]
    for each in [likeliest(attempts), *usual[:1] * (not likeliest(attempts).is_complete)]:
        if each.is_quick and each.rivals.unsearched:
            again = Attempt(each.verifier, each.prior, each.plan, replace(fixed, hints=list(each.hints())))
            attempts[attempts.index(each)] = again.run(is_quick=False)
            return


def _join(attempts: list[Attempt], fixed: Fixed, others: list[Attempt]) -> None:
    """Join the open lines of the best attempt, then those that this leaves, then those of whole rows and `others`.

    A discount that is spread over lines which also share rows explains no line until they are joined.
    """
    started: list[Attempt] = []
    tried = {(each.plan.joined, each.plan.pieces) for each in attempts}
    for _ in range(_MOST_JOINS):
        start = next((each for each in (likeliest(attempts), attempts[0], *others) if each not in started), None)
        if start is None or likeliest(attempts).is_complete:
            return
        started.append(start)
        hinted = replace(fixed, hints=list(start.hints()), is_searched=True)
        waiting = list(joined_plans(start.plan, start.sieve, start.optimum.answer, start.open_lines))
        while waiting and not attempts[-1].is_complete and len(tried) <= _affordable(start):
            if ((plan := waiting.pop(0)).joined, plan.pieces) not in tried:
                tried.add((plan.joined, plan.pieces))
                attempt = Attempt(start.verifier, start.prior, plan, hinted)
                if attempt.challenge(likeliest(attempts)):
                    attempts.append(attempt)
                elif vain := attempt.vain_joins:
                    waiting.insert(0, _parted(plan, vain))


def _parted(plan: Plan, lines: Collection[int]) -> Plan:
    """The plan without these joins."""
    groups = ([(each,) for each in members] if line in lines else [members] for line, members in enumerate(plan.joined))
    return replace(plan, joined=tuple(sorted(each for group in groups for each in group)))
