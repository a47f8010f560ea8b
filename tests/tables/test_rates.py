import json
from decimal import Decimal

import pytest

from rowledger.read_options import ReadOptions
from rowledger.readers.files import read_file
from rowledger.tables import read_tables
from rowledger.tables.rows import Role

CASES = {
    "one printed rate": ("EUR", "A|100,00\nB|50,00\nNetto|150,00\nUSt 19 %|28,50\nGesamt|178,50", "19 19"),
    "an unprinted local rate": ("USD", "A|900.00\nB|300.00\nSales tax|106.50\nTotal|1,306.50", "8.875 8.875"),
    "marks": ("JPY", "茶 ※|1,000\n皿|1,000\n小計|2,000\n消費税|180\n合計|2,180", "8 10"),
    "a mark that means untaxed": ("JPY", "印紙 ※|400\n報酬|1,000\n消費税(10%)|100\n合計|1,500", "0 10"),
    "a mark against the amount": ("JPY", "茶|1,000軽\n皿|1,000\n消費税|180\n合計|2,180", "8 10"),
    "letters": ("EUR", "Brot|10,00 B\nSeife|20,00 A\nMwSt 19%|3,80\nMwSt 7%|0,70\nSumme|34,50", "7 19"),
    "untaxed in words": ("JPY", "切手(非課税)|840\n封筒|500\n消費税|50\n合計|1,390", "0 10"),
    "tax of each row": ("JPY", "^品名|金額|消費税|税込\n茶|1,000|80|1,080\n皿|500|50|550\n印紙|200|0|200", "8 10 0"),
    "the only solution": ("EUR", "A|70,00\nB|20,00\nC|35,00\n\nVAT 19%|105,00|19,95\nVAT 7%|20,00|1,40", "19 7 19"),
    "two solutions": ("EUR", "A|20,00\nB|20,00\nC|35,00\n\nVAT 19%|55,00|10,45\nVAT 7%|20,00|1,40", "? ? 19"),
    "an unmarked untaxed row": ("GBP", "A|100.00\nB|37.00\nC|55.00\nVAT 20%|31.00\nTotal|223.00", "20 0 20"),
    "a digit that means untaxed": (
        "EUR",
        "^Ziel|EUR|St\nUlm|110,85|1\nBern|135,30|0\nUlm|135,30|1\nBern|31,00|1\nWien|128,20|0\nNetto|540,65|\n"
        "USt 19 %|52,66|\nGesamt|593,31|",
        "19 0 19 19 0",
    ),
    "a blend is no rate": ("GBP", "A|100.00\nB|37.00\nC|55.00\nVAT|31.00\nTotal|223.00", "? ? ?"),
    "marks that the tax contradicts": ("JPY", "茶 ※|1,000\n皿|700\n箸|700\n消費税|153\n合計|2,553", "? ? ?"),
    "a discount on both rates": (
        "JPY",
        "茶 ※|6,000\n皿|4,000\n値引|-1,000\n\n8%対象|5,400|432\n10%対象|3,600|360",
        "8 10 ?",
    ),
    "two taxes on the same rows": (
        "CAD",
        "A|410.00\nB|133.50\nGST 5%|27.18\nQST 9.975%|54.21\nTotal|624.89",
        "14.975 14.975",
    ),
    "two halves of one tax": ("INR", "A|1,200.00\nB|240.00\nCGST 9%|129.60\nSGST 9%|129.60\nTotal|1,699.20", "18 18"),
    "halves of two rates": (
        "INR",
        "A|1,200.00\nB|500.00\nCGST 9%|108.00\nSGST 9%|108.00\nCGST 6%|30.00\nSGST 6%|30.00\nTotal|1,976.00",
        "18 12",
    ),
    "two rates with equal bases": (
        "EUR",
        "A|60,00\nB|40,00\nC*|100,00\nVAT 19%|19,00\nVAT 7%|7,00\nTotal|226,00",
        "19 19 7",
    ),
    "a mark and no printed rate": (
        "AUD",
        "A|32.85\nMilk *|7.40\nC|129.00\nTotal|169.25\nIncludes GST|14.71",
        "10 0 10",
    ),
    "tax with a note": ("JPY", "基本料|2,980\n端末(非課税)|3,370\n消費税等相当額(合算分)|298\n合計|6,648", "10 0"),
    "Japanese tax in English": ("JPY", "Plan|2,980\nRoaming(非対象等)|860\nConsumption Tax|298\nTotal|4,138", "10 0"),
    "a column for untaxed amounts": (
        "JPY",
        "^項目|課税|非課税\n通関料|11,800|\n取扱料|10,000|\n関税||23,400\n海上運賃||58,400\n"
        "小計|21,800|81,800\n消費税|2,180|\n合計||105,780",
        "10 10 0 0",
    ),
    "no tax printed": ("JPY", "茶|1,000\n皿|500\n合計|1,500", "? ?"),
}


@pytest.mark.parametrize(("currency", "text", "rates"), CASES.values(), ids=CASES)
def test_rates(read, currency, text, rates):
    found = [row.rate_pct for row in read(text, currency).rows if row.role is Role.ITEM]
    assert found == [None if rate == "?" else Decimal(rate) for rate in rates.split()]


