"""The archive is complete, or says that it is not."""

import contextlib
import csv
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.mock_broker import Signer
from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor

DAY = 86400
NEW_YEAR = 1_704_067_200  # 2024


def record(torpor, broker, *flags, code=0):
    return torpor("archive", "record", broker.uri, "site.db", "--once", *flags, code=code)


def export(torpor, *flags, code=0):
    result = torpor("archive", "export", "site.db", *flags, code=code)
    return list(csv.DictReader(result.stdout.splitlines()))


def values(rows):
    return [int(row["value"]) for row in rows]


def verify(torpor, *flags, code=0):
    return torpor("archive", "verify", "site.db", *flags, code=code).stdout


def edit(*statements):
    with contextlib.closing(sqlite3.connect("site.db")) as db, db:
        for statement in statements:
            db.execute(statement)


@pytest.fixture
def daily(mock, torpor):
    """An archive with the readings 1 to 5, on those days of January."""
    sensor = Signer()
    for day in range(1, 6):
        mock.now = NEW_YEAR + (day - 1) * DAY
        mock.publish(sensor, sensor.reading(day, str(day)))
    Path("allow").write_text(sensor.identity + "\n")
    record(torpor, mock)
    return sensor


@pytest.mark.parametrize("slipped", ["allow", "trust"])
def test_a_sensor_that_was_unlisted_for_a_while_is_made_up_for(torpor, spawn, tmp_path, slipped):
    one, other = (WireSensor(None) for _ in range(2))
    for name in ("allow", "trust"):
        Path(name).write_text(f"{one.hex}\n{other.hex}\n")
    broker = Broker(spawn, tmp_path / "broker", "--allow", "allow")
    client = one.client = other.client = broker.client()
    one.register().publish("0")
    record(torpor, broker, "--trust", "trust")
    for value in range(1, 11):
        one.publish(str(value))
    other.register().publish("99")

    Path(slipped).write_text(f"{other.hex}\n")
    eventually(lambda: len(client.latest()) == 1 + (slipped == "trust"))
    record(torpor, broker, "--trust", "trust", code=int(slipped == "trust"))
    assert f"unknown: {one.hex}/temp is not served or not trusted" in verify(torpor)

    Path(slipped).write_text(f"{one.hex}\n{other.hex}\n")
    eventually(lambda: len(client.latest()) == 2)
    record(torpor, broker, "--trust", "trust")
    assert sorted(values(export(torpor))) == [*range(11), 99]
    assert verify(torpor) == "12 readings of 2 sensors verified, 0 gaps\n"


@pytest.mark.parametrize("away", [True, False])
def test_readings_that_left_the_history_are_named(torpor, spawn, tmp_path, away):
    broker = Broker(spawn, tmp_path / "broker", "--history", 5)
    sensor = WireSensor(broker.client()).register()
    if away:
        record(torpor, broker)
    for value in range(40):
        sensor.publish(str(value))
    line = f"missing: the readings of {sensor.hex}/temp before #37 had left the broker's history"
    assert line in record(torpor, broker, code=1).stderr
    assert line in verify(torpor, code=int(away))
    assert values(export(torpor, code=int(away))) == [35, 36, 37, 38, 39]
    record(torpor, broker)


@pytest.mark.parametrize("day", [1, 3, 5])
def test_a_deleted_row_is_named(daily, torpor, day):
    edit(f"DELETE FROM objects WHERE counter LIKE '%0{day}'")
    assert f"1 object of {daily.identity}/temp deleted by hand, #{day}\n" in verify(torpor, code=1)
    assert day not in values(export(torpor, code=1))
    period = ["--since", "2024-01-03", "--until", "2024-01-04"]
    assert values(export(torpor, *period, code=int(day == 3))) == [3] * (day != 3)


