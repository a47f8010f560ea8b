"""What the Dagster UI shows beside an asset or a check."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import dagster as dg

from resources.database import Database, literal
from rowledger.core.cache import fingerprint

GROUP = "dataset"
"""One group for the path from files to labels, which Dagster then draws from left to right."""

_PREVIEW_ROWS = 5
_FEW_ROWS = 100
"""So few are fetched at once, as a view may take longer to plan than to run."""
_MANY_ROWS = 2_000
_JOINED = {
    "invoices": "internal.invoices",
    "voucher_pairs": "internal.voucher_pairs",
    "journal_lines": "internal.journal_lines",
    "labels": "(FROM internal.links WHERE share IS NULL)",
    "line_results": "internal.line_results",
}
"""Views that join all tenants' rows to give their first, with the table that has a row for each of theirs."""
_LISTED_ROWS = 20
_CELL_LENGTH = 120


def summary_of(database: Database, relation: str) -> dict[str, Any]:
    """The columns and first rows of a view or table, its row count, and a version that follows its contents.

    What a view joins to its own table belongs to other assets, and counts in their versions.
    """
    contents = _JOINED.get(relation, relation)
    narrowed = _one_tenant(database, contents) if relation in _JOINED else ""
    result = database.execute(f"SELECT hash(t), * FROM {relation} t {narrowed} LIMIT {_FEW_ROWS}")
    types, rows = {name: str(kind) for name, kind, *_ in result.description[1:]}, result.fetchall()
    first_rows = [dict(zip(types, map(cell, row[1:]), strict=True)) for row in rows[:_PREVIEW_ROWS]]
    if contents == relation and len(rows) < _FEW_ROWS:
        count, digest = len(rows), sum(row[0] for row in rows)
    else:
        [(count, digest)] = database.rows(f"SELECT count(*), coalesce(sum(hash(t)), 0) FROM {contents} t")
    return {
        "columns": [(name, kind, database.meaning(relation, name)) for name, kind in types.items()],
        "first_rows": first_rows,
        "row_count": count,
        "version": fingerprint(count, str(digest)),
    }


def _one_tenant(database: Database, table: str) -> str:
    """A condition for a table of many rows, and else nothing."""
    found = database.rows(f"SELECT tenant_id FROM {table} LIMIT 1 OFFSET {_MANY_ROWS}")
    return f"WHERE tenant_id = {literal(found[0][0])}" if found else ""


def described(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "dagster/row_count": summary["row_count"],
        "dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in summary["columns"]]),
        **figures,
        "preview": table(summary["first_rows"]),
    }


def table(records: Sequence[Mapping[str, Any]], most: int = _LISTED_ROWS) -> dg.MetadataValue[Any]:
    """The first records as a table, in which an invoice's text cannot act as Markdown."""
    if not records:
        return dg.MetadataValue.text("none")
    schema = dg.TableSchema([dg.TableColumn(name) for name in records[0]])
    shown = [dg.TableRecord({name: cell(value) for name, value in each.items()}) for each in records[:most]]
    return dg.MetadataValue.table(shown, schema)


def warnings(names: Iterable[str], failing: Iterable[Sequence[Mapping[str, Any]]]) -> list[dg.AssetCheckResult]:
    """For each check, a result that passes if no record fails it, and otherwise warns and shows the first."""
    return [
        dg.AssetCheckResult(
            check_name=name,
            passed=not own,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"count": len(own), "first": table(own)},
        )
        for name, own in zip(names, failing, strict=True)
    ]


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)[:_CELL_LENGTH]
