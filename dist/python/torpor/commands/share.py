"""`torpor share`"""

import contextlib
from pathlib import Path

import click

from torpor.errors import Refused, Unusable
from torpor.sharing.ledger import Ledger
from torpor.sharing.office import Office, office_options
from torpor.sharing.steward import Steward
from torpor.site.reader_key import names_file
from torpor.text import say


def _candidates(office: Office, ledger: Ledger) -> list[str]:
    found = {*office.roster.enrolled, *ledger.accounts}

    async def ask(steward: Steward) -> None:
        found.update(topic.identity for topic in await steward.broker.topics())

    office.at_broker(ask)
    return [] if office.exit_code else _trusted(office, office.selected(found))


def _trusted(office: Office, identities: list[str]) -> list[str]:
    return [identity for identity in identities if not office.roster.is_revoked(identity)]


def _share(office: Office, ledger: Ledger, word: str, name: str | None, past: bool) -> None:
    controller, party = office.controller(), ledger.find(word)
    reader = ledger.enter(party, name)
    if reader not in ledger.names and names_file(word):
        with contextlib.suppress(Unusable):  # another key has that name
            ledger.enter(party, Path(word).stem)
    office.look(ledger, _candidates(office, ledger))
    shared = []
    for identity, listed in office.listed.items():
        topics = ledger.accounts[identity].share(reader, office.topics or ["*"], listed, past=past)
        shared += [identity] * bool(topics)
        for topic in sorted({*topics} - {*listed}):
            say(f"{identity} has no topic {topic} yet; it is shared for when it has")
    office.deliver(ledger, shared, controller)
    if not office.show(ledger, shared, reader) and not office.exit_code:
        raise Refused("nothing was shared: this key owns no such sensor, or none has such a topic")


def _renew(office: Office, ledger: Ledger) -> None:
    controller, identities = office.controller(), _trusted(office, office.selected(ledger.accounts))
    office.look(ledger, identities)
    for identity in office.listed:
        for share in ledger.accounts[identity].shares.values():
            share.delivered = False
    office.deliver(ledger, identities, controller)


@click.command()
@office_options
@click.argument("reader", required=False)
@click.option("--name", help="What to call the reader.  [default: its file's name]")
@click.option("--past", is_flag=True, help="Also what was signed before the last removal.")
@click.option(
    "--renew",
    is_flag=True,
    help="Send every grant again, with any new topics, and every `roll` that was lost.",
)
def command(office: Office, reader: str | None, name: str | None, past: bool, renew: bool) -> None:
    """Let a reader decrypt private topics, or list who may.

    READER is the output of `torpor reader`, a file with it, or a name that it was given before.
    It gets the topics of the sensors that --sensor selects now. No sensor needs to wake. Without
    READER, this lists each share, and whether each removal is pending or holds.

    \b
    Example:
      torpor share 'coap://[::1]' anna.pub --key owner.key --sensor 'Flat 2' --allow allow.txt
      torpor share 'coap://[::1]' --key owner.key
    """
    if reader is None and (name or past or (office.topics and not office.address.topic)):
        raise click.UsageError("--name, --past and --topic need a READER")
    if reader is not None and renew:
        raise click.UsageError("--renew is for all readers, and takes no READER")
    if reader is not None and not office.patterns:
        raise click.UsageError("say with --sensor what to share; --sensor '*' is every sensor")
    with office.editing() as ledger:
        if reader is not None:
            _share(office, ledger, reader, name, past)
            return
        identities = office.selected(ledger.accounts)
        if renew:
            _renew(office, ledger)
        else:
            office.look(ledger, [i for i in identities if ledger.accounts[i].pending])
        if not office.show(ledger, identities):
            say(f"nothing is shared by {ledger.path}")
