"""Cells to rows with a role, an amount, a rate and their context."""

from rowledger.tables.reader import read_tables

__all__ = ["read_tables"]
