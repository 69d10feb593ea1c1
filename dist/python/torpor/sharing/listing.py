"""Shows who may read what, and how far each removal has come."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import click

from torpor.cost.table import table
from torpor.sharing.account import Account, Removal
from torpor.sharing.ledger import Ledger
from torpor.site.roster import Roster
from torpor.text import printable, timestamp, to_json

COLUMNS = ["READER", "SENSOR", "NAME", "TOPICS", "STATE"]
RENEW = "; run `torpor share --renew`"
CLEAR = "last seen in clear, so it is read without a key, shared or not"


@dataclass(frozen=True, slots=True)
class Line:
    reader: str
    topics: list[str]
    state: str
    detail: str = ""
    removal: Removal | None = None


def _lines(account: Account) -> Iterator[Line]:
    """Keys neither give nor end access to a clear topic, so it gets a line of its own."""
    clear: dict[str, set[str]] = {}
    for line in _key_lines(account):
        if private := [topic for topic in line.topics if topic not in account.clear]:
            yield replace(line, topics=private)
        clear.setdefault(line.reader, set()).update({*line.topics} - {*private})
    for reader, topics in clear.items():
        if topics:
            yield Line(reader, sorted(topics), "not private", CLEAR)


def _key_lines(account: Account) -> Iterator[Line]:
    for reader, share in account.shares.items():
        if share.keys and share.delivered:
            yield Line(reader, sorted(share.keys), "shared")
        elif share.keys:
            yield Line(
                reader, sorted(share.keys), "undelivered", "its grant is out of date" + RENEW
            )
    for removal in account.removals:
        if removal.confirmed:
            state = "removed"
            detail = f"holds from #{removal.counter}, confirmed {timestamp(removal.confirmed)}"
        else:
            state, detail = "pending", f"can read on until the sensor rolls; {_progress(account)}"
        yield Line(removal.reader, removal.topics, state, detail, removal)


def _progress(account: Account) -> str:
    if account.roll and not account.needs_roll:
        return f"command {account.roll.counter} is queued (a board needs torpor_sensor_commands)"
    return ((account.roll and account.roll.fault) or "no command is queued") + RENEW


def show(
    ledger: Ledger, roster: Roster, identities: Iterable[str], reader: str | None, as_json: bool
) -> int:
    """Returns how many lines there are."""
    found = [
        (identity, line)
        for identity in identities
        for line in _lines(ledger.accounts[identity])
        if reader in (None, line.reader)
    ]
    found.sort(key=lambda pair: (ledger.title(pair[1].reader).casefold(), pair[0]))
    rows = [COLUMNS]
    for identity, line in found:
        name, removal = roster.label(identity).name, line.removal
        if as_json:
            who = {"reader": line.reader, "reader_name": ledger.names.get(line.reader)}
            what = {"identity": identity, "name": name or None, "topics": line.topics}
            state = {"state": line.state, "detail": line.detail or None}
            holds = {"holds_from": removal.counter if removal and removal.confirmed else None}
            click.echo(to_json(who | what | state | holds))
        else:
            cells = [ledger.title(line.reader), identity, name, ", ".join(line.topics)]
            rows.append(
                [*map(printable, cells), printable(f"{line.state}: {line.detail}").rstrip(": ")]
            )
    if rows[1:]:
        click.echo(table(rows, "<" * len(COLUMNS)))
    return len(found)
