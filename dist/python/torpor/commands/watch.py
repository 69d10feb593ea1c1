"""`torpor watch`"""

import asyncio
import csv
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import click

from torpor.client.address import Topic
from torpor.errors import Unreachable
from torpor.parameters import duration_option
from torpor.site.roster import Roster
from torpor.subscriber import formats
from torpor.subscriber.events import Reading, Sink
from torpor.subscriber.feed import Start
from torpor.subscriber.options import (
    Source,
    key_option,
    pins_option,
    source_options,
    topic_option,
    until_stopped,
)
from torpor.subscriber.pins import database
from torpor.subscriber.privacy import PrivateTopics
from torpor.subscriber.sites import Sites
from torpor.text import counted, printable, say, to_json

FIRST_CONTACT_SECONDS = 10


class Printer(Sink):
    def __init__(
        self,
        roster: Roster,
        form: str,
        topics: tuple[str, ...],
        limit: int | None,
        private: PrivateTopics,
    ):
        self.count = 0
        self._roster = roster
        self._form = form
        self._topics = topics
        self._limit = limit
        self._private = private
        self._csv = csv.writer(sys.stdout, lineterminator="\n")
        if form == "csv":
            self._csv.writerow([*formats.CSV_COLUMNS, "status"])

    def _shows(self, topic: Topic) -> bool:
        return not self._topics or any(fnmatchcase(topic.name, p) for p in self._topics)

    async def reading(self, reading: Reading) -> None:
        if not self._shows(reading.topic):
            return
        label = self._roster.label(reading.topic.identity, reading.time)
        if self._private.turns_clear(reading):
            say(
                f"WARNING: {reading.topic} was private, and #{reading.sample.counter} came in clear"
            )
        if self._form == "csv":
            rows = formats.as_rows(reading.topic, reading.sample, label)
            self._csv.writerows([*row, reading.verdict] for row in rows)
            sys.stdout.flush()
        elif self._form == "json":
            click.echo(to_json(formats.as_object(reading, label)))
        else:
            click.echo(formats.as_line(reading, label))
        self.count += 1
        self.finished = self.count == self._limit

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        if self._shows(topic):
            await super().withdrawn(topic, cause)

    def refusal(self, topic: Topic, cause: str) -> None:
        if not self._shows(topic):
            return
        label = self._roster.label(topic.identity)
        if self._form == "csv":
            super().refusal(topic, cause)
        elif self._form == "json":
            verdict = {"status": "refused", "cause": cause}
            click.echo(to_json(formats.describe_topic(topic, label) | verdict))
        else:
            click.echo(f"{formats.titled(topic, label)}  refused: {printable(cause)}")


@click.command()
@source_options
@key_option
@topic_option
@click.option("--count", "-C", type=click.IntRange(1), help="End after this many good readings.")
@duration_option(
    "--timeout", "-W", help="End after this time; with exit code 3 if --count was not reached."
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="One row a value.")
@click.option("--resume", is_flag=True, help="Go on where the last run stopped.")
@click.option("--history", is_flag=True, help="Start with all that the broker has kept.")
@duration_option(
    "--max-age", help="Refuse readings that are older, from the future or without a time."
)
@pins_option
def command(
    source: Source,
    topics: tuple[str, ...],
    count: int | None,
    timeout: float | None,
    as_json: bool,
    as_csv: bool,
    resume: bool,
    history: bool,
    max_age: float | None,
    pins: Path,
) -> None:
    """Print each reading as it arrives, verified here.

    URI is a broker, or one topic's data. Give one for each site, and join a site's broker and
    its standby with a comma.

    \b
    Example:
      torpor watch 'coap://[::1]' --trust allow.txt --topic 'temp*' --json
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if resume and history:
        raise click.UsageError("give --resume or --history, not both")
    if timeout == 0:
        raise click.UsageError("--timeout must be more than 0")
    start = Start.OLDEST if history else Start.RESUME if resume else Start.LATEST
    form = "json" if as_json else "csv" if as_csv else ""
    reader = "watch --history" if history else "watch"

    async def watch(feed: Sites, printer: Printer) -> None:
        try:
            await asyncio.wait_for(feed.run(FIRST_CONTACT_SECONDS), timeout)
        except asyncio.TimeoutError:
            if not feed.ever_up:
                silence = Unreachable(f"no answer from {source.address.origin}")
                raise feed.denial or silence from None
            if count:
                got = counted(printer.count, "reading")
                raise Unreachable(f"only {got} of {count} in {timeout:g} s") from None

    with source.pins(pins, reader) as kept, database(pins) as db:
        printer = Printer(source.roster, form, topics, count, PrivateTopics(db))
        until_stopped(watch(Sites(source, kept, source.policy(max_age), printer, start), printer))
