"""How well paper is read, on made-up documents whose true trees are known. It is no part of the nightly job."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg
from pydantic import Field

from assets.metadata import table
from rowledger.evaluation.paper.documents import Layout
from rowledger.evaluation.paper.matrix import HELD_OUT_SEEDS, cells_of, run_trials
from rowledger.evaluation.paper.wear import Quality

KEY = dg.AssetKey(["paper", "reading_scores"])


class PaperTrials(dg.Config):
    seeds: list[int] = Field(default=list(HELD_OUT_SEEDS))
    layouts: list[str] = Field(default=[layout.value for layout in Layout])
    qualities: list[str] = Field(default=[quality.value for quality in Quality])
    min_perfect_share: float = 0.75
    max_seconds_per_page: float = 15


_CHECKS = {
    "no_wrong_amount_is_proven": "Every miss is flagged, and no amount reported as proven is wrong.",
    "clean_and_rescanned_are_perfect": "Every amount and the total are exact on each clean and rescanned document.",
    "enough_cells_are_perfect": "`is_amount_perfect` holds for `min_perfect_share` of the cells, on every seed.",
    "pages_are_read_in_time": "No cell takes more than `max_seconds_per_page`.",
}


@dg.asset(
    key=KEY,
    group_name="paper",
    check_specs=[dg.AssetCheckSpec(name, asset=KEY, description=fact) for name, fact in _CHECKS.items()],
)
def reading_scores(config: PaperTrials) -> Iterator[dg.MaterializeResult[None]]:
    """One record for each layout at each quality: exact amounts, parent-child accuracy, seconds and cost."""
    layouts, qualities = list(map(Layout, config.layouts)), list(map(Quality, config.qualities))
    cells = cells_of(run_trials(seeds=config.seeds, layouts=layouts, qualities=qualities))
    missed = [cell for cell in cells if not cell.is_amount_perfect]
    failing = (
        [cell for cell in cells if cell.wrong_proven or cell.unflagged_misses],
        [cell for cell in missed if cell.quality in (Quality.CLEAN, Quality.RESCAN)],
        missed if len(cells) - len(missed) < config.min_perfect_share * len(cells) else [],
        [cell for cell in cells if cell.seconds_per_page > config.max_seconds_per_page],
    )
    metadata: dict[str, Any] = {"cells": table(list(map(asdict, cells))), "perfect_cells": len(cells) - len(missed)}
    yield dg.MaterializeResult(
        metadata=metadata | {"dagster/row_count": len(cells)},
        check_results=[
            dg.AssetCheckResult(check_name=name, passed=not own, metadata={"cells": table(list(map(asdict, own)))})
            for name, own in zip(_CHECKS, failing, strict=True)
        ],
    )


evaluate_paper = dg.define_asset_job(
    "evaluate_paper", dg.AssetSelection.assets(KEY), description="Measures reading PDFs, scans, faxes and photos."
)