@pytest.mark.parametrize(
    "statements",
    [
        ["DELETE FROM objects", "DELETE FROM ledger"],
        ["DELETE FROM objects", "DELETE FROM ledger", "UPDATE total SET objects=0"],
        ["UPDATE ledger SET earliest=1, latest=1"],
        ["UPDATE objects SET received=1"],
        ["DELETE FROM ledger"],
    ],
)
def test_an_edited_ledger_is_noticed(daily, torpor, statements):
    edit(*statements)
    verify(torpor, code=1)
    export(torpor, code=1)


@pytest.mark.parametrize("more", [0, 1, 2, 3])
def test_sequence_numbers_that_repeat_hide_nothing(daily, mock, torpor, more):
    del mock.log[3:]
    mock.newest[daily.identity, "temp"] = 3
    for counter in range(6, 7 + more):
        mock.publish(daily, daily.reading(counter, str(counter)))
    record(torpor, mock)
    assert values(export(torpor)) == list(range(1, 7 + more))


def test_slices_by_date_add_up_to_the_whole(daily, mock, torpor):
    mock.now += DAY
    mock.publish(daily, daily.reading(7, "7"))
    mock.now += DAY
    mock.publish(daily, daily.batch(8, {5: 5, 6: 6}), served=False)
    record(torpor, mock)
    whole = export(torpor)
    assert [(row["value"], row["status"]) for row in whole[-2:]] == [
        ("7", "verified"),
        ("6", "verified, late"),
    ]
    cut = "2024-01-07"
    assert export(torpor, "--until", cut) + export(torpor, "--since", cut) == whole


def test_a_reading_keeps_the_room_it_was_taken_in(daily, torpor):
    for room, since in (("Cellar", "2023-01-01"), ("Attic", "2024-01-04")):
        row = f"identity,name,location\n{daily.identity},Probe,{room}\n"
        torpor("enroll", "-", "--allow", "allow", "--since", since, stdin=row)
    rooms = [row["location"] for row in export(torpor, "--allow", "allow")]
    assert rooms == ["Cellar"] * 3 + ["Attic"] * 2
    assert values(export(torpor, "--allow", "allow", "--sensor", "Cellar")) == [1, 2, 3]


def test_a_revoked_sensor_s_honest_past_verifies(daily, mock, torpor):
    mock.now = int(time.time()) - 1
    mock.publish(daily, daily.reading(6, "6"))
    torpor("remove", daily.identity, "--allow", "allow")
    assert "added 1 " in record(torpor, mock, "--trust", "allow").stderr
    assert "6 readings of 1 sensor verified" in verify(torpor, "--trust", "allow")
    assert {row["status"] for row in export(torpor)} == {"verified, revoked later"}


def test_what_came_after_the_end_of_trust_is_refused_whatever_its_time(daily, mock, torpor):
    mock.publish(daily, daily.reading(6, "666", time=NEW_YEAR))
    record(torpor, mock)
    torpor("remove", daily.identity, "--allow", "allow", "--since", "2024-01-04")
    assert verify(torpor, "--trust", "allow", code=1).count("revoked since 2024-01-04") == 3
    assert values(export(torpor, "--allow", "allow", code=1)) == [1, 2, 3]
    record(torpor, mock, "--trust", "allow")
    assert values(export(torpor, code=1)) == [1, 2, 3]


def test_a_commit_that_was_cut_off_is_undone(daily, torpor):
    script = """
import os, sqlite3
db = sqlite3.connect("site.db")
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE objects SET object = zeroblob(100000)")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert Path("site.db-journal").exists()
    assert verify(torpor) == "5 readings of 1 sensor verified, 0 gaps\n"


def test_a_restore_brings_back_what_had_left_the_history(torpor, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--history", 3)
    sensor = WireSensor(broker.client()).register()
    record(torpor, broker)
    for value in range(5):
        sensor.publish(str(value))
        if value == 2:
            run("torpor-broker", "--state", broker.state, "--backup", "backup")
    record(torpor, broker, code=1)
    broker.process.stop()
    run("torpor-broker", "--state", broker.state, "--restore", "backup")
    broker.start()
    WireSensor(broker.client()).register().publish("5")
    record(torpor, broker)
    assert sorted(values(export(torpor, code=1))) == list(range(6))  # number 1 is still in doubt
