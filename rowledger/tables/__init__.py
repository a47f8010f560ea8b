"""Cells to rows with a role, an amount, a rate and their context."""
