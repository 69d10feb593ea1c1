"""An auditor's bundle: what it holds, and which edits its verification notices."""

import csv
import json
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.mock_broker import COUNTER, TYPE, Key, Signer
from support.private_sensor import PrivateSigner
from system.archive.helpers import DAY, NEW_YEAR, enroll, export, record, values, verify
from torpor.signed.codec import to_base64url
from torpor.signed.wraps import Grant
from torpor.site.reader_key import read_party

COLD_ROOM = ["--allow", "allow", "--sensor", "kühlraum", "--since", "2024-01-02"]
COLD_ROOM += ["--until", "2024-01-09"]


def bundle(torpor, *flags, code=0):
    """Also unpacks it, into the folder `room`."""
    result = torpor("archive", "bundle", "site.db", "room.zip", "--force", *flags, code=code)
    shutil.unpack_archive("room.zip", "room")
    return result


def text(name):
    return Path("room", name).read_text(encoding="utf-8-sig")


def rewrite(name, change):
    lines = text(name).splitlines()
    Path("room", name).write_text("".join(f"{line}\n" for line in change(lines)))


@pytest.fixture
def site(mock, torpor):
    """Ten days of a cold room, of an office, and of a probe that left the cold room on the 5th."""
    site = SimpleNamespace(cold=Signer(1), office=Signer(2), moved=Signer(3), left=Signer(4))
    enroll(torpor, site.cold, "=Shelf", "Kühlraum")
    enroll(torpor, site.office, "Desk", "Office")
    for sensor, name, since in (
        (site.moved, "Probe", "2024-01-05"),
        (site.left, "Old", "2023-06-01"),
    ):
        enroll(torpor, sensor, name, "Kühlraum")
        enroll(torpor, sensor, name, "Office", "--since", since)
    for day in range(1, 11):
        mock.now = NEW_YEAR + (day - 1) * DAY
        for sensor in (site.office, site.moved, site.left):
            mock.publish(sensor, sensor.reading(day, str(100 + day)))
        if day == 4:
            site.cold.rotate(4, Key(9, "es256"))
            mock.serve_keys(site.cold)
        elif day != 6:
            mock.publish(site.cold, site.cold.reading(day, str(day), time=mock.now))
    record(torpor, mock, "--trust", "allow")
    return site


def test_a_bundle_holds_one_room_and_verifies_alone(either_database, site, torpor):
    exported = export(torpor, *COLD_ROOM, "--timezone", "Europe/Berlin")
    made = bundle(torpor, *COLD_ROOM, "--timezone", "Europe/Berlin")
    assert list(csv.DictReader(text("readings.csv").splitlines())) == exported
    assert sorted(values(exported)) == [2, 3, 5, 7, 8, 102, 103, 104]
    assert {row["name"] for row in exported} == {"'=Shelf", "Probe"}

    everything = "".join(map(text, (path.name for path in Path("room").iterdir())))
    for foreign in (site.office.identity, site.left.identity, "Office", "Desk"):
        assert foreign not in everything
    assert len(text("originals.jsonl").splitlines()) == 8
    assert (
        "gap: missing 1 number, #6, after 2024-01-05T01:00:00+01:00, "
        "before 2024-01-07T01:00:00+01:00" in text("summary.txt")
    )

    for path in Path().glob("[as]*.*"):
        path.unlink()
    lines = [
        f"gap: {site.cold.identity} is missing 1 number, #6  (=Shelf)",
        "8 readings of 2 sensors verified, 1 gap",
    ]
    assert verify(torpor, source="room").splitlines() == lines
    assert verify(torpor, source="room.zip").splitlines() == [made.stdout.strip(), *lines]
    assert export(torpor, "--timezone", "Europe/Berlin", source="room.zip") == exported
    Path("known").write_text(site.cold.identity)
    assert verify(torpor, "--trust", "known", source="room.zip", code=1).splitlines() == [
        f"{site.moved.identity}  refused: 3 objects, not listed in known  (Probe)",
        made.stdout.strip(),
        lines[0],
        "5 readings of 1 sensor verified, 3 objects refused, 1 gap",
    ]
    rewrite("readings.csv", lambda rows: [row.replace(",103,", ",3,") for row in rows])
    assert "not '103'" in verify(torpor, "--trust", "known", source="room", code=1)


