"""`rowledger export`."""

from pathlib import Path

import click

from pipelines.options import release_option, store_option


@click.command()
@store_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="A .jsonl, .parquet or .csv file."
)
@click.option("--all", "every", is_flag=True, help="Every best guess with its status, not only accepted links.")
@click.option("--tenant", help="Only this tenant's labels.")
@release_option
def export(store_dir: Path, out: Path, every: bool, tenant: str | None, release: int | None) -> None:
    """Write the accepted labels to a file."""
    from resources.exporting import export_labels
    from resources.store import Store

    with Store(store_dir).open_release(release) as database:
        count = export_labels(database, out, every=every, tenant=tenant)
    click.echo(f"Wrote {count:,} {'' if every else 'accepted '}links to {out}")
