from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowledger.core.errors import InputError
from rowledger.core.money import amount_or_none, currency_decimals, parse_amount

seeded = settings(derandomize=True, deadline=None, max_examples=300)

YEN = {
    "1,500": "1500", "１，５００円": "1500", "￥1,500-": "1500", "\\1,500": "1500", "¥1,500ー": "1500",
    "金1,500円也": "1500", "△1,500": "-1500", "▲¥1,500-": "-1500", "¥-1,500": "-1500", "－１５": "-15",
    "(1,500円)": "-1500", "1,500-": "-1500", "500, 000": "500000", "15.400": "15400", "1.234,567": "1234567",
    "16,666.5": "16666.5", "16,666.667": "16666.667", "0.125": "0.125", "1万5,000円": "15000", "2.5億": "250000000",
    "JPY 300": "300",
}  # fmt: skip
CENTS = {
    "1,234.50": "1234.5", "1.234,50 €": "1234.5", "1\u202f234,50": "1234.5", "CHF 1’120.50": "1120.5",
    "1'120.–": "1120", "kr. 1.500,-": "1500", "Fr.12.50": "12.5", "₹12,34,567.80": "1234567.8", "Rs. 500/-": "500",
    "-$12.00": "-12", "US$ (12.00)": "-12", "12.00-": "-12", "$12.00 CR": "-12", "−0,5": "-0.5", "$.50": "0.5",
    "1.500": "1500", "1234.567": "1234.567", "R$ 9,90": "9.9", "+3": "3",
}  # fmt: skip


@pytest.mark.parametrize(("text", "value"), YEN.items())
def test_yen(text, value):
    assert parse_amount(text, decimals=0) == Decimal(value)


@pytest.mark.parametrize(("text", "value"), CENTS.items())
def test_currencies_with_cents(text, value):
    assert parse_amount(text) == Decimal(value)


@pytest.mark.parametrize(
    ("text", "decimals", "mark", "value"),
    [("1.500", 3, None, "1.5"), ("1,500", 3, None, "1500"), ("1,500", 3, ",", "1.5"), ("1.500", 2, ".", "1.5")],
)
def test_one_separator_before_three_digits(text, decimals, mark, value):
    assert parse_amount(text, decimals=decimals, decimal_mark=mark) == Decimal(value)


@pytest.mark.parametrize(
    "text",
    ["", "-", "¥", "NaN", "1e5", "10%", "2025/06/03", "1.2.2025", "03-1234", "K-12", "APR 25", "12 34", "--5", "(5",
     "1,23,4", "5月", "9" * 25],
)  # fmt: skip
def test_what_is_no_amount_is_refused(text):
    with pytest.raises(InputError, match="is not an amount"):
        parse_amount(text)


def test_a_number_that_contradicts_the_decimal_mark_is_refused():
    with pytest.raises(InputError):
        parse_amount("12,50", decimal_mark=".")


def test_zero_has_no_sign():
    assert str(parse_amount("-0.00")) == "0.00"


def test_currency_decimals():
    assert [currency_decimals(code) for code in ("JPY", "eur", " KWD")] == [0, 2, 3]
    with pytest.raises(InputError, match="'YEN' is not an ISO 4217"):
        currency_decimals("YEN")


@seeded
@given(
    units=st.integers(-(10**14), 10**14),
    decimals=st.sampled_from([0, 2, 3]),
    separators=st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", "."), ("", ",")]),
    currency=st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
    negative=st.sampled_from(["-{}", "△{}", "({})", "{}-"]),
)
def test_a_printed_amount_reads_back(units, decimals, separators, currency, negative):
    value = Decimal(units).scaleb(-decimals)
    text = currency.format(f"{abs(value):,f}".translate(dict(zip(b",.", separators, strict=True))))
    text = negative.format(text) if units < 0 else text
    assert parse_amount(text, decimals=decimals, decimal_mark=separators[1]) == value
    if decimals < 3:
        assert parse_amount(text, decimals=decimals) == value


@seeded
@given(st.text() | st.text("0123456789０１٣²½.,' -–()¥$円△万千億CR", max_size=12), st.sampled_from([None, ".", ","]))
def test_any_text_is_a_finite_number_or_an_input_error(text, mark):
    try:
        assert parse_amount(text, decimal_mark=mark).is_finite()
    except InputError as error:
        assert "is not an amount" in str(error)


@seeded
@given(st.from_regex(r"[0-9]{1,4}([.,][0-9]{3}){0,2}([.,][0-9]{2})?", fullmatch=True), st.sampled_from([0, 2, 3]))
def test_a_usual_amount_is_read_as_by_all_the_rules(text, decimals):
    for mark in (None, ".", ","):
        assert repr(amount_or_none(text, decimals, mark)) == repr(amount_or_none(f" {text}", decimals, mark))
