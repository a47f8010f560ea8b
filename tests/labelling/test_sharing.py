"""Shares, ratios and lines with nothing printed behind them, each worked out by hand."""

import random
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowledger.core.records import Invoice, JournalLine, RowKey, Table
from rowledger.documents import Document
from rowledger.history.books import Books
from rowledger.labelling import label_tenant
from rowledger.matching.model import TUNED
from rowledger.matching.sharing.plans import Piece, Plan, restated_prior
from rowledger.matching.verifier import Verifier
from rowledger.results import UNPRINTED, Status
from rowledger.tables.rows import Part, Reading, Role, Row


def book(items, lines, *, tax=(), currency="EUR", booked_in="", name="a", vendor="Lenz", rate=None):
    """`items` are (text, amount) and more fields of a Row; `lines` are (account, department, amount)."""
    rows = [
        Row(0, idx, Role.ITEM, text, Decimal(amount), fields=(("Text", text),), rate_pct=rate, **dict(*more))
        for idx, (text, amount, *more) in enumerate(items)
    ]
    rows += [Row(1, idx, Role.TAX, text, Decimal(amount)) for idx, (text, amount) in enumerate(tax)]
    invoice = Invoice(document_id=name, tenant_id="t", vendor=vendor, currency=currency, tables=(Table(rows=()),))
    journal = tuple(
        JournalLine(
            document_id=name,
            journal_idx=idx,
            account_item_name=account,
            section_name=department,
            amount=Decimal(amount),
            currency=booked_in,
        )
        for idx, (account, department, amount) in enumerate(lines)
    )
    total = sum(row.amount for row in rows)
    return Document(invoice, journal, Reading(tuple(rows), total, False, (rate,) if rate else ()))


def accepted(document, *others):
    """For each line, its accepted rows: None for a whole one, or else the share."""
    result = label_tenant([document, *others]).labelled[0]
    texts = {row.key: row.text for row in document.reading.rows}
    return [
        {
            texts[link.key]: f"{link.share:.2f}" if link in line.shares else None
            for link in line.all_links
            if link.status is Status.ACCEPTED
        }
        for line in result.lines
    ]