def test_every_edit_is_named(site, torpor):
    bundle(torpor, *COLD_ROOM[:3], "=shelf", *COLD_ROOM[4:])
    forged = to_base64url(site.cold.reading(3, "-18", key=Key("thief")))

    def original(lines, **members):
        return [lines[0], json.dumps(json.loads(lines[1]) | members), *lines[2:]]

    def replacing(old, new):
        return lambda lines: [line.replace(old, new) for line in lines]

    edits = [
        (
            "readings.csv",
            replacing(",3,Cel", ",-18,Cel"),
            "line 3  edited: value is '-18', not '3'",
        ),
        ("readings.csv", replacing("01-03T00", "01-03T01"), "line 3  edited: time is"),
        ("readings.csv", lambda lines: [*lines, lines[1]], "line 7  added"),
        ("readings.csv", lambda lines: [*lines, "a,b"], "line 7  added"),
        ("readings.csv", lambda lines: lines[:-1], "removed: 2024-01-08"),
        ("readings.csv", replacing(",", ";"), "the columns are not"),
        ("summary.txt", lambda lines: [s for s in lines if "gap:" not in s], "summary.txt, line"),
        ("summary.txt", lambda lines: [*lines, "All was well."], "summary.txt, line"),
        ("originals.jsonl", lambda lines: original(lines, object=forged), "#3  refused"),
        ("originals.jsonl", lambda lines: original(lines, counter=4), "another counter"),
        ("originals.jsonl", lambda lines: original(lines, received=5), "edited: received"),
        ("originals.jsonl", lambda lines: original(lines, topic=5), "line 2  refused"),
        ("originals.jsonl", lambda lines: [*lines, lines[0]], "repeated"),
        ("originals.jsonl", lambda lines: lines[:-1], "the manifest counts 5 objects"),
        ("manifest.json", replacing("Shelf", "Other"), "edited: name"),
    ]
    for name, change, finding in edits:
        rewrite(name, change)
        assert finding in verify(torpor, source="room", code=1), finding
        shutil.unpack_archive("room.zip", "room")

    rewrite("readings.csv", lambda lines: [f"{line}\r" for line in (lines[0], *lines[:0:-1], "")])
    verify(torpor, source="room")
    with zipfile.ZipFile("room.zip", "a") as packed:
        packed.writestr("corrected.csv", "all fine")
    assert "corrected.csv  added" in verify(torpor, source="room.zip", code=1)


def test_a_reading_removed_with_every_trace_still_leaves_a_gap(daily, torpor):
    bundle(torpor)
    rewrite("readings.csv", lambda lines: lines[:3] + lines[4:])
    rewrite("originals.jsonl", lambda lines: lines[:2] + lines[3:])
    rewrite("manifest.json", lambda lines: [lines[0].replace('"objects": 5', '"objects": 4')])
    assert "is missing 1 number, #3" in verify(torpor, source="room", code=1)


def test_what_is_no_whole_bundle_is_named(daily, torpor):
    bundle(torpor)
    assert "--force" in torpor("archive", "bundle", "site.db", "room.zip", code=2).stderr
    Path("room/.DS_Store").touch()
    shutil.make_archive("again", "zip", base_dir="room")
    assert "5 readings of 1 sensor verified" in verify(torpor, source="again.zip")
    with zipfile.ZipFile("again.zip", "a") as packed:
        packed.writestr("readings.csv", "all fine")
    assert "readings.csv  added" in verify(torpor, source="again.zip", code=1)
    Path("cut.zip").write_bytes(Path("room.zip").read_bytes()[:-30])
    assert "damaged" in torpor("archive", "verify", "cut.zip", code=2).stderr
    for content, cause in (("[" * 100_000, "malformed JSON"), ("{}", "not the manifest")):
        Path("room/manifest.json").write_text(content)
        assert cause in torpor("archive", "verify", "room", code=2).stderr
    Path("room/manifest.json").unlink()
    assert "manifest.json is missing" in torpor("archive", "verify", "room", code=2).stderr
    assert "not replaced" in torpor("archive", "bundle", "site.db", "site.db", code=2).stderr
    early = ["archive", "bundle", "site.db", "none.zip", "--until", "2020-01-01"]
    assert "no sensor" in torpor(*early, code=2).stderr
    assert not list(Path().glob("*none.zip*"))


def test_other_topics_and_skipped_numbers_are_no_gaps(daily, mock, torpor):
    mock.publish(daily, daily.reading(6, "666", topic="door"), topic="door")
    mock.publish(daily, daily.batch(11, {}, skipped=[(7, 4)]), served=False)
    mock.publish(daily, daily.reading(12, "12"))
    record(torpor, mock)
    bundle(torpor, "--topic", "temp")
    assert "door" not in text("originals.jsonl") + text("summary.txt") + text("manifest.json")
    assert verify(torpor, source="room.zip").splitlines()[1:] == [
        f"left out: {daily.identity} used 1 number for other topics, places or times, "
        "says the maker",
        "6 readings of 1 sensor verified, 0 gaps",
    ]


