"""`list`, `archive`, `bridge` and `send` against a broker that lies."""

import contextlib
import csv
import hashlib
import json
import random
import re
import sqlite3
import subprocess
import time
import urllib.request
from pathlib import Path
from unittest.mock import ANY

import cbor2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.mock_broker import COUNTER, TYPE, Key, MockBroker, Signer
from support.paths import TORPOR
from support.process import eventually, free_port
from support.tools import Mosquitto, certificate
from torpor.subscriber.numbers import Numbers

HOSTILE = '=cmd|"x"\\ \x1b[2J</td>'
FORGED = "wrong signature: altered, or signed by another key"


def name_them(torpor, names):
    with Path("list").open("w", newline="") as file:
        csv.writer(file).writerows([["identity", "name"], *names.items()])
    torpor("enroll", "list", "--allow", "allow")


def test_list(mock, torpor):
    good, quiet, forged, absent = (Signer(seed) for seed in range(4))
    names = {good: HOSTILE, quiet: "Quiet", forged: "Forged", absent: "Absent"}
    name_them(torpor, {sensor.identity: name for sensor, name in names.items()})
    mock.publish(good, good.reading(1))
    mock.publish(good, good.reading(2, "2.95", "battery", "V"), "battery")
    mock.publish(good, good.reading(6, "-1.50"))
    mock.publish(quiet, quiet.reading(1, time=int(time.time()) - 7300))
    mock.publish(forged, forged.reading(1, "666", key=Key("thief")))
    for _ in range(2):  # the second run starts from what the first has kept
        table = torpor("list", mock.uri, "--trust", "allow", code=1).stdout
        assert [re.split(" {2,}", line)[1:] for line in table.splitlines()[1:]] == [
            [r'=cmd|"x"\ \x1b[2J</td>', "temp -1.50 Cel", ANY, "1 min", "2.95 V", "3", "verified"],
            ["Absent", "never heard"],
            ["Forged", ANY, "1 min", "0", f"refused: temp: {FORGED}"],
            ["Quiet", "temp 21.50 Cel", "2 h", "1 min", "0", "verified, silent"],
        ]
    rows = torpor("list", mock.uri, "--allow", "allow", "--sensor", "=*", "--csv", "--quick").stdout
    (row,) = csv.DictReader(rows.splitlines())
    assert (row["name"][:5], row["lost"], row["age"][0]) == ("'=cmd", "", "~")
    silent = torpor("list", mock.uri, "--allow", "allow", "--silent", "--json").stdout
    assert [json.loads(line)["name"] for line in silent.splitlines()] == ["Absent", "Quiet"]


@pytest.mark.parametrize("history", [True, False])
def test_list_notices_a_reading_rolled_back(history, torpor):
    with MockBroker(history) as mock:
        sensor = Signer()
        mock.publish(sensor, sensor.reading(5))
        torpor("list", mock.uri)
        mock.latest[sensor.identity, "temp"] = sensor.reading(4, "666")
        table = torpor("list", mock.uri, code=1).stdout
    assert "refused: temp: replayed" in table and "666 " not in table


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/ps/latest", cbor2.dumps([7])),
        ("/ps/latest", cbor2.dumps([[bytes(16), "../x", 0, 0, 0, b""], None])),
        ("/ps/log", b"\xff"),
    ],
)
def test_malformed_and_endless_answers(mock, torpor, path, answer):
    mock.files[path] = answer
    assert "malformed" in torpor("list", mock.uri, code=3).stderr


@pytest.fixture
def archive(mock, torpor):
    sensor, mock.now = Signer(), 1_700_000_000
    mock.publish(sensor, sensor.reading(1, time=1_600_000_000))
    torpor("archive", "record", mock.uri, "site.db", "--once")
    sensor.retired = sensor.rotate(2, Key(2, "es256"))
    mock.serve_keys(sensor)
    mock.publish(sensor, sensor.reading(3, "666", key=sensor.retired))
    mock.publish(sensor, sensor.reading(4, "-0.10"))
    mock.publish(sensor, sensor.batch(7, {3: 30, 4: 0}, skipped=[(5, 1)]))
    assert "retired" in torpor("archive", "record", mock.uri, "site.db", "--once", code=1).stderr
    assert "added 0" in torpor("archive", "record", mock.uri, "site.db", "--once").stderr
    return sensor


