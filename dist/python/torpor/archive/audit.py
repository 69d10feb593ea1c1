"""Goes through an archive, lets only verified readings out, and finds what it lacks."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from torpor.archive.inventory import Inventory, fingerprint
from torpor.archive.rows import Past, Row, dates_of, runs_of
from torpor.archive.scope import Scope
from torpor.errors import Refused, Unusable
from torpor.signed.keyring import Keyring, Supply
from torpor.signed.parties import ReaderKey
from torpor.signed.readings import Content
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading, describe_gap, describe_numbers
from torpor.subscriber.numbers import Numbers, size
from torpor.subscriber.pins import sortable
from torpor.text import Progress, counted, timestamp


class Findings:
    """What an archive or a bundle lacks. The lists are complete after the last reading."""

    def __init__(self, report: Callable[[str], None], keyring: Keyring) -> None:
        self.sensors = 0
        self.refused = 0
        self.gaps: list[str] = []  # messages that never reached the broker, or that it withheld
        self.notes: list[str] = []  # where the record starts and ends, and what was left out
        self.doubts: list[str] = []  # counters that may never have carried a reading
        self.missing: list[str] = []  # what the broker had, and the archive lacks by a fault
        self.locked: dict[str, None] = {}  # why keys that were given leave readings private
        self._report = report
        self._keyring = keyring

    def refuse(self, line: str, objects: int = 1) -> None:
        self.refused += objects
        self._report(line)

    def _note_if_locked(self, row: Row, content: Content) -> None:
        if content.locked and self._keyring.keys:
            self.locked[f"{row.topic} stays private: {self._keyring.why_locked(content)}"] = None

    @property
    def lines(self) -> list[str]:
        return [*self.gaps, *self.notes, *self.doubts, *self.locked, *self.missing]

    @property
    def failed(self) -> bool:
        return bool(self.refused or self.missing)


def describe_doubt(identity: str, count: int) -> str:
    return (
        f"unknown: {identity} has skipped {counted(count, 'number')}, "
        "as it does when it restarts, registers or answers a command"
    )


def in_order_of_service(identities: Iterable[str], roster: Roster) -> list[str]:
    """By identity, but with each replacement right after the sensor that it replaced."""
    return sorted(identities, key=lambda i: (roster.first(i), len(roster.predecessors(i)), i))


class Audit(Findings):
    """With `view`, it also compares the values that SQL shows with the signed ones.

    `keys` decrypt the readings that it lets out.
    """

    def __init__(
        self,
        archive: Inventory,
        scope: Scope,
        report: Callable[[str], None],
        keys: Sequence[ReaderKey] = (),
        supplies: Sequence[Supply] = (),
        *,
        view: bool = False,
    ) -> None:
        super().__init__(report, Keyring(keys, [archive.wraps, *supplies]))
        self._archive = archive
        self._scope = scope
        self._progress = Progress("object", archive.count)
        self._pasts: dict[str, Past] = {}
        self._fingerprints = Counter[str]() if view else None

    def readings(self) -> Iterator[Reading]:
        """Those of the scope."""
        for identity in in_order_of_service(self.present(), self._scope.roster):
            for _, readings in self.objects_of(identity):
                yield from readings
        self.conclude()

    def present(self) -> list[str]:
        return list(filter(self._scope.has_sensor, self._archive.sensors()))

    def trust_ended(self, identity: str) -> float | None:
        return self._archive.trust_ended(identity, self._scope.roster)

    def objects_of(self, identity: str) -> Iterator[tuple[Row, list[Reading]]]:
        """The verified ones that bring readings of the scope, with those readings."""
        archive, past = self._archive, Past()
        self._pasts[identity] = past
        self.sensors += 1
        for row in archive.candidates(identity):
            self._progress.step()
            try:
                content = self._keyring.open(archive.verify(row))
                if archive.sliced and content.samples:
                    self._recall(past, identity, range(content.samples[0].counter, content.counter))
                readings = past.take(row, content, archive.lineage(identity))
                if archive.has_ledger and row.dates != dates_of(content, row.received):
                    raise Refused("its row or its entry in the ledger was edited")
                if self._fingerprints is not None:
                    self._fingerprints[identity] += fingerprint(row.decoded(content))
                if readings := list(filter(self._scope.has_reading, readings)):
                    trust = row.trust(content, self._scope.roster, self.trust_ended(identity))
                    self._note_if_locked(row, content)
                    yield row, [replace(reading, trust=trust) for reading in readings]
            except (Refused, Unusable) as error:
                past.damaged |= row.counter != sortable(past.reached)
                self.refuse(row.refusal(error.message))

    def conclude(self) -> None:
        self._allow_for_pruning()
        self._find_missing()
        if not self._archive.sliced:
            self._find_holes()
            self._find_unsupported()
        if self._fingerprints is not None and not self.failed:
            self._compare_view(self._fingerprints)

    def _recall(self, past: Past, identity: str, span: range) -> None:
        """A batch may repeat, or come after, readings from outside the period."""
        unread = range(max(span.start, past.reached + 1), span.stop)
        for row in self._archive.rows_of(identity, unread) if unread else ():
            with contextlib.suppress(Refused, Unusable):
                past.take(row, self._archive.verify(row), self._archive.lineage(identity))

    def _allow_for_pruning(self) -> None:
        mine = {i: p for i, p in self._archive.prunings.items() if self._scope.has_sensor(i)}
        for identity, pruning in mine.items():
            numbers = self._pasts.setdefault(identity, Past()).numbers
            for run in pruning.numbers:
                numbers.add_run(run)
        if told := [p for p in mine.values() if p.cutoff > self._scope.period.since]:
            self.notes.append(
                f"pruned: {counted(sum(p.objects for p in told), 'object')} dated before "
                f"{timestamp(max(p.cutoff for p in told))}, "
                f"last on {timestamp(max(p.done for p in told))}"
            )

    def _find_missing(self) -> None:
        archive, wanted = self._archive, self._scope.has_topic
        for topic, entries in itertools.groupby(sorted(archive.deleted, key=str), lambda e: e[0]):
            counters = [f"#{counter.lstrip('0')}" for _, counter in entries]
            if topic.identity in self._pasts:
                self._pasts[topic.identity].damaged = True
            if wanted(topic):
                which = counters[0] + f" to {counters[-1]}" * (len(counters) > 1)
                count = counted(len(counters), "object")
                self.missing.append(f"missing: {count} of {topic} deleted by hand, {which}")
        if archive.unlisted:
            count = counted(abs(archive.unlisted), "row")
            self.missing.append(f"missing: the ledger was edited, and is off by {count}")
        for expiry in archive.expiries:
            numbers = self._pasts.get(expiry.topic.identity, Past()).numbers
            if not numbers.covers(expiry.numbers):
                numbers.doubt(expiry.numbers)
                if wanted(expiry.topic):
                    (self.notes if expiry.before_start else self.missing).append(str(expiry))
        for topic in filter(wanted, archive.withdrawn):
            ended = self.trust_ended(topic.identity)
            if ended and ended <= self._scope.period.since:
                continue
            cause = f"revoked since {timestamp(ended)}" if ended else "not served or not trusted"
            self.notes.append(f"unknown: {topic} is {cause}, so its last readings may be missing")

    def _find_holes(self) -> None:
        for identity, past in self._pasts.items():
            parts = list(map(past.numbers.split, past.numbers.holes()))
            self.gaps += [describe_gap(identity, lost) for _, lost in parts if lost]
            if unknown := sum(size(doubtful) for doubtful, _ in parts):
                self.doubts.append(describe_doubt(identity, unknown))

    def _find_unsupported(self) -> None:
        """Finds objects that went with their entries, or before the archive had a ledger."""
        named = {topic.identity for topic, _ in self._archive.deleted}
        lines: dict[str, None] = {}  # recorders that share the archive find the same
        for identity, taken in self._archive.taken():
            past = self._pasts.get(identity, Past())
            if past.damaged or identity in named or not self._scope.has_sensor(identity):
                continue
            if identity in self._pasts:
                self._add_rotations(identity, past.numbers)
            # Once holes were written off, the first run of numbers has swallowed them.
            for run in runs_of(taken.edges[2 if taken.written_off else 0 :]):
                if not past.numbers.covers(run):
                    among = describe_numbers(run)
                    lines[f"missing: objects of {identity} deleted among {among}"] = None
        self.missing += lines

    def _add_rotations(self, identity: str, numbers: Numbers) -> None:
        for link in self._archive.lineage(identity).successions:
            numbers.add(link.counter)

    def _compare_view(self, signed: Counter[str]) -> None:
        if (shown := self._archive.decoded_fingerprints()) is None:
            return
        for identity in sorted(signed.keys() | shown.keys()):
            if signed[identity] != shown[identity]:
                self.refuse(f"{identity}  refused: the view `readings` differs from what it signed")
