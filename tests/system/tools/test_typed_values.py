"""Booleans, text and bytes reach every output, and each topic keeps its own pace."""

import csv
import io
import json
import time
import urllib.request
from pathlib import Path
from urllib.error import HTTPError

import cbor2
import cwt
import pytest
from joserfc import jwk, jws
from prometheus_client.parser import text_string_to_metric_families

from support import wire
from support.mock_broker import Signer
from support.paths import TORPOR
from support.process import eventually
from support.pubsub import Broker, Sensor
from support.tools import Mosquitto
from torpor.errors import Unusable
from torpor.explain.compact import Sender
from torpor.signed.envelope import parse
from torpor.signed.readings import read_content, read_template

NOTE = '=é <b>"x"'
LINES = ["door true", f"note {json.dumps(NOTE)}", "tag h'00ff'"]
VALUES = [
    {"name": "door", "value": True, "unit": "", "type": "boolean"},
    {"name": "note", "value": NOTE, "unit": "", "type": "text"},
    {"name": "tag", "value": "00ff", "unit": "", "type": "bytes"},
]
FORMS = {"compact": [], "jws": ["--jws"], "batch": ["--backlog", 8, "--batch", 3]}


@pytest.fixture
def broker(spawn, tmp_path):
    return Broker(spawn, tmp_path / "broker")


@pytest.fixture
def sensor(tmp_path, broker):
    made = Sensor(tmp_path / "sensor")
    made.publish(broker, *LINES)
    return made


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_listed_inspected_and_verified_by_others(form, broker, torpor, tmp_path):
    sensor = Sensor(tmp_path / "sensor", *FORMS[form])
    sensor.publish(broker, *LINES)
    (row,) = objects(torpor("list", broker.uri, "--json"))
    assert [{key: value[key] for key in VALUES[0]} for value in row["values"]] == VALUES
    assert all(text in torpor("list", broker.uri).stdout for text in ("door true", "tag h'00ff'"))
    key, identity, client = sensor.jwk, sensor.identity, broker.client()
    Path("key").write_text(json.dumps(key))
    for topic, shown, label, held, in_json in [
        ("door", "door true", 4, True, {"vb": True}),
        ("note", r'note "=é <b>\"x\""', 3, NOTE, {"vs": NOTE}),
        ("tag", "tag h'00ff'", 8, b"\x00\xff", {"vd": "AP8"}),
    ]:
        data = client.get(f"/ps/data/{identity}/{topic}")
        assert "verified" in torpor("verify", "--key", "key", "-", stdin=data).stdout
        assert shown in torpor("inspect", "--key", "key", "-", stdin=data).stdout
        if form == "jws":
            registry = jws.JWSRegistry(algorithms=["EdDSA"], strict_check_header=False)
            signed = jws.deserialize_compact(data, jwk.import_key(key), registry=registry)
            assert json.loads(signed.payload) == [{"n": topic, "bn": f"{identity}:", **in_json}]
            continue
        payload = cbor2.loads(
            cwt.COSE.new().decode(data, cwt.COSEKey.from_jwk(key | {"alg": "EdDSA"}))
        )
        if form == "batch":
            assert (payload[0], payload[1][0][1]) == ([topic, topic, label], held)
        else:
            assert payload == [{0: topic, label: held, -2: f"{identity}:"}]


def test_watch_and_the_archive(sensor, broker, torpor):
    seen = objects(torpor("watch", broker.uri, "--json", "--count", 3))
    assert [reading["values"][0] for reading in seen] == VALUES
    torpor("archive", "record", broker.uri, "site.db", "--once")
    table = csv.DictReader(io.StringIO(torpor("archive", "export", "site.db").stdout))
    assert [row["value"] for row in table] == ["true", f"'{NOTE}", "h'00ff'"]
    door, note, tag = json.loads(torpor("archive", "export", "site.db", "--format", "senml").stdout)
    assert (door["vb"], note["vs"], tag["vd"]) == (True, NOTE, "AP8")


def test_mqtt_metrics_and_plots(sensor, broker, spawn, tmp_path):
    mosquitto = Mosquitto(spawn, tmp_path)
    with mosquitto.subscribed():
        bridge = spawn(TORPOR, "bridge", broker.uri, "--mqtt", mosquitto.url, "--metrics", 0)
        serve = spawn(TORPOR, "serve", broker.uri, "--listen", 0)
        assert [mosquitto.next()[1]["values"][0] for _ in VALUES] == VALUES
    text = urllib.request.urlopen(bridge.expect(r"http://\S+/$")[0] + "metrics").read().decode()
    found = {
        (sample.name, sample.labels["field"], sample.labels.get("value"), sample.value)
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if "field" in sample.labels
    }
    info = "torpor_value_info"
    assert found == {
        ("torpor_value", "door", None, 1),
        (info, "note", NOTE, 1),
        (info, "tag", "00ff", 1),
    }
    url, identity = serve.expect(r"http://127.0.0.1:\d+/")[0], sensor.identity
    eventually(lambda: b"00ff" in urllib.request.urlopen(f"{url}api/sensors").read())
    assert b"false" in urllib.request.urlopen(f"{url}plot/{identity}/door/door").read()
    with pytest.raises(HTTPError, match="404"):
        urllib.request.urlopen(f"{url}plot/{identity}/note/note")


