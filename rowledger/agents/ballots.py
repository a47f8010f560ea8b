"""One invoice's answers over the votes, and the transcript of what they elect."""

from collections import Counter
from collections.abc import Sequence

from rowledger.agents.claims import Claim
from rowledger.agents.questions import Question
from rowledger.agents.transcript import Step, Transcript
from rowledger.agents.validator import Validator
from rowledger.llm.calls import Call, CallError
from rowledger.matching.verifier import Verifier


class Ballot:
    """One invoice's part in one conversation. `approved` is what the second model has passed."""

    def __init__(self, question: Question) -> None:
        self.question, self.validator = question, Validator(question)
        self.steps: list[Step] = []
        self.approved: dict[int, Claim] = {}
        self.is_done = False


class Poll:
    def __init__(self, question: Question) -> None:
        self.question = question
        self._ballots: list[Ballot] = []
        self._error: CallError | None = None

    def add(self, ballot: Ballot, error: CallError | None) -> None:
        """A conversation that failed over other invoices did not fail for one that was done."""
        self._ballots.append(ballot)
        if error and not ballot.is_done:
            self._error = error

    def transcript(self, calls: Sequence[Call], seconds: float) -> Transcript:
        validators, error = [each.validator for each in self._ballots], self._error
        answers = _elect(self.question, [each.sound for each in validators])
        said = Counter(insight for each in validators for insight in each.insights())
        return Transcript(
            document_id=self.question.document.invoice.document_id,
            asked=self.question.asked,
            answers={line: claim.rows for line, claim in answers.items()},
            shares={line: claim.parts for line, claim in answers.items() if claim.parts},
            insights=tuple(each for each, count in said.items() if 2 * count > len(validators)),
            refused={line: rows for each in validators for line, rows in each.refused.items() if line not in answers},
            failure=error and error.failure,
            detail=error.detail if error else "",
            steps=tuple(x.model_copy(update={"vote": at}) for at, own in enumerate(self._ballots) for x in own.steps),
            calls=tuple(calls),
            seconds=seconds,
        )


def _elect(question: Question, ballots: Sequence[dict[int, Claim]]) -> dict[int, Claim]:
    """The links that more than half of the ballots hold, for each line whose elected rows still add up."""
    if len(ballots) == 1:
        return ballots[0]
    verifier, elected = Verifier(question.document), {}
    for line in question.asked:
        given = [ballot[line] for ballot in ballots if line in ballot]
        # Shares stand or fall together, so a line with some needs a majority for all its rows.
        alike = [
            claim for claim in given if claim.parts and 2 * sum(x.keys == claim.keys for x in given) > len(ballots)
        ]
        if alike:
            elected[line] = alike[0]
            continue
        votes = Counter(row for claim in given for row in claim.rows)
        rows = tuple(sorted(row for row, count in votes.items() if 2 * count > len(ballots)))
        if verifier.verify(line, rows) if rows else 2 * given.count(Claim()) > len(ballots):
            elected[line] = Claim(rows)
    return elected
