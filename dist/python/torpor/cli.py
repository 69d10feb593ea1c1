"""The entry point, which finds its subcommands in `torpor.commands`."""

import importlib
import pkgutil
import re
from pathlib import Path
from typing import Any

import click

from torpor import __version__, commands
from torpor.config.file import default_file, read_sections
from torpor.errors import Unusable
from torpor.outcome import EXIT_CODE

ORIGIN = "torpor.origin of the options"
HELP = ["-h", "--help"]
# click repeats a word that it cannot place, and that may be a database's URL.
PASSWORD = re.compile(r"(?<=://)([^\s:/@\[]*:)\S*(?=@)|(password=)[^\s&]*", re.IGNORECASE)


class LazyGroup(click.Group):
    """Imports only the subcommand that runs, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"torpor.commands.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        file = ctx.params.get("config") or default_file()
        if name and command and file and not ctx.resilient_parsing and set(HELP).isdisjoint(rest):
            rest = self._configure(ctx, file, [name], command, rest)
        return name, command, rest

    def _configure(
        self, ctx: click.Context, file: Path, path: list[str], leaf: click.Command, args: list[str]
    ) -> list[str]:
        """Sets the command's defaults, and returns its arguments."""
        from torpor.config.apply import Configured, check_sections, check_subcommands

        sections = read_sections(file)
        check_sections(sections, self, ctx)
        if isinstance(leaf, click.Group):
            check_subcommands(sections, path[0], [f"{path[0]} {name}" for name in leaf.commands])
            if not args or args[0] not in leaf.commands:
                return args
            path, leaf, args = [*path, args[0]], leaf.commands[args[0]], args[1:]
        else:
            check_subcommands(sections, path[0], path)
        configured = Configured(sections, " ".join(path), leaf, args)
        ctx.default_map = configured.defaults()
        if flags := [p.opts[0] for p in leaf.params if p.name in ctx.default_map]:
            ctx.meta[ORIGIN] = f"{file} sets {', '.join(flags)}"
        for name in reversed(path):
            ctx.default_map = {name: ctx.default_map}
        return [*path[1:], *configured.arguments()]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            if EXIT_CODE in ctx.meta:
                ctx.exit(ctx.meta[EXIT_CODE])
            return result
        except click.ClickException as error:
            message = PASSWORD.sub(r"\1\2***", error.format_message())
            if isinstance(error, click.UsageError) and ORIGIN in ctx.meta:
                message += f"\n({ctx.meta[ORIGIN]})"
            if message == error.format_message():
                raise
            click.ClickException(message).show()
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            cause = error.strerror or str(error)
            raise Unusable(f"{error.filename}: {cause}" if error.filename else cause) from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": HELP})
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="TORPOR_CONFIG",
    help="Take the broker, files and options from here.  "
    "[default: ~/.config/torpor/torpor.conf, or else /etc/torpor/torpor.conf]",
)
def main(config: Path | None) -> None:
    """Operate a network of sleeping sensors that sign their readings.

    Exit codes: 0 done, 1 refused or failed a check, 2 unusable input, 3 no answer.
    """
