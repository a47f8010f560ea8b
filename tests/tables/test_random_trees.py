"""Seeded trees of sums, printed in random layouts and languages, must come back, or else be flagged."""

from dataclasses import dataclass, field
from decimal import Decimal
from random import Random

import pytest

from rowledger.core.records import Invoice, Table
from rowledger.tables import read_tables
from rowledger.tables.figures import Sight
from rowledger.tables.proof import audit
from rowledger.tables.reader import understand
from rowledger.tables.rows import Role
from rowledger.tables.search import _Search

# Currency, decimal mark, rate; the header; the labels of a section's sum, the subtotal, the tax and the total.
LANGUAGES = {
    "en": ("GBP", ".", 20, "Description|Qty|Unit price|Amount", "Total for {}|Subtotal|VAT {}%|Amount due"),
    "fr": ("EUR", ",", 20, "Désignation|Qté|P.U. HT|Montant HT", "Sous-total {}|Total HT|TVA {} %|Net à payer"),
    "es": ("EUR", ",", 21, "Concepto|Uds.|Precio|Importe", "Suma {}|Base imponible|Cuota IVA {}%|Total factura"),
    "nl": ("EUR", ",", 21, "Omschrijving|Aantal|Tarief|Bedrag", "Totaal {}|Totaal excl. btw|Btw {}%|Te voldoen"),
    "ja": ("JPY", ".", 10, "品名|数量|単価|金額", "{} 計|小計|消費税({}%)|ご請求金額"),
    "unknown": ("EUR", ",", 24, "Nimetus|Kogus|Hind|Maksumus", "Kokku {}|Vahesumma|Käibemaks {}%|Tasuda"),
    "no rate": ("EUR", ".", 27, "Megnevezés|Menny.|Egységár|Érték", "Összesen {}|Részösszeg|Áfa|Fizetendő"),
}


@dataclass
class Printed:
    currency: str
    total: int = 0
    tables: list = field(default_factory=list)
    """Each a header and rows of cells, a role and an amount in the smallest coin."""

    def rows(self, role):
        return [row for _, rows in self.tables for row in rows if row[1] == role]

    def invoice(self):
        tables = tuple(Table(header=head, rows=tuple(tuple(row[0]) for row in rows)) for head, rows in self.tables)
        return Invoice(document_id="d", tenant_id="t", currency=self.currency, tables=tables)

    def coins(self, amount):
        return int(amount * (1 if self.currency == "JPY" else 100))


