"""The steps from files to a release, and what each reads from.

They share one database, so a step that is asked for alone first catches up those before it that are behind.
A step whose inputs are as they were is passed over, and its code is imported only when it has work.
"""

import json
import uuid
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from resources.choice import Choice
from resources.code_keys import source_digest
from resources.inputs import FileChangedError
from resources.run import Finished, Run
from resources.steps import bases
from resources.steps.archiving import archive_sources
from resources.steps.evaluation import compare_with_gold, load_gold
from resources.steps.listing import list_files
from resources.steps.publishing import publish, require_documents
from resources.steps.rows import read_rows
from resources.steps.scope import label_chosen
from rowledger.core.cache import fingerprint

Figures = dict[str, Any]

_LISTINGS = 3
_WORK_DONE = {
    "files_read", "tenants_paired", "invoices_read", "documents_solved", "tenants_tested", "documents_estimated"
}  # fmt: skip
"""The figures that are 0 for a step that is passed over."""


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    assets: tuple[str, ...]
    work: Callable[[Run], Figures]
    after: tuple["Step", ...] = ()
    sections: tuple[str, ...] = ()
    """Of the settings: those that shape what it writes."""
    basis: Callable[[Run], object] = lambda run: None
    """All else that it reads, besides the tables of the steps before it. None if it has to run anyway."""

    @property
    def name(self) -> str:
        return self.assets[0]

    def upstream(self) -> list["Step"]:
        """Each after those that it reads from."""
        return list(dict.fromkeys(each for step in self.after for each in (*step.upstream(), step)))


def _read_books(run: Run) -> Figures:
    from resources.steps.pairing import pair_tenants
    from resources.steps.reading import read_files

    figures = {"files_read": read_files(run, run.executor), "tenants_paired": pair_tenants(run, run.executor)}
    require_documents(run)
    return figures


def _load_gold(run: Run) -> Figures:
    load_gold(run)
    return {}


def _load_answers(run: Run) -> Figures:
    from resources.decisions import load_answers

    return load_answers(run)


def _back_test(run: Run) -> Figures:
    from resources.steps.back_test import back_test_tenants

    return {"tenants_tested": back_test_tenants(run, run.executor)}


def _score(run: Run) -> Figures:
    from resources.decisions import score_reviews
    from resources.steps.estimating import estimate_tenants

    compare_with_gold(run)
    score_reviews(run)
    count = estimate_tenants(run, run.executor)
    run.database.execute("steps/keep_scores")
    return {"documents_estimated": count}


LISTING = Step(("source_files",), list_files, sections=("input", "reading"))
BOOKS = Step(
    ("invoices", "voucher_pairs", "journal_lines", "company_lists", "rejected_inputs"),
    _read_books,
    (LISTING,),
    ("reading",),
    bases.of_books,
)
ROWS = Step(
    ("invoice_rows",), lambda run: {"invoices_read": read_rows(run, run.executor)}, (BOOKS,), basis=bases.nothing_else
)
DECISIONS = Step(("review_decisions",), _load_answers, (ROWS,), basis=bases.of_decisions)
ARCHIVE = Step(("archived_files",), archive_sources, (BOOKS,))
GOLD = Step(("gold_labels",), _load_gold, (LISTING,), basis=bases.of_gold)
LABELLING = Step(
    ("row_links", "line_results", "learned_facts"),
    label_chosen,
    (ROWS, DECISIONS),
    ("labelling", "models"),
    bases.of_labelling,
)
BACK_TEST = Step(("back_test",), _back_test, (LABELLING,), ("checks",), bases.nothing_else)
SCORES = Step(("scores",), _score, (BACK_TEST, GOLD), basis=bases.of_decisions)
RELEASE = Step(("labels",), lambda run: {"release": publish(run, run.executor, run.id).number}, (SCORES, ARCHIVE))
_STEPS = (*RELEASE.upstream(), RELEASE)


def take(run: Run, step: Step, selected: Set[str] = frozenset()) -> Figures:
    """Do the step, once in a run, and give its figures.

    `selected` names the run's assets. Those before the step go first, as Dagster orders only direct neighbours.
    """
    for _ in range(_LISTINGS - 1):
        try:
            return _take(run, step, selected)
        except FileChangedError as error:
            run.progress.note(f"{error}; the folder is listed again.")
            _forget(run, LISTING)
    return _take(run, step, selected)


