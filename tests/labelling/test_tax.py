import decimal
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowledger.core.records import RowKey
from rowledger.matching.verifier import verify
from rowledger.tax.rules import Rounding, TaxCode, divide, read_tax_code
from tests.labelling.books import document, labelled, line, rows

MODES = {
    Rounding.DOWN: decimal.ROUND_DOWN,
    Rounding.UP: decimal.ROUND_UP,
    Rounding.HALF_UP: decimal.ROUND_HALF_UP,
    Rounding.HALF_DOWN: decimal.ROUND_HALF_DOWN,
}
USUAL = [decimal.ROUND_DOWN, decimal.ROUND_HALF_UP, decimal.ROUND_UP]


def keys(*positions):
    return [RowKey(0, idx) for idx in positions]


@given(st.integers(-(10**12), 10**12), st.integers(1, 1000), st.sampled_from(Rounding))
def test_division_rounds_as_decimal_does(numerator, denominator, rounding):
    assert divide(numerator, denominator, rounding) == (Decimal(numerator) / denominator).to_integral(MODES[rounding])


@given(
    st.lists(st.integers(100, 10**7), min_size=1, max_size=6),
    st.sampled_from(["5", "7.7", "8", "10", "19", "21"]),
    st.sampled_from([("JPY", 0), ("EUR", 2), ("KWD", 3)]),
)
def test_a_gross_amount_verifies_only_if_a_rule_gives_it(units, rate, money):
    currency, decimals = money
    factor = 1 + Decimal(rate) / 100
    exact = sum(units) * factor
    by_rate = {exact.to_integral(mode) for mode in USUAL}
    by_row = {sum((each * factor).to_integral(mode) for each in units) for mode in USUAL}
    slips = {each + step for each in by_rate | by_row for step in (-1, 1)}
    can_slip = any(each * factor % 1 == 0 for each in [*units, sum(units)])
    amounts = [int(exact) + step for step in range(-7, 8)]
    printed = [f"{Decimal(each).scaleb(-decimals):,}" for each in units]
    booked = [line(Decimal(each).scaleb(-decimals), tax_code=f"VAT {rate}%") for each in amounts]
    made = document(printed, booked, header=("Description", "Amount"), currency=currency)
    for idx, amount in enumerate(amounts):
        proof = verify(made, idx, keys(*range(len(units))))
        if amount in by_rate | by_row:
            assert proof and "float_error" not in proof.tax_rule
        elif proof and proof.tax_rule.startswith("add_tax"):
            assert can_slip and amount in slips and proof.tax_rule.endswith("float_error")


NET = [4870, 1995, ("小計", 6865), ("消費税 10%", 686), ("合計", 7551)]


@pytest.mark.parametrize(
    ("printed", "booked", "linked", "rule"),
    [
        pytest.param(NET, [7551], [0, 1], "add_tax/rate/down", id="tax added, rounded down"),
        pytest.param(NET, [7552], [0, 1], "add_tax/rate/half_up", id="rounded half up"),
        pytest.param(NET, [6865], [0, 1], "as_printed", id="net as printed"),
        pytest.param(NET, [-7551], [0, 1], "add_tax/rate/down+reversed", id="a credit note booked negative"),
        pytest.param(NET, [line(686, account="仮払消費税"), 6865], [3], "as_printed", id="a separate tax line"),
        pytest.param(
            [1019, 2019, 3019, ("小計", 6057), ("消費税 10%", 605), ("合計", 6662)],
            [6660], [0, 1, 2], "add_tax/row/down", id="rounded for each row",
        ),
        pytest.param(
            [1100, 2205, ("合計（税込）", 3305), ("内消費税 10%", 300)],
            [3004], [0, 1], "remove_tax/rate/down", id="printed gross, booked net",
        ),
        pytest.param(
            [1850, ("小計", 1850), ("消費税 8%", 148), ("合計", 1998)],
            [1999], [0], "add_tax/rate/up+float_error", id="a spreadsheet gains a yen",
        ),
        pytest.param(
            [5000, ("値引き", "△500"), ("小計", 4500), ("消費税 10%", 450), ("合計", 4950)],
            [4950], [0, 1], "add_tax/rate/down", id="a discount",
        ),
        pytest.param(
            [100000, ("小計", 100000), ("消費税 10%", 10000), ("源泉所得税", 10210), ("合計", 99790)],
            [line(-10210, account="預り金"), 110000], [3], "as_printed", id="withholding printed without a sign",
        ),
        pytest.param(
            [("弁当 ※", 1005), ("紙皿", 1005), ("8%対象", 1005), ("消費税 8%", 80), ("10%対象", 1005),
             ("消費税 10%", 100), ("合計", 2190)],
            [2190], [0, 1], "add_tax/rate/down", id="two rates in one line",
        ),
        pytest.param(
            ["16,666.5", "3,333.5", ("合計", 20000)], [20000], [0, 1], "as_printed/rate/down", id="fractions of a yen"
        ),
    ],
)  # fmt: skip
def test_a_line_is_explained_by_its_rule(printed, booked, linked, rule):
    result = labelled(document(printed, booked))[0]
    assert (rows(result, "accepted"), result.tax_rule) == (linked, rule)


def test_the_arithmetic_reads_as_a_bookkeeper_would_check_it():
    assert labelled(document(NET, [7551]))[0].arithmetic == "4,870 + 1,995 = 6,865, × 1.10 rounded down = 7,551"


@pytest.mark.parametrize("amount", [7549, 7554, 6864, "7551.5"])
def test_a_near_miss_is_no_match(amount):
    result = labelled(document(NET, [amount]))[0]
    assert (result.status, result.reason, result.links) == ("unexplained", "no_match", ())


def test_one_line_may_absorb_the_remainder():
    printed = [1009, 2009, 3009, 4009, ("小計", 10036), ("消費税 10%", 1003), ("合計", 11039)]
    results = labelled(document(printed, [1109, 2209, 3309, 4412]))
    assert [rows(each, "accepted") for each in results] == [[0], [1], [2], [3]]
    assert ["remainder" in each.tax_rule for each in results] == [False, False, False, True]


@pytest.mark.parametrize("chosen", [keys(0, 0, 1), keys(0, 1, 9), keys(2), keys(4), keys(0, 1, 3), []])
def test_the_verifier_refuses_repeated_unknown_and_total_rows(chosen):
    made = document(NET, [7551, 6865])
    assert verify(made, 0, chosen) is None and verify(made, 1, chosen) is None


@pytest.mark.parametrize(
    ("text", "rate", "deductible"),
    [("課対仕入10%", 10, None), ("仕入8軽", 8, None), ("課対仕入（控80）10%", 10, 80), ("VSt 19 %", 19, None),
     ("込8※", 8, None),
     ("対象外", 0, None), ("", None, None), ("非課税対応仕入 10%", 10, None), ("非課税仕入", 0, None),
     ("非課税売上対応課税仕入 (軽)8%", 8, None), ("非対仕入10%", 10, None), ("対外仕入", 0, None),
     ("課対仕入10% 区分記載 70%経過措置", 10, 70), ("課対仕入込10%区分控不", 10, 0),
     ("課対仕入込10%区分100%", 10, None), ("課税仕入10%(免税事業者)", 10, None)],
)  # fmt: skip
def test_tax_codes_are_read(text, rate, deductible):
    assert read_tax_code(text) == TaxCode(rate, deductible)
