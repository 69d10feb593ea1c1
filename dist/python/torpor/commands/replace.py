"""`torpor replace`"""

import math
import time
from dataclasses import replace
from pathlib import Path

import click

from torpor.errors import Unusable
from torpor.parameters import EXISTING_FILE, only_one, past_moment
from torpor.site.allow import AllowFile, editing
from torpor.site.roster import Roster
from torpor.text import say, timestamp


def _check(file: AllowFile, roster: Roster, old: str, new: str, since: int) -> None:
    if old == new:
        raise Unusable("OLD and NEW are the same sensor")
    if old not in {*file.listed, *file.labels, *file.revoked}:
        raise Unusable(f"{old} was never enrolled")
    if {old, new} & {label.kit for label in file.labels.values()}:
        raise Unusable("a kit cannot replace or be replaced; name one of its members")
    if successor := roster.successor(old):
        raise Unusable(f"{old} was already replaced by {successor[0]}")
    if roster.is_revoked(new) or roster.successor(new):
        raise Unusable(f"{new} is revoked; `torpor provision --reset` gives it a new identity")
    if line := roster.predecessors(new):
        raise Unusable(f"{new} already replaces {line[-1][0]}")
    moves = [until for i in (old, new) for until, _ in file.names.earlier.get(i, ())]
    if since < math.floor(latest := max(moves, default=0)) - 1:
        raise Unusable(f"--since must not be before the last move, at {timestamp(latest)}")


def _serves_elsewhere(file: AllowFile, old: str, new: str) -> bool:
    """On a site that has places, a sensor without one is a spare."""
    own, wanted = file.names.label(new), file.names.label(old)
    if not file.admits(new) or (wanted.location and not own.location):
        return False
    pairs = ((own.name, wanted.name), (own.location, wanted.location))
    return any(has and has.casefold() != gets.casefold() for has, gets in pairs)


def _hand_over(file: AllowFile, old: str, new: str, since: int) -> None:
    names, known = file.names, file.names.label(new)
    names.replacements[old] = new, since
    # What the new sensor measured on the bench must not enter the history of its place.
    earlier = names.earlier.setdefault(new, [])
    earlier.append((max([since, *(until for until, _ in earlier)]), known))
    label = names.label(old)
    names.labels[new] = replace(
        known, name=label.name or known.name, location=label.location or known.location
    )
    if old in names.limits:
        names.limits[new] = names.limits.pop(old)
    if not file.admits(new):
        file.add(new)


@click.command()
@click.argument("old_word", metavar="OLD")
@click.argument("new_word", metavar="NEW")
@click.option(
    "--allow",
    multiple=True,
    callback=only_one,
    required=True,
    type=EXISTING_FILE,
    help="The broker's allow file.",
)
@click.option(
    "--since", type=past_moment, metavar="TIME", help="When NEW took over.  [default: now]"
)
@click.option("--move", is_flag=True, help="Take NEW although it has another name or place.")
def command(old_word: str, new_word: str, allow: Path, since: float | None, move: bool) -> None:
    """Put a new sensor in the stead of an old one. Each is an identity or a name.

    NEW is admitted, and takes over the name, place, limits, MQTT topics and history. OLD is
    revoked, and the broker deletes its readings; those in an archive stay verifiable.

    \b
    Example:
      torpor replace 'Freezer 1' 57b56496b9a05541e7a9045f0189cedb --allow allow.txt
    """
    with editing(allow) as file:
        roster, now = Roster(allow), time.time()
        new = roster.resolve(new_word)
        old = roster.resolve(old_word, but=new)
        # Times of readings are whole seconds, so both sensors get the second of the change.
        start = math.floor(now if since is None else since)
        left = None
        if file.names.replacements.get(old, ("", 0))[0] != new:
            _check(file, roster, old, new, start)
            if _serves_elsewhere(file, old, new):
                left = file.names.label(new)
                if not move:
                    raise Unusable(
                        f"{new} is in service as {left.described}, which would be left without "
                        "a sensor; give --move if you mean that, or if it is a spare"
                    )
                file.names.limits.pop(new, None)
            _hand_over(file, old, new, start)
        if old not in file.revoked:
            ended = math.ceil(now if since is None else since)
            file.names.end_trust(old, ended, was_trusted=file.admits(old))
        file.revoke([old])
    click.echo(new)
    say(f"{new} replaces {old} as {file.names.label(new).described}")
    if left:
        say(f"it is no longer {left.described}; delete that row, or `enroll` will move it back")
    for line in file.names.duplicates(filter(file.admits, file.labels)):
        say(line)
