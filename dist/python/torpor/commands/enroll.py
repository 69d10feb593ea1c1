"""`torpor enroll`"""

import math
import time
from dataclasses import replace
from pathlib import Path

import click

from torpor.parameters import INPUT, allow_option, encoding_option, past_moment
from torpor.signed.kit import Kit
from torpor.site.allow import AllowFile, editing
from torpor.site.limits import EVERYWHERE, combined
from torpor.site.names import Label, Names
from torpor.site.sheet import Sheet, read_whole_sheet
from torpor.text import counted, say


def _undo_replacement(old: str, names: Names, since: float | None) -> list[str]:
    """The old sensor gets its limits back, and the new one the name and place that it had."""
    if old not in names.replacements:
        return []
    last = names.last(old)
    new, took_over = names.replacements.pop(old)
    if last in names.limits:
        names.limits.setdefault(old, names.limits[last])
    stays = names.earlier.get(new, ())
    former = next((label for until, label in stays if until == took_over), Label())
    now = names.label(new)
    untouched = new == last and now.described == names.label(old).described
    if not untouched or former.described in (Label().described, now.described):
        return []
    names.relabel(new, replace(former, kit=now.kit), since)
    names.limits.pop(new, None)
    return [f"{new} is {former.described} again; its own limits come back with its row"]


def _follow_replacements(sheet: Sheet, names: Names) -> list[str]:
    """The row of a replaced sensor counts for its successor, whose own row comes first."""
    told = []
    replaced = [identity for identity in sheet.sensors if identity in names.replacements]
    for old in sorted(replaced, key=lambda i: names.replacements[i][1], reverse=True):
        new, label = names.last(old), sheet.sensors.pop(old)
        own = sheet.sensors.get(new, Label())
        sheet.sensors[new] = Label(own.name or label.name, own.location or label.location)
        layers = (sheet.limits.pop(old, {}).values(), sheet.limits.get(new, {}).values())
        sheet.limits[new] = {limit.field: limit for limit in combined(layers)}
        told.append(f"{old} was replaced, so its row counts for {new}")
    return told


def _set_limits(sheet: Sheet, file: AllowFile) -> list[str]:
    names, told = file.names, []
    for kept, given in ((names.limits, sheet.limits), (names.place_limits, sheet.place_limits)):
        for key, by_field in given.items():
            limits = tuple(by_field[field] for field in sorted(by_field))
            if kept.get(key) and kept[key] != limits:
                before, now = (", ".join(map(str, each)) or "none" for each in (kept[key], limits))
                told.append(f"the limits of {key} were {before} and are now {now}")
            kept[key] = limits
            if not limits:
                del kept[key]
    used = {label.location.casefold() for i, label in file.labels.items() if file.admits(i)}
    for place, limits in names.place_limits.items():
        if place in sheet.place_limits:
            if place not in (*used, EVERYWHERE):
                told.append(f"no sensor is in {place!r}, so its limits watch nothing yet")
        elif any(limit.bounds for limit in limits):
            told.append(f"{place!r} is not in this list and keeps its limits; `none` lifts one")
    watched = [i for i in file.labels.keys() | file.listed if file.admits(i)]
    count = sum(any(limit.bounds for limit in names.limits_of(i)) for i in watched)
    return [*told, f"limits hold for {count:,} of {counted(len(watched), 'sensor')}"]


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
@click.option("--no-limits", is_flag=True, help="Take no column for a limit.")
@encoding_option
def command(
    path: Path,
    allow: Path,
    as_kit: bool,
    reinstate: bool,
    since: float | None,
    correct: bool,
    no_limits: bool,
    encoding: str,
) -> None:
    """Admit the sensors of a list to the broker.

    LIST has one identity a line, or the columns identity, name and location; - is standard
    input. Prints the identities that are new. After a bad row nothing is written.

    Columns such as `temp min`, `temp max` and `temp for` set limits. A row with only a location
    sets them for that place.

    \b
    Example:
      torpor enroll sensors.csv --allow allow.txt
    """
    if correct and since is not None:
        raise click.UsageError("give --since or --correct, not both")
    sheet = read_whole_sheet(path, encoding, limits=not no_limits)
    sensors, members = sheet.sensors, set(sheet.sensors)
    kit = Kit.of(sensors).identity if as_kit else ""
    with editing(allow, with_names=True) as file:
        # Rounded up, because the readings' times are whole seconds.
        now = math.ceil(time.time())
        if since is None and not correct:
            since = now
        changes = []
        if reinstate:
            file.reinstate({*sensors, kit})
            for identity in sensors:
                changes += _undo_replacement(identity, file.names, since)
        changes += _follow_replacements(sheet, file.names)
        barred = file.revoked & {*sensors, kit}
        for identity in {*sensors, kit} - barred:
            file.names.resume_trust(identity, now - 1)
        wanted = [kit] if kit else list(sensors)
        new = [i for i in wanted if i not in file.listed and i not in barred]
        for identity in new:
            file.add(identity)
        for identity, given in sensors.items():
            known = file.labels.get(identity, Label())
            own_kit = kit if kit and identity in members else known.kit
            label = Label(given.name or known.name, given.location or known.location, own_kit)
            file.names.relabel(identity, label, since)
            if known != Label() and known.described != label.described:
                changes.append(f"{identity} was {known.described} and is now {label.described}")
        changes += _set_limits(sheet, file) if sheet.has_limits else []
        changes += file.names.duplicates(filter(file.admits, file.labels))
    for identity in new:
        click.echo(identity)
    for change in changes:
        say(change)
    for identity in sorted(barred):
        say(f"{identity} stays revoked; --reinstate admits it again")
    present = sum(identity not in barred for identity in wanted) - len(new)
    say(f"enrolled {counted(len(new), 'kit' if kit else 'sensor')}; {present:,} already listed")
