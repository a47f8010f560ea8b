"""What bookkeepers write in a journal."""

import re

TAX_ACCOUNT = re.compile(
    r"消費税|仮払税|进项税|進項稅|부가세|vorsteuer|umsatzsteuer|voorbelasting|omzetbelasting"
    r"|(?:input|output|sales|use) tax|moms\b|\bmoms(?:fradrag|fordran)|merverdiavgift|arvonlisävero"
    r"|\b(?:vat|(?:[csi]|ut)?gst|[hpq]st|tps|tv[aq]|iva|igic|btw|mwst|[uv]st|moms|mva|alv|dph|kdv|ppn)\b",
    re.IGNORECASE,
)
"""In the name of an account that takes tax."""
NOT_FOR_ITEMS = re.compile(
    r"源泉|預り金|端数|rundung|withh[oe]ld|round(?:ing|.?off)|arrondi|afronding|redondeo|retenci|retenue|ritenut"
    r"|\b(?:tds|irpf)\b",
    re.IGNORECASE,
)
"""In the name of one that takes withholding or rounding."""
BANK_CHARGE = re.compile(
    r"(?:送金|振込|為替|銀行)手数料|(?:bank|wire|transfer|remittance) ?(?:charge|fee|spesen|gebühr|kosten)"
    r"|frais bancaires",
    re.IGNORECASE,
)
"""In the account or memo of what the bank took for paying."""
AND_OTHERS = re.compile(r"他|ほか|外\d+件|etc|others|more|u\.a")
"""A word of a memo which says that the line holds more rows than the memo names."""
MISTAKE = re.compile(r"訂正|修正|誤|correct|error|miscod|korrektur|berichtig|falsch", re.IGNORECASE)
"""In the memo of a voucher that puts an earlier one right."""
MOVED = re.compile(rf"{MISTAKE.pattern}|振替|振り替|付替|付け替|reclass|recod|umbuch|aufteilung", re.IGNORECASE)
"""In that of one that moves an amount to another account, for whatever reason."""
ALLOCATED = re.compile(r"配賦|按分|案分|allocat|apportion|umlage", re.IGNORECASE)
"""In that of one that shares costs out, which says nothing against how they were booked."""

HOLDERS = {
    "a phone number": re.compile(r"(?i)電話番号|回線|phone|mobile|rufnummer|téléphone"),
    "a person": re.compile(
        r"(?i)氏名|[用当乗泊約講注診]者|社員|従業員|スタッフ|ユーザー|\b(?:user|employee|staff|travell?er|passenger|guest|rider|"
        r"driver|attendee|worker|cardholder|by$|emp\b|mitarbeiter|nutzer|benutzer|reisende|fahrer|besteller|salarié)"
    ),
    "a vehicle": re.compile(r"(?i)車両|車番|ナンバー|vehicle|\bplate|kennzeichen|fahrzeug|véhicule"),
    "a card": re.compile(r"(?i)カード|\bcard\b|karte|\bcarte"),
    "a device": re.compile(r"(?i)機番|機械番号|資産番号|シリアル|serial|device|asset|meter|gerät|zähler"),
    "a project": re.compile(r"(?i)案件|工事|プロジェクト|project|projekt|\bjob\b|\bmatter\b"),
    "a place": re.compile(r"(?i)拠点|店舗|現場|場所|納品先|届け?先|\bsite\b|location|ship.to|standort|filiale"),
}
"""Headings of the columns that say whose a row is, the likeliest first. They only word the advice to supply a list."""
