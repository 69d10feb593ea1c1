"""The entry point, which finds its subcommands in `torpor.commands`."""

import importlib
import pkgutil
from typing import Any

import click

from torpor import __version__, commands
from torpor.errors import Unusable


class LazyGroup(click.Group):
    """Imports only the subcommand that runs, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"torpor.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            cause = error.strerror or str(error)
            raise Unusable(f"{error.filename}: {cause}" if error.filename else cause) from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def main() -> None:
    """Operate a network of sleeping sensors that sign their readings.

    Exit codes: 0 done, 1 refused or failed a check, 2 unusable input, 3 no answer.
    """
