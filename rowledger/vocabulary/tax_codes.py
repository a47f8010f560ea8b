"""What the tax codes of accounting packages say. The patterns expect NFKC text in lower case."""

import re

DEDUCTIBLE = re.compile(r"(?:控除?|区分|経過措置|%免)\s*(80|70|50|30)\s*%?|(80|70|50|30)\s*%?\s*(?:控除|経過措置)")
"""The share of the tax that may be deducted."""
NOT_DEDUCTIBLE = re.compile(r"控除?(?:なし|無し?|不可?)")
FULLY_DEDUCTIBLE = re.compile(r"(?:区分)?\s*100\s*%")
"""As for a small purchase, which needs no registered vendor."""
UNREGISTERED = re.compile(
    r"[非不]適格|適格(?:以?外)|区分記載|経過措置|免税事?業者等?|[未非]登録|インボイス(?:なし|無)|un-?registered"
)
BARE_RATE = re.compile(r"[仕課軽税込抜]\D{0,4}(10|8|5)(?!\d)")
"""A rate with no percent sign, as in 仕入8軽."""
UNTAXED = re.compile(r"対象外|対外|不課|非課|免税|exempt|zero.?rated|no\s*(?:vat|tax|gst)|out\s*of\s*scope|steuerfrei")
FOR_EXEMPT_SALES = re.compile(r"非課?税?(?:売上?げ?)?対応?|非課税?売上?[のに分用]\w{0,2}?(?=課|仕)|非-(?=課|輸|特)")
"""A taxed purchase that serves exempt sales. The purchase itself is not exempt, though the code begins alike."""
FOR_ALL_SALES = re.compile(r"共通|共対|共-|共仕")
EXEMPT = re.compile(r"非課|非仕")
SPECIAL = re.compile(r"輸|特定|特課|貨割|リバース|返|売上(?!げ?対応|.*仕)|課売(?!.*仕)")
"""Imports, reverse charge, returns and sales, each of which has its own place in the tax return."""
REGISTRATION_NUMBER = re.compile(r"(?<![a-z])t-?\d(?:[- ]?\d){12}(?!\d)")