def _take(run: Run, step: Step, selected: Set[str]) -> Figures:
    selected = {*selected, step.name, *[LABELLING.name] * run.is_full}
    with as_labelled(run):
        keeps_links = LABELLING in step.upstream() and not _first_due(run, LABELLING, selected)
    with as_labelled(run) if keeps_links else nullcontext():
        while due := _first_due(run, step, selected):
            if selected.isdisjoint(due.assets):
                run.progress.tell(f"Bringing {', '.join(due.assets)} up to date first.")
            _do(run, due)
    return _figures(run, step)


def _first_due(run: Run, step: Step, selected: Set[str]) -> Step | None:
    """Of the step and those that it reads from."""

    def is_due(each: Step) -> bool:
        if not (last := run.finished.get(each.name)):
            return True
        return last.run_id != run.id and (last.key != _key(run, each) or not selected.isdisjoint(each.assets))

    return next(filter(is_due, (*step.upstream(), step)), None)


def version(run: Run, step: Step) -> str:
    """Changes whenever the step may have written its tables."""
    return str(run.notes.get(f"version of {step.name}", ()) or uuid.uuid4())


def has_published(run: Run, number: int) -> bool:
    """Whether this run made that release current, so that the working data is the same."""
    last = run.finished.get(RELEASE.name)
    return last is not None and last.run_id == run.id and _figures(run, RELEASE)["release"] == number


def require(run: Run, step: Step) -> Figures:
    """For a check, which judges a step's tables as they are, unless the step was left undone."""
    if step.name not in run.finished:
        take(run, step)
    return _figures(run, step)


@contextmanager
def as_labelled(run: Run) -> Iterator[None]:
    """Links that an earlier run made with its own method or threshold are scored and published as what they are."""
    own = run.choice
    if own == Choice() and (found := run.finished.get(LABELLING.name)):
        run.choose(Choice.model_validate_json(found.choice))
    try:
        yield
    finally:
        run.choose(own)


def _do(run: Run, step: Step) -> None:
    _forget(run, step)
    figures = _work_unless_done(run, step)
    finished = Finished(_key(run, step), run.id, run.choice.model_dump_json(), json.dumps(figures))
    run.database.execute(
        "INSERT INTO work.finished_steps VALUES ($step, $key, $run_id, $choice, $figures)",
        step=step.name,
        **finished._asdict(),
    )
    run.finished[step.name] = finished


def _work_unless_done(run: Run, step: Step) -> Figures:
    own = step.basis(run)
    # The listing is always made anew, so the steps that read it name their files in their basis.
    basis = _key(run, step), own, [version(run, each) for each in step.after if each is not LISTING]
    if own is not None and (kept := run.notes.get(step.name, (basis, version(run, step)))) is not None:
        return {name: 0 if name in _WORK_DONE else figure for name, figure in kept.items()}
    run.notes.put(f"version of {step.name}", (), str(uuid.uuid4()))
    run.notes.save()
    if step is LABELLING or step in LABELLING.upstream():
        run.passed_checks.clear()
        run.drafted.clear()
        run.keyed_with = None
    figures = step.work(run)
    if own is not None:
        run.notes.put(step.name, (basis, version(run, step)), figures)
    return figures


def _figures(run: Run, step: Step) -> Figures:
    figures: Figures = json.loads(run.finished[step.name].figures)
    return figures


def _forget(run: Run, step: Step) -> None:
    outdated = [each.name for each in _STEPS if each is step or step in each.upstream()]
    if outdated := [name for name in outdated if run.finished.pop(name, None)]:
        run.database.execute("DELETE FROM work.finished_steps WHERE list_contains($steps, step)", steps=outdated)


def _key(run: Run, step: Step) -> str:
    own = {BOOKS: run.choice.tenants, LABELLING: run.choice}.get(step)
    return fingerprint(source_digest(), own, [getattr(run.settings, name) for name in step.sections])
