"""`torpor unshare`"""

import time

import click

from torpor.errors import Refused, Unreachable
from torpor.parameters import duration_option
from torpor.sharing.ledger import Ledger
from torpor.sharing.office import Office, office_options

POLL_SECONDS = 0.5


def _pending(ledger: Ledger, identities: list[str], reader: str) -> list[str]:
    return [i for i in identities if any(r.reader == reader for r in ledger.accounts[i].pending)]


def _remove(office: Office, ledger: Ledger, identities: list[str], reader: str) -> None:
    """The removal is recorded even if the broker is away, so that no later grant undoes it."""
    controller = office.controller()
    office.look(ledger, identities)
    for identity in identities:
        with office.about(identity):
            ledger.accounts[identity].unshare(reader, office.topics)
    office.deliver(ledger, identities, controller)


@click.command()
@office_options
@click.argument("reader")
@duration_option(
    "--wait", help="Wait this long for the removal to hold; exit code 3 if it does not."
)
def command(office: Office, reader: str, wait: float | None) -> None:
    """End a reader's access, to everything or to what --sensor and --topic select.

    READER is as for `torpor share`. The other readers get new keys, and each sensor is told to
    move on to those. Until a sensor has done so, the removal is pending and the reader can
    read on. `torpor share` shows when it holds.

    \b
    Example:
      torpor unshare 'coap://[::1]' anna --key owner.key --wait 10m
    """
    deadline = time.monotonic() + (wait or 0)
    with office.editing() as ledger:
        reader = ledger.find(reader).fingerprint.hex()
        identities = office.selected(i for i, a in ledger.accounts.items() if reader in a.shares)
        if not identities:
            raise Refused(f"{ledger.path} shares no such sensor with {ledger.title(reader)}")
        _remove(office, ledger, identities, reader)
    while (
        _pending(ledger, identities, reader)
        and not office.exit_code
        and time.monotonic() < deadline
    ):
        time.sleep(POLL_SECONDS)
        with office.editing() as ledger:
            office.look(ledger, _pending(ledger, identities, reader))
    office.show(ledger, identities, reader)
    if wait is not None and _pending(ledger, identities, reader) and not office.exit_code:
        raise Unreachable("the removal is still pending; it stays queued")
