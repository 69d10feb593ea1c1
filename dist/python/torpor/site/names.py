"""What is known of each sensor and since when, kept in a file beside the allow file."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from torpor.errors import Unusable
from torpor.signed.codec import from_json
from torpor.site.files import naming, read_text
from torpor.site.limits import EVERYWHERE, LIFTED, Limit, combined
from torpor.text import digits, parse_moment, timestamp

VERSION = 2
VERSIONS_READ = (1, 2)
BOUND_DIGITS_MAX = 200


@dataclass(frozen=True, slots=True)
class Label:
    name: str = ""
    location: str = ""
    kit: str = ""  # the identity that admits it, if it has no line of its own

    @property
    def described(self) -> str:
        return f"{self.name or 'unnamed'} in {self.location or 'no place'}"


NO_LABEL = Label()


@dataclass(frozen=True, slots=True)
class Revocation:
    since: float
    until: float | None  # when it was reinstated
    was_trusted: bool


@dataclass
class Names:
    labels: dict[str, Label] = field(default_factory=dict)
    # Oldest first, each with the time at which the next took its place.
    earlier: dict[str, list[tuple[float, Label]]] = field(default_factory=dict)
    revocations: dict[str, list[Revocation]] = field(default_factory=dict)
    # By the old sensor: the new one, and when it took over.
    replacements: dict[str, tuple[str, float]] = field(default_factory=dict)
    limits: dict[str, tuple[Limit, ...]] = field(default_factory=dict)
    place_limits: dict[str, tuple[Limit, ...]] = field(default_factory=dict)  # in lower case

    def label(self, identity: str, at: float | None = None) -> Label:
        if at is not None:
            for until, label in self.earlier.get(identity, ()):
                if at < until:
                    return label
        return self.labels.get(identity, NO_LABEL)

    def every_label(self, identity: str) -> list[Label]:
        return [self.label(identity), *(label for _, label in self.earlier.get(identity, ()))]

    def relabel(self, identity: str, label: Label, since: float | None) -> None:
        """Without `since`, and where it only fills in blanks, the past changes too."""
        known = self.label(identity)
        changed = known.name not in ("", label.name) or known.location not in ("", label.location)
        if changed and since is not None:
            earlier = self.earlier.setdefault(identity, [])
            if earlier and since < earlier[-1][0]:
                raise Unusable(
                    f"{identity} last changed its name or place at {timestamp(earlier[-1][0])}; "
                    "--since must not be earlier"
                )
            earlier.append((since, known))
        if label != known:
            self.labels[identity] = label

    def limits_of(self, identity: str) -> tuple[Limit, ...]:
        """Its own over those of its place, and those over the site's."""
        if not self.limits and not self.place_limits:
            return ()
        places = (EVERYWHERE, self.label(identity).location.casefold())
        layers = [self.place_limits.get(place, ()) for place in places]
        return combined([*layers, self.limits.get(identity, ())])

    def duplicates(self, identities: Iterable[str]) -> list[str]:
        """A line for each name that several of these sensors have."""
        bearers = defaultdict(list)
        for identity in identities:
            if name := self.label(identity).name:
                bearers[name.casefold()].append(identity)
        return [
            f"the name {self.label(min(found)).name!r} is used by {', '.join(sorted(found))}"
            for _, found in sorted(bearers.items())
            if len(found) > 1
        ]

    def lines_of_replacement(self) -> dict[str, list[tuple[str, float]]]:
        """The predecessors of each sensor that has any, oldest first, with when each gave way."""
        lines: dict[str, list[tuple[str, float]]] = {}
        for identity in self.replacements.keys() - {new for new, _ in self.replacements.values()}:
            line: list[tuple[str, float]] = []
            while identity in self.replacements:
                new, since = self.replacements[identity]
                line = lines[new] = [*line, (identity, since)]
                identity = new
        return lines

    def last(self, identity: str) -> str:
        """The sensor that now stands in this one's stead, or itself."""
        while identity in self.replacements:
            identity = self.replacements[identity][0]
        return identity

    def include(self, other: "Names") -> None:
        """Adds another site's, but for its limits. Of two names the first stays."""
        for identity in other.labels.keys() - self.labels.keys():
            self.labels[identity] = other.labels[identity]
            self.earlier[identity] = other.earlier.get(identity, [])
        for identity, revocations in other.revocations.items():
            ended = [each for each in revocations if each.until is not None]
            self.revocations[identity] = ended + self.revocations.get(identity, [])
            if known := other.open_revocation(identity):
                self.end_trust(identity, known.since, was_trusted=known.was_trusted)
        successors = {new for new, _ in self.replacements.values()}
        for old, (new, since) in other.replacements.items():
            if old not in self.replacements and new not in successors and self.last(new) != old:
                self.replacements[old] = new, since

    def open_revocation(self, identity: str) -> Revocation | None:
        revocations = self.revocations.get(identity)
        return revocations[-1] if revocations and revocations[-1].until is None else None

    def end_trust(self, identity: str, since: float, *, was_trusted: bool) -> None:
        """Revoking again can move the end of trust back, but never forward."""
        if known := self.open_revocation(identity):
            self.revocations[identity].pop()
            since, was_trusted = min(since, known.since), was_trusted or known.was_trusted
        self.revocations.setdefault(identity, []).append(Revocation(since, None, was_trusted))

    def resume_trust(self, identity: str, until: float) -> None:
        if known := self.open_revocation(identity):
            self.revocations[identity][-1] = replace(known, until=until)


