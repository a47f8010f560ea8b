"""What a label's words suggest. They are hints only: arithmetic has the last word."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache, lru_cache
from itertools import groupby

from rowledger.vocabulary import tables as vocabulary

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LONGEST_LABEL = 120
_NOTED_TAX = re.compile(r"(?:消費税等?(?:相当)?額?|(?:\w+ ){0,3}sales tax) ?(?:\([^(]*\))?", re.IGNORECASE)
"""Such as 消費税等相当額(合算分) and NY State Sales Tax, whose other words say only which tax it is."""
_NOTED = re.compile(r"([^(]+?) ?(?:\(| - |, ).*")
_ACCENT = re.compile("[\u0300-\u036f]")
_NO_LETTERS = re.compile(r"[\W\d_]+")
_PADDING = re.compile(f" (?<=[{_CJK}] )(?=[{_CJK}])")
_SUM_GROUPS = frozenset({"SUBTOTAL", "SUM", "PAYABLE", "NET", "GROSS"})


class Kind(IntEnum):
    """What a label may name."""

    NONE = auto()
    SUBTOTAL = auto()
    TOTAL = auto()
    CARRY = auto()
    BASE = auto()
    """The amount taxed at one rate."""
    TAX = auto()
    WITHHOLDING = auto()
    ROUNDING = auto()
    BALANCE = auto()
    """An earlier balance, or a payment."""
    DEPOSIT = auto()
    REFERENCE = auto()


SUMS = frozenset({Kind.SUBTOTAL, Kind.TOTAL, Kind.CARRY})


@dataclass(slots=True, eq=False)
class Hint:
    """`is_sure` holds for "Total VAT", which has no other word, and not for "Total Care Plan". Never changed."""

    kind: Kind = Kind.NONE
    is_sure: bool = False
    groups: frozenset[str] = frozenset()
    """The lists of `vocabulary.LABELS` that its words are on."""
    has_a_word_for_sum: bool = field(init=False)
    """True of "Total", and not of "Net"."""
    names_a_sum: bool = field(init=False)
    is_of_a_page: bool = field(init=False)
    """A page's sum cuts across the sections."""

    def __post_init__(self) -> None:
        self.has_a_word_for_sum = not self.groups.isdisjoint({"SUM", "SUBTOTAL", "PAYABLE"})
        self.names_a_sum = self.kind in SUMS or self.has_a_word_for_sum
        self.is_of_a_page = self.kind is Kind.CARRY or "PAGE" in self.groups


NO_HINT = Hint()
TOTAL_HINT = Hint(Kind.TOTAL, is_sure=True, groups=frozenset({"PAYABLE"}))


@lru_cache(maxsize=1 << 14)
def letters(text: str) -> str:
    """Only the words: lower case, without accents, and without the spaces that pad Japanese."""
    text = text[:_LONGEST_LABEL].casefold()
    if text.isascii():
        return _NO_LETTERS.sub(" ", text).strip()
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", text))
    return _PADDING.sub("", _NO_LETTERS.sub(" ", unicodedata.normalize("NFC", bare)).strip())


@lru_cache(maxsize=1 << 14)
def hint_of(label: str) -> Hint:
    """What a row with this label may be."""
    kind, is_sure, groups = _read_words(letters(label), "%" in label)
    if not groups and kind is Kind.NONE:
        return NO_HINT
    if kind in SUMS and not is_sure:
        # No product is called a subtotal, whatever else the label says.
        is_sure = "SUBTOTAL" in groups or bool(re.search(r"(合計|\s計)\W*(\d+\D{1,3})?$", label))
    if kind is Kind.TAX and not is_sure:
        is_sure = bool(_NOTED_TAX.fullmatch(label)) and not names_expenses(label)
    noted = _NOTED.fullmatch(label) if not is_sure else None
    if noted and (bare := hint_of(noted[1])).is_sure and bare.kind in SUMS and "PAGE" not in groups:
        return bare
    return Hint(kind, is_sure and kind is not Kind.NONE, groups)


@lru_cache(maxsize=1 << 12)
def _read_words(words: str, has_rate: bool) -> tuple[Kind, bool, frozenset[str]]:
    """What they name, whether all are known, and their lists. Dates and codes differ only in their digits."""
    if _pattern(vocabulary.REFERENCE).fullmatch(words):
        return Kind.REFERENCE, True, frozenset()
    if _pattern(vocabulary.MEANS_OF_PAYMENT).fullmatch(words):
        return Kind.BALANCE, True, frozenset()
    tokens, group_of = _tokens()
    known = tokens.findall(words)
    found = [group_of[token] for token in known]
    kind = _kind(found, has_rate=has_rate) if found or has_rate else Kind.NONE
    return kind, "".join(known).replace(" ", "") == words.replace(" ", ""), frozenset(found)


@lru_cache(maxsize=1 << 10)
def column_kind(name: str) -> str:
    """The key of `vocabulary.COLUMNS` that a column name suggests, "tax", or ""."""
    words = letters(re.sub(r"(?<=\S) ?[(\[].*", "", name))
    hint = hint_of(name)
    if name == "#":
        return "ordinal"
    kind = next((kind for kind, pattern in vocabulary.COLUMNS.items() if re.search(pattern, words)), "")
    if kind in ("", "amount") and hint.kind is Kind.TAX and hint.is_sure and "EXCLUDED" not in hint.groups:
        if re.search(r"(?<![\d ]) ?%", name):
            return "rate"
        return "amount" if "INCLUDED" in hint.groups and words.isascii() else "tax"
    return kind


