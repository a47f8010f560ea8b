"""An experiment's report, as the command line prints it."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import click
from rich.cells import cell_len

from pipelines.terminal import printable
from resources.experiment_folder import Report


def print_report(report: Report, *, as_json: bool) -> None:
    if as_json:
        for each in report.summaries:
            click.echo(each.model_dump_json())
        return
    click.echo(printable(report.title))
    print_table([each.figures() for each in report.summaries])
    click.echo("Answers is the Jaccard of all verified rows, and jaccard that of those the confidence rule kept.")
    click.echo("Precision and recall count the accepted links.")
    click.echo("\nWrong lines in a trial, by cause")
    print_table([each.faults() for each in report.summaries])
    for each in report.summaries:
        if each.failures:
            counts = ", ".join(f"{failure} {count:.3g}" for failure, count in each.failures.items())
            click.echo(printable(f"{each.configuration}, failed invoices in a trial: {counts}"))
    if report.judgements:
        click.echo(f"\nThe judge on each configuration's worst invoice; {report.folder.judgements_file.name} has more")
        for _, judged in groupby(report.judgements, lambda each: each.configuration):
            click.echo(printable("{configuration}, {invoice}: {explanation}".format(**next(judged).figures())))
    click.echo(f"\nRaw output, wrong lines and {report.folder.plot_file.name}: {report.folder.path}")


def print_table(records: Sequence[Mapping[str, str]]) -> None:
    rows = [list(records[0]), *([printable(cell) for cell in each.values()] for each in records)] if records else []
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        click.echo("  ".join(cells).rstrip())
