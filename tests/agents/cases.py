"""Small invoices, and the replies that a model might give about them."""

import json

from rowledger.agents.consultation import Consultation
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.turns import consult
from rowledger.core.records import Invoice, JournalLine, Table
from rowledger.documents import Document
from rowledger.labelling import label_tenant
from rowledger.llm.client import ModelClient
from rowledger.results import DEFAULT_THRESHOLD
from rowledger.tables import read_tables


def document(rows, lines, document_id="d", **facts):
    table = Table(header=("Item", "Amount"), rows=[(name, str(amount)) for name, amount in rows.items()])
    invoice = Invoice(document_id=document_id, tenant_id="t", vendor="Acme", currency="JPY", tables=[table], **facts)
    booked = [
        JournalLine(document_id=document_id, journal_idx=idx, account_item_name=account, amount=amount)
        for idx, (account, amount) in enumerate(lines.items())
    ]
    return Document(invoice, tuple(booked), read_tables(invoice))


def taxed():
    """Lines 0 and 1 are rows 0 + 1 and row 2 with tax: 7,551.5 rounded down, and 1,357.4."""
    rows = {"Paper": 4870, "Toner": 1995, "Courier": 1234, "Subtotal": 8099, "Tax 10%": 809, "Total": 8908}
    return document(rows, {"Supplies": 7551, "Postage": 1357})


def tied():
    """Row 0 is line 0 beyond doubt. Nothing says whether rows 1 + 2 or rows 3 + 4 are line 1."""
    rows = {"Hosting": 77123, "Kit A": 1000, "Kit B": 4000, "Kit C": 2000, "Kit D": 3000, "Total": 87123}
    return document(rows, {"IT": 77123, "Supplies": 5000, "Repairs": 5000})


def answer(**labels):
    """`answer(_0=[1, 2])` links rows 1 and 2 to line 0."""
    lines = [
        {"journal_idx": int(line[1:]), "label": [{"table_idx": 0, "row_idx": row} for row in rows]}
        for line, rows in labels.items()
    ]
    return {"lines": lines}


def code(text):
    return f"Thought: next.\n<code>\n{text}\n</code>"


def finish(**labels):
    return code(f"final_answer({json.dumps(answer(**labels))})")


def label(one, method="llm", cache_dir=None, earlier=(), **settings):
    """The merged result, the transcript, and the solver's own result."""
    method, options = Method(method), ModelOptions(**{"prompt": "guided-v1"} | settings)
    documents = sorted([one, *earlier], key=lambda each: each.invoice.document_id)
    solved = list(zip(documents, label_tenant(documents).labelled, strict=True))
    own = solved[documents.index(one)][1]
    with ModelClient(options, cache_dir) as client:
        labeller = ModelLabeller(client, method, options)
        asked = Consultation("t", solved, ["d"], method, labeller.prompt, DEFAULT_THRESHOLD)
        consult(labeller, [asked], {})
    return asked.results["d"], asked.transcripts.get("d"), own


def rows_of(result):
    return [[row.row_idx for row in line.answer] for line in result.lines]
