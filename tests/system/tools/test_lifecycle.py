"""Replacing sensors, commanding many, and what `list` tells of both."""

import csv
import json
import socket
import time
from pathlib import Path

import pytest

from support.mock_broker import Signer
from support.pubsub import Broker, Sensor, run
from torpor.site.roster import Roster

A, B, C, D = (digit * 32 for digit in "abcd")
HEADER = "identity,name,location,temp max\n"
ALLOW = ("--allow", "allow")


def enroll(torpor, rows, *flags):
    Path("list").write_text(HEADER + rows)
    return torpor("enroll", "list", *ALLOW, *flags).stderr


def objects(result):
    return {row["name"]: row for row in map(json.loads, result.stdout.splitlines())}


def test_a_replacement_takes_over_and_the_old_sheet_goes_on_working(torpor):
    enroll(torpor, f"{A},Freezer,Hall,-18\n{B},Spare,Shelf,\n")
    torpor("replace", "freezer", "Spare", *ALLOW, "--since", "2020-01-01", "--move")
    torpor("replace", A, B, *ALLOW)  # again, as a script may
    enroll(torpor, f"{C},Freezer,,\n")
    assert torpor("replace", "Freezer", C, *ALLOW).stdout == f"{C}\n"
    roster, then = Roster(Path("allow")), 1577836800
    assert (roster.enrolled, roster.first(C), roster.trust_ended(A)) == ([C], A, then)
    assert roster.predecessors(C) == [(A, then), (B, pytest.approx(time.time(), abs=300))]
    assert [roster.label(B, at).location for at in (then - 1, then)] == ["Shelf", "Hall"]
    assert [str(limit) for limit in roster.limits(C)] == ["temp max -18"]

    said = enroll(torpor, f"{A},Freezer,Hall,-20\n{C},,,\n")
    assert f"its row counts for {C}" in said and "stays revoked" not in said
    assert [str(limit) for limit in Roster(Path("allow")).limits(C)] == ["temp max -20"]
    assert (
        f"{B} has replaced it" in torpor("send", "coap://[::1]", A, "rotate", *ALLOW, code=1).stderr
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (B, B, "the same sensor"),
        (D, C, "never enrolled"),
        (A, D, f"already replaced by {B}"),
        (B, A, "is revoked"),
        (C, B, f"already replaces {A}"),
        (B, C, "in service as c in no place"),
        (B, "Nobody", "neither an identity nor a name"),
    ],
)
def test_a_replacement_that_makes_no_sense_changes_nothing(torpor, old, new, cause):
    enroll(torpor, f"{A},a\n{C},c\n")
    torpor("replace", A, B, *ALLOW)
    before = [Path(name).read_text() for name in ("allow", "allow.names")]
    assert cause in torpor("replace", old, new, *ALLOW, code=2).stderr
    assert [Path(name).read_text() for name in ("allow", "allow.names")] == before


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"replacements": {A: {"by": A, "since": "2026-01-01"}}}, "form a circle"),
        ({"replacements": {i: {"by": C, "since": "2026-01-01"} for i in (A, B)}}, "replaces two"),
        ({"limits": {A: [{"field": "t", "min": "NaN", "max": None, "for": 0, "unit": ""}]}}, "NaN"),
    ],
)
def test_a_names_file_that_was_edited_wrongly_is_refused(mock, torpor, members, cause):
    Path("allow").write_text(A)
    Path("allow.names").write_text(json.dumps({"version": 2, "sensors": {}} | members))
    assert cause in torpor("list", mock.uri, *ALLOW, code=2).stderr


def test_reinstating_sends_a_moved_sensor_back(torpor):
    enroll(torpor, f"{A},Freezer,Hall,-18\n{B},Desk,Office,30\n")
    assert "no longer Desk in Office" in torpor("replace", A, B, *ALLOW, "--move").stderr
    torpor("enroll", "-", *ALLOW, "--reinstate", stdin=A)
    roster = Roster(Path("allow"))
    assert [roster.label(i).described for i in (A, B)] == ["Freezer in Hall", "Desk in Office"]
    assert [list(map(str, roster.limits(i))) for i in (A, B)] == [["temp max -18"], []]


def test_list_explains_each_alarm_and_warns_when_the_limits_are_lost(mock, torpor):
    sensor, check = Signer(), ["list", mock.uri, *ALLOW, "--check"]
    mock.publish(sensor, sensor.reading(1, "9"))
    torpor("enroll", "-", *ALLOW, stdin=f"identity,temp max,lux max\n{sensor.identity},8,50")
    state = "out of range: temp 9 Cel is above 8; limit unknown: no current value is called lux"
    assert state in torpor(*check, code=1).stdout
    Path("allow.names").unlink()
    assert "allow.names is missing" in torpor(*check).stderr
    torpor("enroll", "-", *ALLOW, stdin=sensor.identity)
    assert torpor(*check).output == ""


