from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowledger.core.records import Invoice, Table
from rowledger.tables import read_tables, search
from rowledger.tables.rows import LINKABLE, Role

seeded = settings(derandomize=True, deadline=None, max_examples=200)

WORDS = (
    "小計|合計|消費税|消費税(10%)|8%対象|非課税|源泉|繰越|〃|【A】|※|品名|金額|数量|単価|税率|VAT|Credit|Rounding|1. A"
)
NUMBERS = "0|1|2|10|100|110|200|-100|1,000|0.5|0%|10%|99%|0.000000000000001|999999999999999999999999"
cells = st.sampled_from(["", "", " ", *WORDS.split("|"), *NUMBERS.split("|") * 2]) | st.text(max_size=4)
rows = st.lists(cells, max_size=5).map(tuple)
tables = st.builds(Table, header=st.none() | rows, rows=st.lists(rows, max_size=8).map(tuple))


def invoice(*tables, currency="JPY"):
    return Invoice(document_id="d", tenant_id="t", currency=currency, tables=tables)


@seeded
@given(st.lists(tables, max_size=3), st.sampled_from(["JPY", "USD", "KWD", "?"]))
def test_every_row_of_any_table_is_returned_once_in_order(tables, currency):
    reading = read_tables(invoice(*tables, currency=currency))
    assert [row.key for row in reading.rows] == [(t, r) for t, x in enumerate(tables) for r in range(len(x.rows))]
    assert all(row.amount is not None for row in reading.rows if row.role in LINKABLE)


@seeded
@given(st.lists(st.sampled_from([100, 200, 300, 400, 600]), min_size=1, max_size=30))
def test_items_that_happen_to_be_sums_of_others_stay_items(amounts):
    net = sum(amounts)
    foot = [("小計", str(net)), ("消費税", str(net // 10)), ("合計", str(net + net // 10))]
    reading = read_tables(invoice(Table(rows=(*(("配送", str(amount)) for amount in amounts), *foot))))
    assert [row.amount for row in reading.rows if row.role is Role.ITEM] == amounts


@pytest.mark.parametrize("prices", [(500,), (200, 300, 500, 200, 700)])
def test_the_work_on_many_equal_rows_is_bounded(prices, monkeypatch):
    amounts, made, cheapest = [prices[at % len(prices)] for at in range(2000)], [], search._cheapest
    monkeypatch.setattr(search, "_cheapest", lambda found, limit: made.append(len(found)) or cheapest(found, limit))
    net = sum(amounts)
    rows = [*((f"席 {at}", amount) for at, amount in enumerate(amounts)), ("小計", net), ("消費税", net // 10)]
    reading = read_tables(invoice(Table(header=("品名", "金額"), rows=tuple((a, str(b)) for a, b in rows))))
    assert [row.amount for row in reading.rows if row.role is Role.ITEM] == amounts
    assert reading.total == net + net // 10
    assert sum(made) < 40 * len(rows)


def test_ten_thousand_rows_on_pages():
    pages = [[(f"部品 {page}-{i}", 100 + page + 7 * i) for i in range(40)] for page in range(250)]
    tables = [
        Table(
            header=("品名", "金額"), rows=tuple((a, f"{b:,}") for a, b in (*page, ("頁計", sum(dict(page).values()))))
        )
        for page in pages
    ]
    reading = read_tables(invoice(*tables))
    amounts = [Decimal(amount) for page in pages for _, amount in page]
    assert [row.amount for row in reading.rows if row.role is Role.ITEM] == amounts
    assert reading.missing == 0


def test_unproven_rows_stay_unproven():
    reading = read_tables(invoice(Table(rows=(("A", "100"), ("B", "250")), unproven_rows=(1,))))
    assert [row.is_proven for row in reading.rows] == [True, False]
