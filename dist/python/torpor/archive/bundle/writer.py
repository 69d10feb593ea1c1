"""Makes a bundle from an archive."""

import contextlib
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from torpor.archive.audit import Audit, in_order_of_service
from torpor.archive.bundle import container
from torpor.archive.bundle.examination import Examination
from torpor.archive.bundle.manifest import Manifest, Sensor, encode_manifest, encode_original
from torpor.archive.bundle.summary import summary_lines
from torpor.archive.database import Database
from torpor.archive.export import write_csv
from torpor.archive.inventory import Inventory
from torpor.archive.localtime import Zone
from torpor.archive.rows import Row, dates_of, runs_of
from torpor.archive.scope import Scope
from torpor.errors import Refused, Unusable
from torpor.site.roster import Roster
from torpor.subscriber.numbers import Numbers
from torpor.text import say


def write_bundle(db: Database, scope: Scope, zone: Zone, path: Path) -> Examination:
    """The file appears whole or not at all. Returns what an auditor will find in it."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as name:
        folder = Path(name)
        with (folder / container.ORIGINALS).open("w") as originals:
            manifest = _Gathering(Inventory(db, scope.period), scope, originals).manifest()
        (folder / container.MANIFEST).write_text(encode_manifest(manifest))
        # The table and the summary come from the originals by the code that will check them.
        examination = Examination(container.Container(folder), Roster(), say)
        # Spreadsheets need the byte order mark to take it for UTF-8.
        with (folder / container.READINGS).open("w", encoding="utf-8-sig", newline="") as table:
            write_csv(examination.readings(), examination.register, zone, table)
        summary = "".join(f"{line}\n" for line in summary_lines(examination, zone))
        (folder / container.SUMMARY).write_text(summary, encoding="utf-8")
        with zipfile.ZipFile(folder / ".zip", "w", zipfile.ZIP_DEFLATED) as packed:
            for member in container.SIZES_MAX:
                container.check_size(member, (folder / member).stat().st_size)
                packed.write(folder / member, member)
        (folder / ".zip").replace(path)
    return examination


class _Gathering:
    def __init__(self, archive: Inventory, scope: Scope, originals: TextIO) -> None:
        self._archive = archive
        self._scope = scope
        self._originals = originals
        self._refusals: list[str] = []
        self._audit = Audit(archive, scope, self._refusals.append)

    def manifest(self) -> Manifest:
        scope, roster, audit = self._scope, self._scope.roster, self._audit
        manifest = Manifest(int(time.time()), scope.period, scope.sensors, scope.topics)
        enrolled = set(filter(scope.has_sensor, {*roster.enrolled, *roster.revoked}))
        for identity in in_order_of_service(enrolled.union(audit.present()), roster):
            sensor = Sensor(scope.stays(identity), trust_ended=audit.trust_ended(identity))
            self._gather(identity, sensor)
            if sensor.objects or self._was_due(identity, sensor):
                manifest.sensors[identity] = sensor
                before = [old for old, _ in roster.predecessors(identity)[-1:]]
                sensor.replaces = next(filter(manifest.sensors.__contains__, before), None)
        if not manifest.sensors:
            raise Unusable("no sensor that was asked for was in service in that period")
        audit.conclude()
        manifest.notes, manifest.faults = audit.notes, [*self._refusals, *audit.missing]
        return manifest

    def _gather(self, identity: str, sensor: Sensor) -> None:
        chosen, lowest, highest = set(), None, 0
        for row, readings in self._audit.objects_of(identity):
            chosen.add(row.counter)
            lowest = min(lowest or int(row.counter), readings[0].sample.counter)
            highest = int(row.counter)
        if lowest is None:
            return
        left_out = Numbers(runs_max=None)
        for row in self._archive.rows_of(identity, range(lowest, highest + 1)):
            if row.counter in chosen or self._is_only_proof(row, sensor, left_out):
                self._originals.write(encode_original(row))
                sensor.objects += 1
        sensor.left_out = runs_of(left_out.edges)
        sensor.chain = self._archive.lineage(identity).encode()
        sensor.wraps = self._archive.wraps(identity)

    def _is_only_proof(self, row: Row, sensor: Sensor, left_out: Numbers) -> bool:
        """A batch without readings proves that counters were skipped, and gives nothing away."""
        with contextlib.suppress(Refused, Unusable):
            content = self._archive.verify(row)
            row.trust(content, self._scope.roster, sensor.trust_ended)
            if not content.samples:
                return True
            for sample in content.samples:
                left_out.add(sample.counter)
            left_out.add_other_messages(content, None)
        return False

    def _was_due(self, identity: str, sensor: Sensor) -> bool:
        """Whether a sensor without readings should have had some."""
        if not sensor.stays:
            return False
        since, until = sensor.stays[0][0].since, sensor.stays[-1][0].until
        if sensor.trust_ended is not None and sensor.trust_ended <= since:
            return False
        return identity in self._archive.prunings or next(self._dates(identity), 0) < until

    def _dates(self, identity: str) -> Iterator[int]:
        for row in self._archive.rows_of(identity):
            if (content := row.unverified()) and (date := dates_of(content, row.received)[0]):
                yield date
