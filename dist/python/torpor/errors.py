"""Errors, each with the exit code that it ends a command with."""

import click


class Refused(click.ClickException):
    """Something well-formed failed a check."""

    exit_code = 1


class Unusable(click.ClickException):
    """Input that cannot be read."""

    exit_code = 2


class Unreachable(click.ClickException):
    """A broker or device gave no usable answer in time."""

    exit_code = 3


class Denied(Unreachable):
    """A broker's read rules shut this client out. They may change, so a running feed asks again."""

    exit_code = Refused.exit_code