ADJUSTMENT = {"is_adjustment": True}
CASES = {
    "a key cuts two rows of one account": (
        book(
            [("Rent", "5200.00"), ("Service", "811.30")],
            [("Rent", "A", "3005.65"), ("Rent", "B", "1803.39"), ("Rent", "C", "1202.26")],
        ),
        [
            {"Rent": "2600.00", "Service": "405.65"},
            {"Rent": "1560.00", "Service": "243.39"},
            {"Rent": "1040.00", "Service": "162.26"},
        ],
    ),
    "a share equals another row": (
        book(
            [("Lease", "3500.00"), ("Guard", "700.00")],
            [("Lease", "A", "2800"), ("Lease", "B", "700"), ("Guard", "A", "560"), ("Guard", "B", "140")],
        ),
        [{"Lease": "2800.00"}, {"Lease": "700.00"}, {"Guard": "560.00"}, {"Guard": "140.00"}],
    ),
    "two rows of one account each have their own lines": (
        book(
            [("North", "4150.30"), ("South", "977.70")],
            [("Rent", "A", "2905.21"), ("Rent", "B", "1245.09"), ("Rent", "A", "684.39"), ("Rent", "B", "293.31")],
        ),
        [{"North": "2905.21"}, {"North": "1245.09"}, {"South": "684.39"}, {"South": "293.31"}],
    ),
    "freight is spread by value": (
        book(
            [("Steel", "731.20"), ("Drills", "148.15"), ("Gloves", "52.90"), ("Freight", "61.00", ADJUSTMENT)],
            [("Stock", "", "779.04"), ("Tools", "", "157.84"), ("Safety", "", "56.37")],
        ),
        [
            {"Steel": None, "Freight": "47.84"},
            {"Drills": None, "Freight": "9.69"},
            {"Gloves": None, "Freight": "3.47"},
        ],
    ),
    "five twelfths are prepaid, beside a whole row": (
        book([("Licence", "7416.00"), ("Setup", "655.00")], [("Software", "", "4981.00"), ("Prepaid", "", "3090.00")]),
        [{"Licence": "4326.00", "Setup": None}, {"Licence": "3090.00"}],
    ),
    "one line collects parts of two rows": (
        book(
            [("Insurance", "9132.00"), ("Support", "2718.00")],
            [("Insurance", "", "2283.00"), ("Support", "", "906.00"), ("Prepaid", "", "8661.00")],
        ),
        [{"Insurance": "2283.00"}, {"Support": "906.00"}, {"Insurance": "6849.00", "Support": "1812.00"}],
    ),
    "seats of two plans go by units": (
        book(
            [
                ("Pro", "623.70", {"quantity": Decimal(7), "unit_price": Decimal("89.10")}),
                ("Lite", "158.51", {"quantity": Decimal(11), "unit_price": Decimal("14.41")}),
            ],
            [("Software", "A", "474.32"), ("Software", "B", "307.89")],
        ),
        [{"Pro": "445.50", "Lite": "28.82"}, {"Pro": "178.20", "Lite": "129.69"}],
    ),
    "a column is booked apart": (
        book(
            [
                ("Deed", "913.00", {"parts": (Part("Fee", Decimal(640)), Part("Duty", Decimal(273)))}),
                ("Copy", "88.50", {"parts": (Part("Fee", Decimal(71)), Part("Duty", Decimal("17.5")))}),
                ("Call", "45.00"),
            ],
            [("Legal", "", "756.00"), ("Duties", "", "290.50")],
        ),
        [{"Deed": "640.00", "Copy": "71.00", "Call": None}, {"Deed": "273.00", "Copy": "17.50"}],
    ),
    "dollars are booked in yen at 147.25": (
        book(
            [("Seats", "812.40"), ("Storage", "63.15")],
            [("Software", "", "119625"), ("Hosting", "", "9298")],
            currency="USD",
            booked_in="JPY",
        ),
        [{"Seats": None}, {"Storage": None}],
    ),
    "half the tax stays in the expenses": (
        book(
            [("Lease", "540.00"), ("Tyres", "131.00")],
            [("Cars", "", "594.00"), ("Repairs", "", "144.10"), ("Input VAT", "", "67.10")],
            tax=[("VAT 20%", "134.20")],
            rate=Decimal(20),
        ),
        [{"Lease": None}, {"Tyres": None}, {"VAT 20%": "67.10"}],
    ),
    "each line has a tax line": (
        book(
            [("Paper", "310.00"), ("Ink", "95.00")],
            [("Paper", "A", "310"), ("Input VAT", "A", "62"), ("Ink", "B", "95"), ("Input VAT", "B", "19")],
            tax=[("VAT 20%", "81.00")],
            rate=Decimal(20),
        ),
        [{"Paper": None}, {"VAT 20%": "62.00"}, {"Ink": None}, {"VAT 20%": "19.00"}],
    ),
    "equal taxes go by their names": (
        book(
            [("Audit", "1000.00")],
            [("Fees", "", "1000"), ("Input SGST", "", "90"), ("Input CGST", "", "90")],
            tax=[("CGST 9%", "90.00"), ("SGST 9%", "90.00")],
        ),
        [{"Audit": None}, {"SGST 9%": None}, {"CGST 9%": None}],
    ),
}


@pytest.mark.parametrize(("document", "expected"), CASES.values(), ids=CASES)
def test_rows_are_linked_as_they_were_booked(document, expected):
    assert accepted(document) == expected


@pytest.mark.parametrize(
    "extra",
    [
        pytest.param([("Input VAT", "", "300"), ("Output VAT", "", "-300")], id="self-assessed tax equals a row"),
        pytest.param([("Bank charges", "", "-4.40")], id="a fee is kept back"),
        pytest.param([("Withholding", "", "-150"), ("Bank charges", "", "2.5")], id="withholding and a fee"),
    ],
)
def test_a_line_with_nothing_printed_takes_no_row_and_is_not_open(extra):
    document = book([("Plan", "1200.00"), ("Seats", "300.00")], [("Software", "", "1500"), *extra])
    first, *others = label_tenant([document]).labelled[0].lines
    assert (first.status, len(first.links)) == (Status.ACCEPTED, 2)
    assert {(line.status, line.tax_rule, line.all_links) for line in others} == {(Status.ACCEPTED, UNPRINTED, ())}


def test_amounts_in_two_currencies_are_never_compared():
    items = [("Plan", "150.00"), ("Seat", "1.00")]
    document = book(items, [("Plan", "", "22500"), ("Seat", "", "150")], currency="USD", booked_in="JPY")
    assert Verifier(document).verify(1, [RowKey(0, 0)]) is None
    assert accepted(document) == [{"Plan": None}, {"Seat": None}]


