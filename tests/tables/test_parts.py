from decimal import Decimal

import pytest

from rowledger.core.records import Invoice, JournalLine, Table
from rowledger.tables import read_tables
from rowledger.tables.rows import LINKABLE, Role

PARTS = {
    "columns that add across": (
        "^Line|Plan|Device|Fees|Line total\nAnn|35.00|--|3.26|38.26\nBo|45.00|34.58|3.26|82.84\nTotal||||121.10",
        "Plan=35.00 Fees=3.26; Plan=45.00 Device=34.58 Fees=3.26",
    ),
    "a discount that is printed as an amount": (
        "^Artikel|Prijs|Korting|Bedrag\nStoel|120.00|12.00|108.00\nLamp|45.50||45.50\nKast|300.00|45.00|255.00",
        "Prijs=120.00 Korting=-12.00; ; Prijs=300.00 Korting=-45.00",
    ),
    "a discount that is printed as a percentage": (
        "^Product|Qty|List|Disc.|Amount\nFridge|1|960.00|10%|864.00\nTrays|30|14.50|5%|413.25\nVan|1|35.00||35.00",
        "List=960.00 Disc.=-96.00; List=435.00 Disc.=-21.75; ",
    ),
    "two columns and no row total": (
        "^Asunto|Honorarios|Suplidos\nPoder|230.00|30.10\nActa|120.00|\nSuma|350.00|30.10\n"
        "IVA 21%||73.50\nTotal||453.60",
        "Honorarios=230.00 Suplidos=30.10; Honorarios=120.00",
    ),
    "a levy that looks like tax, and is taxed in turn": (
        "^Engin|Loyer|Assurance|Montant\nPelle|800.00|80.00|880.00\nGrue|450.00|45.00|495.00\n\n"
        "Total HT|1,375.00\nTVA 20%|275.00\nTotal TTC|1,650.00",
        "Loyer=800.00 Assurance=80.00; Loyer=450.00 Assurance=45.00",
    ),
}


def items(reading):
    return [row for row in reading.rows if row.role is Role.ITEM]


@pytest.mark.parametrize(("text", "parts"), PARTS.values(), ids=PARTS)
def test_a_row_keeps_its_parts(read, text, parts):
    found = [" ".join(f"{name}={amount}" for name, amount in row.parts) for row in items(read(text, "EUR"))]
    assert "; ".join(found) == parts


def test_tax_in_the_columns_of_the_total_row_has_a_part_for_each(read):
    reading = read(
        "^Supply|Taxable|CGST|SGST|Gross\nRent|600.00|54.00|54.00|708.00\nPower|100.00|9.00|9.00|118.00\n"
        "Total|700.00|63.00|63.00|826.00",
        "INR",
    )
    assert (reading.rows[-1].role, reading.rows[-1].parts) == (Role.TAX, (("CGST", 63), ("SGST", 63)))


def test_an_advance_and_its_tax_are_deducted_after_the_total(read):
    reading = read(
        "Montage|7.150,00\nKabel|2.850,00\nNetto|10.000,00\nUSt 19 %|1.900,00\nGesamtbetrag|11.900,00\n"
        "abzgl. Abschlag netto|-5.000,00\nabzgl. USt aus Abschlag|-950,00\nRestbetrag|5.950,00",
        "EUR",
    )
    late = [(row.role, row.amount, row.is_adjustment) for row in reading.rows[5:7]]
    assert (late, reading.total, reading.missing) == ([(Role.ITEM, -5000, True), (Role.TAX, -950, False)], 11900, 0)


def test_a_discount_for_early_payment_that_is_not_deducted_cannot_be_linked(read):
    reading = read(
        "Ketel|742,00\nPlaatsing|258,80\nTotaal goederen|1.000,80\nKorting contant 2%|-20,02\nBelastbare basis|980,78\n"
        "Btw 21%|205,96\nTotaal factuur|1.206,76",
        "EUR",
    )
    assert [row.row_idx for row in reading.rows if row.role in LINKABLE] == [0, 1, 5]


def test_a_digit_is_mended_where_the_product_and_the_subtotal_agree_against_it(read):
    rows = "^品名|数量|単価|金額\n合板|10|1,680|16,808\nボード|20|520|10,400\n小計|||{}"
    assert [items(read(rows.format(subtotal)))[0].amount for subtotal in ("27,200", "27,208")] == [16800, 16808]


def test_a_letter_after_a_price_is_a_mark(read):
    assert [row.amount for row in items(read("HAMMER|$18.50 S\nNAILS|$11.50S\nTOTAL|$30.00", "USD"))] == [18.5, 11.5]


@pytest.mark.parametrize(
    "foot", ["合計|2,050", "合計|2,050,000円", "消費税|205\n合計|2,255", "消費税(円)|205,000\n合計(円)|2,255,000"]
)
def test_amounts_in_thousands(read, foot):
    reading = read(f"^工種|金額(千円)\n躯体|1,250\n内装|800\n\n{foot}")
    assert [row.amount for row in items(reading)] == [1_250_000, 800_000]
    assert reading.total in (2_050_000, 2_255_000) and not reading.missing


def invoice(*rows):
    return Invoice(document_id="d", tenant_id="t", currency="EUR", tables=(Table(rows=rows),))


def test_the_vendors_other_invoices_tell_a_sum_that_has_lost_its_largest_row():
    earlier = invoice(("Üür", "2800,00"), ("Vesi", "61,25"), ("Küte", "110,40"), ("Jääk", "2971,65"))
    short = invoice(("Vesi", "58,10"), ("Küte", "95,35"), ("Jääk", "2953,45"))
    assert [len(items(read_tables(short, others=others))) for others in ([], [earlier])] == [3, 2]


def test_the_journal_tells_a_payment_from_a_refund():
    bill = invoice(("Laekumine", "-410,75"), ("Takso", "58,10"), ("Hotell", "95,35"))
    line = JournalLine(document_id="d", journal_idx=0, account_item_name="Travel", amount=Decimal("153.45"))
    assert [len(items(read_tables(bill, lines=lines))) for lines in ([], [line])] == [3, 2]


def test_a_small_flat_fee_on_every_row_is_no_tax(read):
    rows = [(2700, 0), (1800, 0), (1800, 1250), (3900, 0), (2700, 0), (1800, 0)]
    body = "".join(
        f"090-1111-000{at}|{base:,}|{hire:,}|3|{base + hire + 3:,}\n" for at, (base, hire) in enumerate(rows)
    )
    reading = read(f"^番号|基本料|端末|ユニバ料|計\n{body}小計||||15,968\n消費税(10%)||||1,596\n合計||||17,564")
    assert [part.amount for part in items(reading)[2].parts] == [1800, 1250, 3]


def test_a_whole_row_in_one_cell_gets_its_columns_back(read):
    body = "佐野|54,290|2,200|56,490\n原|14,630|550|15,180\n森 19,460 550 20,010|||\n林|31,400|550|31,950"
    reading = read(f"^旅客|運賃|取扱料|請求額\n{body}\n合計|||123,630")
    assert [part.amount for part in items(reading)[2].parts] == [19_460, 550]


def test_a_phone_number_is_no_quantity(read):
    rows = ["630426314|Max|29,00|0,00|29,00", "670903404|Pro|18,50|0,00|18,50", "645272672|Pro|18,50|10,63|29,13"]
    rows += ["664612536|Mini|12,00|0,00|12,00"]
    reading = read("^Teléfono|Tarifa|Cuota|Consumo|Total\n" + "\n".join(rows) + "\nTotal||||88,63", "EUR")
    assert [row.fields[0][1] for row in items(reading)] == [row[:9] for row in rows]
