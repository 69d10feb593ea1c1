"""`torpor list`"""

import asyncio
import atexit
import csv
import gc
import sys
from collections import Counter
from pathlib import Path

import click

from torpor.cost.table import table
from torpor.errors import Refused
from torpor.subscriber.alarms import ALARMS, is_battery
from torpor.subscriber.feed import Start
from torpor.subscriber.options import Source, key_option, pins_option, source_options
from torpor.subscriber.overview import Overview, QuietOverview
from torpor.subscriber.sites import Sites
from torpor.subscriber.views import Current, Status
from torpor.text import cell, counted, diagnostic, duration, printable, say, to_json

COLUMNS = ["identity", "name", "location", "last value", "age", "battery", "lost", "state"]
COLUMNS += ["interval", "waiting"]
# CSV keeps the first release's columns in their places. A table has its longest one last.
TABLE_ORDER = [0, 1, 2, 3, 4, 8, 5, 6, 9, 7]
UNITS = [(86400, "d"), (3600, "h"), (60, "min"), (1, "s")]
# All that this command allocates lives until its end, so frequent collections only cost time.
COLLECT_EVERY = 1_000_000


def _age(subject: Status | Current) -> str:
    return "?" if subject.age is None else "~" * (not subject.age_signed) + duration(subject.age)


def _interval(seconds: int) -> str:
    """Exact, since it is a setting."""
    size, unit = next(pair for pair in UNITS if seconds % pair[0] == 0)
    return f"{seconds // size} {unit}"


def _remark(status: Status, current: Current) -> str:
    """Where topics differ, each value has its own age and silence."""
    if len(status.currents) == 1:
        return ""
    words = [_age(current)] * (current.silent or _age(current) != _age(status))
    return f" ({', '.join(words + ['silent'] * current.silent)})" if words else ""


def _state(status: Status) -> str:
    """Each cause follows the state that it explains."""
    text, separator = "", ""
    for word in status.states:
        causes = "; ".join(status.causes_of(word))
        text += separator + (f"{word}: {causes}" if causes else word)
        separator = "; " if causes else ", "
    if pending := "; ".join(status.pending):
        text += ("; " if status.alarms else ": ") + pending
    return text


def _row(overview: Overview, status: Status) -> list[str]:
    sensor, battery = status.sensor, ""
    label, (lost, unknown) = overview.label(sensor), overview.losses(sensor)
    values = []
    for current, value in status.values():
        if not is_battery(value):
            values.append(f"{value}{_remark(status, current)}")
        elif not battery:
            battery = f"{diagnostic(value.datum)} {value.unit}".rstrip() + _remark(status, current)
    values += [f"{topic} (private)" for topic in status.locked]
    intervals = sorted({view.interval for view in sensor.topics.values()} - {0})
    return [
        sensor.identity,
        label.name,
        label.location,
        ", ".join(values),
        _age(status) if sensor.topics else "",
        battery,
        "" if lost is None else str(lost) + "+?" * bool(unknown),
        _state(status),
        ", ".join(map(_interval, intervals)),
        str(sensor.waiting or ""),
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to load

    return int(wcswidth(text))


def _table(overview: Overview, shown: list[Status]) -> str:
    rows = [[name.upper() for name in COLUMNS], *(_row(overview, status) for status in shown)]
    lines = [[printable(row[at]) for at in TABLE_ORDER] for row in rows]
    return table(lines, "<" * len(COLUMNS), _width)


def _summary(shown: list[Status]) -> str:
    states = Counter(word for status in shown for word in status.states)
    parts = [counted(len(shown), "sensor"), f"{states.pop('silent', 0):,} silent"]
    parts += [f"{states[word]:,} {word}" for word in ALARMS if word in states]
    if late := states["old broker key"]:
        parts.append(f"{late:,} not yet moved to the broker's new key")
    return ", ".join(parts)


@click.command()
@source_options
@key_option
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="The table as CSV.")
@click.option("--silent", is_flag=True, help="Only sensors with a silent topic, or never heard.")
@click.option("--check", is_flag=True, help="Only sensors with an alarm; exit with 1 if any.")
@click.option("--quick", is_flag=True, help="Skip the history, and with it the count of losses.")
@pins_option
def command(
    source: Source, as_json: bool, as_csv: bool, silent: bool, check: bool, quick: bool, pins: Path
) -> None:
    """Show each sensor's last values, age, battery, losses and state.

    An age with ~ is the broker's word. Exits with 1 if a sensor's current reading is refused.
    With --check it prints nothing while all is well, as cron expects.

    \b
    Example:
      torpor list 'coap://[::1]' --allow allow.txt
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    source.roster.warn_of_missing_names()
    gc.set_threshold(COLLECT_EVERY)
    with source.pins(pins, "list --quick" if quick else "list") as kept:
        overview = QuietOverview(source, kept)
        start = Start.LATEST if quick else Start.BACKFILL
        feed = Sites(source, kept, source.policy(), overview, start)
        asyncio.run(feed.once())
    overview.counts_losses &= feed.has_history and not quick
    statuses = [sensor.status() for sensor in overview.everyone()]
    atexit.register(gc.freeze)  # spares the interpreter its last collections
    shown = [s for s in statuses if not silent or s.silent or not s.sensor.topics]
    if check:
        if not statuses:
            raise Refused("there is no sensor to check")
        if not (shown := [status for status in shown if status.alarms]):
            return
    if as_json:
        sys.stdout.writelines(to_json(overview.describe(status)) + "\n" for status in shown)
    elif as_csv:
        rows = ([cell(text) for text in _row(overview, status)] for status in shown)
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS, *rows])
    elif shown:
        click.echo(_table(overview, shown))
    say(_summary(shown))
    for line in source.roster.duplicates(status.sensor.identity for status in statuses):
        say(line)
    if not as_json and any(overview.losses(status.sensor)[1] for status in shown):
        say("+? marks a sensor that may have lost more: a restart, for one, skips numbers unseen")
    if check or any(status.sensor.refusal for status in shown):
        sys.exit(Refused.exit_code)