def test_an_archive_verifies_and_exports_offline(archive, torpor):
    assert torpor("archive", "verify", "site.db").stdout.splitlines() == [
        f"gap: {archive.identity} is missing 1 number, #6",
        "3 readings of 1 sensor verified, 1 gap",
    ]
    senml = torpor("archive", "export", "site.db", "--format", "senml").stdout
    start = {"n": f"{archive.identity}/temp/temp", "u": "Cel"}
    late = start | {"t": 1_700_000_000, "unsigned-time": True}
    assert json.loads(senml, parse_float=str) == [
        start | {"v": "21.50", "t": 1_600_000_000},
        late | {"v": "-0.10"},
        late | {"v": 30},
    ]
    for flag, counters in (("--since", ["4", "3"]), ("--until", ["1"])):
        rows = torpor("archive", "export", "site.db", flag, "2022-01-01").stdout.splitlines()
        assert [row["counter"] for row in csv.DictReader(rows)] == counters
    Path("allow").write_text(Signer(9).identity)
    assert "not listed" in torpor("archive", "verify", "site.db", "--trust", "allow", code=1).stdout


@pytest.mark.parametrize("edit", ["object", "retired", "topic", "key", "no key"])
def test_an_edited_archive_is_refused(archive, torpor, edit):
    thief = Key("thief")
    rewrite = "UPDATE objects SET object=? WHERE counter LIKE '%04'"
    statement = {
        "object": (rewrite, [archive.reading(4, "666", key=thief)]),
        "retired": (rewrite, [archive.reading(4, "666", key=archive.retired)]),
        "topic": ("UPDATE objects SET topic='666'", []),
        "key": ("UPDATE keys SET chain=?", [cbor2.dumps([cbor2.dumps(thief.cose)])]),
        "no key": ("DELETE FROM keys", []),
    }[edit]
    with contextlib.closing(sqlite3.connect("site.db")) as db, db:
        db.execute(*statement)
    assert "refused" in torpor("archive", "verify", "site.db", code=1).stdout
    assert ",666," not in torpor("archive", "export", "site.db", code=1).stdout


def test_an_mqtt_outage_loses_nothing_and_nothing_false_gets_through(mock, spawn, tmp_path):
    mosquitto, sensor = Mosquitto(spawn, tmp_path), Signer()
    command = [TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url]
    with mosquitto.subscribed():
        mock.publish(sensor, sensor.reading(1))
        bridge = spawn(*command)
        counters = [mosquitto.next()[1]["counter"]]
    for counter, restart in ((2, False), (4, True)):
        mosquitto.process.stop()
        bridge.expect("readings wait")
        mock.publish(sensor, sensor.reading(counter))
        mock.publish(sensor, sensor.reading(666, key=Key("thief")))
        mock.publish(sensor, sensor.reading(counter + 1))
        if restart:
            bridge.kill()
            bridge = spawn(*command)
            bridge.expect("readings wait")
        mosquitto.start()
        with mosquitto.subscribed():
            while counters[-1] != counter + 1:
                counters.append(mosquitto.next()[1]["counter"])
    assert list(dict.fromkeys(counters)) == [1, 2, 3, 4, 5]


