"""The page that an auditor reads first."""

import itertools
import math
from collections.abc import Iterator

from torpor.archive.bundle.examination import Examination, Tally, describe_left_out
from torpor.archive.bundle.manifest import Sensor
from torpor.archive.localtime import Zone
from torpor.archive.period import Period
from torpor.subscriber.events import describe_numbers
from torpor.text import counted, duration, printable

PROOF = """\
What this bundle proves

`torpor archive verify` checks it without a network. It works out readings.csv and this summary
again from the signed originals, and names every difference.

Each sensor has signed its values, their units and topic, a counter, and the time if it has a clock.
Nobody can alter or add a reading without the sensor's key. Compare the identities above with the
labels on the sensors, since anyone can make a new identity.

A reading that was taken out between two others leaves its counter unused. It is then listed above
as a gap, as unknown or as left out, and cannot be told from one that the radio lost. Readings taken
from the start or the end show only in the first and last times above.

Names, places, times of arrival and the archive's remarks are not signed. They are the maker's word.
"""


def summary_lines(examination: Examination, zone: Zone) -> Iterator[str]:
    """After the examination's last reading."""
    manifest = examination.manifest
    held = [tally.held for tally in examination.tallies.values() if tally.held]
    lines = [
        "Signed readings",
        "",
        f"Sensors: {', '.join(manifest.patterns) or 'all'}",
        f"Topics: {', '.join(manifest.topics) or 'all'}",
        f"Period: {_span(manifest.period, zone) or 'all'}",
        f"Made: {zone.stamp(manifest.made)}",
        f"Holds: {counted(sum(held), 'reading')} of "
        f"{counted(len(held), 'sensor')}, with {counted(len(examination.gaps), 'gap')}",
    ]
    for identity, sensor in manifest.sensors.items():
        lines += ["", f"Sensor {identity}"]
        lines += (f"  {line}" for line in _about(sensor, manifest.period, zone))
        lines += (f"  {line}" for line in _found(examination.tallies[identity], zone))
    if remarks := [*manifest.faults, *manifest.notes]:
        lines += ["", "The archive's remarks", *(f"  {zone.restamp(line)}" for line in remarks)]
    yield from map(printable, [*lines, "", *PROOF.splitlines()])


def _span(period: Period, zone: Zone) -> str:
    ends = (("from", period.since), ("until before", period.until))
    return " ".join(f"{word} {zone.stamp(end)}" for word, end in ends if math.isfinite(end))


def _about(sensor: Sensor, period: Period, zone: Zone) -> Iterator[str]:
    for span, label in sensor.stays:
        if words := list(filter(None, (label.name, label.location))):
            yield ", ".join(words + [_span(span, zone)] * (span != period))
    if sensor.replaces:
        yield f"replaces {sensor.replaces}"
    if sensor.trust_ended is not None:
        yield f"out of service or revoked since {zone.stamp(sensor.trust_ended)}"


def _found(tally: Tally, zone: Zone) -> Iterator[str]:
    if not tally.topics:
        yield "missing: there is no reading of this sensor"
    for topic, moments in sorted(tally.topics.items()):
        dates = sorted(filter(None, moments))
        ends = f", from {zone.stamp(dates[0])} to {zone.stamp(dates[-1])}" if dates else ""
        yield f"{topic}: {counted(len(moments), 'reading')}{ends}"
        if pauses := list(itertools.pairwise(dates)):
            start, end = max(pauses, key=lambda pause: pause[1] - pause[0])
            longest = f"{duration(end - start)}, after {zone.stamp(start)}"
            yield f"{topic}: the longest pause is {longest}"
    if count := tally.counts["unsigned"]:
        yield f"no signed time, and dated by arrival: {counted(count, 'reading')}"
    if count := tally.counts["private"]:
        yield f"private, and shown by `torpor archive export --key`: {counted(count, 'reading')}"
    for gap in tally.gaps:
        neighbours = (("after", gap.start - 1), ("before", gap.stop))
        when = [
            f"{word} {zone.stamp(tally.dates[n])}" for word, n in neighbours if n in tally.dates
        ]
        yield ", ".join([f"gap: missing {describe_numbers(gap)}", *when])
    if count := tally.counts["unknown"]:
        yield f"unknown: skipped {counted(count, 'number')}, as it does when it restarts"
    if count := tally.counts["left out"]:
        yield f"left out: {describe_left_out(count)}"
