"""What the labels are for: training sets, and a model for each tenant."""

import dagster as dg

from assets.making import explained
from assets.metadata import table
from resources.run import Run
from resources.steps.training import train_suggesters
from resources.suggesters import Suggesters
from resources.training_sets import training_dir, write_training_sets

GROUP = "training"
_FEWEST_ROWS = 30


@dg.asset(deps=["labels"], group_name=GROUP, kinds={"parquet"})
def training_sets(run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """Accepted and reviewed links as train, validation and test sets, in Parquet and as chats, with a dataset card."""
    with explained():
        counts = write_training_sets(run.store, run.settings.training, run.database, lambda: run.executor)
    folder = training_dir(run.store)
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": sum(each["rows"] for each in counts),
            "path": dg.MetadataValue.path(folder),
            "card": dg.MetadataValue.md((folder / "README.md").read_text(encoding="utf-8")),
        }
    )


@dg.asset(deps=["labels"], group_name=GROUP)
def suggest_models(run: dg.ResourceParam[Run]) -> dg.MaterializeResult[None]:
    """One model for each tenant, with which `rowledger suggest` proposes the journal lines of a new invoice."""
    with explained():
        count = train_suggesters(run, run.executor)
    index = Suggesters(run.store).index()
    behind = sum(entry.is_behind for entry in index.values())
    return dg.MaterializeResult(
        metadata={"dagster/row_count": len(index), "tenants_trained": count, "tenants_left_to_suggest": behind}
    )


@dg.asset_check(asset=suggest_models)
def model_beats_last_invoice(run: dg.ResourceParam[Run]) -> dg.AssetCheckResult:
    """On each tenant's latest month, the models code rows at least as well as copying the vendor's last invoice."""
    trials = [{"tenant_id": name, **entry.trial} for name, entry in Suggesters(run.store).index().items()]
    count, model, baseline = (
        sum(each[key] for each in trials) for key in ("row_count", "model_right", "baseline_right")
    )
    if count < _FEWEST_ROWS:
        why = f"Nothing was evaluated: the latest months have under {_FEWEST_ROWS} accepted rows from known vendors."
        return dg.AssetCheckResult(passed=True, description=why, metadata={"evaluated": False})
    trials.sort(key=lambda each: each["model_right"] - each["baseline_right"])
    return dg.AssetCheckResult(
        passed=model >= baseline,
        severity=dg.AssetCheckSeverity.WARN,
        description=f"{model / count:.1%} of {count:,} rows, against {baseline / count:.1%} for the last invoice",
        metadata={"accuracy": model / count, "baseline_accuracy": baseline / count, "worst_tenants": table(trials)},
    )
