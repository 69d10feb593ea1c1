"""The archive is complete, or says that it is not."""

import functools
import time
from pathlib import Path

import pytest

from support.mock_broker import MockBroker, Signer
from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor
from system.archive.helpers import DAY, NEW_YEAR, enroll, export, record, values, verify
from torpor.archive.series import series
from torpor.client.address import Topic
from torpor.site.roster import Roster

pytestmark = pytest.mark.usefixtures("either_database")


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
def test_a_deleted_row_is_named(daily, torpor, edit, day):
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
        ["UPDATE objects SET topic='other'"],
        ["DELETE FROM keys"],
    ],
)
def test_an_edited_ledger_is_noticed(daily, torpor, edit, statements):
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


def test_the_view_has_each_verified_value_once_with_its_place(daily, mock, torpor, query):
    mock.now += DAY
    mock.publish(daily, daily.reading(6, "-0.10", time=NEW_YEAR + 1))
    mock.publish(daily, daily.batch(8, {5: 5, 7: 7}))
    for room, since in (("Cellar", "2023-01-01"), ("Attic", "2024-01-04")):
        enroll(torpor, daily, "Probe", room, "--since", since)
    record(torpor, mock, "--trust", "allow")
    columns = "counter, name, location, field, value, number, unit, time_is_signed"
    rows = query(f"SELECT {columns} FROM readings ORDER BY time, counter")
    assert [row[0] for row in rows] == [1, 6, 2, 3, 4, 5, 7]
    assert rows[1] == (6, "Probe", "Cellar", "temp", "-0.10", -0.1, "Cel", True)
    assert rows[-1] == (7, "Probe", "Attic", "temp", "7", 7, "Cel", False)

    torpor("remove", daily.identity, "--allow", "allow", "--since", "2024-01-03")
    record(torpor, mock, "--trust", "allow")
    assert query("SELECT counter FROM readings ORDER BY counter") == [(1,), (2,)]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE decoded SET number=-2 WHERE number=2",
        "DELETE FROM decoded WHERE number=2",
        "INSERT INTO decoded (identity, counter, carrier, position) VALUES ('new', '1', '1', 0)",
    ],
)
def test_an_edited_view_is_noticed(daily, torpor, edit, statement):
    edit(statement)
    assert "the view `readings` differs from what it signed" in verify(torpor, code=1)


def test_one_recorder_takes_two_sites_and_a_sensor_that_moves(daily, mock, torpor):
    with MockBroker() as north:
        other = Signer(2)
        north.publish(other, other.reading(1, "99"))
        north.publish(daily, daily.reading(6, "6"))
        both = ["archive", "record", mock.uri, north.uri, "site.db", "--once"]
        assert "added 2 objects" in torpor(*both).stderr
        assert "added 0 objects" in torpor(*both).stderr
    assert verify(torpor) == "7 readings of 2 sensors verified, 0 gaps\n"


def test_only_the_site_that_revoked_a_sensor_reinstates_it(daily, mock, torpor):
    Path("north").write_text(daily.identity)
    torpor("remove", daily.identity, "--allow", "allow", "--since", "2024-01-04")
    for allow in ("allow", "north"):
        record(torpor, mock, "--trust", allow)
    assert values(export(torpor, code=1)) == [1, 2, 3]
    torpor("enroll", "north", "--allow", "allow", "--reinstate")
    record(torpor, mock, "--trust", "allow")
    assert values(export(torpor)) == [1, 2, 3, 4, 5]


