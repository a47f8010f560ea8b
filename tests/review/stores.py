"""Books with lines that only a reviewer can settle, and a run without Dagster."""

import json
from decimal import Decimal

from resources import decisions
from resources.executor import open_executor
from resources.run import open_run
from resources.steps import archiving, evaluation, labelling, listing, pairing, publishing, reading, rows
from resources.steps.training import train_suggesters
from resources.store import Store
from resources.training_sets import write_training_sets
from rowledger.core.records import Invoice, RowKey
from rowledger.evaluation.paper.reprint import print_invoice

HEADER = "tenant_id,document_id,journal_idx,account_item_name,section_name,amount,voucher_id,vendor,booked_on\n"
TIE = [("Seat Ito", 5000), ("Seat Abe", 5000), ("Setup", 730)]
TIE_LINES = [("Fees", "North", 5000), ("Fees", "South", 5000), ("Misc", "", 730)]


def bill(document_id, items=TIE, lines=TIE_LINES, *, tenant="a", vendor="Acme", day="2025-01-31", voucher=""):
    """With a `voucher`, the lines name no invoice."""
    printed = [[text, str(amount)] for text, amount in [*items, ("Total", sum(amount for _, amount in items))]]
    invoice = {"document_id": document_id, "tenant_id": tenant, "vendor": vendor, "issue_date": day, "currency": "JPY"}
    invoice["tables"] = [{"header": ["Item", "Amount"], "rows": printed}]
    head, tail = ("", f"{voucher},Unknown KK,2024-02-01") if voucher else (document_id, ",,")
    return invoice, [f"{tenant},{head},{idx},{','.join(map(str, line))},{tail}\n" for idx, line in enumerate(lines)]


SECRET = bill("zz9", [("Zebrafish", 81)], [("Aquarium", "", 81)], tenant="zoological", vendor="Quagga")


def write(folder, bills):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "invoices.jsonl").write_text("".join(json.dumps(each) + "\n" for each, _ in bills), encoding="utf-8")
    (folder / "journals.csv").write_text(HEADER + "".join(line for _, own in bills for line in own), encoding="utf-8")
    return folder


def run(folder, store, *, meanwhile=lambda: None, full=False, **sections):
    """The job's steps in their order. Says how many models were trained."""
    overrides = {"input": {"folder": str(folder)}, **sections}
    with (
        open_run(Store(store), overrides, full=full) as held,
        open_executor(held.settings.execution, held.store.scratch_dir) as executor,
    ):
        listing.list_files(held)
        reading.read_files(held, executor)
        pairing.pair_tenants(held, executor)
        archiving.archive_sources(held)
        rows.read_rows(held, executor)
        decisions.load_answers(held)
        labelling.label_documents(held, executor)
        meanwhile()
        evaluation.compare_with_gold(held)
        decisions.score_reviews(held)
        publishing.publish(held, executor, "test")
        write_training_sets(held.store, held.settings.training)
        return train_suggesters(held, executor)


def decide(service, document_id, answers, *, tenant="a", source="queue", who="sato", shares=None, **options):
    """`answers` has the row numbers of each line, and `shares` each line's amounts by row number."""
    shown = service.show((tenant, document_id))
    keyed = {idx: [RowKey(0, row) for row in own] for idx, own in answers.items()}
    parts = {idx: {RowKey(0, row): Decimal(part) for row, part in own.items()} for idx, own in (shares or {}).items()}
    signed = {"who": who, "source": source, "basis": shown["basis"], "seen": shown["seen"]}
    return service.answer((tenant, document_id), keyed, shares=parts, **signed, **options)


def plans(department="営業", tenant="a"):
    """Two equal rows, and two that differ by less than rounding seems to allow."""
    items = [("Aプラン", 1000), ("Bプラン", 1000), ("Cプラン", 2001), ("Dプラン", 2003)]
    lines = [("通信費", department, 1100), ("通信費", "総務", 1100), ("雑費", "", 2201), ("会議費", "", 2203)]
    return taxed(bill("plans", items, lines, tenant=tenant), 600)


def taxed(made, tax):
    rows = made[0]["tables"][0]["rows"]
    net = int(rows.pop()[1])
    rows += [["小計", str(net)], ["消費税 10%", str(tax)], ["合計", str(net + tax)]]
    return made


def phones(tenant="a", months=range(1, 5)):
    """Each month two numbers cost the same, so no sum can say whose they are."""
    bills = []
    for month in months:
        cost = 3000 + 110 * month
        items, lines = (
            [("090-1111-2222", cost), ("090-3333-4444", cost)],
            [("通信費", name, cost) for name in ("営業部", "総務部")],
        )
        bills.append(bill(f"p{month}", items, lines, tenant=tenant, vendor="東和モバイル", day=f"2025-0{month}-15"))
    return bills


def pdf_of(invoice):
    """The bytes, and where each row was printed."""
    [table] = invoice["tables"]
    rows = [[text.replace("Total", "合計"), f"{int(amount):,}"] for text, amount in table["rows"]]
    return print_invoice(Invoice(**invoice | {"tables": [{"header": ["品名", "金額"], "rows": rows}]}))
