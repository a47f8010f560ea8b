"""The labels that invoices print around their tables, for text in one width. Tuples run from surest to weakest."""

import re
from typing import Any, cast

from rowledger.vocabulary import tables


class _Uncompiled:
    """Compiled when it is first used: these patterns are slow to compile, and only some kinds of file need them."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(self.pattern, re.IGNORECASE), name))
        return found


def any_of(*patterns: str) -> re.Pattern[str]:
    """Use its methods; the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Uncompiled("|".join(patterns)))


def _listed(words: tuple[str, ...]) -> str:
    """A pattern for any of the words, whole. Japanese has no spaces, so there only a lone character must end one."""
    ends = {word: "" if len(word) > 1 and word[0] > "\u3000" else r"(?![^\W\d])" for word in words}
    return f"(?:{'|'.join(word.replace(' ', '[ _-]?') + ends[word] for word in sorted(words, key=len, reverse=True))})"


_NO = r"(?:number|no\b\.?|num\b\.?|nr\b\.?|n°|#|id\b)"

NUMBER = (
    any_of(
        rf"(?<!original )\b(?:invoice|credit (?:note|memo)|bill|receipt|document)[ _-]?(?:# )?{_NO}",
        r"(?:請求|見積|返還)書? ?(?:番号|no\.?|#)",
        r"(?:rechnungs?|gutschrifts?|beleg)[ -]?(?:nummer|nr\.?)|(?:factuur|faktura) ?(?:nummer|nr\.?)",
        r"rechnung (?:nummer|nr\b\.?)|(?:numer|nr) faktury|faktura (?:vat )?nr\b\.?|領収書?番号|发票号码",
        rf"(?:facture|avoir|factura|fattura) {_NO}|(?:n°|num[ée]ro|número) (?:de )?(?:facture|factura|fattura)",
    ),
    any_of(
        r"^(?:(?:tax )?invoice|credit note|rechnung|facture|avoir|factura|fattura|factuur|faktura|伝票番号|書類番号)"
        r"(?=[ :#]+\S|$)",
        r"^(?:n[or]\b\.?(?=[ :]*\S*\d)|(?:no\.?|番号) ?:|no\.$)",
    ),
)
NUMBER_SIGN = any_of(r"^(?:no[.:] ?|no |[#№第] ?)|号$")
DATE = (
    any_of(
        r"\b(?:invoice|issue|bill(?:ing)?|document)[ _]?date|date (?:of issue|issued)|\bissued(?: on)?",
        r"(?:請求|見積|返還)(?:年月)?日|発行(?:年月)?日",
        r"(?:rechnungs|beleg|ausstellungs|factuur|faktura)[ -]?dat(?:um|o)|date (?:de (?:la )?factur\w+|d['’]émission)",
        r"fecha (?:de )?(?:factura|emisión|expedición)|data (?:wystawienia|(?:di )?emissione|fattura|de emissão)",
        r"datum vystavení|开票日期|작성일자?|발행일자?",
    ),
    any_of(r"(?:^|(?<=\d ))(?:dated?|created|datum|dato|fecha|data|vom|du|del|日付|作成日|取引(?:年月)?日)(?![^\W\d])"),
)
OTHER_DATE = any_of(
    r"due|deliver|ship|period|order|valid|until|expir|check.?(?:in|out)|\b(?:from|to|by)\b|期限|期日|支払|納|期間|注文|有効",
    r"fällig|liefer|leistung|bestell|zahlbar|\bbis\b|échéance|livraison|commande|verval|vencim|scadenza|termin\b",
)

INVOICE_TITLE = any_of(
    r"請求(?:明細)?書|請求明細|領収書|利用明細|发票|發票|청구서|계산서",
    r"\b(?:invoice|receipt|(?:handels|waren|schluss|teil)?rechnung|facture|factura|fattura|factuur|fak?tura)",
)
WHERE_TO_BILL = any_of(r"invoices? (?:to|address)\b|rechnungs(?:adresse|anschrift)|請求書(?:送付先|は|を)")
CREDIT_TITLE = any_of(
    r"(?:適格)?返還請求書|返品(?:伝票|明細書)|赤伝",
    r"(?:credit (?:note|memo)|gutschrift|(?:facture d')?avoir|nota de crédito|creditnota)\b",
)
OTHER_TITLE = any_of(
    r"[御お]?(?:見積|注文|発注|納品)書|quot(?:e|ation)|estimate|purchase order",
    r"delivery note|packing (?:slip|list)|price list",
    r"bank statement|angebot|lieferschein|bestellung|devis",
)

BARE_TITLE = any_of(
    rf"(?:[御ご]|適格|tax)?(?:{INVOICE_TITLE.pattern}|{OTHER_TITLE.pattern}|返還請求書|creditnote)(?:\(\w{{1,4}}\))?"
)
"""A title and nothing else, with its spaces removed."""
DETAIL = any_of(r"明細|内訳|別紙|\b(?:details?|breakdown|itemi[sz]\w+|annex|anlage|einzel\w+|détails?)\b")

