"""An exit code that is known before the command has finished."""

import click

EXIT_CODE = "torpor.exit code"


def exit_later(code: int) -> None:
    """Lets the running command finish its work and its output, and then end with `code`."""
    if context := click.get_current_context(silent=True):
        context.meta[EXIT_CODE] = code
