"""What the journal lines and the vendor's other invoices decide."""

from decimal import Decimal

from rowledger.core.records import Invoice, JournalLine, Table
from rowledger.tables import read_tables
from rowledger.tables.rows import Role


def invoice(header, *rows):
    table = Table(header=tuple(header.split("|")), rows=tuple(tuple(row.split("|")) for row in rows))
    return Invoice(document_id="d", tenant_id="t", currency="USD", tables=(table,))


def booked(amount):
    return [
        JournalLine(document_id="d", tenant_id="t", journal_idx=0, account_item_name="Costs", amount=Decimal(amount))
    ]


def items(reading):
    return {row.row_idx: str(row.amount) for row in reading.rows if row.role is Role.ITEM}


def test_the_first_print_of_a_repeated_row_is_the_item():
    twice = invoice("Job|Amount", "Fence|310.00", "Fence|310.00", "Gate|145.50")
    assert items(read_tables(twice, lines=booked("455.50"))) == {0: "310.00", 2: "145.50"}


def test_equal_rows_that_are_both_booked_stay():
    twice = invoice("Job|Amount", "Fence|310.00", "Fence|310.00", "Gate|145.50")
    assert items(read_tables(twice, lines=booked("765.50"))) == {0: "310.00", 1: "310.00", 2: "145.50"}


def test_the_journal_vouches_for_a_misread_amount():
    misread = invoice("Job|Amount", "Fence|310.00", "Post|1Z0.00", "Gate|145.50")
    assert items(read_tables(misread, lines=booked("575.50"))) == {0: "310.00", 1: "120.00", 2: "145.50"}


def test_an_advance_is_billed_if_the_journal_deducts_it():
    rows = ("Pilot|410.00", "Tug|733.50", "Total outlay|1,143.50", "Less advance received|(500.00)", "Left|643.50")
    assert items(read_tables(invoice("Job|Amount", *rows), lines=booked("643.50")))[3] == "-500.00"


def test_the_vendors_last_invoice_shows_which_columns_are_billed():
    header = "Van|Labour|Spares"
    last = invoice(header, "Red|80.00|31.20", "Blue|45.00|12.75", "Grey|60.00|9.10", "Total||238.05")
    now = invoice(header, "Red|70.00|22.40", "Blue|55.00|18.35")
    assert items(read_tables(now, others=[last])) == {0: "92.40", 1: "73.35"}
