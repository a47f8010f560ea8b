"""Runs a grid with a store's settings and reply cache. It reads and changes nothing of the store's dataset."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from resources.experiment_folder import ExperimentFolder, Manifest, Report
from resources.models import MODEL_CODE, answer_key, located, model_options, reply_cache
from resources.run import Progress
from resources.settings import Overrides, load_settings, validated
from resources.store import Store
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method
from rowledger.agents.usage import estimate
from rowledger.core.cache import fingerprint
from rowledger.core.code_key import code_key
from rowledger.core.errors import RowledgerError
from rowledger.core.files import remove
from rowledger.evaluation.experiments.cases import Cases, read_cases
from rowledger.evaluation.experiments.grid import Configuration, Grid
from rowledger.evaluation.experiments.judge import judge
from rowledger.evaluation.experiments.trials import Solved, Trial, sample_of
from rowledger.evaluation.runner import StoppedError, write_records
from rowledger.llm.calls import Failure
from rowledger.llm.client import ModelClient
from rowledger.llm.usage import Usage
from rowledger.reading import ReadOptions

_SERVICE_FAULTS = {Failure.RATE_LIMIT, Failure.SERVER_ERROR, Failure.BAD_REQUEST}
"""These say nothing of a configuration, so a trial that met one is made again by the next run."""

_PACE = {"parallel", "retries", "invoice_seconds", "sandbox"}
"""Settings that change no answer, but do change a trial's speed and timeouts."""


def grid_of(axes: Mapping[str, Any]) -> Grid:
    grid = validated(Grid, axes)
    if set(grid.methods) == {Method.SOLVER} and (grid.models or grid.efforts or grid.verbosities or grid.prompts):
        raise RowledgerError("the solver has no model, effort, verbosity or prompt: add a --method that does")
    return grid


