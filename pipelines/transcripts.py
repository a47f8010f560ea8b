"""A model's part in a document, as `explain` prints it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipelines.terminal import printable

if TYPE_CHECKING:
    from resources.database import Database


def transcript_lines(database: "Database", tenant_id: str, document_id: str) -> Iterator[str]:
    """Nothing if no model was asked."""
    ids = {"tenant_id": tenant_id, "document_id": document_id}
    for result in database.records(
        "FROM model_results WHERE tenant_id = $tenant_id AND document_id = $document_id", **ids
    ):
        yield ""
        yield printable(
            "Model {model} ({method}): {lines_asked} lines asked, {lines_answered} answered, "
            "{lines_changed} differ from the solver's".format(**result)
        )
        if result["failure"]:
            yield printable("  It failed, so the rest is as the solver had it. {failure}: {detail}".format(**result))
        elif result["detail"]:
            yield printable("  Set aside: {detail}".format(**result))
        steps = database.records(
            "FROM model_steps WHERE tenant_id = $tenant_id AND document_id = $document_id ORDER BY step_idx", **ids
        )
        for step in steps:
            yield f"  {step['step_idx'] + 1}. {step['kind']}" + (
                f", vote {step['vote'] + 1}" if steps[-1]["vote"] else ""
            )
            yield from (f"       {printable(line)}" for line in step["text"].strip().splitlines())
            yield from (f"     > {printable(line)}" for line in step["output"].strip().splitlines())
