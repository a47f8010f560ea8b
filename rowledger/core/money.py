"""Amounts as people print them, read into exact decimals."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

from rowledger.core.errors import InputError

NO_CURRENCY = "XXX"
"""ISO 4217's code for none."""

MAX_DIGITS = 24
"""Longer numbers are refused, so that sums stay exact within `decimal`'s default precision."""

_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−ー", "-")
    | dict.fromkeys("’‘`´ʼ", "'")
    | dict.fromkeys("、٬", ",")
    | {"٫": ".", "\\": "¥"}
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff")
)
_PARTS = re.compile(r"(\D*?)((?:(?<![^\W\d])(?<!/)[.,])?\d(?:[\d.,' 億万千]*[\d億万千])?)(\D*)")
_USUAL = re.compile(r"[¥$£€]?((?:[0-9]{1,20}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,6})(?:\.[0-9]{2})?)")
_USUAL_WITH_COMMA = re.compile(r"((?:[0-9]{1,20}|[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,6}),[0-9]{2})(?: ?€)?")
"""Most amounts, which need none of the other rules."""
_AFFIX = re.compile(r"[^\W\d]{0,3}\$|S/\.?|[^\W\d]+\.?|\S")
_GROUPED = re.compile(r"\d+|[1-9]\d{0,2}(?:[.,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")
_MYRIADS = re.compile(r"(?:([^億万千]+)億)?(?:([^億万千]+)万)?(?:([^億万千]+)千)?([^億万千]+)?")
_YEN = frozenset({"¥", "円", "円也", "金", "也"})
_CURRENCY_WORDS = _YEN | {
    *("yen", "元", "원", "ドル", "rmb", "euro", "euros", "kr", "dkr", "nkr", "skr", "fr", "sfr", "zł", "kč", "ft"),
    *("lei", "лв", "руб", "tl", "rs", "rp", "rm", "đ", "s/", "kd", "bd", "jd", "dt"),
}


def currency_decimals(code: str) -> int:
    """How many decimals a currency has under ISO 4217: 0 for JPY, 2 for EUR, 3 for KWD."""
    try:
        return _decimals_by_code()[code.strip().upper()]
    except KeyError:
        raise InputError(f"{code!r} is not an ISO 4217 currency code, such as JPY or EUR") from None


def parse_amount(text: str, *, decimals: int = 2, decimal_mark: str | None = None) -> Decimal:
    """Read one printed amount, such as `△¥1,500`, `1.234,50 €` or `(12.00)`; raise `InputError` if it is none.

    Nothing is rounded: `16,666.5` yen keeps its half. Only one separator before exactly three digits is open to
    doubt. `decimal_mark` ("." or ",") settles it; without that it groups thousands, except that a point is the
    decimal mark in a currency with three `decimals`.
    """
    amount = amount_or_none(text, decimals, decimal_mark)
    if amount is None:
        raise InputError(f"{text[:80]!r} is not an amount")
    return amount


def amount_or_none(text: str, decimals: int = 2, decimal_mark: str | None = None) -> Decimal | None:
    """As `parse_amount`, for a text that may well be something else."""
    if text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS:
        return Decimal(text)
    if decimal_mark != "," and (usual := _USUAL.fullmatch(text)):
        return Decimal(usual[1].replace(",", ""))
    if decimal_mark != "." and (usual := _USUAL_WITH_COMMA.fullmatch(text)):
        return Decimal(usual[1].replace(".", "").replace(",", "."))
    plain = " ".join(unicodedata.normalize("NFKC", text.translate(_LOOK_ALIKES)).translate(_LOOK_ALIKES).split())
    parts = _PARTS.fullmatch(plain) if len(plain) <= 3 * MAX_DIGITS else None
    if not parts or (is_negative := _is_negative(parts[1], parts[3])) is None:
        return None
    size = _size(parts[2], decimals, decimal_mark)
    return size.copy_negate() if is_negative and size else size