def print_invoice(random, language):
    currency, mark, rate, header, labels = LANGUAGES[language]
    closing, subtotal, tax, total = labels.split("|")
    layout = random.choice(["flat", "closed", "indented", "numbered", "cover"])
    is_priced = random.random() < 0.7
    header = tuple(header.split("|")[:: 1 if is_priced else 3])

    def money(coins):
        text = f"{coins:,}" if currency == "JPY" else f"{Decimal(coins).scaleb(-2):,}"
        return text.translate(str.maketrans(",.", ".,")) if mark == "," else text

    def name():
        return "".join(random.choice("bdgklmrvz") + random.choice("aeiou") for _ in range(4)).title()

    def row(label, coins, role, count="", price=""):
        return [[label, *([count, price] if is_priced else []), "" if coins is None else money(coins)], role, coins]

    body, cover = [], []
    for number in range(1, random.randint(3, 5)):
        title, items = name(), []
        for index in range(1, random.randint(3, 7)):
            count, price = random.randint(1, 12), random.randint(150, 40_000)
            lead = {"indented": "  ", "numbered": f"{number}.{index} "}.get(layout, "")
            items.append(row(lead + name(), count * price, "item", str(count), money(price)))
        amount = sum(item[2] for item in items)
        cover.append(row(title, amount, "sum"))
        if layout in ("closed", "cover"):
            items = [row(title, None, "heading"), *items, row(closing.format(title), amount, "sum")]
        elif layout != "flat":
            items.insert(0, row(f"{number}. {title}" if layout == "numbered" else title, amount, "sum"))
        body += items
    net = sum(each[2] for each in cover)
    printed = Printed(currency, net + (net * rate + 50) // 100)
    foot = [
        row(subtotal, net, "sum"),
        row(tax.format(rate), printed.total - net, "tax"),
        row(total, printed.total, "sum"),
    ]
    cut = random.randint(3, len(body) + 8)
    pages = [(header, body[:cut]), (random.choice([header, None]), body[cut:])][: 1 + (cut < len(body))]
    if layout == "cover" or random.random() < 0.5:
        apart = [[[cells[0], cells[-1]], *rest] for cells, *rest in (cover if layout == "cover" else []) + foot]
        printed.tables = [(None, apart), *pages] if layout == "cover" else [*pages, (None, apart)]
    else:
        printed.tables = [*pages[:-1], (pages[-1][0], pages[-1][1] + foot)]
    return printed


def amounts(printed, reading, role):
    return [printed.coins(row.amount) for row in reading.rows if row.role is role]


def samples(language, fault):
    for seed in range(25):
        random = Random(f"{language} {fault} {seed}")
        yield random, print_invoice(random, language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_sound_invoice_comes_back_whole_and_proven(language):
    for _, printed in samples(language, "none"):
        invoice = audit(printed.invoice(), Sight()).invoice(has_tree=False)
        reading = read_tables(invoice)

        assert amounts(printed, reading, Role.ITEM) == [row[2] for row in printed.rows("item")], printed
        assert amounts(printed, reading, Role.TAX) == [row[2] for row in printed.rows("tax")], printed
        assert (printed.coins(reading.total), reading.missing) == (printed.total, 0), printed
        assert invoice.is_total_proven and all(row.proof for row in reading.rows if row.role is Role.ITEM), printed


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_lost_row_costs_no_other_row_and_is_never_passed_over(language):
    right = 0
    for random, printed in samples(language, "lost"):
        lost = random.choice(printed.rows("item"))
        printed.tables = [(head, kept) for head, rows in printed.tables if (kept := [r for r in rows if r is not lost])]
        reading, account = read_tables(printed.invoice()), audit(printed.invoice(), Sight())
        items = [row[2] for row in printed.rows("item")]
        is_right = amounts(printed, reading, Role.ITEM) == items and printed.coins(reading.missing) == lost[2]

        assert is_right or not account.is_balanced, printed
        right += is_right
    assert right >= 23


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_wrong_digit_is_mended_or_unproven(language):
    right = 0
    for random, printed in samples(language, "digit"):
        cells = random.choice(printed.rows("item") + printed.rows("sum"))[0]
        at = random.choice([i for i, char in enumerate(cells[-1]) if char.isdigit()][1:])
        cells[-1] = f"{cells[-1][:at]}{(int(cells[-1][at]) + random.randint(1, 9)) % 10}{cells[-1][at + 1 :]}"
        items = [row[2] for row in printed.rows("item")]
        checked = read_tables(audit(printed.invoice(), Sight()).invoice(has_tree=False))

        proven = {printed.coins(row.amount) for row in checked.rows if row.role is Role.ITEM and row.is_proven}
        assert proven <= set(items), printed
        right += len(amounts(printed, read_tables(printed.invoice()), Role.ITEM)) == len(items)
    assert right >= 23


@pytest.mark.parametrize("language", LANGUAGES)
def test_hypotheses_that_are_ruled_out_unmade_change_no_reading(language, monkeypatch):
    invoices = []
    for random, printed in samples(language, "ruled out"):
        lost = random.choice(printed.rows("item"))
        invoices.append(printed.invoice())
        printed.tables = [(head, kept) for head, rows in printed.tables if (kept := [r for r in rows if r is not lost])]
        invoices.append(printed.invoice())
    readings = [understand(invoice, None).reading for invoice in invoices]
    monkeypatch.setattr(_Search, "_rules_out", lambda *_: False)

    assert [understand(invoice, None).reading for invoice in invoices] == readings
