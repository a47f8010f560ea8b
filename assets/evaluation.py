"""How good the labels are: as estimated from every invoice, against a back-test, and against gold if any."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from typing import Any

import dagster as dg

from assets.faults import fault_reports
from assets.making import explained, make, result
from assets.metadata import GROUP, table
from resources.database import Database
from resources.run import Run
from resources.score_reports import cause_in_words, interval, largest_causes, sample
from resources.steps import order
from resources.store import Release

Score = dict[str, Any]
_CAUSES_LISTED = 10
_METRICS = {
    "jaccard": "Of all proposed links, accepted or not: those that are true, over those proposed or true.",
    "precision": "The share of accepted links that are true.",
    "recall": "The share of true links that were accepted.",
}


@dg.asset(deps=["source_files"], group_name=GROUP)
def gold_labels(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One record for each journal line in a `gold.jsonl` of the input folder. Labelling never reads it."""
    return result(run, order.GOLD, "work.gold", make(context, run, order.GOLD))


@dg.asset(deps=["row_links"], group_name=GROUP)
def back_test(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One record for each case that was made by merging a tenant's proven one-to-one lines, and labelled again."""
    return result(run, order.BACK_TEST, "back_test", make(context, run, order.BACK_TEST))


@dg.asset(deps=["row_links", gold_labels, back_test], group_name=GROUP)
def scores(context: dg.AssetExecutionContext, run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """Jaccard, precision and recall, estimated and against each source of truth, by invoice size, with intervals."""
    return result(run, order.SCORES, "scores", make(context, run, order.SCORES))


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(metric, asset="labels", description=f"{meaning} Must reach `checks.min_{metric}`.")
        for metric, meaning in _METRICS.items()
    ],
    can_subset=True,
)
def check_scores(context: dg.AssetCheckExecutionContext, run: dg.ResourceParam[Run]) -> Iterator[dg.AssetCheckResult]:
    """Gold counts where there is any, and else the estimate, which the audit corrects."""
    with explained(), ExitStack() as closing:
        release = run.store.release()
        opened = cache(lambda: closing.enter_context(run.open_release()))
        for metric in sorted(key.name for key in context.selected_asset_check_keys):
            yield _judged(run, release, opened, metric)


def _deciding(overall: dict[str, Score], metric: str, threshold: float) -> Score | None:
    """A little gold, whose interval leaves the question open, must not hide an estimate that fails."""
    gold, estimate = overall.get("gold"), overall.get("estimate")
    if gold and estimate and 2 * gold["line_count"] < estimate["line_count"]:
        is_open = gold[f"{metric}_low"] < threshold <= gold[metric]
        return estimate if is_open and estimate[metric] < threshold else gold
    return gold or estimate


def _faults(release: Database, metric: str, source: str) -> tuple[list[dict[str, Any]], ...]:
    return (
        release.records("checks/worst_documents", metric=metric, source=source),
        release.records("checks/worst_vendors", metric=metric, source=source),
        largest_causes(release, metric, _CAUSES_LISTED),
    )


def _judged(run: Run, release: Release, opened: Callable[[], Database], metric: str) -> dg.AssetCheckResult:
    """A release never changes, so it is opened only for what no earlier run has asked of it."""
    threshold, every = getattr(run.settings.checks, f"min_{metric}"), release.scores
    basis = release.number, release.content_fingerprint
    overall = {each["source"]: each for each in every if each["size"] == "all" and each[metric] is not None}
    is_own = order.has_published(run, release.number)
    is_current = run.notes.recall("has an estimate", basis, lambda: is_own or opened().has_view("losses"))
    if not (score := _deciding(overall, metric, threshold)):
        why = "there are no links to count" if is_current else "this release has no estimate; materialize labels"
        return dg.AssetCheckResult(
            check_name=metric, passed=True, description=f"Nothing was evaluated: {why}.", metadata={"evaluated": False}
        )
    source, value = score["source"], score[metric]
    words = f"{value:.4f} ({source}), where {threshold} is required"
    if not is_current:
        return dg.AssetCheckResult(check_name=metric, passed=value >= threshold, description=words)
    # The working database has the scores worked out already.
    worst, vendors, causes = run.notes.recall(
        f"faults in {metric}", (basis, source), lambda: _faults(run.database if is_own else opened(), metric, source)
    )
    # Each source plots as a line of its own, so that an estimate is never read as gold.
    metadata: dict[str, Any] = {
        metric if name == "gold" else f"{name.replace('-', '_')}_{metric}": each[metric]
        for name, each in overall.items()
        if name != "queue"
    }
    metadata |= {
        "threshold": threshold,
        "source": source,
        "interval": interval(score, metric),
        "documents": score["document_count"],
        "lines": score["line_count"],
        "largest_causes": table(causes),
        "worst_vendors": table(vendors),
        "worst_documents": table(worst),
    }
    if by_size := [each for each in every if each["source"] == source and each["size"] != "all"]:
        columns = ("size", "document_count", "line_count", metric, f"{metric}_low", f"{metric}_high")
        metadata["by_size"] = table([{key: each[key] for key in columns} for each in by_size])
    words += f". The 95% interval is {interval(score, metric)}, from {sample(score)}."
    if metric == "precision" and (audit := overall.get("audit")):
        words += f" The audit shows {interval(audit, metric)}, from {sample(audit)}."
    if value < threshold:
        metadata |= fault_reports(run.store, opened(), source, worst)
        # Gold knows of wrong links that the estimate's causes do not.
        if causes and (source == "estimate" or metric != "precision"):
            words += f" The largest cause: {cause_in_words(causes[0])}"
    return dg.AssetCheckResult(check_name=metric, passed=value >= threshold, description=words, metadata=metadata)