@cache
def local_symbol(code: str) -> str:
    """The sign of a currency where it is at home, such as R for the rand, if `parse_amount` does not know it."""
    from babel import UnknownLocaleError  # Slow to import, and seldom needed.
    from babel.numbers import get_currency_symbol

    try:
        symbol = get_currency_symbol(code, f"und_{code[:2]}")
    except (UnknownLocaleError, ValueError):
        return ""
    return "" if symbol.endswith("$") or _is_currency(symbol) else symbol


@cache
def _decimals_by_code() -> dict[str, int]:
    from iso4217 import Currency  # Parses an XML table when imported.

    known = {currency.code: currency.exponent for currency in Currency if currency.exponent is not None}
    return known | {"XXX": 2}  # The code for "no currency", given to an invoice that prints none.


def _is_currency(token: str) -> bool:
    word = token.rstrip(".")
    return (
        unicodedata.category(token[-1]) == "Sc"
        or word.casefold() in _CURRENCY_WORDS
        or (len(word) == 3 and word.isupper() and word in _decimals_by_code())
    )


@lru_cache(maxsize=1 << 10)
def _is_negative(before: str, after: str) -> bool | None:
    """The sign that the text around a number gives it; None if that text is not signs and a currency."""
    leading = _AFFIX.findall(before)
    # A dash that stands for "no cents", or that closes a yen amount against tampering, is no minus.
    trailing = _AFFIX.findall(re.sub(r"^(?:[.,] ?-+|/-)", "", after))
    if not _YEN.isdisjoint(leading + trailing):
        trailing = [token for token in trailing if token != "-"]
    signs = "|".join("".join(t.upper() for t in side if not _is_currency(t)) for side in (leading, trailing))
    if signs in ("|", "+|", "|+", "|DR", "|DR."):
        return False
    if signs in ("-|", "△|", "▲|", "Δ|", "∆|", "(|)", "(-|)", "(△|)", "(▲|)", "(-)|", "|-", "|CR", "|CR."):
        return True
    return None


def _size(digits: str, decimals: int, decimal_mark: str | None) -> Decimal | None:
    """The value of digits and separators, or None if they are not laid out as a number."""
    if sum(map(str.isdigit, digits)) > MAX_DIGITS:
        return None
    if not digits.isascii() and any(unit in digits for unit in "億万千"):
        return _size_in_myriads(digits)
    if " " in digits:
        digits = re.sub(r" ?([.,']) ?", r"\1", digits)
    whole, fraction = digits, ""
    if mark := decimal_mark or _decimal_mark(digits, decimals):
        whole, _, fraction = digits.partition(mark)
    if (whole and not _GROUPED.fullmatch(whole)) or (fraction and not fraction.isdecimal()):
        return None
    whole = re.sub(r"\D", "", whole) or "0"
    return Decimal(f"{whole}.{fraction}" if fraction else whole)


def _size_in_myriads(digits: str) -> Decimal | None:
    """The value of `1万5,000` or `2.5億`."""
    parts = _MYRIADS.fullmatch(digits.replace(" ", ""))
    if not parts:
        return None
    total = Decimal(0)
    for part, unit in zip(parts.groups(), (10**8, 10**4, 10**3, 1), strict=True):
        size = _size(part or "0", 0, ".")
        if size is None:
            return None
        total += size * unit
    return total


def _decimal_mark(digits: str, decimals: int) -> str | None:
    """Which separator, if any, starts the fraction."""
    separators = re.findall(r"\D", digits)
    if not separators or separators[-1] not in ".,":
        return None
    last: str = separators[-1]
    if not _GROUPED.fullmatch(digits):
        return last
    if len(separators) == 1:
        return last if decimals >= 3 and last == "." else None
    # OCR reads commas as points, and a currency without decimals has no decimal comma: 1.234,567 yen is whole.
    return None if last in separators[:-1] or (decimals == 0 and last == ",") else last


def is_currency(code: str) -> bool:
    try:
        currency_decimals(code)
    except InputError:
        return False
    return code != NO_CURRENCY
