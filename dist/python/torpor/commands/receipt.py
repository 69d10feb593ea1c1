"""`torpor receipt`"""

import asyncio
import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path

import click

from torpor.client.address import Address
from torpor.client.options import broker_argument
from torpor.errors import Refused, Unreachable
from torpor.parameters import Command, duration_option
from torpor.signed.orders import RESULTS, Receipt
from torpor.signed.parties import ReaderKey
from torpor.site.roster import Roster
from torpor.subscriber.formats import describe_privacy
from torpor.subscriber.group import Group, Outcome
from torpor.subscriber.options import names_option, pins_option, reader_keys_option
from torpor.subscriber.pins import Pins, database
from torpor.text import counted, printable, say

# These meanings do not say by themselves that the command has failed.
REJECTED = (RESULTS.index("unknown name"), RESULTS.index("bad argument"))


def wait_option(default: str) -> Callable[[Command], Command]:
    return duration_option("--wait", default=default, help="How long to wait for the receipt.")


json_option = click.option("--json", "as_json", is_flag=True, help="The receipt as a JSON object.")


def _as_line(title: str, receipt: Receipt) -> str:
    outcome = "not run: " * (receipt.result in REJECTED) + receipt.meaning
    parts = [title, f"command {receipt.command_counter}: {outcome}"]
    if receipt.status is not None:
        parts.append(f"status {receipt.status}")
    if receipt.answer:
        parts.append(f"answer {printable(receipt.answer_text)}")
    verified = "verified" if receipt.result == 0 else "verified receipt"
    return "  ".join([*parts, ", ".join([verified, *receipt.privacy.words])])


def _as_object(identity: str, receipt: Receipt) -> dict[str, object]:
    members: dict[str, object] = {"identity": identity, "command": receipt.command_counter}
    members |= {"result": receipt.result, "meaning": receipt.meaning, "status": receipt.status}
    if receipt.answer:
        members["answer_cbor"] = receipt.answer.hex()
        with contextlib.suppress(ValueError):  # not all of CBOR is JSON
            members["answer"] = json.loads(receipt.answer_text, parse_constant=str)
    return members | describe_privacy(receipt.privacy)


class Report:
    """Shows each sensor's outcome as it comes. That of a single sensor may be an error."""

    def __init__(
        self, roster: Roster, word: str, as_json: bool, *, to_stderr: bool = False
    ) -> None:
        self.identities = roster.resolve_group(word)
        self._roster = roster
        self._as_json = as_json
        self._to_stderr = to_stderr
        self._outcomes: list[Outcome] = []
        for identity in filter(roster.is_revoked, self.identities):
            successor = roster.successor(identity)
            replaced = f", and {successor[0]} has replaced it" if successor else ""
            raise Refused(f"{self.title(identity)} is revoked{replaced}")

    def title(self, identity: str) -> str:
        name = self._roster.label(identity).name
        return f"{identity} ({printable(name)})" if name else identity

    def tell(self, identity: str, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        alone = len(self.identities) == 1
        title = identity if alone else self.title(identity)
        if isinstance(outcome, Receipt):
            members, line = _as_object(identity, outcome), _as_line(title, outcome)
        elif alone:
            return
        else:
            members = {"identity": identity, "result": None, "error": outcome.message}
            line = f"{title}  {printable(outcome.message)}"
        name = {"name": self._roster.label(identity).name or None}
        click.echo(json.dumps(members | name) if self._as_json else line, err=self._to_stderr)

    def end(self) -> None:
        """Exits with 1 if any sensor failed, and else with 3 if any has yet to answer."""
        outcomes = self._outcomes
        done = sum(isinstance(each, Receipt) and each.result == 0 for each in outcomes)
        unanswered = sum(isinstance(each, Unreachable) for each in outcomes)
        failed = len(outcomes) - done - unanswered
        if len(self.identities) > 1:
            queued = len(self.identities) - len(outcomes)
            counts = {"done": done, "queued": queued, "failed": failed, "unanswered": unanswered}
            told = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
            say(f"{counted(len(self.identities), 'sensor')}: {told}")
        elif outcomes and not isinstance(outcomes[0], Receipt):
            raise outcomes[0]
        if failed or unanswered:
            sys.exit(Refused.exit_code if failed else Unreachable.exit_code)


@click.command()
@broker_argument
@click.argument("sensor")
@click.argument("counter", type=click.IntRange(1))
@wait_option("0s")
@reader_keys_option
@json_option
@names_option
@pins_option
def command(
    address: Address,
    sensor: str,
    counter: int,
    wait: float,
    reader_keys: tuple[ReaderKey, ...],
    as_json: bool,
    allow: tuple[Path, ...],
    pins: Path,
) -> None:
    """Show the receipts for a command that was sent earlier.

    SENSOR is what `send` was given, and the exit codes are those of `send`.

    \b
    Example:
      torpor receipt 'coap://[::1]' Cellar 1798228800000 --allow allow.txt
    """
    report = Report(Roster(allow), sensor, as_json)
    with database(pins) as db:
        kept = Pins(db, address.origin, "send")
        group = Group(address, kept, report.identities, report.tell, reader_keys)
        asyncio.run(group.collect(counter, wait))
    report.end()
