"""What is known of each sensor and since when, kept in a file beside the allow file."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from torpor.errors import Unusable
from torpor.signed.codec import from_json
from torpor.site.files import naming, read_text
from torpor.text import parse_moment, timestamp

VERSION = 2
VERSIONS_READ = (1, 2)


@dataclass(frozen=True, slots=True)
class Label:
    name: str = ""
    location: str = ""
    kit: str = ""  # the identity that admits it, if it has no line of its own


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
            )
        except ValueError as error:
            raise Unusable(str(error)) from None


def _lists(document: dict[str, Any], key: str) -> list[tuple[str, list[object]]]:
    lists = document.get(key, {})
    if not isinstance(lists, dict) or not all(isinstance(v, list) for v in lists.values()):
        raise Unusable(f"`{key}` must give a list for each identity")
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
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