class Experiment:
    """A grid over a case folder. Trials that an earlier run finished are not made again."""

    def __init__(
        self, store: Store, folder: Path, grid: Grid, overrides: Overrides, progress: Progress, out: Path | None = None
    ) -> None:
        store.refuse_if_newer()
        grid = grid.model_copy(update={"prompts": tuple(located(store, each) for each in grid.prompts)})
        self._store, self._grid, self._progress, folder = store, grid, progress, folder.resolve()
        self._settings = load_settings(store.settings_file, overrides)
        self._options = model_options(store, self._settings)
        self._folder = ExperimentFolder(out or store.experiments_dir / f"{folder.name}-{grid.split}")
        if self._folder.path.resolve().is_relative_to(folder):
            raise RowledgerError(f"{self._folder.path} would be read as input; choose an --out outside {folder}")
        self._cases = _read(folder, self._settings.reading, progress)
        self._keys = self._cases.chosen(grid.split, grid.limit)
        self._fingerprint = self._cases.fingerprint(self._keys)
        self._files = {each: self._trial_files(each) for each in grid.configurations(self._options)}
        self._manifest = Manifest(
            cases=folder,
            reading=self._settings.reading,
            fingerprint=self._fingerprint,
            prices=self._options.prices,
            split=grid.split,
            invoices=self._keys,
            trials=list(self._files.values()),
        )
        self._asking = [each for each in self._files if each.method is not Method.SOLVER]
        self.usage = Usage()
        self._stopped: StoppedError | None = None

    def estimate(self) -> Usage:
        """What the trials that are due would cost. Nothing is sent or written."""
        usage, solved = Usage(), cache(self._solve)
        for repeat in range(self._grid.repeats):
            for each in filter(partial(self._is_due, repeat), self._asking):
                options = each.applied_to(self._options)
                requests = solved().requests(each.method, options)
                usage.add(estimate(requests, each.method, options, reply_cache(self._store), sample_of(repeat)))
        return usage

    def run(self) -> Report:
        """At the spending cap it stops, and reports the trials that were finished."""
        with ExitStack() as stack:
            client = None
            if self._asking or self._grid.judge_model:
                client = stack.enter_context(ModelClient(self._options, reply_cache(self._store)))
                if self._grid.judge_model:
                    client.require_price(self._grid.judge_model)
            labellers = {
                each: ModelLabeller(client, each.method, each.applied_to(self._options))
                for each in self._asking
                if client
            }
            stack.enter_context(self._store.locked(name="experiment"))
            write_records(self._folder.manifest_file, [self._manifest])
            remove(self._folder.judgements_file)
            try:
                # A repeat goes through the whole grid, so that a service's slow hour falls on every configuration.
                for repeat in range(self._grid.repeats):
                    solved = cache(self._solve)
                    for each, files in self._files.items():
                        make = partial(self._trial, solved, each, repeat, labellers.get(each))
                        self._folder.trials.run(files[repeat], make, _is_sound)
                if client and self._grid.judge_model:
                    self._judge(client, self._grid.judge_model)
            except StoppedError as error:
                self._stopped = error
            return self._folder.report(self._cases)

    def require_finished(self) -> None:
        if self._stopped:
            raise self._stopped

    def _trial(
        self, solved: Callable[[], Solved], configuration: Configuration, repeat: int, labeller: ModelLabeller | None
    ) -> Trial:
        start = solved()
        self._progress.start(f"{configuration}, trial {repeat + 1}", len(self._keys))
        trial = start.trial(configuration, repeat, labeller, self._progress.advance)
        self.usage.add(trial.calls)
        if Failure.SPENDING_CAP in trial.failures:
            raise StoppedError(f"the spending cap of {self._options.max_cost} stopped the experiment")
        self._note_fault(trial)
        return trial

    def _solve(self) -> Solved:
        self._progress.start("Solving", len(self._keys))
        return Solved(self._cases, self._keys, self._settings.labelling.threshold)

    def _is_due(self, repeat: int, configuration: Configuration) -> bool:
        return not self._folder.trials.kept(self._files[configuration][repeat], _is_sound)

    def _note_fault(self, trial: Trial) -> None:
        if faults := [each.detail for each in trial.transcripts if each.failure in _SERVICE_FAULTS]:
            self._progress.note(f"{trial.configuration}: the service failed on {len(faults):,} invoices: {faults[0]}")

    def _trial_files(self, configuration: Configuration) -> list[str]:
        shaping = [self._fingerprint, self._keys, self._settings.labelling.threshold, code_key(Solved), configuration]
        if configuration.method is not Method.SOLVER:
            options = configuration.applied_to(self._options)
            shaping += [code_key(*MODEL_CODE), answer_key(options), options.model_dump(include=_PACE)]
        name = re.sub(r"[^\w.+-]+", "_", str(configuration), flags=re.ASCII)[:100]
        return [f"{name}-{fingerprint(shaping)[:12]}-{repeat}.json" for repeat in range(self._grid.repeats)]

    def _judge(self, client: ModelClient, name: str) -> None:
        records = []
        self._progress.start("Judging", len(self._files))
        for files in self._files.values():
            if trial := self._folder.trials.kept(files[0]):
                for each in judge(trial, self._cases, client, self._options, name):
                    self.usage.add(each.calls)
                    records.append(each)
            self._progress.advance(1)
        write_records(self._folder.judgements_file, records)


def _is_sound(trial: Trial) -> bool:
    return _SERVICE_FAULTS.isdisjoint(trial.failures)


def score_again(path: Path, folder: Path | None, progress: Progress) -> Report:
    """Needs no key and makes no request. `folder` is where the cases are, if they have moved."""
    kept = ExperimentFolder(path)
    manifest = kept.manifest()
    return kept.report(_read(folder or manifest.cases, manifest.reading, progress))


def _read(folder: Path, options: ReadOptions, progress: Progress) -> Cases:
    cases = read_cases(folder, options)
    for first in cases.rejected[:1]:
        progress.note(f"{len(cases.rejected):,} inputs were set aside, first in {first.source_file!r}: {first.reason}")
    return cases
