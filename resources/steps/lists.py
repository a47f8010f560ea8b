"""The files of `master/` to each tenant's lists."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from resources.database import Database
from resources.packing import COMPANY_LIST, Inserts
from resources.run import Run
from resources.steps.listing import source_files
from resources.steps.tenants import tenants_knowing
from rowledger.core.cache import fingerprint
from rowledger.core.records import CompanyList, RejectedInput
from rowledger.readers.tenants import Tenants

ListsOf = Callable[[str], list[CompanyList]]


def read_company_lists(run: Run) -> None:
    """Lists are small, and whose they are depends on the other files, so all are read each time."""
    from rowledger.readers.lists import read_lists

    database, inserts = run.database, Inserts()
    files = [*source_files(run, "list"), *source_files(run, "chart")]
    before = database.rows("SELECT packed FROM work.company_lists")
    tenants = tenants_knowing(run) if files else Tenants((), "")
    lists: list[CompanyList] = []
    for file in files:
        found: list[CompanyList | RejectedInput]
        if file.sha256:
            with run.folder.open(file.path) as stream:
                if file.kind == "list":
                    found = list(read_lists(file.name, stream, run.settings.reading))
                else:
                    from resources.charts import Charts

                    chart = Charts(run.store).get(file.sha256, stream, may_read=run.settings.reading.charts)
                    found = [chart.as_list(file.name)] if chart else []
        elif file.kind == "chart" and not run.settings.reading.charts:
            continue
        else:
            found = [RejectedInput(source_file=file.name, reason="cannot be read: permission denied")]
        for each in found:
            if isinstance(each, RejectedInput):
                inserts.add("internal.rejected_inputs", step="lists", **vars(each))
                continue
            for tenant_id in tenants.of_list(file.name, each.tenant_id):
                lists.append(each.model_copy(update={"tenant_id": tenant_id}))
                packed = COMPANY_LIST.pack(lists[-1])
                own = {"tenant_id": tenant_id, "fingerprint": fingerprint(lists[-1])}
                inserts.add("work.company_lists", **own, position=len(lists), packed=packed)
                outline = {"name": each.source_file, "header": each.header, "record_count": len(each.records)}
                inserts.add("internal.company_lists", **own, source_file=file.name, **outline)
    # After the company's own, whose cells win.
    for position, each in enumerate(_researched(run), len(lists) + 1):
        own = {"tenant_id": each.tenant_id, "fingerprint": fingerprint(each)}
        inserts.add("work.company_lists", **own, position=position, packed=COMPANY_LIST.pack(each))
    moves = list(_moves([COMPANY_LIST.unpack(packed) for (packed,) in before], lists))
    with database.transaction():
        database.execute("steps/forget_lists", moves=to_json(moves).decode())
        database.insert(inserts)


def _researched(run: Run) -> list[CompanyList]:
    if not run.store.research_dir.exists():
        return []
    from resources.research_folder import accepted_lists

    return accepted_lists(run.store)


def load_lists(database: Database, tenant_id: str) -> list[CompanyList]:
    """A tenant's own, and those of every tenant."""
    rows = database.rows(
        "SELECT packed FROM work.company_lists WHERE tenant_id IN ('', $tenant_id) ORDER BY position",
        tenant_id=tenant_id,
    )
    return [COMPANY_LIST.unpack(packed) for (packed,) in rows]


def lists_by_tenant(database: Database) -> ListsOf:
    """`load_lists` for a step that goes through many tenants: those without lists of their own cost no query."""
    owners = {tenant_id for (tenant_id,) in database.rows("SELECT DISTINCT tenant_id FROM work.company_lists")}
    shared = load_lists(database, "") if "" in owners else []
    return lambda tenant_id: load_lists(database, tenant_id) if tenant_id in owners else shared


def _moves(before: Sequence[CompanyList], now: Sequence[CompanyList]) -> Iterator[dict[str, Any]]:
    def places(lists: Sequence[CompanyList]) -> dict[tuple[str, str, tuple[str, ...]], int]:
        return {
            (each.tenant_id, each.source_file, record): number
            for each in lists
            for record, number in zip(each.records, each.line_numbers, strict=False)
        }

    new = places(now)
    for record, number in places(before).items():
        if new.get(record, number) != number:
            yield {"tenant_id": record[0], "source_file": record[1], "before": number, "now": new[record]}
