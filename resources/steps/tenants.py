"""Whose the records are that name no tenant."""

from collections.abc import Sequence

from pydantic_core import to_json

from resources.packing import Inserts
from resources.paging import Row, in_parts, paged
from resources.run import Run
from rowledger.core.errors import InputError
from rowledger.readers.tenants import Tenants

_RECORDS_AT_ONCE = 16_384


def place_records(run: Run) -> None:
    """Make the temporary view `placed_records`. A tenant depends on the other files, so it is never kept."""

    def place() -> None:
        run.database.execute("steps/find_nameless")
        for part in in_parts(paged(run.database, "nameless"), _RECORDS_AT_ONCE):
            run.database.insert(_placed(run, part))
        run.database.execute("steps/place_records")

    run.database.atomically(place)


def tenants_knowing(run: Run, document_ids: Sequence[str] = ()) -> Tenants:
    """It knows every folder, but of the invoices only these."""
    owners = run.database.rows("steps/invoice_owners", ids=to_json(document_ids).decode())
    return Tenants(owners, run.settings.reading.tenant)


def _placed(run: Run, nameless: list[Row]) -> Inserts:
    inserts, tenants = Inserts(), tenants_knowing(run, [each for _, kind, each in nameless if kind != "invoice"])
    for source_file, kind, document_id in nameless:
        try:
            if kind == "invoice":
                found = {"tenant_id": tenants.of_invoice(source_file, "")}
            else:
                found = {"tenant_id": tenants.of_line(source_file, "", document_id)}
        except InputError as error:
            found = {"fault": str(error)}
        inserts.add("work.record_tenants", source_file=source_file, kind=kind, document_id=document_id, **found)
    return inserts
