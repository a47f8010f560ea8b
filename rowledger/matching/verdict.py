"""Turns an answer and its rivals into links with a status, and open lines with a reason."""

from rowledger.matching.apportionment import apportioned_lines
from rowledger.matching.candidates import Candidate, Pool
from rowledger.matching.confidence import confidences
from rowledger.matching.optimum import Optimum
from rowledger.matching.rivals import Rivals
from rowledger.results import LineResult, Link, Reason, Rival, Status

REVIEW = "review"
_WORTH_GUESSING = 0.45
"""Just under a half, so that an even tie between two rows still gets a guess."""
_MOST_RIVALS = 5
_TIE_ODDS = 0.1


def line_results(optimum: Optimum, rivals: Rivals, threshold: float, method: str) -> tuple[LineResult, ...]:
    """One result for each line."""
    pool, answer, verifier = optimum.pool, optimum.answer, optimum.pool.verifier
    confidence, ordered = confidences(pool, answer, rivals, optimum.doubts)
    apportioned = apportioned_lines(pool, answer)
    others = _rivals_by_line(pool, rivals, ordered)
    results = []
    for chosen in answer:
        line, is_decided = chosen.line, pool.pinned(chosen.line) is not None
        journal_idx = verifier.document.lines[line].journal_idx
        is_unsearched = line in rivals.unsearched and not is_decided
        if not chosen.rows or verifier.lost_row in chosen.rows:
            reason = _why_unexplained(chosen, line in apportioned, is_unsearched)
            results.append(
                LineResult(journal_idx=journal_idx, status=Status.UNEXPLAINED, reason=reason, rivals=others[line])
            )
            continue
        rows = [verifier.rows[row] for row in chosen.rows]
        is_proven = is_decided or all(row.is_proven for row in rows)
        sureness = [1.0 if is_decided else confidence[row] for row in chosen.rows]
        trusted = [is_proven and not is_unsearched and each >= threshold for each in sureness]
        links = tuple(
            Link(
                table_idx=row.table_idx,
                row_idx=row.row_idx,
                status=Status.ACCEPTED if is_trusted else Status.AMBIGUOUS,
                confidence=each,
                method=REVIEW if is_decided else method,
            )
            for row, each, is_trusted in zip(rows, sureness, trusted, strict=True)
            if is_trusted or each >= _WORTH_GUESSING
        )
        proof = verifier.prove(line, chosen.rows, pool.best_fit(chosen))
        results.append(
            LineResult(
                journal_idx=journal_idx,
                status=Status.ACCEPTED if all(trusted) else Status.AMBIGUOUS,
                reason=None if all(trusted) else _why_ambiguous(others[line], is_proven, is_unsearched),
                answer=tuple(row.key for row in rows),
                links=links,
                tax_rule=proof.tax_rule,
                arithmetic=proof.arithmetic,
                rivals=others[line],
            )
        )
    return tuple(results)


def _why_unexplained(chosen: Candidate, is_apportioned: bool, is_unsearched: bool) -> Reason:
    if chosen.rows:
        return Reason.LOST_ROW
    if is_apportioned:
        return Reason.APPORTIONED
    return Reason.WORK_LIMIT if is_unsearched else Reason.NO_MATCH


def _why_ambiguous(rivals: tuple[Rival, ...], is_proven: bool, is_unsearched: bool) -> Reason:
    if not is_proven:
        return Reason.UNPROVEN_AMOUNT
    if is_unsearched:
        return Reason.WORK_LIMIT
    return Reason.TIE if sum(rival.odds for rival in rivals) >= _TIE_ODDS else Reason.WEAK_EVIDENCE


def _rivals_by_line(pool: Pool, rivals: Rivals, ordered: float) -> list[tuple[Rival, ...]]:
    odds: list[dict[Candidate, float]] = [{} for _ in pool.lines]
    for change in rivals.changes:
        value = round(ordered * change.odds(is_ordered=True) + (1 - ordered) * change.odds(is_ordered=False), 4)
        for candidate in change.candidates:
            if candidate.rows and pool.verifier.lost_row not in candidate.rows:
                odds[candidate.line][candidate] = max(odds[candidate.line].get(candidate, 0.0), value)
    return [
        tuple(
            Rival(rows=tuple(pool.verifier.rows[row].key for row in candidate.rows), odds=value)
            for candidate, value in sorted(each.items(), key=lambda pair: -pair[1])[:_MOST_RIVALS]
            if value >= 0.001
        )
        for each in odds
    ]