@pytest.mark.parametrize(
    ("text", "includes_tax"),
    [
        ("A|1,100\nB|550\n合計|1,650\n消費税|150", True),
        ("A|1,100\nB|550\n合計|1,650\n(内消費税等|150)", True),
        ("A|1,000\nB|500\n消費税|150\n合計|1,650", False),
        ("A|1,100\nB|550\n合計|1,650", None),
    ],
)
def test_whether_items_include_tax(read, text, includes_tax):
    reading = read(text)
    assert (reading.includes_tax, reading.total) == (includes_tax, 1650)


@pytest.mark.parametrize("words", [("小計", "消費税", "合計"), ("甲", "乙", "丙")], ids=["known", "unknown"])
def test_a_lost_row_is_missing(read, words):
    reading = read("用紙|4,000\n封筒|3,500\n{}|9,000\n{}|900\n{}|9,900".format(*words))
    assert (reading.missing, reading.total) == (1500, 9900)


def test_the_total_is_before_withholding_which_keeps_its_sign(read):
    reading = read("原稿料|50,000\n小計|50,000\n消費税|5,000\n源泉徴収税額|5,105\n差引請求額|49,895")
    assert reading.total == 55000
    assert [row.amount for row in reading.rows if row.role is Role.WITHHOLDING] == [5105]


@pytest.mark.parametrize(
    ("text", "is_credit_note"),
    [
        ("CREDIT NOTE|\nReturns|10.00\nTotal|10.00", True),
        ("Returns|-10.00\nTotal|-10.00", True),
        ("Paper|30.00\nCredit note 17|-10.00\nTotal|20.00", False),
    ],
)
def test_credit_notes(read, text, is_credit_note):
    assert read(text, "GBP").is_credit_note is is_credit_note


def test_a_lost_row_larger_than_the_section_before_leaves_the_sums_as_sums(read):
    reading = read("釘|300\n小計|300\n板|2,000\n小計|2,900\n税抜合計|3,200\n消費税|320\n合計|3,520")
    assert [row.amount for row in reading.rows if row.role is Role.ITEM] == [300, 2000]
    assert reading.missing == 900


def test_a_rate_that_a_spreadsheet_stored_as_a_fraction(read):
    reading = read("^品名|税率|金額\n用紙|0.1|12000\nお茶|0.08|2200")
    assert [str(row.rate_pct) for row in reading.rows] == ["10", "8"]


def test_a_rate_that_no_table_knows_follows_from_the_marks_and_the_tax(read):
    reading = read("弁当 ※|12,000\n緑茶 ※|3,400\n紙皿|2,000\n小計|17,400\n消費税|354\n合計|17,754")
    assert [row.rate_pct for row in reading.rows if row.role is Role.ITEM] == [1, 1, 10]


@pytest.mark.parametrize(("day", "rate"), [("2027-03-31", 8), ("2027-04-01", 1)])
def test_a_setting_adds_rates_from_a_day_on(day, rate):
    record = {"document_id": "d", "issue_date": day, "currency": "JPY", "tables": [{"rows": [["弁当(軽)", "1,200"]]}]}
    options = ReadOptions(tax_rates={"jpy": {"2027-04-01": [10, 1]}})
    (invoice,) = read_file("invoices.jsonl", json.dumps(record).encode(), options)
    assert read_tables(invoice).rows[0].rate_pct == rate


def test_a_rounding_after_the_total_is_no_lost_row(read):
    reading = read("Paper|522.20\n\nSubtotal|522.20\nTax 25%|130.55\nTotal|652.75\nRounding|0.25", "SEK")
    assert (reading.rows[-1].role, reading.total, reading.missing) == (Role.ROUNDING, 653, 0)


def test_two_bases_that_equal_the_two_items_are_the_breakdown(read):
    reading = read("^品名|金額\n洗剤|3000\n緑茶 ※|5000\n10%対象|3000\n8%対象|5000\n消費税|700\n合計|8700")
    assert [(row.role, row.rate_pct) for row in reading.rows[:4]] == [
        (Role.ITEM, 10),
        (Role.ITEM, 8),
        (Role.SUMMARY, None),
        (Role.SUMMARY, None),
    ]


def test_the_marked_rows_bear_the_tax_though_an_odd_rate_fits_the_others(read):
    rows = "Mop|T|40.10\nTea||39.15\nPens|T|20.00\nSubtotal||99.25\nSales tax||4.36\nTotal||103.61"
    reading = read(f"^Item|Tax|Amount\n{rows}", "USD")
    assert [row.rate_pct for row in reading.rows[:3]] == [Decimal("7.25"), 0, Decimal("7.25")]


def test_two_equal_taxes_on_the_fee_alone_are_one_rate(read):
    rows = "Room|2,600.00\nTrain|7,350.00\nBooking fee|1,300.00\nCGST 9%|117.00\nSGST 9%|117.00\nTotal|11,484.00"
    assert [row.rate_pct for row in read(f"^Item|Amount\n{rows}", "INR").rows[:3]] == [0, 0, 18]
