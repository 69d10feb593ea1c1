"""`torpor admit`"""

import math
import time
from pathlib import Path

import click

from torpor.parameters import allow_option, duration_option
from torpor.site.allow import editing
from torpor.text import counted, say, timestamp

QUOTA_MAX = 2**20
WINDOW_MAX = 366 * 86400


@click.command()
@allow_option
@duration_option("--for", "length", default="10m", help="How long the window stays open.")
@click.option(
    "--count",
    type=click.IntRange(1, QUOTA_MAX),
    default=1,
    show_default=True,
    help="How many sensors it admits.",
)
@click.option("--close", is_flag=True, help="Close the window now.")
def command(allow: Path, length: float, count: int, close: bool) -> None:
    """Let unknown sensors join the broker for a while.

    Any device in range can take a place, and keeps it until it is removed.

    \b
    Example:
      torpor admit --for 30m --count 12 --allow allow.txt
    """
    if not 0 < length <= WINDOW_MAX:
        raise click.UsageError("--for must be more than 0 and at most 366d")
    until = math.ceil(time.time() + length)
    with editing(allow) as file:
        if close:
            file.close_window()
        else:
            file.open_window(until, count)
    say("closed" if close else f"open for {counted(count, 'sensor')} until {timestamp(until)}")
