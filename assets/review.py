"""What reviewers decided, and the evidence that they look at."""

import dagster as dg

from assets.metadata import describe
from resources.decisions import archive_sources, load_answers
from resources.run import Run

GROUP = "review"


@dg.asset(deps=["journal_lines"], group_name=GROUP)
def review_decisions(run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """The answers from `rowledger review` whose invoice has not changed since. They win over every method."""
    counts = load_answers(run)
    return dg.MaterializeResult(metadata=describe(run.database, "work.decided", **counts))


@dg.asset(deps=["invoices"], group_name=GROUP)
def archived_files(run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """A copy of each source file under its SHA-256, kept while a release or a decision refers to it."""
    return dg.MaterializeResult(metadata=archive_sources(run))
