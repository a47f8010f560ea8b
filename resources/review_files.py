"""The files that a run and the review page share."""

from pathlib import Path

from resources.store import Store
from rowledger.review.log import DecisionLog


def decision_log(store: Store) -> DecisionLog:
    return DecisionLog(store.path / "review" / "decisions.jsonl")


def lists_file(store: Store) -> Path:
    """The company's lists for the page, since no release holds them and a run locks the working database."""
    return store.work_dir / "company_lists.txt"
