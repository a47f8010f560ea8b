"""Link counts against gold labels, and against cases made from each tenant's own books."""

from collections.abc import Iterator

from resources.packing import Inserts
from resources.run import Run
from resources.steps.listing import source_files
from rowledger.evaluation.metrics import GoldLine, read_gold


def load_gold(run: Run) -> None:
    """Read every `gold.jsonl` of the input folder into `work.gold`."""

    def pieces() -> Iterator[Inserts]:
        for file in source_files(run, "gold"):
            with run.folder.open(file.path) as stream:
                for line in read_gold(file.name, stream):
                    inserts = Inserts()
                    if isinstance(line, GoldLine):
                        label = [key._asdict() for key in line.keys]
                        inserts.add("work.gold", source="gold", source_file=file.name, **vars(line) | {"label": label})
                    else:
                        inserts.add("internal.rejected_inputs", step="gold", **vars(line))
                    yield inserts

    run.database.execute("steps/forget_gold")
    run.database.insert_all(pieces())


def compare_with_gold(run: Run) -> None:
    run.database.change("steps/compare_with_gold")
