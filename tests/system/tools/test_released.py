"""Pins and an archive as the first release left them, beside the broker that they came from.

One sensor has two topics, has rotated its key and lost nothing. One has a backlog, whose last
object is a batch. The third was missing from the recorder's trust file.
"""

import contextlib
import csv
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from support.paths import ROOT
from support.pubsub import Broker, Sensor

PACKED = ROOT / "tests/released/c5d2d80-subscribers.tar.xz"


@pytest.fixture(autouse=True)
def unpacked(tmp_path):
    shutil.unpack_archive(PACKED, tmp_path)


@pytest.fixture
def broker(spawn, tmp_path, unpacked):
    """It gets another port, so the files are told of that one."""
    broker = Broker(spawn, tmp_path / "broker")
    for table in ("keys", "marks", "numbers", "cursors"):
        edit("pins.db", f"UPDATE {table} SET site=?", broker.uri)
        if table != "keys":
            edit("archive.db", f"UPDATE {table} SET reader=?", broker.uri)
    return broker


def edit(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def exported(torpor, *flags):
    return list(csv.reader(torpor("archive", "export", "archive.db", *flags).stdout.splitlines()))


def test_the_archive_is_read_whole_and_unchanged(torpor):
    before = Path("archive.db").read_bytes()
    released = list(csv.reader(Path("export.csv").read_text().splitlines()))
    for flags in ([], ["--since", "2026-01-01"]):
        assert [row[: len(released[0])] for row in exported(torpor, *flags)] == released
    verified = torpor("archive", "verify", "archive.db").stdout
    assert verified.endswith("7 readings of 2 sensors verified, 0 gaps\n")
    assert Path("archive.db").read_bytes() == before


def test_the_recorder_goes_on_and_adds_what_it_had_passed_over(torpor, broker, tmp_path):
    before = exported(torpor)
    Sensor(tmp_path / "plain").publish(broker, "temp 4.5 Cel")
    assert "added 2 " in torpor("archive", "record", broker.uri, "archive.db", "--once").stderr
    after = exported(torpor, "--since", "2020-01-01")
    assert [row for row in after if row in before] == before
    assert [(row[6], row[7]) for row in after if row not in before] == [
        ("temp", "4.5"),
        ("door", "1"),
    ]
    assert (
        "9 readings of 3 sensors verified, 0 gaps"
        in torpor("archive", "verify", "archive.db").stdout
    )


def test_a_row_deleted_before_the_upgrade_is_missed_and_then_fetched_again(torpor, broker):
    edit("archive.db", "DELETE FROM objects WHERE counter LIKE '%026'")
    assert "deleted among 1 number, #26" in torpor("archive", "verify", "archive.db", code=1).stdout
    torpor("archive", "record", broker.uri, "archive.db", "--once")
    assert "26" in [row[5] for row in exported(torpor)]


def test_the_pins_hold(torpor, broker, tmp_path):
    for _ in range(2):
        lines = torpor("list", broker.uri, "--pins", "pins.db", "--json").stdout.splitlines()
        rows = [json.loads(line) for line in lines]
        assert [(row["states"], row["lost"]) for row in rows] == [(["verified", "pinned"], 0)] * 3
    Sensor(tmp_path / "plain").publish(broker, "temp 4.5 Cel")
    resumed = torpor("watch", broker.uri, "--pins", "pins.db", "--resume", "-C", 1, "-W", 60)
    assert "temp 4.5 Cel" in resumed.stdout and len(resumed.stdout.splitlines()) == 1


def test_the_pins_still_catch_a_replay(torpor, broker):
    edit("pins.db", "UPDATE marks SET counter=?, digest='' WHERE topic='temp'", f"{27:020}")
    listed = torpor("list", broker.uri, "--pins", "pins.db", code=1).stdout
    assert "replayed: counter 26 after 27" in listed
