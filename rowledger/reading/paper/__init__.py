"""PDFs, scans, faxes and photos to invoices whose amounts are proven or flagged."""

from rowledger.errors import InputError
from rowledger.reading.paper.files import MAX_BYTES, is_paper, page_image
from rowledger.reading.paper.options import PaperOptions
from rowledger.records import Invoice

__all__ = ["PaperOptions", "is_paper", "page_image", "read_paper"]


def read_paper(name: str, data: bytes, options: PaperOptions | None = None, *, tenant: str = "") -> list[Invoice]:
    """The invoices in a PDF or an image. Raises InputError, with the cause, for a file that cannot be read."""
    # Imported here because the readers' settings hold PaperOptions, and these steps use the readers.
    from rowledger.reading.paper.cache import cached_outcome

    if len(data) > MAX_BYTES:
        raise InputError(f"the file is too large: over {MAX_BYTES // 2**20} MB")
    outcome = cached_outcome(data, options or PaperOptions())
    if outcome.error:
        raise InputError(outcome.error)
    return [invoice.model_copy(update={"source_file": name, "tenant_id": tenant}) for invoice in outcome.invoices]
