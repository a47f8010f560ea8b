"""The `rowledger` command. Each module of `pipelines.commands` holds the subcommand of its name."""

import atexit
import gc
import importlib
import os
import pkgutil
from typing import Any

import click

from pipelines import commands
from resources.collector import collect_seldom
from rowledger.core.errors import RowledgerError


class Commands(click.Group):
    """Imports a subcommand only when it is asked for, and prints expected failures as one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (RowledgerError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rowledger")
def main() -> None:
    """Recover which invoice rows became which journal line. Start with `rowledger demo`."""
    # The matrices are small, so threads only spin; cores are spent on workers instead.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    collect_seldom()
    # Python would otherwise go through every object again on its way out.
    atexit.register(gc.freeze)