def names_path(allow: Path) -> Path:
    return allow.with_name(allow.name + ".names")


def read_names(allow: Path) -> Names:
    path = names_path(allow)
    if not path.exists():
        return Names()
    text = read_text(path)
    with naming(path):
        document = from_json(text)
        if not isinstance(document, dict) or not isinstance(document.get("sensors"), dict):
            raise Unusable("not a file of names")
        if document.get("version") not in VERSIONS_READ:
            raise Unusable("written by another release")
        try:
            return Names(
                {identity: _label(item) for identity, item in document["sensors"].items()},
                {i: list(map(_earlier, items)) for i, items in _lists(document, "earlier")},
                {i: list(map(_revocation, items)) for i, items in _lists(document, "revocations")},
                _replacements(document.get("replacements", {})),
                {i: tuple(map(_limit, items)) for i, items in _lists(document, "limits")},
                {
                    place.casefold(): tuple(_limit(item, place.casefold()) for item in items)
                    for place, items in _lists(document, "place_limits")
                },
            )
        except ValueError as error:
            raise Unusable(str(error)) from None


def _lists(document: dict[str, Any], key: str) -> list[tuple[str, list[object]]]:
    lists = document.get(key, {})
    if not isinstance(lists, dict) or not all(isinstance(v, list) for v in lists.values()):
        raise Unusable(f"`{key}` must hold lists")
    return list(lists.items())


def _label(item: object) -> Label:
    match item:
        case {"name": str(name), "location": str(location), "kit": str(kit)}:
            return Label(name, location, kit)
    raise Unusable("each sensor needs a name, a location and a kit, which may be empty")


def _earlier(item: object) -> tuple[float, Label]:
    match item:
        case {"until": str(until)}:
            return parse_moment(until), _label(item)
    raise Unusable("each earlier name needs the time `until`")


def _revocation(item: object) -> Revocation:
    match item:
        case {"since": str(since), "until": str() | None as until, "was_trusted": bool(trusted)}:
            return Revocation(parse_moment(since), parse_moment(until) if until else None, trusted)
    raise Unusable("each revocation needs `since`, `until` and `was_trusted`")


def _replacements(items: object) -> dict[str, tuple[str, float]]:
    replacements = {}
    for old, item in items.items() if isinstance(items, dict) else [("", None)]:
        match item:
            case {"by": str(new), "since": str(since)}:
                replacements[old] = new, parse_moment(since)
            case _:
                raise Unusable("each replacement needs `by` and `since`")
    if len({new for new, _ in replacements.values()}) < len(replacements):
        raise Unusable("one sensor replaces two")
    if len(Names(replacements=replacements).lines_of_replacement()) < len(replacements):
        raise Unusable("the replacements form a circle")
    return replacements


def _bound(text: object, lifted: Decimal) -> Decimal | None:
    if text in (None, "none"):
        return lifted if text else None
    with contextlib.suppress(InvalidOperation):
        if (bound := Decimal(str(text))).is_finite() and abs(bound.adjusted()) < BOUND_DIGITS_MAX:
            return bound
    raise Unusable(f"the limit {text!a} is not a number")


def _limit(item: object, place: str = "") -> Limit:
    match item:
        case {
            "field": str(name),
            "min": low,
            "max": high,
            "for": int() | None as seconds,
            "unit": str(unit),
        }:
            bounds = _bound(low, -LIFTED), _bound(high, LIFTED)
            return Limit(name.lower(), *bounds, seconds, unit, place)
    raise Unusable("each limit needs `field`, `min`, `max`, `for` and `unit`")


def _format_limit(limit: Limit) -> dict[str, object]:
    low, high = (
        None if bound is None else digits(bound) if bound.is_finite() else "none"
        for bound in (limit.low, limit.high)
    )
    return {"field": limit.field, "min": low, "max": high, "for": limit.seconds, "unit": limit.unit}


def format_names(names: Names) -> str:
    def revocation(item: Revocation) -> dict[str, object]:
        until = None if item.until is None else timestamp(item.until)
        return {"since": timestamp(item.since), "until": until, "was_trusted": item.was_trusted}

    document = {
        "version": VERSION,
        "sensors": {identity: asdict(item) for identity, item in names.labels.items()},
        "earlier": {
            identity: [{"until": timestamp(until), **asdict(item)} for until, item in items]
            for identity, items in names.earlier.items()
        },
        "revocations": {i: list(map(revocation, items)) for i, items in names.revocations.items()},
        "replacements": {
            old: {"by": new, "since": timestamp(since)}
            for old, (new, since) in names.replacements.items()
        },
        "limits": {i: list(map(_format_limit, items)) for i, items in names.limits.items()},
        "place_limits": {
            place: list(map(_format_limit, items)) for place, items in names.place_limits.items()
        },
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
