"""Removes a tenant from everything in a store. Each step can be repeated, so an erasure cut short is run again."""

import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import duckdb
from pydantic_core import to_json

from resources.archive import Archive
from resources.database import Database, literal
from resources.paths import make_work_dir
from resources.research_folder import research_folder
from resources.review_files import decision_log
from resources.settings import load_settings
from resources.store import COVERAGE, DATASET, MANIFEST, Release, Store
from resources.suggesters import Suggesters
from resources.traces import mention, suspect_files
from resources.training_sets import training_dir, write_training_sets
from rowledger.core.cache import fingerprint
from rowledger.core.errors import RowledgerError
from rowledger.core.files import remove, replacing
from rowledger.core.text import composed

_CACHES = ("paper", "models")


def require_tenant(store: Store, name: str) -> list[str]:
    """The ids that spell the name, in NFC or NFD. A misspelt one must not pass for an erasure, nor cost the caches."""
    if not store.settings_file.exists():
        raise RowledgerError(f"{store.path} is no store")
    known = _tenants_outside_releases(store)
    for number in store.release_numbers():
        with store.open_release(number) as database:
            known.update(tenant_id for (tenant_id,) in database.rows("review/tenants"))
    if found := sorted(each for each in known if composed(each) == composed(name)):
        return found
    if suspect_files(store, name)[0]:
        return [name]
    raise RowledgerError(f"{store.path} has no tenant {name!r}")


def _tenants_outside_releases(store: Store) -> set[str]:
    archived = {tenant for tenants in Archive(store).owners().values() for tenant in tenants}
    archived |= {each.vendor.tenant_id for each in research_folder(store).dossiers()} - {""}
    return archived | {entry.tenant_id for entry in decision_log(store).read()} | Suggesters(store).index().keys()


def erase_tenant(store: Store, tenant_id: str) -> list[str]:
    """Gives the names of the input files that its records came from."""
    settings, archive, suggesters = load_settings(store.settings_file), Archive(store), Suggesters(store)
    with store.locked(), store.locked(name="research"):
        # These are kept by content or by run, not by tenant, and a run makes them again.
        for folder in (store.work_dir, store.cache_dir, store.charts_dir, store.experiments_dir, store.dagster_home):
            _empty(folder)
        remove(training_dir(store))
        if elsewhere := settings.reading.paper.cache_dir:
            _clear_paper_cache(store.path / elsewhere)
        for leftover in [*store.path.glob(".*.draft"), *store.releases_dir.glob(".*")]:
            remove(leftover)
        # First, since the releases that point to these files are about to forget them.
        naming, packed = suspect_files(store, tenant_id)
        owners = archive.owners()
        for sha256 in naming:
            owners[sha256] = owners.get(sha256, set()) | {tenant_id}
            archive.set_owners(sha256, owners[sha256])
        archive.discard(sha256 for sha256 in packed if tenant_id not in owners.get(sha256, ()))
        hashes = {sha256 for sha256, tenants in owners.items() if tenant_id in tenants}
        current, files = store.current_number(), set()
        for release in store.releases():
            files |= _rewrite(store, release, tenant_id, sorted(hashes))
        if current is not None:
            store.make_current(current)  # It may be a copy, where a backup tool followed the link.
            write_training_sets(store, settings.training)
        suggesters.keep_only({name: entry for name, entry in suggesters.index().items() if name != tenant_id})
        decision_log(store).erase(tenant_id)
        research_folder(store).erase(tenant_id)
        archive.discard(hashes)
        _empty(store.work_dir)
    return sorted(files)


def _empty(folder: Path) -> None:
    """It may be a link to another disk, or hold one; removing only the link would leave the data."""
    if folder.is_dir():
        for each in folder.iterdir():
            if each.is_symlink() and each.name in _CACHES:
                _empty(each)
            else:
                remove(each)


def _clear_paper_cache(folder: Path) -> None:
    """A folder of the user's choice may hold other things, so only what is named by a hash goes."""
    for each in [*folder.glob("*.json"), *folder.glob("??/*.json*"), *folder.glob("vision/*")]:
        if re.fullmatch(r"\.?[0-9a-f]{64}(\.json(\.[0-9a-f]{32})?)?", each.name):
            remove(each)


def _without(settings: dict[str, Any], tenant_id: str) -> dict[str, Any]:
    kept = dict(settings)
    if "exceptions" in kept:
        kept["exceptions"] = [each for each in kept["exceptions"] if each["tenant_id"] != tenant_id]
    if kept["reading"].get("tenant") == tenant_id:
        kept["reading"] = kept["reading"] | {"tenant": ""}
    return kept


def _rewrite(store: Store, release: Release, tenant_id: str, hashes: list[str]) -> set[str]:
    """Copy what stays into a new file, since rows that are only deleted stay readable in the old one."""
    folder, scratch = store.release_dir(release.number), store.work_dir / "erasing"
    make_work_dir(store.work_dir)
    remove(scratch)
    scratch.mkdir(parents=True)
    with duckdb.connect(config={"temp_directory": str(scratch)}) as connection:
        database = Database(connection)
        database.attach(Path(shutil.copyfile(folder / DATASET, scratch / DATASET)), "labels")
        database.use_release()
        names = database.rows("SELECT source_file FROM internal.source_files")
        named = [name for (name,) in names if re.search(mention(tenant_id), composed(name))]
        found = database.rows(
            "review/erase_files",
            tenant_id=tenant_id,
            hashes=hashes,
            named=named,
            archived=list(Archive(store).hashes()),
        )
        files = {name for (name,) in found}
        for (table,) in database.rows("review/tenant_tables"):
            connection.execute(f"DELETE FROM internal.{table} WHERE tenant_id = ?", [tenant_id])
        release = replace(
            release,
            content_fingerprint=fingerprint(release.content_fingerprint, "erased"),
            settings=_without(release.settings, tenant_id),
            counts=database.records("queries/counts")[0],
            scores=database.records("queries/scores"),
        )
        comments = database.rows("review/column_comments")
        connection.execute("DROP VIEW release; DROP TABLE internal.release")
        database.execute("steps/describe_release", manifest=to_json(asdict(release)).decode())
        with replacing(folder / COVERAGE) as draft:
            database.write_coverage(draft)
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(release.to_json(), encoding="utf-8")
        with replacing(folder / DATASET) as draft:
            database.attach(scratch / "new.duckdb", "new")
            connection.execute("COPY FROM DATABASE labels TO new; USE new")
            connection.execute(";".join(f'COMMENT ON COLUMN "{v}"."{c}" IS {literal(text)}' for v, c, text in comments))
            connection.execute("USE labels; DETACH new")
            shutil.move(scratch / "new.duckdb", draft)
            remove(folder / f"{DATASET}.wal")
    store.seal(folder)
    return files
