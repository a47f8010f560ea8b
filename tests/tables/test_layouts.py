from decimal import Decimal
from pathlib import Path

import pytest

from rowledger.tables.rows import Role


def cases():
    for case in Path(__file__).with_name("layouts.txt").read_text(encoding="utf-8").split("\n== ")[1:]:
        title, text = case.split("\n", 1)
        name, currency, items, taxes, total = (part.strip() for part in title.split(";"))
        yield pytest.param(text, currency, items, taxes, total, id=name)


@pytest.mark.parametrize(("text", "currency", "items", "taxes", "total"), list(cases()))
def test_items_tax_and_total(read, text, currency, items, taxes, total):
    reading = read(text, currency)
    for role, amounts in ((Role.ITEM, items), (Role.TAX, taxes)):
        assert [row.amount for row in reading.rows if row.role is role] == list(map(Decimal, amounts.split())), role
    assert (reading.total, reading.missing) == (Decimal(total), 0)
