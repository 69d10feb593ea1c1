"""`torpor enroll`"""

import math
import time
from pathlib import Path

import click

from torpor.parameters import INPUT, allow_option, encoding_option, past_moment
from torpor.signed.kit import Kit
from torpor.site.allow import editing
from torpor.site.names import Label
from torpor.site.sheet import read_sheet
from torpor.text import counted, say


def _shown(label: Label) -> str:
    return f"{label.name or 'unnamed'} in {label.location or 'no place'}"


@click.command()
@click.argument("path", metavar="LIST", type=INPUT)
@allow_option
@click.option("--kit", "as_kit", is_flag=True, help="Admit the list as one kit, with one line.")
@click.option("--reinstate", is_flag=True, help="Admit revoked sensors again.")
@click.option(
    "--since",
    type=past_moment,
    metavar="TIME",
    help="When the changed names and places began.  [default: now]",
)
@click.option("--correct", is_flag=True, help="The old names were wrong: change the past too.")
@encoding_option
def command(
    path: Path,
    allow: Path,
    as_kit: bool,
    reinstate: bool,
    since: float | None,
    correct: bool,
    encoding: str,
) -> None:
    """Admit the sensors of a list to the broker.

    LIST has one identity a line, or the columns identity, name and location; - is standard
    input. Prints the identities that are new. After a bad row nothing is written.

    \b
    Example:
      torpor enroll sensors.csv --allow allow.txt
    """
    if correct and since is not None:
        raise click.UsageError("give --since or --correct, not both")
    sensors = read_sheet(path, encoding)
    kit = Kit.of(sensors).identity if as_kit else ""
    with editing(allow) as file:
        # Rounded up, because the readings' times are whole seconds.
        now = math.ceil(time.time())
        if since is None and not correct:
            since = now
        if reinstate:
            file.reinstate({*sensors, kit})
        barred = file.revoked & {*sensors, kit}
        for identity in {*sensors, kit} - barred:
            file.names.resume_trust(identity, now - 1)
        wanted = [kit] if kit else list(sensors)
        new = [i for i in wanted if i not in file.listed and i not in barred]
        for identity in new:
            file.add(identity)
        changes = []
        for identity, given in sensors.items():
            known = file.labels.get(identity, Label())
            label = Label(
                given.name or known.name, given.location or known.location, kit or known.kit
            )
            file.names.relabel(identity, label, since)
            if known != Label() and (before := _shown(known)) != _shown(label):
                changes.append(f"{identity} was {before} and is now {_shown(label)}")
    for identity in new:
        click.echo(identity)
    for change in changes:
        say(change)
    for identity in sorted(barred):
        say(f"{identity} stays revoked; --reinstate admits it again")
    present = sum(identity not in barred for identity in wanted) - len(new)
    say(f"enrolled {counted(len(new), 'kit' if kit else 'sensor')}; {present:,} already listed")
