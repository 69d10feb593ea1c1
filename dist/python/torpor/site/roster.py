"""Whom the operator trusts, and what the sensors are called, now and in the past."""

import time
from collections.abc import Iterable
from pathlib import Path

from torpor.errors import Refused, Unusable
from torpor.site.allow import AllowFile
from torpor.site.identity import is_identity, parse_identity
from torpor.site.limits import Limit
from torpor.site.names import Label, Revocation, names_path
from torpor.site.selector import Selector, texts_of
from torpor.text import say, timestamp

CHECK_SECONDS = 1


class Roster:
    """An allow file that is read again when it changes. If `strict`, it bars all others."""

    def __init__(
        self, path: Path | None = None, *, strict: bool = False, tolerant: bool = False
    ) -> None:
        self._path = path
        self._strict = strict
        self._check_at = time.monotonic() + CHECK_SECONDS
        self._stamps = self._stat()
        self._file = AllowFile(path, tolerant=tolerant)  # empty without a path
        self._selectors: dict[str, Selector] = {}
        self._lines = self._file.names.lines_of_replacement()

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
        return self._current().names.limits_of(identity)

    def warn_of_missing_names(self) -> None:
        """An allow file that was copied alone must not switch off the alarms in silence."""
        if self._path and self._file.listed and not (names := names_path(self._path)).exists():
            say(
                f"warning: {names} is missing, so no sensor has a name or limits; "
                f"copy it along with {self._path.name}, or enrol the list again"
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
            raise Refused(f"revoked in {self._path}")
        return self._vouch(self._current().admits(identity))

    def vouched_at(self, identity: str, when: float | None) -> bool:
        """As `vouches_for`, for what arrived at `when`. An unknown time proves nothing."""
        file = self._current()
        for key in (identity, self.label(identity).kit if identity not in file.listed else ""):
            for past in file.names.revocations.get(key, ()):
                if past.until and when is not None and past.since <= when < past.until:
                    span = f"from {timestamp(past.since)} to {timestamp(past.until)}"
                    raise Refused(f"revoked {span} in {self._path}")
        if not self.is_revoked(identity):
            return self._vouch(self._current().admits(identity))
        revocation = self._revocation(identity)
        if revocation is None:
            raise Refused(
                f"revoked in {self._path} at an unknown time; `torpor remove --since` records it"
            )
        if when is None or when >= revocation.since:
            raise Refused(f"revoked since {timestamp(revocation.since)} in {self._path}")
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
        if self._path and not named and not is_identity(word):
            raise Unusable(f"{word!a} is no identity, and matches no name or place in {self._path}")
        return [self.resolve(word)]

    def resolve(self, word: str, *, but: str = "") -> str:
        """The identity that `word` spells or names."""
        if is_identity(word) or self._path is None:
            return parse_identity(word)
        found = [identity for identity in self._named(word) if identity != but]
        found = [i for i in found if not self.successor(i)] or found
        found = [i for i in found if not self.is_revoked(i)] or found
        if len(found) > 1:
            raise Unusable(f"{word!a} names several sensors: {', '.join(sorted(found))}")
        if not found:
            raise Unusable(f"{word!a} is neither an identity nor a name in {self._path}")
        return found[0]

    def selects(self, identity: str, patterns: tuple[str, ...], at: float | None = None) -> bool:
        return not patterns or self._matches(identity, self.label(identity, at), patterns)

    def check_selectors(self, patterns: tuple[str, ...]) -> None:
        """Refuses a pattern that can match no sensor."""
        for pattern in patterns:
            selector = self._selector(pattern)
            if selector.is_identity_start:
                if self._strict and not any(i.startswith(selector.text) for i in self._sensors()):
                    raise Unusable(f"--sensor {pattern!a} starts no identity in {self._path}")
            elif selector.text != "*" and not any(map(selector.matches_text, self._texts())):
                names = f"in {self._path}" if self._path else "without --allow or --trust"
                raise Unusable(
                    f"--sensor {pattern!a} matches no name or place {names}, and is not "
                    "the first four or more digits of an identity"
                )

    def _vouch(self, admitted: bool) -> bool:
        if self._strict and not admitted:
            raise Refused(f"not listed in {self._path}")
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

    def _stat(self) -> list[tuple[int, int, int]]:
        paths = [self._path, names_path(self._path)] if self._path else []
        stats = [path.stat() for path in paths if path.exists()]
        return [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]

    def _current(self) -> AllowFile:
        if self._path and time.monotonic() > self._check_at:
            self._check_at = time.monotonic() + CHECK_SECONDS
            try:
                if self._path.exists() and (stamps := self._stat()) != self._stamps:
                    self._stamps = stamps
                    self._take(AllowFile(self._path, tolerant=True))
            except (Unusable, OSError) as error:
                say(f"{error}; the previous list stays in force")
        return self._file

    def _take(self, fresh: AllowFile) -> None:
        if fresh.faults:
            say(f"{fresh.faults[0]}; its revocations count, and else the previous list stays")
            self._file.revoked |= fresh.revoked
            self._file.names.revocations |= fresh.names.revocations
        else:
            had_limits = self._file.names.limits or self._file.names.place_limits
            self._file, self._lines = fresh, fresh.names.lines_of_replacement()
            if had_limits:
                self.warn_of_missing_names()
        self._selectors.clear()