def test_local_time_in_exports_tells_the_repeated_hour_apart(mock, torpor):
    sensor, fall = Signer(), 1_729_990_800  # 2024-10-27T01:00Z
    for number, moment in enumerate([fall - 3 * 3600 - 1, fall - 1800, fall + 1800], 1):
        mock.publish(sensor, sensor.reading(number, str(number), time=moment))
    record(torpor, mock)
    berlin = ["--timezone", "europe/berlin"]
    assert [row["time"] for row in export(torpor, *berlin, "--since", "2024-10-27")] == [
        "2024-10-27T02:30:00+02:00",
        "2024-10-27T02:30:00+01:00",
    ]
    assert values(export(torpor, *berlin, "--since", "2024-10-27T02:15+01:00")) == [3]
    for flags, cause in (
        ([*berlin, "--since", "2024-10-27 02:15"], "skip or repeat"),
        (["--timezone", "Berlin"], "not a time zone"),
    ):
        assert cause in torpor("archive", "export", "site.db", *flags, code=2).stderr


def test_pruned_readings_are_not_missing_and_later_losses_still_are(daily, mock, torpor, edit):
    mock.now += DAY
    mock.publish(daily, daily.reading(7, "7"))
    mock.publish(daily, daily.reading(10, "10", time=NEW_YEAR))  # old, among newer ones
    mock.publish(daily, daily.reading(11, "11"))
    record(torpor, mock)
    gap, prune = verify(torpor).splitlines()[0], ["archive", "prune", "site.db"]
    assert "would delete 3 " in torpor(*prune, "--before", "2024-01-03", "--dry-run").stderr
    assert len(export(torpor)) == 8
    assert "deleted 3 objects" in torpor(*prune, "--before", "2024-01-03").stderr
    assert "added 0" in record(torpor, mock).stderr
    assert values(export(torpor)) == [3, 4, 5, 7, 11]
    first, note, last = verify(torpor).splitlines()
    assert (first, last) == (gap, "5 readings of 1 sensor verified, 1 gap")
    assert note.startswith("pruned: 3 objects dated before 2024-01-03T00:00:00Z")

    assert "deleted 1 object " in torpor(*prune, "--before", "2024-01-04").stderr
    edit(
        *(f"DELETE FROM {table} WHERE counter LIKE '%04'" for table in ("objects", "ledger")),
        "UPDATE total SET objects = objects - 1",
    )
    assert "deleted among" in verify(torpor, code=1)


def test_pruning_everything_leaves_an_archive_that_goes_on(daily, mock, torpor):
    for flags in ([], ["--keep", "30"], ["--before", "2999-01-01"]):
        torpor("archive", "prune", "site.db", *flags, code=2)
    assert "deleted 5 " in torpor("archive", "prune", "site.db", "--keep", "30 days").stderr
    assert verify(torpor).endswith("0 readings of 0 sensors verified, 0 gaps\n")
    mock.publish(daily, daily.reading(6, "6"))
    record(torpor, mock)
    assert verify(torpor).endswith("1 reading of 1 sensor verified, 0 gaps\n")


def test_a_long_series_keeps_its_extremes_and_its_outage(mock, torpor, either_database, edit):
    sensor = Signer()
    for number in range(1, 61):
        value = {17: "90", 44: "-90"}.get(number, "5")
        moment = NEW_YEAR + 60 * number + 7200 * (number > 30)
        mock.publish(sensor, sensor.reading(number, value, time=moment))
    mock.publish(sensor, sensor.reading(61, "1", topic="door", time=NEW_YEAR + 90), topic="door")
    record(torpor, mock)
    of_temp = functools.partial(series, either_database, Topic(sensor.identity, "temp"), Roster())

    thin = of_temp(limit=20)
    assert thin.thinned and len(thin.readings) <= 22
    assert {1, 17, 44, 60} <= {reading.sample.counter for reading in thin.readings}
    assert thin.outages == [(NEW_YEAR + 1800, NEW_YEAR + 1860 + 7200)]

    edit("UPDATE objects SET object=substr(object, 1, 50) WHERE counter LIKE '%002'")
    near = of_temp(NEW_YEAR + 60, NEW_YEAR + 300, limit=20)
    assert [reading.sample.counter for reading in near.readings] == [1, 3, 4]
    assert (near.thinned, near.refused, near.last) == (False, 1, NEW_YEAR + 10800)
