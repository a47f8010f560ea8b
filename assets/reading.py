"""From the input folder to invoices, journal lines and rows."""

from collections.abc import Iterator

import dagster as dg

from assets.making import make, result
from assets.metadata import GROUP
from resources.run import Run
from resources.steps import order


@dg.asset(group_name=GROUP)
def source_files(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One record for each file of the input folder, with its SHA-256."""
    return result(run, order.LISTING, "source_files", make(context, run, order.LISTING))


_BOOKS = {
    "invoices": (["source_files"], "One record for each invoice, counted once however often it was delivered."),
    "voucher_pairs": (
        ["invoices"],
        "One record for each voucher and its invoice. The rest are in `unpaired_vouchers` and `unpaired_invoices`.",
    ),
    "journal_lines": (["voucher_pairs"], "One record for each journal line that has an invoice."),
    "company_lists": (
        ["source_files"],
        "One record for each list in `master/`, such as of staff, phones or vehicles, and its tenant.",
    ),
    "rejected_inputs": (["source_files"], "One record for each file or record that was set aside, with the cause."),
}


@dg.multi_asset(
    specs=[
        dg.AssetSpec(name, deps=deps, description=text, group_name=GROUP, skippable=True)
        for name, (deps, text) in _BOOKS.items()
    ],
    can_subset=True,
)
def read_books(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> Iterator[dg.MaterializeResult[None]]:
    """Reads the files that changed, and pairs the tenants that they touch."""
    figures = make(context, run, order.BOOKS)
    for name in _BOOKS:
        if dg.AssetKey(name) in context.selected_asset_keys:
            yield result(run, order.BOOKS, name, figures, key=name)


@dg.asset(deps=["invoices"], group_name=GROUP)
def invoice_rows(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One record for each printed row, with its role (item, subtotal, tax and so on), amount and tax rate."""
    return result(run, order.ROWS, "invoice_rows", make(context, run, order.ROWS))