def says_tax_included(hint: Hint) -> bool | None:
    """Whether a sum calls itself gross (True) or net (False)."""
    if hint.groups & {"NET", "EXCLUDED"}:
        return False
    return True if hint.groups & {"GROSS", "INCLUDED"} else None


@lru_cache(maxsize=1 << 10)
def column_says_tax_included(name: str) -> bool | None:
    """Among other words, as in 内訳金額 and "Price after discount", "included" need not speak of tax."""
    hint = hint_of(name)
    is_of_tax = hint.groups & {"TAX", "NET", "GROSS"} or not _tokens()[0].sub("", letters(name)).strip()
    return says_tax_included(hint) if is_of_tax else None


def says_it_is_included(label: str) -> bool:
    """True of "Incl. copy levy" and "of which freight"."""
    tokens, group_of = _tokens()
    first = tokens.match(letters(label))
    return first is not None and group_of[first[0]] == "INCLUDED"


def may_name_a_product(hint: Hint) -> bool:
    """True of "Total", "Net" and "Base"; nothing is sold as "Subtotal" or "Amount due"."""
    return hint.groups.isdisjoint({"SUBTOTAL", "PAGE", "PAYABLE", "CARRY"})


@lru_cache(maxsize=1 << 14)
def is_charge(label: str) -> bool:
    """Whether the label names a discount, a fee or the like."""
    return is_discount(label) or is_carriage(label) or bool(_pattern(vocabulary.CHARGE).search(letters(label)))


def is_carriage(label: str) -> bool:
    return bool(_pattern(vocabulary.CARRIAGE).search(letters(label)))


@lru_cache(maxsize=1 << 14)
def is_discount(label: str) -> bool:
    return bool(_pattern(vocabulary.DISCOUNT).search(letters(label)))


@lru_cache(maxsize=1 << 10)
def name_in_sum(label: str) -> str:
    """What a label says beside the word for a sum: "Legal" in "Total Legal", and nothing in "Net total"."""
    if not letters(_tokens()[0].sub("", letters(label))) and not re.search(r"\d{3}", label):
        return ""
    words = "|".join(sorted(vocabulary.SUBTOTAL + vocabulary.SUM, key=len, reverse=True))
    return re.sub(rf"(?i)^\W*(?:{words})\b|(?:\b|(?<=[{_CJK}]))(?:{words})\W*$", "", label).strip(" :*-【】[]<>")


def names_expenses(name: str) -> bool:
    return bool(_pattern(vocabulary.EXPENSES).search(letters(name)))


def names_untaxed(name: str) -> bool:
    return "UNTAXED" in hint_of(name).groups


def names_credit_note(label: str) -> bool:
    return bool(_pattern(vocabulary.CREDIT_NOTE).search(letters(label)))


def _kind(found: list[str], *, has_rate: bool) -> Kind:
    groups = set(found)
    is_sum = not groups.isdisjoint(_SUM_GROUPS)
    if "WITHHOLDING" in groups:
        return Kind.TOTAL if groups & {"PAYABLE", "INCLUDED", "EXCLUDED"} else Kind.WITHHOLDING
    if "DEPOSIT" in groups and groups.isdisjoint({"SUBTOTAL", "SUM", "PAYABLE", "TAX"}):
        return Kind.DEPOSIT
    for kind in (Kind.BALANCE, Kind.CARRY, Kind.ROUNDING, Kind.BASE):
        if kind.name in groups:
            return kind
    if "TAX" in groups and "UNTAXED" not in groups and not _qualifies_a_sum(found):
        return Kind.TAX
    if "UNTAXED" in groups or (has_rate and groups <= _SUM_GROUPS | {"FILLER"}):
        return Kind.BASE
    if is_sum or "TAX" in groups:
        is_part = groups & {"SUBTOTAL", "NET", "EXCLUDED", "PAGE"} and "PAYABLE" not in groups
        return Kind.SUBTOTAL if is_part else Kind.TOTAL
    return Kind.NONE


def _qualifies_a_sum(found: list[str]) -> bool:
    """True of "Total incl. VAT" and "Before tax"; not of "Total VAT" or "incl. VAT"."""
    return "EXCLUDED" in found or ("INCLUDED" in found and found[0] in _SUM_GROUPS)


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE)


@cache
def _tokens() -> tuple[re.Pattern[str], dict[str, str]]:
    """A pattern for every known word, longest first, and the list that each is on."""
    group_of = {word: group for group, listed in vocabulary.LABELS.items() for word in listed}
    words = sorted(group_of, key=lambda word: (word[0], -len(word)))
    unspaced = _any_of([word for word in words if re.match(f"[{_CJK}]", word)])
    spaced = _any_of([word for word in words if not re.match(f"[{_CJK}]", word)])
    letter = f"[^\\W{_CJK}]"
    return re.compile(f"{unspaced}|(?<!{letter}){spaced}(?!{letter})"), group_of


def _any_of(words: list[str]) -> str:
    """`re` tries alternatives one by one, so sorted words are grouped by their first letter."""
    rests = {first: [word[1:] for word in own] for first, own in groupby(words, key=lambda word: word[0])}
    branches = (f"{first}(?:{'|'.join(own)})" for first, own in rests.items())
    return f"(?=[{''.join(rests)}])(?:{'|'.join(branches)})"
