"""The working database to a release. A release is built aside, renamed into place, and only then made current."""

import shutil
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_json

from resources.code_keys import step_key
from resources.database import Database, literal, sql, sql_names
from resources.executor import Executor
from resources.run import Run
from resources.steps.drafting import Table, begin_draft, digests_of, draft_dir, extended_draft, published_tables
from resources.steps.integrity import INTEGRITY_CHECKS
from resources.steps.scope import recorded_settings
from resources.store import COVERAGE, DATASET, FORMAT_VERSION, MANIFEST, Release
from rowledger.core.cache import fingerprint
from rowledger.core.errors import InputError, RowledgerError
from rowledger.core.files import remove, replacing

_MAKERS = (
    "resources.steps.reading.read_files",
    "resources.steps.pairing.pair_tenants",
    "resources.steps.labelling.label_documents",
)


def require_documents(run: Run) -> None:
    """Stop before an input that has lost its invoices or its journals can empty the store."""
    if run.database.count("internal.journal_lines"):
        return
    [counts] = run.database.records("queries/counts")
    message = (
        f"no journal line in {run.folder.location} has an invoice, so nothing was published "
        f"(invoices: {counts['invoices']:,}, unpaired vouchers: {counts['unpaired_vouchers']:,}, "
        f"inputs set aside: {counts['rejected_inputs']:,})"
    )
    for source_file, line_number, reason in run.database.rows("queries/first_rejections", count=1):
        message += f"; {source_file}{f', line {line_number}' if line_number else ''}: {reason}"
    raise InputError(message)


def publish(run: Run, executor: Executor, run_id: str) -> Release:
    """Make the working data the current release. Data that a kept release already holds is not written again."""
    store, database = run.store, run.database
    # A blocking check guards only the run that it is part of, and this asset can be materialized alone.
    require_documents(run)
    unchecked = [check for check in INTEGRITY_CHECKS if check.__name__ not in run.passed_checks]
    if failed := [check.__name__ for check in unchecked if check(run, executor)]:
        raise RowledgerError(f"nothing was published, as these checks fail: {', '.join(failed)}")
    run.progress.start("Publishing", 1)
    drafted, run.drafted = run.drafted, {}
    tables = [each for each in published_tables(database) if each.name not in drafted]
    digests = sorted((drafted | digests_of(database, tables)).items())
    settings = recorded_settings(run)
    made_by, code = version("rowledger"), step_key(run.store, *_MAKERS, publish)
    content = fingerprint(digests, settings, made_by, code, [sql(name) for name in sql_names("views")])
    alike = (each for each in reversed(store.releases()) if each.content_fingerprint == content)
    release = next((each for each in alike if store.is_intact(each.number)), None)
    if release is None:
        release = Release(
            number=max(store.release_numbers(), default=0) + 1,
            format_version=FORMAT_VERSION,
            published_at=datetime.now(UTC).isoformat(timespec="seconds"),
            content_fingerprint=content,
            input_fingerprint=database.rows(
                "SELECT md5(sum(md5_number_lower(concat(sha256, source_file)))::VARCHAR) FROM internal.source_files"
            )[0][0],
            rowledger_version=made_by,
            code_version=code,
            run_id=run_id,
            settings=settings,
            counts=database.records("queries/counts")[0],
            scores=database.records("queries/scores"),
        )
        with replacing(store.release_dir(release.number)) as folder:
            folder.mkdir(parents=True)
            if not drafted:
                begin_draft(database, draft_dir(store))
            _write(database, folder, release, tables, draft_dir(store))
            store.seal(folder)
    run.remember_overrides()
    store.make_current(release.number)
    store.prune(run.settings.releases.keep, {release.number, (run.previous or release).number})
    run.progress.advance(1)
    return release


def _write(database: Database, folder: Path, release: Release, tables: list[Table], draft_folder: Path) -> None:
    """`tables` are those that the draft lacks."""
    (folder / MANIFEST).write_text(release.to_json(), encoding="utf-8")
    with extended_draft(database, draft_folder, tables) as draft, draft.transaction():
        draft.execute("steps/describe_release", manifest=to_json(asdict(release)).decode())
        draft.create_views()
        comments = [
            f'COMMENT ON COLUMN "{view}"."{name}" IS {literal(comment)}'
            for view, name in draft.rows("queries/view_columns")
            if (comment := database.meaning(view, name))
        ]
        draft.connection.execute(";".join(comments))
    for name in (COVERAGE, DATASET):
        shutil.move(draft_folder / name, folder / name)
    remove(draft_folder)