def test_a_silent_sensor_and_the_archive_s_faults_are_in_the_summary(
    either_database, daily, torpor, edit
):
    dead = Signer(7)
    for sensor in (daily, dead):
        enroll(torpor, sensor, sensor.identity[:4], "Cellar")
    edit("DELETE FROM objects WHERE counter LIKE '%05'")
    bundle(torpor, "--allow", "allow", "--sensor", "Cellar", code=1)
    assert "there is no reading of this sensor" in text("summary.txt")
    assert "deleted by hand, #5" in text("summary.txt")
    found = verify(torpor, source="room.zip", code=1)
    assert f"silent: {dead.identity}" in found and found.endswith("0 gaps, incomplete\n")


def test_a_replaced_sensor_has_one_history(mock, torpor):
    new, old = sorted((Signer(1), Signer(2)), key=lambda sensor: sensor.identity)
    enroll(torpor, old, "Shelf", "Cellar")
    for day, sensor in enumerate([old, new, old, new, new], 1):  # the 2nd was on the bench
        mock.now = NEW_YEAR + (day - 1) * DAY
        mock.publish(sensor, sensor.reading((day + 1) // 2, str(day)))
    record(torpor, mock)
    torpor("replace", "Shelf", new.identity, "--allow", "allow", "--since", "2024-01-04")
    shelf = ["--allow", "allow", "--sensor", "Shelf"]
    assert values(export(torpor, *shelf)) == [1, 3, 4, 5]
    record(torpor, mock, "--trust", "allow")
    bundle(torpor, *shelf, "--timezone", "Asia/Tokyo")
    assert "is revoked since 2024-01-04T09:00:00+09:00" in text("summary.txt")
    assert f"replaces {old.identity}" in text("summary.txt")
    assert values(export(torpor, source="room.zip")) == [1, 3, 4, 5]
    assert "verified, 0 gaps" in verify(torpor, source="room.zip")
    Path("labels").write_text(new.identity)
    found = verify(torpor, "--trust", "labels", source="room.zip", code=1)
    assert f"{new.identity} has replaced it" in found and "edited" not in found

    bundle(torpor, *shelf, "--since", "2024-01-04")
    assert old.identity not in text("manifest.json")
    bundle(torpor, *shelf, "--until", "2024-01-04")
    assert new.identity not in text("manifest.json")


def test_private_readings_stay_readable_and_never_lie_decrypted(
    either_database, mock, torpor, query
):
    owner, reader, _ = (torpor("reader", name).stdout.strip() for name in ("owner", "reader", "x"))
    sensor, party, keys = PrivateSigner().own(owner), read_party(reader), []
    mock.files[f"/ps/envelope/{sensor.identity}"] = sensor.envelope(1)
    granted = f"/ps/grant/{sensor.identity}/{party.fingerprint.hex()}/0"
    for counter, epoch in ((2, 0), (3, 1), (4, 5)):
        sensor.roll(epoch)
        keys.append(sensor.topic_key("temp"))
        grant = Grant.of(sensor.identity, party, 0, keys).payload
        mock.files[granted] = Key("controller").sign1({TYPE: 9, COUNTER: counter}, grant)
        if epoch == 5:  # the reader was removed
            del mock.files[granted]
        mock.publish(sensor, sensor.private(counter, f"7654{counter}"))
        record(torpor, mock, "--reader", reader)
    bundle(torpor)

    assert query("SELECT counter, value, number FROM readings ORDER BY 1") == [
        (counter, None, None) for counter in (2, 3, 4)
    ]
    assert ",,,," in text("readings.csv") and "private, and shown by" in text("summary.txt")
    for source in ("site.db", "room.zip"):
        assert "3 readings of 1 sensor verified" in verify(torpor, source=source)
        rows = export(torpor, source=source)
        assert {(row["value"], row["status"]) for row in rows} == {("", "verified, private")}
        assert values(export(torpor, "--key", "owner", source=source)) == [76542, 76543, 76544]
        rows = export(torpor, "--key", "reader", source=source, code=1)
        assert [row["value"] for row in rows] == ["76542", "76543", ""]
        assert "stays private" in torpor("archive", "export", source, "--key", "x", code=1).stderr
