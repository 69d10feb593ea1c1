"""Works out from a bundle's originals alone what its table and its summary must say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from torpor.archive.audit import Findings, describe_doubt
from torpor.archive.bundle.container import ORIGINALS, Container
from torpor.archive.bundle.manifest import Manifest, decode_original
from torpor.archive.export import Register
from torpor.archive.rows import Past, Row
from torpor.errors import Refused, Unusable
from torpor.signed.keyring import Keyring, Supply
from torpor.signed.lineage import Lineage
from torpor.signed.parties import ReaderKey
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading, describe_gap
from torpor.subscriber.numbers import size
from torpor.text import Progress, counted


@dataclass(slots=True)
class Tally:
    """One sensor's share of the bundle."""

    past: Past = field(default_factory=Past)
    lineage: Lineage | None = None
    objects: int = 0
    dates: dict[int, int] = field(default_factory=dict)  # by counter
    topics: dict[str, list[int | None]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter[str] = field(default_factory=Counter)
    gaps: list[range] = field(default_factory=list)
    distrusted: Counter[str] = field(default_factory=Counter)  # objects, by the examiner's cause

    @property
    def held(self) -> int:
        return sum(map(len, self.topics.values()))

    @property
    def accepted(self) -> int:
        return self.held - self.counts["distrusted"]

    def count(self, reading: Reading) -> None:
        self.topics[reading.topic.name].append(reading.time)
        self.counts["unsigned"] += reading.sample.time is None
        self.counts["private"] += not reading.sample.values
        if reading.time:
            self.dates[reading.sample.counter] = reading.time


class Examination(Findings):
    """`keys` decrypt the readings that it lets out.

    `roster` is the examiner's own. The maker could not know it, so readings that only the roster
    refuses are counted as refused, and still let out for the table and the summary.
    """

    def __init__(
        self,
        bundle: Container,
        roster: Roster,
        report: Callable[[str], None],
        keys: Sequence[ReaderKey] = (),
        supplies: Sequence[Supply] = (),
    ) -> None:
        self.manifest: Manifest = bundle.manifest()
        super().__init__(
            report, Keyring(keys, [lambda i: self.manifest.sensors[i].wraps, *supplies])
        )
        self.register = Register(self.manifest.label, self.manifest.trust_ended)
        self.tallies = {identity: Tally() for identity in self.manifest.sensors}
        self._bundle = bundle
        self._roster = roster
        self._no_roster = Roster()

    @property
    def count(self) -> int:
        return sum(tally.accepted for tally in self.tallies.values())

    def readings(self) -> Iterator[Reading]:
        progress = Progress("object", sum(s.objects for s in self.manifest.sensors.values()))
        for number, line in enumerate(self._bundle.lines(ORIGINALS), 1):
            progress.step()
            try:
                row = decode_original(line)
            except Unusable as error:
                self.refuse(f"{ORIGINALS}, line {number}  refused: {error.message}")
                continue
            try:
                yield from self._take(row)
            except (Refused, Unusable) as error:
                self.refuse(row.refusal(error.message))
        for identity, tally in self.tallies.items():
            self._conclude(identity, tally)
        self.notes += self.manifest.notes
        self.missing += [f"when the bundle was made: {line}" for line in self.manifest.faults]

    def _take(self, row: Row) -> list[Reading]:
        identity = row.topic.identity
        if identity not in self.tallies:
            raise Refused("the manifest does not list this sensor")
        sensor, tally = self.manifest.sensors[identity], self.tallies[identity]
        tally.objects += 1
        tally.lineage = tally.lineage or Lineage.decode(identity, sensor.chain)
        content = self._keyring.open(row.verify(tally.lineage))
        if tally.past.newest and content.counter <= tally.past.reached:
            raise Refused("it is repeated or out of order")
        fresh = tally.past.take(row, content, tally.lineage)
        readings = list(filter(self.manifest.has_reading, fresh))
        if content.samples and not readings:
            raise Refused("it has no reading of the bundle's period, place and topics")
        trust = row.trust(content, self._no_roster, sensor.trust_ended)
        try:
            trust = row.trust(content, self._roster, None)
        except Refused as error:
            tally.distrusted[error.message] += 1
            tally.counts["distrusted"] += len(readings)
        self._note_if_locked(row, content)
        tally.counts["left out"] += len(fresh) - len(readings)
        for reading in readings:
            tally.count(reading)
        return [replace(reading, trust=trust) for reading in readings]

    def _conclude(self, identity: str, tally: Tally) -> None:
        sensor, numbers = self.manifest.sensors[identity], tally.past.numbers
        self.sensors += bool(tally.accepted)
        for cause, count in tally.distrusted.items():
            heirs = (i for i, other in self.manifest.sensors.items() if other.replaces == identity)
            remark = "".join(f"; {heir} has replaced it, says the maker" for heir in heirs)
            self.refuse(f"{identity}  refused: {counted(count, 'object')}, {cause}{remark}", count)
        if tally.objects != sensor.objects:
            self.missing.append(
                f"missing: the manifest counts {counted(sensor.objects, 'object')} of {identity}, "
                f"and {ORIGINALS} has {tally.objects:,}"
            )
        absent = numbers.missing
        for run in sensor.left_out if numbers.edges else ():
            numbers.add_run(range(max(run.start, numbers.edges[0]), min(run.stop, numbers.highest)))
        tally.counts["left out"] += absent - numbers.missing
        parts = list(map(numbers.split, numbers.holes()))
        tally.gaps = [lost for _, lost in parts if lost]
        tally.counts["unknown"] = sum(size(doubtful) for doubtful, _ in parts)
        self.gaps += [describe_gap(identity, lost) for lost in tally.gaps]
        if tally.counts["unknown"]:
            self.doubts.append(describe_doubt(identity, tally.counts["unknown"]))
        if tally.counts["left out"]:
            self.notes.append(f"left out: {identity} {describe_left_out(tally.counts['left out'])}")
        if not tally.topics:
            self.notes.append(f"silent: {identity} has no reading in the bundle")


def describe_left_out(count: int) -> str:
    return f"used {counted(count, 'number')} for other topics, places or times, says the maker"
