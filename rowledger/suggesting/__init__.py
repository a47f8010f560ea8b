"""Proposes the journal lines of a new invoice, from a model of its tenant's labelled books."""

from rowledger.suggesting.lines import Suggestion, suggest
from rowledger.suggesting.model import Model, train

__all__ = ["Model", "Suggestion", "suggest", "train"]
