"""From the input folder to invoices, journal lines and rows."""

from collections.abc import Iterator

import dagster as dg

from assets.metadata import GROUP, describe
from resources.executor import Executor
from resources.run import Run
from resources.steps.pairing import pair_tenants
from resources.steps.publishing import require_documents
from resources.steps.reading import list_files, read_files
from resources.steps.rows import read_rows


@dg.asset(group_name=GROUP)
def source_files(run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One record for each file of the input folder, with its SHA-256."""
    hashed = list_files(run)
    return dg.MaterializeResult(metadata=describe(run.database, "source_files", files_hashed=hashed))


_BOOKS = {
    "invoices": (["source_files"], "One record for each invoice, counted once however often it was delivered."),
    "voucher_pairs": (
        ["invoices"],
        "One record for each voucher and its invoice. The rest are in `unpaired_vouchers` and `unpaired_invoices`.",
    ),
    "journal_lines": (["voucher_pairs"], "One record for each journal line that has an invoice."),
    "rejected_inputs": (["source_files"], "One record for each file or record that was set aside, with the cause."),
}


@dg.multi_asset(
    specs=[dg.AssetSpec(name, deps=deps, description=text, group_name=GROUP) for name, (deps, text) in _BOOKS.items()]
)
def read_books(
    run: dg.ResourceParam[Run], executor: dg.ResourceParam[Executor]
) -> Iterator[dg.MaterializeResult[None]]:
    """Reads the files that changed, and pairs the tenants that they touch."""
    work = {"files_read": read_files(run, executor), "tenants_paired": pair_tenants(run, executor)}
    require_documents(run)
    for name in _BOOKS:
        yield dg.MaterializeResult(asset_key=name, metadata=describe(run.database, name) | work)


@dg.asset(deps=["invoices"], group_name=GROUP)
def invoice_rows(run: dg.ResourceParam[Run], executor: dg.ResourceParam[Executor]) -> dg.MaterializeResult[None]:
    """One record for each printed row, with its role (item, subtotal, tax and so on), amount and tax rate."""
    count = read_rows(run, executor)
    return dg.MaterializeResult(metadata=describe(run.database, "invoice_rows", invoices_read=count))
