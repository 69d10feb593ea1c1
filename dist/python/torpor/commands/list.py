"""`torpor list`"""

import asyncio
import csv
import gc
import sys
from pathlib import Path

import click

from torpor.cost.table import table
from torpor.errors import Refused
from torpor.subscriber.alarms import is_battery
from torpor.subscriber.feed import Start
from torpor.subscriber.options import Source, pins_option, source_options
from torpor.subscriber.overview import Overview, QuietOverview
from torpor.subscriber.sites import Sites
from torpor.subscriber.views import Current, Status
from torpor.text import cell, counted, diagnostic, duration, printable, say, to_json

COLUMNS = ["identity", "name", "location", "last value", "age", "battery", "lost", "state"]
# All that this command allocates lives until its end, so frequent collections only cost time.
COLLECT_EVERY = 100_000


def _age(subject: Status | Current) -> str:
    return "?" if subject.age is None else "~" * (not subject.age_signed) + duration(subject.age)


def _remark(status: Status, current: Current) -> str:
    """Where topics differ, each value has its own age and silence."""
    if len(status.currents) == 1:
        return ""
    words = [_age(current)] * (current.silent or _age(current) != _age(status))
    return f" ({', '.join(words + ['silent'] * current.silent)})" if words else ""


def _row(overview: Overview, status: Status) -> list[str]:
    sensor, battery = status.sensor, ""
    label, (lost, unknown) = overview.label(sensor), overview.losses(sensor)
    values = []
    for current, value in status.values():
        if not is_battery(value):
            values.append(f"{value}{_remark(status, current)}")
        elif not battery:
            battery = f"{diagnostic(value.datum)} {value.unit}".rstrip() + _remark(status, current)
    state = ", ".join(status.states)
    return [
        sensor.identity,
        label.name,
        label.location,
        ", ".join(values),
        _age(status) if sensor.topics else "",
        battery,
        "" if lost is None else str(lost) + "+?" * bool(unknown),
        f"{state}: {sensor.refusal}" if sensor.refusal else state,
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to load

    return int(wcswidth(text))


@click.command()
@source_options
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="The table as CSV.")
@click.option("--silent", is_flag=True, help="Only sensors with a silent topic, or never heard.")
@click.option("--quick", is_flag=True, help="Skip the history, and with it the count of losses.")
@pins_option
def command(
    source: Source, as_json: bool, as_csv: bool, silent: bool, quick: bool, pins: Path
) -> None:
    """Show each sensor's last values, age, battery, losses and state.

    An age with ~ is the broker's word. Exits with 1 if a sensor's current reading is refused.

    \b
    Example:
      torpor list 'coap://[::1]' --allow allow.txt
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    gc.set_threshold(COLLECT_EVERY)
    with source.pins(pins, "list --quick" if quick else "list") as kept:
        overview = QuietOverview(source, kept)
        start = Start.LATEST if quick else Start.BACKFILL
        feed = Sites(source, kept, source.policy(), overview, start)
        asyncio.run(feed.once())
    overview.counts_losses &= feed.has_history and not quick
    statuses = [sensor.status() for sensor in overview.everyone()]
    shown = [s for s in statuses if not silent or s.silent or not s.sensor.topics]
    if as_json:
        sys.stdout.writelines(to_json(overview.describe(status)) + "\n" for status in shown)
    elif as_csv:
        rows = ([cell(text) for text in _row(overview, status)] for status in shown)
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS, *rows])
    elif shown:
        lines = [[printable(text) for text in _row(overview, status)] for status in shown]
        click.echo(table([[name.upper() for name in COLUMNS], *lines], "<" * len(COLUMNS), _width))
    refused = sum(status.sensor.refusal is not None for status in shown)
    quiet = sum(status.silent for status in shown)
    say(
        f"{counted(len(shown), 'sensor')}, {quiet:,} silent"
        + f", {refused:,} refused" * (refused > 0)
    )
    if not as_json and any(overview.losses(status.sensor)[1] for status in shown):
        say("+? marks a sensor that may have lost more: a restart, for one, skips numbers unseen")
    if refused:
        sys.exit(Refused.exit_code)
