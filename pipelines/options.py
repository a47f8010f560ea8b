"""Options that several commands share."""

from pathlib import Path

import click

DEFAULT_STORE = "rowledger-store"
STORE_VARIABLE = "ROWLEDGER_STORE"

store_option = click.option(
    "--store",
    "store_dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_STORE,
    envvar=STORE_VARIABLE,
    show_default=True,
    help="The folder that holds the dataset, its releases and the settings.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines and nothing else.")
release_option = click.option("--release", type=int, help="An earlier release, in place of the current one.")