def test_the_address_behind_a_name_is_told(torpor):
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as deaf:
        deaf.bind(("::", 0))  # holds the port, and once connected takes nothing from others
        port = deaf.getsockname()[1]
        deaf.connect(("::1", port))
        told = torpor("list", f"coap://localhost:{port}", code=3).stderr
    assert "refused at 127.0.0.1" in told or "refused at ::1" in told


def test_reinstating_undoes_a_replacement_and_the_double_name_is_reported(mock, torpor):
    enroll(torpor, f"{A},Freezer\n")
    torpor("replace", A, B, *ALLOW)
    double = f"the name 'Freezer' is used by {A}, {B}"
    assert double in enroll(torpor, f"{A},Freezer\n", "--reinstate")
    assert Roster(Path("allow")).first(B) == B
    assert double in torpor("list", mock.uri, *ALLOW).stderr
    assert "several" in torpor("send", mock.uri, "Freezer", "rotate", *ALLOW, code=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        "interval",
        "interval 0",
        "interval 0.5",
        "interval true",
        "interval 2y",
        "time -1",
        "rotate now",
        "update http://[::1]/m",
        'saul ["LED",0]',
        'saul ["LED",0,40000]',
        "controller",
    ],
)
def test_a_bad_argument_is_refused_before_anything_is_sent(mock, torpor, words):
    assert "nothing was sent" in torpor("send", mock.uri, A, "--", *words.split(), code=2).stderr


def test_a_command_for_a_place_is_followed_to_every_receipt(torpor, spawn, tmp_path):
    broker, controller = Broker(spawn, tmp_path / "broker"), torpor("controller").stdout.strip()
    sensors = {name: Sensor(tmp_path / name) for name in ("early", "late", "masterless")}
    for name, sensor in sensors.items():
        if name != "masterless":
            sensor.run("--controller", controller)
        sensor.publish(broker, "temp 1")
    rows = "".join(f"{sensor.identity},{name},Cold room\n" for name, sensor in sensors.items())
    enroll(torpor, f"{rows}{A},absent,Cold room\n{B},outside,Yard\n")
    send = ["send", broker.uri, "cold room", "interval", "10m", *ALLOW]
    assert len(torpor(*send, "--dry-run").stdout.splitlines()) == 4
    sent = torpor(*send, "--no-wait", code=1)
    assert "has no controller" in sent.stderr and "revoked, is not admitted, or" in sent.stderr
    assert "4 sensors: 2 queued, 2 failed" in sent.stderr

    receipt = ["receipt", broker.uri, "[el]*", sent.stdout.strip(), *ALLOW, "--json"]
    for line in ("temp 2", "temp 3"):  # apart, since it now waits ten minutes between two
        sensors["early"].publish(broker, line)
    outcomes = objects(torpor(*receipt, code=3))
    assert (outcomes["early"]["meaning"], outcomes["late"]["error"][:14]) == (
        "done",
        "no receipt yet",
    )
    table = torpor("list", broker.uri, *ALLOW, "--csv", "--quick").stdout.splitlines()
    rows = {row["name"]: row for row in csv.DictReader(table)}
    assert [rows[name]["waiting"] for name in ("early", "late")] == ["", "1"]
    assert rows["early"]["interval"] == "10 min"
    sensors["late"].publish(broker, "temp 2")
    assert [row["result"] for row in objects(torpor(*receipt)).values()] == [0, 0]


def test_list_tells_who_has_not_moved_to_the_broker_s_new_key(torpor, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker")
    awake, asleep = Sensor(tmp_path / "awake"), Sensor(tmp_path / "asleep")
    enroll(torpor, f"{awake.identity},awake\n{asleep.identity},asleep\n")
    for sensor in (awake, asleep):
        sensor.publish(broker, "temp 1")
    assert "broker key" not in torpor("list", broker.uri).output
    broker.process.stop()
    run("torpor-broker", "--state", broker.state, "--rotate-key")
    broker.start()
    awake.publish(broker, "temp 2", "temp 3")
    result = torpor("list", broker.uri, *ALLOW, "--json")
    states = {name: row["states"] for name, row in objects(result).items()}
    assert states == {"awake": ["verified"], "asleep": ["verified", "old broker key"]}
    assert "1 not yet moved" in result.stderr
