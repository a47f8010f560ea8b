"""`rowledger rollback`."""

from pathlib import Path

import click

from pipelines.options import store_option


@click.command()
@click.argument("release", type=int, required=False)
@store_option
def rollback(release: int | None, store_dir: Path) -> None:
    """Make another release current, by default the one before it.

    The next run publishes from the input folder again, so put the input or the settings right before then.
    """
    from resources.store import Store

    store = Store(store_dir)
    store.release()
    with store.locked():
        number = store.release_before(store.release().number) if release is None else store.release(release).number
        store.make_current(number)
    click.echo(f"Release {number} is current.")