def test_a_rate_that_explains_one_line_counts_only_beside_a_like_one():
    def bill(name, yen):
        return book([("Plan", "99.00")], [("Software", "", yen)], currency="USD", booked_in="JPY", name=name)

    assert accepted(bill("a", "14851")) == [{}]
    assert accepted(bill("a", "14851"), bill("b", "15103")) == [{"Plan": None}]
    assert accepted(bill("a", "41851"), bill("b", "15103")) == [{}]


def test_parts_that_follow_no_key_are_trusted_once_another_amount_is_cut_alike():
    def bill(name, rent, power, first, second):
        return book([("Rent", rent), ("Power", power)], [("Rent", "A", first), ("Rent", "B", second)], name=name)

    may = bill("a", "5000.00", "713.17", "2151.98", "3561.19")
    assert accepted(may) == [{}, {}]
    june = bill("b", "5000.00", "391.04", "2030.64", "3360.40")
    assert [set(each) for each in accepted(may, june)] == [{"Rent", "Power"}] * 2


def test_a_reviewers_shares_stand_and_the_rest_of_the_row_is_found():
    document = book([("Rent", "1000.00"), ("Sign", "77.00")], [("Rent", "A", "413.27"), ("Rent", "B", "663.73")])
    share = {RowKey(0, 0): Decimal("413.27")}
    first, second = label_tenant([document], decided={"a": {0: ()}}, decided_shares={"a": {0: share}}).labelled[0].lines
    assert [(each.share, each.method) for each in first.shares] == [(Decimal("413.27"), "review")]
    assert (second.answer, second.portion_of) == ((RowKey(0, 1),), {RowKey(0, 0): Decimal("586.73")})


@pytest.mark.parametrize("share", ["0", "1000.01", "-1"])
def test_the_verifier_refuses_a_share_that_is_no_part_of_its_row(share):
    document = book([("Rent", "1000.00")], [("Rent", "A", share)])
    assert Verifier(document).verify(0, [], {RowKey(0, 0): Decimal(share)}) is None


