"""Methods, models and prompts compared on a case folder. It is no part of the nightly job."""

import base64
from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import Field

from assets.metadata import table
from resources.experiments import Experiment, grid_of
from resources.run import Progress
from resources.store import Store

KEY = dg.AssetKey(["experiment", "method_scores"])


class ExperimentGrid(dg.Config):
    """The options of `rowledger experiment run`. An empty list stands for the one value in the store's settings."""

    case_dir: str = Field(description="An input folder with a gold.jsonl, relative to the store unless absolute.")
    methods: list[str] = Field(default=["solver"], description="solver, llm, agent, solver+llm or solver+agent.")
    models: list[str] = Field(default=[])
    efforts: list[str] = Field(default=[])
    verbosities: list[str] = Field(default=[])
    prompts: list[str] = Field(default=[], description="guided-v1, the baseline plain-v1, or a file.")
    repeats: int = 3
    split: str = Field(default="tuning", description="tuning, holdout or all.")
    limit: int | None = None
    judge_model: str | None = None
    max_cost: float | None = None


class LoggedProgress(Progress):
    def __init__(self, context: dg.AssetExecutionContext) -> None:
        self._log = context.log

    def start(self, step: str, total: int) -> None:
        self._log.info(step)

    def note(self, message: str) -> None:
        self._log.warning(message)


@dg.asset(
    key=KEY,
    group_name="experiment",
    check_specs=[dg.AssetCheckSpec("scores_are_stable", asset=KEY, description="No score's sd is over 0.05.")],
)
def method_scores(
    context: dg.AssetExecutionContext, config: ExperimentGrid, store: dg.ResourceParam[Store]
) -> Iterator[dg.MaterializeResult[None]]:
    """One record for each configuration: Jaccard, precision, recall, invoices a second and cost, as mean ± sd."""
    grid = grid_of(config.model_dump(exclude={"case_dir", "max_cost"}))
    overrides = {} if config.max_cost is None else {"models": {"max_cost": config.max_cost}}
    folder = store.path / Path(config.case_dir).expanduser()
    experiment = Experiment(store, folder, grid, overrides, LoggedProgress(context))
    report = experiment.run()
    experiment.require_finished()
    summaries, image = report.summaries, base64.b64encode(report.folder.plot_file.read_bytes()).decode()
    unstable = [each.figures() for each in summaries if each.is_unstable]
    yield dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(summaries),
            "scores": table([each.figures() for each in summaries], most=len(summaries)),
            "wrong_lines": table([each.faults() for each in summaries], most=len(summaries)),
            "judgements": table([each.figures() for each in report.judgements], most=len(report.judgements)),
            "accuracy_vs_speed": dg.MetadataValue.md(f"![Accuracy against speed](data:image/svg+xml;base64,{image})"),
            "folder": dg.MetadataValue.path(report.folder.path),
            **experiment.usage.figures(),
        },
        check_results=[
            dg.AssetCheckResult(
                passed=not unstable, severity=dg.AssetCheckSeverity.WARN, metadata={"unstable": table(unstable)}
            )
        ],
    )


compare_methods = dg.define_asset_job(
    "compare_methods", dg.AssetSelection.assets(KEY), description="Runs a grid of methods, models and prompts."
)
