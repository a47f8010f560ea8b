"""One configuration run once over the chosen invoices."""

import time
from collections.abc import Callable, Iterator, Sequence

from pydantic import Field

from rowledger.agents.bundles import Bundle
from rowledger.agents.consultation import Consultation
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.prompts import Prompt, load_prompt
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.transcript import Transcript
from rowledger.agents.turns import consult, rehearse
from rowledger.core.records import Record
from rowledger.evaluation.experiments.cases import Cases, Key
from rowledger.evaluation.experiments.grid import Configuration
from rowledger.labelling import label_tenant
from rowledger.llm.calls import Call, Failure
from rowledger.results import Labelled


class Outcome(Record):
    """An invoice's result, and all that the model said on the way."""

    labelled: Labelled
    transcript: Transcript | None = None

    @property
    def key(self) -> Key:
        return self.labelled.tenant_id, self.labelled.document_id


class Trial(Record):
    """The raw output. It holds nothing of the gold, so it can be scored against a corrected one."""

    configuration: Configuration
    repeat: int
    solver_seconds: float
    model_seconds: float = 0.0
    assess_seconds: float = 0.0
    """Only in stored trials of version 0.1. Assessing now takes turns with asking, and counts as the model's time."""
    outcomes: tuple[Outcome, ...]
    exams: tuple[Transcript, ...] = ()
    records: dict[str, TrackRecord] = Field(default_factory=dict)
    links_gained: int | None = None
    """Accepted links, less the solver's."""

    @property
    def transcripts(self) -> list[Transcript]:
        return [*self.exams, *(each.transcript for each in self.outcomes if each.transcript)]

    @property
    def calls(self) -> list[Call]:
        return [call for each in self.transcripts for call in each.calls]

    @property
    def failures(self) -> list[Failure]:
        return [each.failure for each in self.transcripts if each.failure]


def sample_of(repeat: int) -> str:
    """Each repeat has replies of its own in the cache, or all would agree."""
    return f"trial {repeat}"


class Solved:
    """The solver's results, from which every method starts, as it does in a run."""

    def __init__(self, cases: Cases, keys: Sequence[Key], threshold: float) -> None:
        self._keys, self._threshold, started = keys, threshold, time.monotonic()
        self._tenants, self._lists = {}, cases.lists
        for tenant_id, documents in cases.tenants(keys).items():
            found = label_tenant(documents, threshold=threshold, lists=cases.lists.get(tenant_id, ()))
            self._tenants[tenant_id] = list(zip(documents, found.labelled, strict=True))
        every = (pair for pairs in self._tenants.values() for pair in pairs)
        self._pairs = {(own.tenant_id, own.document_id): (document, own) for document, own in every}
        # The other invoices are solved only to teach, so the chosen ones bear just their share of the time.
        self._seconds = (time.monotonic() - started) * len(keys) / len(self._pairs)

    def requests(self, method: Method, options: ModelOptions) -> Iterator[Bundle]:
        """The most that a trial would ask."""
        prompt = load_prompt(options.prompt)
        return rehearse(list(self._consultations(method, prompt).values()), {}, options.most_invoices(method, prompt))

    def trial(
        self,
        configuration: Configuration,
        repeat: int,
        labeller: ModelLabeller | None,
        advance: Callable[[int], object] = lambda count: None,
    ) -> Trial:
        """With no labeller, the solver's own."""
        if labeller is None:
            outcomes = tuple(Outcome(labelled=self._pairs[key][1]) for key in self._keys)
            return Trial(
                configuration=configuration,
                repeat=repeat,
                solver_seconds=self._seconds,
                outcomes=outcomes,
                links_gained=0,
            )
        started, tenants = time.monotonic(), self._consultations(labeller.method, labeller.prompt)
        records: dict[str, TrackRecord] = {}
        consult(labeller, list(tenants.values()), records, sample_of(repeat), advance)
        return Trial(
            configuration=configuration,
            repeat=repeat,
            solver_seconds=self._seconds,
            model_seconds=time.monotonic() - started,
            outcomes=tuple(
                Outcome(labelled=tenants[tenant_id].results[key], transcript=tenants[tenant_id].transcripts.get(key))
                for tenant_id, key in self._keys
            ),
            exams=tuple(transcript for each in tenants.values() for transcript in each.exam_transcripts),
            records=records,
            links_gained=sum(tenants[tenant_id].gained(key) for tenant_id, key in self._keys),
        )

    def _consultations(self, method: Method, prompt: Prompt) -> dict[str, Consultation]:
        # In a run the solver stands in for a model that fails. Here that would give the model the solver's score.
        return {
            tenant_id: Consultation(
                tenant_id,
                solved,
                [key for its, key in self._keys if its == tenant_id],
                method,
                prompt,
                self._threshold,
                lists=self._lists.get(tenant_id, ()),
                has_fallback=False,
            )
            for tenant_id, solved in self._tenants.items()
        }