def test_a_compact_reading_is_rebuilt_with_its_false_and_empty_values():
    key, identity = wire.Key(), "ab" * 16
    records = [{0: "a", 4: False, -2: f"{identity}:"}, {0: "b", 3: ""}, {0: "d", 2: 0}]
    signed = key.sign(wire.READING, 7, cbor2.dumps(records), topic="t")
    template = read_template(["t", "a", 4, "b", 3, "c", 8, "d", ""])
    body = b"".join(map(cbor2.dumps, [False, "", None, 0, 0])) + signed[-64:]
    rebuilt = Sender(identity, -8, 6, [template]).rebuild(template, 7, body)
    assert rebuilt.payload == cbor2.dumps(records)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({4: 1}, "type, boolean"),
        ({3: b"x"}, "type, text"),
        ({8: "x"}, "type, bytes"),
        ({2: True}, "not an exact decimal"),
        ({3: "a\x1b[2J"}, "control characters"),
        ({3: "é" * 33}, "longer than 64"),
        ({8: bytes(65)}, "longer than 64"),
        ({4: True, 1: "Cel"}, "do not use"),
        ({4: True, 2: 1}, "do not use"),
    ],
)
def test_a_malformed_value_is_named(record, cause):
    payload = cbor2.dumps([{0: "a", -2: "ab" * 16 + ":", **record}])
    with pytest.raises(Unusable, match=cause):
        read_content(parse(wire.Key().sign(wire.READING, 1, payload, topic="t")))


def test_each_topic_is_silent_by_its_own_interval(spawn, tmp_path, torpor):
    broker = Broker(spawn, tmp_path / "broker", "--max-age", 10**7)
    own = {"door": [0], "slow": [3600], "quick": [200], "temp": []}
    sensor = wire.WireSensor(broker.client(), topics=own, interval=60)
    sensor.extra = {6: [[name, name, "Cel", *interval] for name, interval in own.items()]}
    sensor.register()
    for topic, age in enumerate([10**6, 7200, 700, 0]):
        sensor.publish("1", topic, int(time.time()) - age)
    (row,) = objects(torpor("list", broker.uri, "--json"))
    assert [value["topic"] for value in row["values"] if value["silent"]] == ["quick"]
    assert 7200 <= row["age"] < 10**6
    shown = torpor("inspect", "-", stdin=sensor.registration()).stdout
    assert "door Cel; irregular" in shown and "slow Cel; at least every 3600 s" in shown


@pytest.mark.parametrize(
    ("result", "code", "shown", "members"),
    [
        (cbor2.dumps(4), 1, "expired, not run  verified", {"result": 4, "status": None}),
        (cbor2.dumps([7, 4]), 1, "ran  status 4  verified", {"result": 7, "status": 4}),
        (
            cbor2.dumps([0, -1, {"n": 2}]),
            0,
            'done  status -1  answer {"n": 2}',
            {"answer": {"n": 2}},
        ),
        (cbor2.dumps([0, 0, [b"\1"]]), 0, "answer [h'01']", {"answer_cbor": "814101"}),
        (cbor2.dumps([0, 0, None]), 0, "answer null", {"answer": None}),
        (bytes.fromhex("83000061ff"), 0, "done  status 0  answer CBOR h'61ff'", {"result": 0}),
    ],
)
def test_a_receipt_keeps_the_application_apart(result, code, shown, members, mock, torpor):
    signer = Signer()
    mock.serve_keys(signer)
    payload = b"\x83\x05" + cbor2.dumps(bytes(16)) + result
    receipt = signer.key.sign1({wire.TYPE: wire.RECEIPT, wire.COUNTER: 9}, payload)
    mock.files[f"/ps/cmd/{signer.identity}/5"] = receipt
    command = ["receipt", mock.uri, signer.identity, 5]
    assert shown in torpor(*command, code=code).stdout
    assert members.items() <= objects(torpor(*command, "--json", code=code))[0].items()


def test_a_device_is_handed_to_the_next_controller(broker, torpor, tmp_path):
    sensor = Sensor(tmp_path / "sensor")
    sensor.run("--controller", torpor("controller").stdout.strip())
    Path("next.pub").write_text(torpor("controller", "--key", "next.pem", "--alg", "es256").stdout)
    sensor.publish(broker, "temp 1")
    device = [broker.uri, sensor.identity]

    def obeys(*command):
        counter = torpor("send", *device, *command, "--no-wait").stdout.strip()
        sensor.publish(broker, "temp 2")
        return ": done  verified" in torpor("receipt", *device, counter).stdout

    assert "only argument" in torpor("send", *device, "x", "--new-key", "next.pub", code=2).stderr
    assert obeys("controller", "--new-key", "next.pub")
    assert "refuses" in torpor("send", *device, "interval", 60, code=1).stderr
    assert obeys("interval", 60, "--key", "next.pem")
