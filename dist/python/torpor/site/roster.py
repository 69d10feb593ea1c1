"""Whom the operator trusts, and what the sensors are called, now and in the past."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from torpor.errors import Refused, Unusable
from torpor.site.allow import AllowFile, union
from torpor.site.identity import is_identity, parse_identity
from torpor.site.limits import Limit
from torpor.site.names import Label, Revocation, names_path
from torpor.site.selector import Selector, texts_of
from torpor.text import say, timestamp

CHECK_SECONDS = 1


class Roster:
    """Allow files that are read again when they change. If `strict`, they bar all others."""

    def __init__(
        self, paths: Path | Sequence[Path] = (), *, strict: bool = False, tolerant: bool = False
    ) -> None:
        paths = [paths] if isinstance(paths, Path) else paths
        self._where = " or ".join(map(str, paths))
        self._strict = strict
        self._check_at = time.monotonic() + CHECK_SECONDS
        self._stamps = {path: _stat(path) for path in paths}
        self._parts = {path: AllowFile(path, tolerant=tolerant) for path in paths}
        self._unite()

    @property
    def enrolled(self) -> list[str]:
        """The sensors, with a kit's members in place of the kit."""
        return list(filter(self._current().admits, self._sensors()))

    @property
    def revoked(self) -> list[str]:
        """Likewise."""
        return [identity for identity in self._sensors() if self.is_revoked(identity)]

    def label(self, identity: str, at: float | None = None) -> Label:
        return self._current().names.label(identity, at)

    def limits(self, identity: str) -> tuple[Limit, ...]:
        """From the first file that knows the sensor, since a site's limits are its own."""
        whole, parts = self._current(), self._parts.values()
        knowing = (part for part in parts if identity in part.listed or identity in part.labels)
        return next(knowing, whole).names.limits_of(identity)

    def warn_of_missing_names(self) -> None:
        """An allow file that was copied alone must not switch off the alarms in silence."""
        for path, part in self._parts.items():
            if part.listed and not (names := names_path(path)).exists():
                say(
                    f"warning: {names} is missing, so no sensor has a name or limits; "
                    f"copy it along with {path.name}, or enrol the list again"
                )

    def duplicates(self, identities: Iterable[str]) -> list[str]:
        return self._current().names.duplicates(identities)

    def predecessors(self, identity: str) -> list[tuple[str, float]]:
        """The sensors that it replaces, oldest first, each with when the next took over."""
        self._current()
        return self._lines.get(identity, [])

    def successor(self, identity: str) -> tuple[str, float] | None:
        """The sensor that replaced it, and when."""
        return self._current().names.replacements.get(identity)

    def first(self, identity: str) -> str:
        """The identity that stays the same through every replacement."""
        line = self.predecessors(identity)
        return line[0][0] if line else identity

    def last(self, identity: str) -> str:
        return self._current().names.last(identity)

    def label_changes(self, identity: str) -> list[float]:
        """When it got another name or place."""
        return [until for until, _ in self._current().names.earlier.get(identity, ())]

    def admits(self, identity: str) -> bool:
        return self._current().admits(identity)

    def was_reinstated(self, identity: str) -> bool:
        past = self._current().names.revocations
        return self.admits(identity) and (identity in past or self.label(identity).kit in past)

    def is_revoked(self, identity: str) -> bool:
        return self._current().revoker(identity) is not None

    def trust_ended(self, identity: str) -> float | None:
        """None if it is not revoked, or if nobody recorded the time."""
        revocation = self._revocation(identity)
        return revocation.since if revocation else None

    def vouches_for(self, identity: str) -> bool:
        if self._strict and not self._current().admits(identity):
            self._check_at = 0  # the broker may have read a new line before we did
        if self.is_revoked(identity):
            raise Refused(f"revoked in {self._where}")
        return self._vouch(self._current().admits(identity))

    def vouched_at(self, identity: str, when: float | None) -> bool:
        """As `vouches_for`, for what arrived at `when`. An unknown time proves nothing."""
        file = self._current()
        for key in (identity, self.label(identity).kit if identity not in file.listed else ""):
            for past in file.names.revocations.get(key, ()):
                if past.until and when is not None and past.since <= when < past.until:
                    span = f"from {timestamp(past.since)} to {timestamp(past.until)}"
                    raise Refused(f"revoked {span} in {self._where}")
        if not self.is_revoked(identity):
            return self._vouch(self._current().admits(identity))
        revocation = self._revocation(identity)
        if revocation is None:
            raise Refused(
                f"revoked in {self._where} at an unknown time; `torpor remove --since` records it"
            )
        if when is None or when >= revocation.since:
            raise Refused(f"revoked since {timestamp(revocation.since)} in {self._where}")
        return self._vouch(revocation.was_trusted)

    def _named(self, word: str) -> list[str]:
        name, labels = word.strip().casefold(), self._current().labels
        return [i for i, label in labels.items() if name and label.name.casefold() == name]

    def resolve_group(self, word: str) -> list[str]:
        """The sensor that `word` spells or names, or else all that it selects, by name."""
        named = self._named(word)
        in_use = not all(map(self.is_revoked, named))
        found = [] if in_use or is_identity(word) else self.enrolled
        if found := [identity for identity in found if self.selects(identity, (word,))]:
            return sorted(found, key=lambda i: (self.label(i).name.casefold(), i))
        if self._where and not named and not is_identity(word):
            raise Unusable(
                f"{word!a} is no identity, and matches no name or place in {self._where}"
            )
        return [self.resolve(word)]

    def resolve(self, word: str, *, but: str = "") -> str:
        """The identity that `word` spells or names."""
        if is_identity(word) or not self._where:
            return parse_identity(word)
        found = [identity for identity in self._named(word) if identity != but]
        found = [i for i in found if not self.successor(i)] or found
        found = [i for i in found if not self.is_revoked(i)] or found
        if len(found) > 1:
            raise Unusable(f"{word!a} names several sensors: {', '.join(sorted(found))}")
        if not found:
            raise Unusable(f"{word!a} is neither an identity nor a name in {self._where}")
        return found[0]

    def selects(self, identity: str, patterns: tuple[str, ...], at: float | None = None) -> bool:
        return not patterns or self._matches(identity, self.label(identity, at), patterns)

    def check_selectors(self, patterns: tuple[str, ...]) -> None:
        """Refuses a pattern that can match no sensor."""
        for pattern in patterns:
            selector = self._selector(pattern)
            if selector.is_identity_start:
                if self._strict and not any(i.startswith(selector.text) for i in self._sensors()):
                    raise Unusable(f"--sensor {pattern!a} starts no identity in {self._where}")
            elif selector.text != "*" and not any(map(selector.matches_text, self._texts())):
                names = f"in {self._where}" if self._where else "without --allow or --trust"
                raise Unusable(
                    f"--sensor {pattern!a} matches no name or place {names}, and is not "
                    "the first four or more digits of an identity"
                )

    def _vouch(self, admitted: bool) -> bool:
        if self._strict and not admitted:
            raise Refused(f"not listed in {self._where}")
        return admitted

    def _revocation(self, identity: str) -> Revocation | None:
        """The earlier of its own and its kit's."""
        file = self._current()
        if not (revoker := file.revoker(identity)):
            return None
        own = file.names.open_revocation(revoker)
        kit = self.label(identity).kit
        of_kit = file.names.open_revocation(kit) if kit in file.revoked else None
        return of_kit if own and of_kit and of_kit.since < own.since else own

    def _sensors(self) -> set[str]:
        file = self._current()
        kits = {label.kit for label in file.labels.values()}
        return {*file.listed, *file.labels, *file.revoked} - kits

    def _texts(self) -> set[str]:
        """Every name and place that any sensor has had."""
        file = self._current()
        labels = [old for i in file.labels for old in file.names.every_label(i)]
        return {text for label in labels for text in texts_of(label)}

    def _selector(self, pattern: str) -> Selector:
        if pattern not in self._selectors:
            self._selectors[pattern] = Selector.of(pattern, self._texts())
        return self._selectors[pattern]

    def _matches(self, identity: str, label: Label, patterns: tuple[str, ...]) -> bool:
        return any(self._selector(pattern).matches(identity, label) for pattern in patterns)

    def _current(self) -> AllowFile:
        if time.monotonic() > self._check_at:
            self._check_at = time.monotonic() + CHECK_SECONDS
            for path in self._parts:
                try:
                    if path.exists() and (stamps := _stat(path)) != self._stamps[path]:
                        self._stamps[path] = stamps
                        self._take(path, AllowFile(path, tolerant=True))
                except (Unusable, OSError) as error:
                    say(f"{error}; the previous list stays in force")
        return self._file

    def _take(self, path: Path, fresh: AllowFile) -> None:
        if fresh.faults:
            say(f"{fresh.faults[0]}; its revocations count, and else the previous list stays")
            self._parts[path].revoked |= fresh.revoked
            self._parts[path].names.revocations |= fresh.names.revocations
        else:
            before, self._parts[path] = self._parts[path].names, fresh
            if before.limits or before.place_limits:
                self.warn_of_missing_names()
        self._unite()

    def _unite(self) -> None:
        self._file = union(list(self._parts.values()))
        self._lines = self._file.names.lines_of_replacement()
        self._selectors: dict[str, Selector] = {}


def _stat(allow: Path) -> list[tuple[int, int, int]]:
    stats = [path.stat() for path in (allow, names_path(allow)) if path.exists()]
    return [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