def test_a_reading_that_mqtt_denies_is_kept(mock, spawn, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    mosquitto, sensor = Mosquitto(spawn, tmp_path, f"acl_file {tmp_path}/acl"), Signer()
    mock.publish(sensor, sensor.reading(1))
    bridge = spawn(TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url, "--prefix", "a/b")
    bridge.expect("Not authorized")
    assert bridge.stop() == 0
    mosquitto.process.stop()
    (tmp_path / "acl").write_text("topic readwrite #\n")
    mosquitto.start()
    with mosquitto.subscribed():
        spawn(TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url, "--prefix", "a/b", "--mqtt-311")
        assert mosquitto.next()[0] == f"a/b/{sensor.identity}/temp"


def test_mqtt_over_tls_with_a_password(mock, spawn, tmp_path, monkeypatch):
    Path("cert").write_bytes(certificate())
    subprocess.run(["mosquitto_passwd", "-b", "-c", "users", "site", "secret"], check=True)
    port, sensor = free_port(), Signer()
    settings = [
        f"listener {port} 127.0.0.1",
        "certfile cert",
        "keyfile cert",
        "password_file users",
    ]
    mosquitto = Mosquitto(spawn, tmp_path, *settings)
    mock.publish(sensor, sensor.reading(1))
    command = [TORPOR, "bridge", mock.uri, "--mqtt", f"mqtts://site@localhost:{port}"]
    monkeypatch.setenv("TORPOR_MQTT_PASSWORD", "secret")
    with mosquitto.subscribed():
        doubter = spawn(*command)
        doubter.expect("TLS failed")
        doubter.stop()
        spawn(*command, "--mqtt-ca", "cert")
        mosquitto.process.expect("u'site'")
        assert mosquitto.next()[1]["counter"] == 1


def test_metrics(mock, spawn, torpor):
    sensor = Signer()
    name_them(torpor, {sensor.identity: HOSTILE})
    mock.publish(sensor, sensor.reading(1, unit="{x}"))
    bridge = spawn(TORPOR, "bridge", mock.uri, "--trust", "allow", "--metrics", 0)
    url = bridge.expect(r"http://127.0.0.1:\d+/")[0] + "metrics"

    def scrape():
        with urllib.request.urlopen(url) as response:
            families = text_string_to_metric_families(response.read().decode())
        return {sample.name: sample for family in families for sample in family.samples}

    eventually(lambda: "torpor_value" in scrape())
    mock.publish(sensor, sensor.reading(4, "-3.5", unit="{x}"))
    mock.publish(sensor, sensor.reading(5, "666", key=Key("thief")))
    bridge.expect("refused")
    samples = scrape()
    value = samples["torpor_value"]
    assert (value.value, value.labels["name"], value.labels["unit"]) == (-3.5, HOSTILE, "{x}")
    names = ("torpor_lost", "torpor_refused_total", "torpor_broker_up", "torpor_silent")
    assert [samples[name].value for name in names] == [2, 1, 1, 0]


def test_a_broker_cannot_forge_a_receipt_or_use_up_the_counter(mock, torpor):
    sensor = Signer()
    mock.publish(sensor, sensor.reading(10))
    torpor("controller")
    path, send = f"/ps/cmd/{sensor.identity}", ["send", mock.uri, sensor.identity, "rotate"]
    mock.files[path] = cbor2.dumps([2**64 - 2, 10, 0])
    assert "far past" in torpor(*send, code=1).stderr
    mock.files[path] = cbor2.dumps([0, 2**60, 0])  # to keep the command valid for ever
    payload = cbor2.dumps([bytes.fromhex(sensor.identity), 10 + 5, "rotate", None])
    digest = hashlib.sha256(payload).digest()[:16]
    for key, kind, terms, code in [
        (Key("thief"), 6, [7, digest, 0], 1),
        (sensor.key, 1, [7, digest, 0], 1),
        (sensor.key, 6, [6, digest, 0], 1),
        (sensor.key, 6, [7, bytes(16), 0], 1),
        (sensor.key, 6, [7, digest, 0], 0),
    ]:
        mock.files[f"{path}/7"] = key.sign1({TYPE: kind, COUNTER: 11}, cbor2.dumps(terms))
        result = torpor(*send, "--counter", 7, "--expires-after", 5, code=code)
        assert ("receipt refused" if code else "done  verified") in result.output


@pytest.mark.parametrize("runs_max", [None, 3])
def test_runs_of_numbers_agree_with_a_set(runs_max):
    rng = random.Random(1)
    for _ in range(200):
        numbers, plain = Numbers(floor=rng.randrange(40), runs_max=runs_max), set()
        starts = [rng.randrange(1, 80) for _ in range(rng.randrange(1, 20))]
        for start in sorted(starts) if runs_max else starts:
            run = range(start, start + rng.randrange(1, 4))
            numbers.add_run(run)
            plain.update(run)
        absent = [n for n in range(max(min(plain), numbers.floor), max(plain)) if n not in plain]
        assert numbers.missing == len(absent)
        if not runs_max:
            assert [n for hole in numbers.holes() for n in hole] == absent
            assert {n for n in range(90) if n in numbers} == plain
