"""Checks a model's answer with the one verifier, and says what is wrong in words that the model can act on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from rowledger.agents.answers import Answer, Booking, LineBooking, Misreading
from rowledger.agents.claims import Claim, Statement, is_part, work_out
from rowledger.agents.questions import Question, compact
from rowledger.agents.spans import read_spans, write_spans
from rowledger.agents.transcript import Insight
from rowledger.core.records import RowKey
from rowledger.core.text import fold
from rowledger.matching.solver import is_searchable
from rowledger.matching.verifier import Verifier
from rowledger.tables.rows import Role, Row

_MOST_INSIGHTS = 100


class Validator:
    """Gathers the sound lines of successive answers. A bad line costs no other line its place."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._verifier = Verifier(question.document)
        self._places = {each.journal_idx: idx for idx, each in enumerate(question.document.lines)}
        self._free = sorted(filter(question.is_shown, self._verifier.position))
        self._stated: dict[int, Statement] = {}
        self._said: list[Insight] = []
        self._misread: dict[int, list[Insight]] = {}
        self._is_brief = False
        self.sound: dict[int, Claim] = {}
        self.refused: dict[int, tuple[RowKey, ...]] = {}
        """The last rows given for each line that has no sound answer."""

    def take(self, answer: Answer | Booking) -> dict[int, str]:
        """Keep what is sound, and give the fault of each line that still has no answer."""
        self._is_brief, faults, given = isinstance(answer, Booking), {}, {}
        for line in (line for line in answer.lines if line.journal_idx in self._question.asked):
            try:
                given[line.journal_idx] = (
                    self._read(line) if isinstance(line, LineBooking) else Statement(line.keys, {})
                )
            except ValueError as error:
                faults[line.journal_idx] = str(error)
        faults |= {line: fault for line, each in given.items() if (fault := self._misplaced(line, each))}
        fresh = {line: each for line, each in given.items() if line not in faults}
        # A spread depends on all the lines that bear it, so the sound ones are worked out again.
        stated = {line: each for line, each in self._stated.items() if line in self.sound} | fresh
        claims = work_out(self._verifier, stated, self._question.taken)
        faults |= {line: fault for line in fresh if (fault := self._fault(line, claims[line]))}
        passed = {line: claims[line] for line in fresh if line not in faults}
        passed |= {x: claims[x] for x in stated if x not in fresh and claims[x].parts and not self._fault(x, claims[x])}
        # Where two lines claim a row, nothing says which is right. A line that was already sound keeps it.
        while clashes := self._clashes(passed):
            faults |= clashes
            passed = {line: claim for line, claim in passed.items() if line not in clashes}
        self.sound |= passed
        self._stated |= {line: stated[line] for line in passed}
        tried = {line: tuple(sorted({*each.rows, *each.parts})) for line, each in given.items()}
        self.refused = {line: rows for line, rows in (self.refused | tried).items() if line not in self.sound}
        if isinstance(answer, Booking):
            self._said += [Insight(each.kind, each.text, each.value) for each in answer.facts[:_MOST_INSIGHTS]]
            self._try_corrected(answer.misread, {line: each for line, each in given.items() if line not in self.sound})
        waiting = (line for line in self._question.asked if line not in self.sound and line not in self._misread)
        return {line: faults.get(line, "it has no answer") for line in waiting}

    def withdraw(self, lines: Iterable[int]) -> None:
        for line in lines:
            self.refused[line] = self.sound.pop(line).keys

    def insights(self) -> list[Insight]:
        """The facts that the sound lines bear out, the ways in which they share rows, and proven misreadings."""
        document, rows = self._question.document, {row.key: row for row in self._verifier.rows}
        booked = [
            (_texts(rows[key]), {"account": line.account_item_name, "department": line.section_name})
            for line in document.lines
            for key in self.sound.get(line.journal_idx, Claim()).rows
        ]
        found = [
            each
            for each in self._said
            if len(text := fold(each.subject)) > 1
            and each.value
            and {names[each.kind] for texts, names in booked if any(text in own for own in texts)} == {each.value}
        ]
        for part in (part for claim in self.sound.values() for part in claim.parts):
            if (by := part.rule.partition("/")[0]) != "amount":
                found.append(Insight("way", rows[part.row].text, by))
        return list(dict.fromkeys([*found, *(each for own in self._misread.values() for each in own)]))

    def _read(self, line: LineBooking) -> Statement:
        rows = set(self._rows(line.rows))
        parts: dict[RowKey, str] = {}
        for share in line.shares:
            if not is_part(part := share.part.replace(",", "").replace(" ", "")):
                raise ValueError(f"{share.part[:20]!r} is no part: give an amount, 1/3, 30%, value, rows or units")
            parts |= dict.fromkeys(self._rows(share.rows), part)
        return Statement(tuple(sorted(rows - parts.keys())), parts)

    def _rows(self, spans: str) -> tuple[RowKey, ...]:
        return read_spans(spans, self._free)

    def _named(self, rows: RowKey | Sequence[RowKey]) -> str:
        return write_spans([rows] if isinstance(rows, RowKey) else rows) if self._is_brief else compact(rows)

    def _try_corrected(self, misread: Sequence[Misreading], failed: dict[int, Statement]) -> None:
        """A line that adds up once rows are read as the model says gets no link: a reviewer must correct them first."""
        document = self._question.document
        read = {row.key: row for row in document.reading.rows}
        changed = {row.key: row for each in misread[:_MOST_INSIGHTS] for row in self._corrected(each, read)}
        corrected = replace(document, reading=replace(document.reading, rows=tuple((read | changed).values())))
        if not (changed and failed and is_searchable(corrected)):
            return
        verifier = Verifier(corrected)
        for line, each in failed.items():
            if (own := sorted(changed.keys() & each.rows)) and not each.parts and verifier.verify(line, each.rows):
                self._misread[line] = [
                    Insight(
                        "misread",
                        f"{document.invoice.document_id} {write_spans([key])} {read[key].text}",
                        f"{changed[key].role} of {changed[key].amount:f}",
                    )
                    for key in own
                ]

    def _corrected(self, misread: Misreading, read: dict[RowKey, Row]) -> Iterator[Row]:
        try:
            keys, amount = self._rows(misread.row), Decimal(misread.amount.replace(",", ""))
        except (ValueError, InvalidOperation):
            return
        if amount.is_finite() and -7 < amount.adjusted() < 13:
            for row in (read[key] for key in keys if key in read):
                if (row.role, row.amount) != (misread.role, amount):
                    yield replace(row, role=Role(misread.role), amount=amount, gross=None, parts=())

    def _clashes(self, fresh: dict[int, Claim]) -> dict[int, str]:
        claims = self.sound | fresh
        owners: dict[RowKey, list[int]] = {}
        for line, claim in claims.items():
            for row in claim.keys:
                owners.setdefault(row, []).append(line)
        whole = {row for claim in claims.values() for row in claim.rows}
        shares = [*self._question.taken.values(), *(claim.shares for claim in claims.values())]
        exceeded = self._verifier.misshared(shares, is_complete=False)
        return {
            line: f"the shares of row {self._named(row)} come to more than the row"
            if row in exceeded
            else f"row {self._named(row)} is given to each of the lines {owners[row]}, and may be in only one"
            for line, claim in fresh.items()
            for row in claim.keys
            if (row in exceeded or (len(owners[row]) > 1 and row in whole)) and self.sound.get(line) != claim
        }

    def _misplaced(self, line: int, stated: Statement) -> str | None:
        question, rows = self._question, [*stated.rows, *stated.parts]
        if unlinkable := [row for row in rows if row not in self._verifier.position]:
            roles = {row.key: row.role for row in question.document.reading.rows}
            return "; ".join(
                f"row {self._named(row)} "
                + (
                    f"cannot be linked: it bills nothing itself (role {roles[row]})"
                    if row in roles
                    else "does not exist"
                )
                for row in unlinkable[:5]
            )
        if taken := [row for row in rows if question.settled.get(row, line) != line]:
            return f"rows {self._named(taken)} are settled in other lines"
        if shared := [row for row in stated.rows if any(row in shares for shares in question.taken.values())]:
            return f"other lines have shares of rows {self._named(shared)}"
        if rows and (missing := [row for row in question.settled_in(line) if row not in stated.rows]):
            return f"its settled rows {self._named(missing)} are missing"
        return None

    def _fault(self, line: int, claim: Claim) -> str | None:
        verifier = self._verifier
        if claim.parts:
            return None if verifier.verify(line, claim.rows, claim.shares) else self._difference(line, claim)
        # The proof is written out later, and only for the links that are kept.
        if not claim.rows or verifier.fits(self._places[line], sorted(verifier.position[row] for row in claim.rows)):
            return None
        return self._difference(line, claim)

    def _difference(self, line: int, claim: Claim) -> str:
        verifier = self._verifier
        if len(roles := sorted({verifier.rows[verifier.position[row]].role.value for row in claim.keys})) > 1:
            return f"it mixes rows of {' and '.join(roles)}; a line that includes tax links to its items alone"
        booked = verifier.document.lines[self._places[line]].amount
        total = sum((verifier.rows[verifier.position[row]].amount or Decimal(0) for row in claim.rows), Decimal(0))
        total += sum(claim.shares.values())
        if verifier.is_exchanged:
            return (
                f"its rows add up to {total:,f} {verifier.document.invoice.currency}, "
                f"which is not {booked:,f} {verifier.line_currency} at the rate that the invoice's total gives"
            )
        taxed = [
            f"{total * (1 + rate / 100):,.{verifier.decimals}f} with {rate:f}% tax"
            for rate in verifier.document.reading.rates_pct
            if rate and not verifier.document.reading.includes_tax
        ]
        with_tax = f" ({', '.join(taxed)})" if taxed else ""
        return (
            f"its rows add up to {total:,f}{with_tax} and the line is {booked:,f}; "
            f"no tax rule or rounding explains the difference of {booked - total:,f}"
        )


def feedback(faults: Mapping[str, str]) -> str:
    """From the fault of each line, by the line's name."""
    listed = "\n".join(f"- {name}: {fault}." for name, fault in faults.items())
    return (
        f"These lines did not pass:\n{listed}\n"
        "Answer them again, or give an empty label where no rows explain a line. "
        "The other lines are kept; repeat one only to change it."
    )


def _texts(row: Row) -> list[str]:
    return [fold(text) for text in (row.text, row.heading, *(text for _, text in row.fields))]
