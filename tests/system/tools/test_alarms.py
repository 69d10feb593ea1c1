"""Values against their limits, in `list`."""

import json
import random
import time
from pathlib import Path

import pytest

from support.mock_broker import Key, MockBroker, Signer
from support.private_sensor import PrivateSigner
from torpor.subscriber.alarms import Excursion

HEADER = "identity,name,location,temp min,temp max,temp for,battery min\n"


def enroll(torpor, rows, header=HEADER):
    Path("list").write_text(header + rows)
    torpor("enroll", "list", "--allow", "allow")


def listed(torpor, broker, *flags, code=0):
    lines = torpor("list", broker.uri, "--trust", "allow", "--json", *flags, code=code).stdout
    return {row["name"]: row for row in map(json.loads, lines.splitlines())}


def alarms(*args, **options):
    return {name: row["alarms"] for name, row in listed(*args, **options).items()}


def publish(mock, sensor, by_minutes_ago, signed=True):
    now = int(time.time())
    for counter, (minutes, value) in enumerate(by_minutes_ago.items(), 1):
        mock.now = now - 60 * minutes
        mock.publish(sensor, sensor.reading(counter, value, time=mock.now * signed))
    mock.now = None
    return now


@pytest.mark.parametrize("signed", [True, False])
def test_a_duration_holds_across_runs_and_starts_again_after_a_good_reading(mock, torpor, signed):
    warm, opened, edge, new = map(Signer, range(4))
    rows = [
        f"{s.identity},{n},Cold room\n"
        for s, n in zip((warm, opened, edge, new), "abcd", strict=True)
    ]
    enroll(torpor, ",,Cold room,2,8,15 min\n" + "".join(rows))
    now = publish(mock, warm, {40: 5} | dict.fromkeys(range(16, -1, -2), "9.5"), signed)
    publish(mock, opened, {40: 9, 20: 9, 10: 8, 5: 9, 0: 12}, signed)
    publish(mock, edge, {20: 1, 0: "2.00"}, signed)
    publish(mock, new, {0: 20}, signed)
    for flags in ([], [], ["--quick"]):
        rows = listed(torpor, mock, *flags)
        verdicts = [row["limits"][0]["state"] for row in rows.values()]
        assert verdicts == ["out of range", "pending", "ok", "pending"]
        assert rows["a"]["states"] == ["verified", "out of range"]
        assert rows["a"]["limits"][0]["since"] == now - 16 * 60
    table = torpor("list", mock.uri, "--trust", "allow", "--check", code=1)
    (line,) = table.stdout.splitlines()[1:]
    assert line.endswith("verified, out of range: temp 9.5 Cel is above 8")
    mock.publish(warm, warm.reading(20, "7"))
    assert torpor("list", mock.uri, "--trust", "allow", "--check").output == ""


def test_neither_a_forged_nor_a_late_good_reading_ends_an_alarm(mock, torpor):
    sensor, now = Signer(), int(time.time())
    enroll(torpor, f"{sensor.identity},a,,2,8,15 min\n")
    mock.now = now - 1200
    mock.publish(sensor, sensor.reading(5, "9", time=mock.now))
    mock.now = None
    mock.publish(sensor, sensor.reading(6, "5", key=Key("thief")), served=False)
    mock.publish(sensor, sensor.batch(7, {2: 5}), served=False)
    mock.publish(sensor, sensor.reading(8, "9"))
    assert alarms(torpor, mock, "--quick") == {"a": ["out of range"]}


def test_without_a_history_an_excursion_of_unknown_length_is_an_alarm(torpor):
    sensor = Signer()
    enroll(torpor, f"{sensor.identity},a,,2,8,15 min\n")
    with MockBroker(history=False) as board:
        publish(board, sensor, {20: 9, 0: 9})
        (row,) = listed(torpor, board, "--check", code=1).values()
    assert row["alarms"] == ["limit unknown"] and "for how long" in row["limits"][0]["cause"]


