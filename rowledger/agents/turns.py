"""Takes consultations to their end together, so that small tenants fill the parallel requests."""

from collections.abc import Callable, Iterator, Sequence

from rowledger.agents.bundles import Bundle
from rowledger.agents.consultation import Consultation
from rowledger.agents.exams import Exam
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.questions import Question
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.transcript import Transcript

_Due = list[tuple[Consultation, Bundle]]


def consult(
    labeller: ModelLabeller,
    consultations: Sequence[Consultation],
    records: dict[str, TrackRecord],
    sample: str = "",
    advance: Callable[[int], object] = lambda count: None,
) -> None:
    """`records` has the tenants that were examined before, and gets the others."""
    memory = labeller.memory(sample)

    def hear(own: Consultation, asked: Question | Exam, transcript: Transcript) -> None:
        own.hear(asked, transcript)
        advance(int(isinstance(asked, Question)))

    for turn in _turns(consultations, records, labeller.most_invoices, Consultation.conclude):
        due: _Due = []
        for own, bundle in turn:
            heard, left = memory.recall(bundle)
            for asked, transcript in heard:
                hear(own, asked, transcript)
            due += [(own, left)] if left else []
        while due:
            requests, due = [(pair, pair[1].sent()) for pair in due], []
            for (own, bundle), transcripts in labeller.ask_all(requests, sample):
                if parts := bundle.smaller(transcripts):
                    due += [(own, part) for part in parts]
                    continue
                for asked, transcript in zip(bundle.asked, bundle.heard(transcripts), strict=True):
                    memory.keep(asked, transcript)
                    hear(own, asked, transcript)
    advance(sum(len(each.ids) - len(each.transcripts) for each in consultations))


def rehearse(consultations: Sequence[Consultation], records: dict[str, TrackRecord], most: int) -> Iterator[Bundle]:
    """What `consult` would send if no exam were failed and no answer carried. It uses the consultations up."""
    for turn in _turns(consultations, records, most, Consultation.end_turn):
        for own, bundle in turn:
            for exam in bundle.exams:
                own.hear(exam, exam.faultless())
            for each in bundle.questions:
                own.hear(each, Transcript(document_id=each.document.invoice.document_id, asked=each.asked))
            yield bundle


def _turns(
    consultations: Sequence[Consultation],
    records: dict[str, TrackRecord],
    most: int,
    conclude: Callable[[Consultation], object],
) -> Iterator[_Due]:
    """Each turn's requests, the most useful first. No answer is weighed until its tenant's exams are over."""
    examined = {x.tenant_id: x for x in reversed(consultations) if x.needs_weight and x.tenant_id not in records}
    while True:
        due = []
        for tenant_id, own in sorted(examined.items()):
            exams, hoped = own.exams_due(most)
            if exams:
                due += [(worth, own, bundle) for worth, bundle in own.due(most, exams, hoped)]
            else:
                records[tenant_id] = examined.pop(tenant_id).record
        for own in (each for each in consultations if each.tenant_id not in examined):
            own.record = records.get(own.tenant_id, own.record)
            conclude(own)
            due += [(worth, own, bundle) for worth, bundle in own.due(most)]
        if not due:
            return
        yield [(own, bundle) for _, own, bundle in sorted(due, key=lambda each: -each[0])]