@settings(max_examples=40)
@given(
    st.lists(st.integers(5_000, 900_000), min_size=1, max_size=3, unique=True),
    st.lists(st.integers(1, 12), min_size=2, max_size=5),
    st.booleans(),
)
def test_shares_verify_and_add_up_to_their_rows(amounts, heads, adds_tax):
    net = sum(amounts)
    parts = [net * head // sum(heads) for head in heads]
    parts[0] += net - sum(parts)
    tax = net // 10 * adds_tax
    booked = [part + part // 10 * adds_tax for part in parts]
    booked[0] += net + tax - sum(booked)
    document = book(
        [(f"row {'abc'[idx]}", amount) for idx, amount in enumerate(amounts)],
        [("Rent", f"D{idx}", amount) for idx, amount in enumerate(booked)],
        tax=[("Tax", tax)] * adds_tax,
        currency="JPY",
        rate=Decimal(10),
    )
    lines, verifier = label_tenant([document]).labelled[0].lines, Verifier(document)
    assert all(verifier.verify(line.journal_idx, line.answer, line.portion_of) for line in lines)
    assert verifier.misshared([line.portion_of for line in lines], is_complete=True) == []


def test_tax_that_is_owed_cancels_its_other_side_whatever_that_is_called():
    document = book(
        [("Design suite", "1240.00"), ("Sewer module", "2070.00")],
        [
            ("Software", "A", "9250.40"),
            ("Software", "B", "15442.20"),
            ("Afgift", "", "6173.15"),
            ("VAT", "", "-6173.15"),
        ],
        booked_in="DKK",
    )
    assert accepted(document) == [{"Design suite": None}, {"Sewer module": None}, {}, {}]


def test_an_account_that_takes_the_tax_on_other_invoices_takes_no_share_of_an_item():
    def meal(name, net, lines):
        return book([("Menu", net)], lines, tax=[("Skat", Decimal(net) / 4)], name=name, vendor=name, rate=Decimal(25))

    usual = [meal(f"b{net}", net, [("Mad", "A", net), ("Afgift", "", Decimal(net) / 4)]) for net in (400, 880, 1240)]
    # A quarter of the tax is deducted, which is also a twentieth of the gross.
    partly = meal("a", 28_000, [("Mad", "A", 33_250), ("Afgift", "", 1750)])
    assert "Menu" in accepted(partly)[1]
    assert "Menu" not in accepted(partly, *usual)[1]


SUPPLIES = [("Bands", "315.80"), ("Goniometer", "75.80"), ("Wipes", "357.60"), ("Tape", "122.40"), ("Stamps", "78.00")]


def test_sales_tax_may_differ_from_line_to_line():
    booked = [("Supplies", "A", "341.06"), ("Tools", "A", "81.86"), ("Supplies", "B", "383.53")]
    booked += [("Retail", "B", "131.27"), ("Postage", "A", "78.00")]
    document = book(SUPPLIES, booked, tax=[("Tax", "66.12")], currency="USD")
    assert accepted(document) == [{name: None} for name, _ in SUPPLIES]


def test_a_fitted_sales_tax_is_not_accepted_while_other_lines_are_open():
    booked = [
        ("Supplies", "A", "341.06"),
        ("Tools", "A", "101.11"),
        ("Supplies", "B", "495.55"),
        ("Postage", "A", "78"),
    ]
    assert accepted(book(SUPPLIES, booked, tax=[("Tax", "66.12")], currency="USD"))[0] == {}


def test_a_rate_that_no_bank_quotes_is_doubted_where_the_books_use_quoted_ones():
    def bill(name, dollars, yen):
        return book([("Parts", dollars)], [("Goods", "A", yen)], currency="USD", booked_in="JPY", name=name)

    usual = [bill("b", "12000.00", 1_778_400), bill("c", "15500.00", 2_312_755)]
    assert accepted(bill("a", "18347.00", 2_696_092), *usual) == [{"Parts": None}]
    assert accepted(bill("a", "18347.00", 2_696_491), *usual) == [{}]


def test_all_the_rows_of_one_place_may_be_shared_although_each_names_it():
    rows = [("Base", "82387"), ("Energy", "143064"), ("Fuel", "-7920"), ("Levy", "28656")]
    document = book(
        [(text, amount, {"heading": "Aoi Hall"}) for text, amount in rows],
        [("Power", "Aoi Hall", 196_951), ("Power", "Head office", 49_236)],
        currency="JPY",
    )
    assert [set(each) for each in accepted(document)] == [{text for text, _ in rows}] * 2


def test_a_surcharge_is_spread_over_rows_that_are_cut_by_their_columns():
    def cut(text, *amounts):
        parts = tuple(Part(name, Decimal(each)) for name, each in zip(("North", "South"), amounts, strict=True))
        return text, sum(part.amount for part in parts), {"parts": parts}

    rows = [cut("Sheets", "391.22", "280.86"), cut("Towels", "356.16", "223.72"), cut("Gowns", "444.88", "320.26")]
    document = book([*rows, ("Energy 2.5%", "50.43", ADJUSTMENT)], [("Wash", "N", "1222.07"), ("Wash", "S", "845.46")])
    assert accepted(document) == [
        {"Sheets": "391.22", "Towels": "356.16", "Gowns": "444.88", "Energy 2.5%": "29.81"},
        {"Sheets": "280.86", "Towels": "223.72", "Gowns": "320.26", "Energy 2.5%": "20.62"},
    ]


def test_a_rate_may_move_only_a_little_where_the_others_have_kept_still():
    def bill(name, rupees):
        return book([("Seats", "4938.00")], [("Software", "A", rupees)], currency="USD", booked_in="INR", name=name)

    still = [bill("b", "414485.84"), bill("c", "411518.11"), bill("d", "415241.36")]
    assert accepted(bill("a", "419794.19"), *still) == [{"Seats": None}]
    assert accepted(bill("a", "382517.23"), *still) == [{}]


@pytest.mark.parametrize("seed", range(4))
def test_a_discount_is_spread_over_lines_that_also_share_a_section_by_a_key(seed):
    """Each place has its own rows and 50%, 30% or 20% of the common 8,400, less 3%."""
    rng, keys = random.Random(seed), {"Shop": 4_200, "Lab": 2_520, "Mill": 1_680}
    bills = {place: [rng.randrange(1_000, 30_000) for _ in range(6)] for place in keys} | {"Common": [6_130, 2_270]}
    items = [(f"Service {at}", each, {"heading": place}) for place, own in bills.items() for at, each in enumerate(own)]
    lines = [("Cloud", place, round((sum(bills[place]) + part) * Decimal("0.97"))) for place, part in keys.items()]
    discount = sum(amount for *_, amount in lines) - sum(map(sum, bills.values()))
    [result] = label_tenant([book([*items, ("Reseller discount", discount)], lines, currency="JPY")]).labelled
    assert [[link.row_idx for link in line.all_links] for line in result.lines] == [
        [*range(start, start + 6), 18, 19, 20] for start in (0, 6, 12)
    ]


def tickets(name, seed):
    """Fares go to the traveller's team, and all the fees to the office."""
    rng, teams = random.Random(seed), {"Ames": "North", "Boyd": "South", "Cole": "North", "Dunn": "South"}
    billed = [(rng.choice(list(teams)), rng.randrange(9_000, 90_000), rng.choice((550, 2_200))) for _ in range(14)]
    items = [
        (who, fare + fee, {"parts": (Part("Fare", Decimal(fare)), Part("Fee", Decimal(fee)))})
        for who, fare, fee in billed
    ]
    lines = [
        ("Travel", team, sum(fare for who, fare, _ in billed if teams[who] == team)) for team in ("North", "South")
    ]
    return book(items, [*lines, ("Fees", "Office", sum(fee for *_, fee in billed))], currency="JPY", name=name)


def test_where_a_column_went_is_expected_of_it_on_the_vendors_next_invoice():
    documents = [tickets(name, seed) for seed, name in enumerate("abcd")]
    results = label_tenant(documents).labelled
    assert set(results[0].observed.destinations) == {"Fee\taccount\tFees", "Fee\tdepartment\tOffice"}
    books = Books(documents, TUNED)
    books.learn([each.observed for each in results])
    verifier = Verifier(documents[0])
    plan = Plan((Piece(0, Fraction(9_000), "Fare"), Piece(0, Fraction(550), "Fee", True)), ((0,), (1,), (2,)))
    fare, fee = restated_prior(verifier, books.prior(0), plan).department[:, 2]
    assert fare < 0.1 < 0.8 < fee


def test_an_advance_that_is_deducted_after_the_total_is_booked_at_the_same_rate():
    made = book(
        [("Mackerel", "102960.00"), ("Herring", "25440.00"), ("Prepaid", "-38520.00", ADJUSTMENT)],
        [("Fish", "Plant", 19_224_048), ("Advances", "", -5_767_214)],
        currency="USD",
        booked_in="JPY",
    )
    made = replace(made, reading=replace(made.reading, total=Decimal("128400.00")))
    earlier = book([("Cod", "1000.00")], [("Fish", "Plant", 150_100)], currency="USD", booked_in="JPY", name="b")
    assert accepted(made, earlier) == [{"Mackerel": None, "Herring": None}, {"Prepaid": None}]


def test_a_column_that_comes_to_an_accounts_lines_is_tried_apart():
    billed = [(41_300, 0), (38_700, 4_180), (46_900, 2_640), (52_100, 1_310), (35_200, 0), (61_600, 5_770)]
    items = [
        (f"Haul {'ABCDEF'[at]}", fare + toll, {"parts": (Part("Fare", Decimal(fare)), Part("Toll", Decimal(toll)))})
        for at, (fare, toll) in enumerate(billed)
    ]
    lines = [("Haulage", "X", 123_400), ("Haulage", "Y", 152_400), ("Tolls", "X", 3_950), ("Tolls", "Y", 9_950)]
    [result] = label_tenant([book(items, lines, currency="JPY")]).labelled
    assert [[link.row_idx for link in line.all_links] for line in result.lines[2:]] == [[2, 3], [1, 5]]


def test_a_total_that_was_taken_for_tax_is_not_shared_among_the_expenses():
    items = [("Fitting", 16_500), ("Optics", 27_500), ("Grinding", 13_200)]
    made = book(items, [("Training", "A", 44_000), ("Training", "B", 13_200)], tax=[("Total", 57_200)], currency="JPY")
    assert accepted(made) == [{"Fitting": None, "Optics": None}, {"Grinding": None}]


def test_a_tenth_of_an_expense_does_not_make_its_account_one_for_tax():
    def flyers(net):
        lines = [("Ads", shop, net * part // 10) for shop, part in (("North", 6), ("South", 3), ("West", 1))]
        lines.append(("Input VAT", "", net // 10))
        return book(
            [("Flyers", net)], lines, tax=[("VAT 10%", net // 10)], name=str(net), currency="JPY", rate=Decimal(10)
        )

    assert [list(each) for each in accepted(*map(flyers, (375_000, 464_000, 273_000)))] == [["Flyers"]] * 3 + [
        ["VAT 10%"]
    ]


@pytest.mark.parametrize(
    ("items", "charges"),
    [
        ([("Ravi", 900), ("Mina", 600), ("Service charge 8%", 120)], (2,)),
        ([("Volume discount", -90), ("Ravi", 900), ("Mina", 600)], (0,)),
        ([("Returned crate", -90), ("Ravi", 900), ("Cream 30%", 600)], ()),
    ],
)
def test_a_closing_percentage_and_a_lone_discount_are_probably_for_the_whole_invoice(items, charges):
    assert Verifier(book(items, [("Labour", "Mill", 1)])).charges == charges
