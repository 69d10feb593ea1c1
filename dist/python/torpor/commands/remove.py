"""`torpor remove`"""

import math
import time
from pathlib import Path

import click

from torpor.parameters import EXISTING_FILE, only_one, past_moment
from torpor.site.allow import editing
from torpor.site.roster import Roster
from torpor.text import counted, say


@click.command()
@click.argument("sensors", metavar="SENSOR...", nargs=-1, required=True)
@click.option(
    "--allow",
    multiple=True,
    callback=only_one,
    required=True,
    type=EXISTING_FILE,
    help="The broker's allow file.",
)
@click.option(
    "--since", type=past_moment, metavar="TIME", help="When trust in them ended.  [default: now]"
)
def command(sensors: tuple[str, ...], allow: Path, since: float | None) -> None:
    """Revoke sensors, by identity or name.

    The broker refuses all their keys, even in a kit, and deletes all it holds of them. What an
    archive received before trust ended stays verifiable.

    \b
    Example:
      torpor remove 'Cold room' --allow allow.txt
    """
    with editing(allow, tolerant=True) as file:
        for fault in file.faults:
            say(f"{fault}; revocations count all the same, but mend this")
        identities = list(dict.fromkeys(map(Roster(allow, tolerant=True).resolve, sensors)))
        known = {*file.listed, *file.labels, *file.revoked}
        for identity in identities:
            if since is not None:
                file.names.end_trust(identity, since, was_trusted=True)
            elif identity not in file.revoked:
                # Rounded up, because times of receipt are whole seconds.
                now = math.ceil(time.time())
                file.names.end_trust(identity, now, was_trusted=file.admits(identity))
        file.revoke(identities)
    for identity in identities:
        click.echo(identity)
        if identity not in known:
            say(f"{identity} had no line of its own: check it, unless a kit or window admitted it")
    if not file.names_usable:
        say("the time could not be recorded; repeat this with --since once the names can be read")
    say(f"revoked {counted(len(identities), 'sensor')}")