def test_a_limit_that_cannot_be_checked_is_never_fine(mock, torpor):
    sensors = {name: Signer(name) for name in ("door", "probe", "typo", "unit", "own", "stale")}
    private = PrivateSigner(9).own(torpor("reader", "owner.key").stdout.strip())
    places = ["Cold room", "Cold room", "Hall", "Cold room", ",,8", "Cold room"]
    rows = [f"{s.identity},{n},{p}\n" for (n, s), p in zip(sensors.items(), places, strict=True)]
    rows.append(f"{private.identity},private,Cold room\n,,Cold room,2,8 °C\n,,Hall,,30\n")
    enroll(torpor, "".join(rows))
    for name, topic, unit, age in [
        ("door", "door", "", 0),
        ("probe", "Temp", "Cel", 0),
        ("typo", "temperature", "Cel", 0),
        ("unit", "temp", "K", 0),
        ("own", "door", "", 0),
        ("stale", "temp", "Cel", 3600),
    ]:
        reading = sensors[name].reading(1, "5", topic, unit, time=int(time.time()) - age)
        mock.publish(sensors[name], reading, topic)
    mock.files[f"/ps/envelope/{private.identity}"] = private.envelope(1)
    mock.publish(private, private.private(2, "9"))
    rows = listed(torpor, mock)
    assert {name: [limit["cause"] for limit in row["limits"]] for name, row in rows.items()} == {
        "door": [],
        "own": ["no current value is called temp"],
        "private": ["temp is private, and no key decrypts it"],
        "probe": [None],
        "stale": ["temp is not current: temp is silent"],
        "typo": ["no sensor of its place reports temp"],
        "unit": ["temp is in K, not Cel"],
    }
    unknown = {name: ["limit unknown"] for name in ("own", "private", "typo", "unit")}
    assert alarms(torpor, mock, "--check", code=1) == unknown | {"stale": ["silent"]}
    assert alarms(torpor, mock, "--sensor", "door") == {"door": []}
    with_key = alarms(torpor, mock, "--sensor", "private", "--key", "owner.key")
    assert with_key == {"private": ["out of range"]}


def test_batteries_have_a_default_that_the_sheet_overrides(mock, torpor):
    cases = {
        "coin cell": ("2.2", "vbat", "V", "", True),
        "fresh": ("3.01", "battery", "V", "", False),
        "gauge": ("9", "level", "%EL", "", True),
        "one cell": ("1.3", "battery", "V", "1.1", False),
        "lithium": ("3.2", "vbat", "V", "3.3 V", True),
        "other unit": ("50", "battery", "%EL", "60 V", False),
        "cold battery": ("1", "battery_temp", "Cel", "", False),
    }
    enroll(torpor, "".join(f"{Signer(n).identity},{n},,,,,{c[3]}\n" for n, c in cases.items()))
    for name, (value, topic, unit, *_) in cases.items():
        mock.publish(Signer(name), Signer(name).reading(1, value, topic, unit), topic)
    assert alarms(torpor, mock) == {name: ["low battery"] * case[4] for name, case in cases.items()}


def test_check_fails_for_a_refusal_an_absence_and_an_empty_site(mock, torpor):
    assert "no sensor to check" in torpor("list", mock.uri, "--check", code=1).stderr
    forged, absent = Signer(1), Signer(2)
    enroll(torpor, f"{forged.identity},a,,2,8\n{absent.identity},b,,2,8\n")
    mock.publish(forged, forged.reading(1, "5", key=Key("thief")))
    rows = listed(torpor, mock, "--check", code=1)
    assert [row["alarms"] for row in rows.values()] == [["refused"], ["never heard"]]
    assert list(rows["a"]["refused"]) == ["temp"]


def test_a_fork_that_only_the_pins_show_is_an_alarm(mock, torpor):
    sensor, twin = Signer(), Signer()
    enroll(torpor, f"{sensor.identity},a\n")
    sensor.rotate(1, Key(2))
    mock.publish(sensor, sensor.reading(2))
    assert alarms(torpor, mock) == {"a": []}
    twin.rotate(1, Key(3))
    twin.rotate(3, Key(4))
    mock.serve_keys(twin)
    assert alarms(torpor, mock) == {"a": ["forked"]}


def test_an_excursion_does_not_depend_on_the_order_of_arrival():
    rng = random.Random(1)
    for _ in range(300):
        outside = {counter: rng.random() < 0.8 for counter in range(1, rng.randrange(2, 20))}
        excursion = Excursion()
        for counter in rng.sample([*outside] * 2, 2 * len(outside)):
            excursion.note(counter, counter, outside=outside[counter])
        start = max((counter for counter in outside if not outside[counter]), default=0) + 1
        assert excursion.since == (start if start in outside else None)
