"""The names of the ways of sharing rows. They are the same on a vendor's next invoice, and stored with its results."""

WHOLE = "whole"
"""The way of an invoice whose rows are not shared."""
SPREADS = ("value", "rows", "units")
"""What a row can be spread by over the others."""


def spread_way(by: str, stem: str) -> str:
    return f"spread\t{by}\t{stem}"


def key_way(stem: str) -> str:
    return f"key\t{stem}"


def columns_way(label: str) -> str:
    return f"columns\t{label}"


def destination(columns: str, kind: str, name: str) -> str:
    """That what is cut off as `columns` has this account or department, whatever the rest of its row has."""
    return f"{columns}\t{kind}\t{name}"