_SUBTOTAL, _TAX = _listed(tables.SUBTOTAL), _listed(tables.TAX)
_GRAND = (
    r"invoice total|total (?:amount|incl\.?(?:uding)? ?\w*|ttc)|bruttobetrag"
    r"|税込合計(?:金額)?|[お御]?見積金額|合計金額|(?:今回)?[ご御]?請求(?:合計)?金?額|"
) + _listed(tables.GRAND_TOTAL + tables.SUM_AMOUNT)
_PLAIN = rf"{_listed(tables.SUM)}(?! (?:tax|vat|ht|net|excl|due))"
_DUE = rf"(?:amount|balance|total) {_listed(tables.DUE)}|net à payer|差引請求額|(?:差引)?お?{_listed(tables.TO_PAY)}"
_PARTS = (
    rf"{_SUBTOTAL}|net (?:amount|total)|total (?:ht|net|excl\.? ?\w*)|netto(?:betrag|summe)?|税抜(?:合計|金額)"
    rf"|内?消費税(?:額等|額|等)?|(?:total |sales )?{_TAX}(?: amount|\.(?!\d))?"
    r"|withholding(?: tax)?|源泉(?:所得税|徴収税?)額?"
    rf"|shipping(?: (?:&|and) handling)?|freight|discount|送料|値引き?|{_listed(tables.ROUNDING)}"
)
SUBTOTAL = any_of(_SUBTOTAL)
TOTAL = (any_of(_GRAND), any_of(_PLAIN), any_of(_DUE))
TOTAL_LINE = any_of(
    rf"(?:{_GRAND}|{_DUE}|{_PARTS}|{_PLAIN})(?: ?@? ?[\d.,]+ ?%)?(?: ?\((?![\d,.$ ]+\))[^()]{{1,20}}\))? ?:?"
)
TAX_REMARK = any_of(r" ?\((?:税込み?|税抜き?|内税|(?:うち|内)?[ ,、]?消費税[^()]*|in[ck]l\b[^()]*|including [^()]*)\)$")

AMOUNT_HEADING = any_of(
    r"amount|total|price|cost|charge|\bfees?\b|\bnet\b|金額|価額|価格|料金|請求額|小計|合計"
    r"|betrag|preis|summe|gesamt|netto|montant|prix"
    r"|importe|importo|precio|bedrag|belopp|金额|금액"
)
NAME_HEADING = any_of(
    r"descri|item|product|service|particulars|details|品名|品目|項目|摘要|内容|商品|明細|名称"
    r"|bezeichnung|beschreibung|artikel|leistung"
    r"|désignation|libellé|concepto|omschrijving|품목"
)
LEDGER_HEADING = any_of(
    r"^(?:debit|credit|soll|haben|balance|(?:gl )?account(?: name| code)?|konto|withdrawals?)$",
    r"^(?:(?:差引|取引後)?残高|(?:勘定)?科目|[借貸]方.*|お?預[りか入].*金額)$",
)

LEDGER_COLUMNS = (any_of(r"debit|soll|借方"), any_of(r"credit|haben|貸方"), any_of(r".{0,4}(?:account|konto|科目)"))
"""A table with all three is a journal, even if it speaks of invoices."""

INVOICE_SUMS = {
    "Total": any_of(
        r"(?:invoice|grand|document|bill)[ _]?(?:total|amount)|total[ _]amount|ご?請求(?:合計)?金?額|合計金額",
        _listed(tables.SUM + tables.GRAND_TOTAL),
    ),
    "Subtotal": any_of(rf"(?:invoice[ _])?{_SUBTOTAL}"),
    "Tax": any_of(r"(?:invoice[ _]|total[ _])?(?:tax|vat)(?:[ _](?:amount|total))?|消費税額?"),
}
"""Columns of a flat list that may repeat an invoice's own sums in each of its rows."""
CURRENCY = any_of("currency|通貨|währung|devise")
JAPANESE = re.compile(r"[ぁ-ヿ]|請求|消費税|品名|単価")
CURRENCY_CODE = re.compile(
    r"(?<![\w-])([A-Z]{3}) ?-?\d[\d,]*[.,]\d|\d ?([A-Z]{3})(?![\w-])|\(([A-Z]{3})\)"
    r"|(?i:currency|通貨|währung)\W+([A-Z]{3})\b"
    r"|(?i:amount|total|betrag|montant)(?: in| en)? (?!ALL|TOP|CUP)([A-Z]{3})\b"
)
CURRENCIES_OF_SIGN = {
    **{"US$": ("USD",), "AU$": ("AUD",), "CA$": ("CAD",), "NZ$": ("NZD",), "HK$": ("HKD",), "NT$": ("TWD",)},
    **{"A$": ("AUD",), "C$": ("CAD",), "S$": ("SGD",), "R$": ("BRL",)},
    "$": ("USD", "AUD", "CAD", "NZD", "SGD", "HKD", "MXN", "TWD"),
    "¥": ("JPY", "CNY"),
    **{
        "円": ("JPY",),
        "€": ("EUR",),
        "£": ("GBP",),
        "₩": ("KRW",),
        "원": ("KRW",),
        "₹": ("INR",),
        "฿": ("THB",),
        "₫": ("VND",),
    },
    **{"₱": ("PHP",), "₪": ("ILS",), "₺": ("TRY",), "zł": ("PLN",), "Kč": ("CZK",)},
}
CURRENCY_SIGN = re.compile("|".join(map(re.escape, CURRENCIES_OF_SIGN)))


def is_title(phrase: str) -> bool:
    """Not so a name in which a title is only the start of a word."""
    title = INVOICE_TITLE.search(phrase)
    is_word = title and not (title[0].isascii() and phrase[title.end() :][:1].isalpha())
    return bool(is_word or CREDIT_TITLE.match(phrase) or OTHER_TITLE.fullmatch(phrase))
