"""Source files to their copies in the archive."""

from collections.abc import Iterable

from resources.archive import BLOCK_BYTES, Archive, compressed
from resources.inputs import Part
from resources.run import Run
from resources.steps.listing import SourceFile, source_files


def archive_sources(run: Run) -> dict[str, int]:
    """Copy the files that have records, and drop the copies that no kept release and no decision refers to."""
    archive = Archive(run.store)
    holders = {sha256: set(tenants) for sha256, tenants in run.database.rows("review/file_tenants")}
    kept, owners, added = archive.hashes(), archive.owners(), 0
    for file in source_files(run, "input"):
        if (sha256 := file.sha256) and sha256 in holders:
            if not holders[sha256] <= owners.get(sha256, set()) or sha256 not in owners:
                archive.set_owners(sha256, holders[sha256] | owners.get(sha256, set()))
            if sha256 not in kept:
                with run.folder.open(file.path) as stream:
                    added += archive.add(sha256, stream, _members(run, file))
                kept.add(sha256)
    if unused := kept - holders.keys():
        from resources.review_files import decision_log

        unused -= {each for entry in decision_log(run.store).read() for each in entry.evidence}
    for number in run.store.release_numbers():
        if unused:
            with run.open_release(number) as database:
                unused -= {sha256 for (sha256,) in database.rows("SELECT sha256 FROM internal.source_files")}
    archive.discard(unused)
    return {"dagster/row_count": len(archive.hashes()), "files_added": added, "files_dropped": len(unused)}


def _members(run: Run, file: SourceFile) -> Iterable[bytes]:
    """A large file's blocks as the workers compress them, where those can read it themselves."""
    if file.byte_count <= 2 * BLOCK_BYTES or not (run.folder.is_local(file.path) and run.executor.shared_folder):
        return ()
    spans = ((offset, BLOCK_BYTES) for offset in range(0, file.byte_count, BLOCK_BYTES))
    return run.executor.map(_compress, run.folder.parts(file.path, spans, for_this_machine=True))


def _compress(block: Part) -> bytes:
    return compressed(block())
