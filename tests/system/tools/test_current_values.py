"""Nothing stale is shown as current, and only losses are shown as losses."""

import json
import time
import urllib.request
from pathlib import Path

import pytest

from support.histories.programs import shown_in_json, shown_in_metrics
from support.mock_broker import MockBroker, Signer
from support.paths import TORPOR
from support.process import eventually
from support.pubsub import Broker, Sensor
from support.tools import Mosquitto
from support.wire import WireSensor
from torpor.subscriber.numbers import Numbers


@pytest.fixture
def broker(spawn, tmp_path):
    return Broker(spawn, tmp_path / "broker")


def listed(torpor, uri, *flags):
    return [json.loads(line) for line in torpor("list", uri, "--json", *flags).stdout.splitlines()]


def fetch(process):
    url = process.expect(r"http://\S+/$")[0]
    return lambda path: urllib.request.urlopen(url + path).read().decode()


@pytest.mark.parametrize("signed", [True, False])
def test_age_and_silence_belong_to_a_topic(mock, torpor, signed):
    sensor, then = Signer(), int(time.time()) - 7300
    mock.now = then
    mock.publish(sensor, sensor.reading(1, "4", time=then * signed))
    mock.now = None
    mock.publish(sensor, sensor.reading(2, "3", "battery", "V"), "battery")
    (row,) = listed(torpor, mock.uri, "--silent")
    temp, battery = row["values"]
    assert (temp["silent"], temp["age"] >= 7300, temp["age_signed"]) == (True, True, signed)
    assert (battery["silent"], battery["age"] < 180) == (False, True)
    assert (row["age"], row["states"][-1]) == (temp["age"], "silent")
    assert f"temp 4 Cel ({'' if signed else '~'}2 h, silent)" in torpor("list", mock.uri).stdout


def test_an_age_that_nothing_tells_is_unknown(torpor):
    with MockBroker(history=False, short_rows=True) as mock:
        sensor = Signer()
        mock.publish(sensor, sensor.reading(1))
        mock.publish(sensor, sensor.reading(2, time=int(time.time()) + 10**6, topic="door"), "door")
        mock.publish(sensor, sensor.reading(3, topic="battery"), "battery")
        (row,) = listed(torpor, mock.uri)
    assert [value["age"] is None for value in row["values"]] == [True, True, False]
    assert row["age"] is None


def test_late_readings_are_delivered_and_never_retained(broker, spawn, tmp_path, torpor):
    mosquitto, sensor = Mosquitto(spawn, tmp_path), WireSensor(broker.client()).register()
    topic = (sensor.hex, "temp")
    with mosquitto.subscribed():
        flags = ["--mqtt", mosquitto.url, "--retain", "--metrics", 0]
        get = fetch(spawn(TORPOR, "bridge", broker.uri, *flags))
        waiting = [(sensor.next(), "-19"), (sensor.next(), "-18")]
        sensor.publish("9")
        sensor.put_object(sensor.batch(waiting))
        readings = [mosquitto.next()[1] for _ in range(3)]
    assert [(r["values"][0]["value"], r["late"]) for r in readings] == [
        (9, False),
        (-19, True),
        (-18, True),
    ]
    assert mosquitto.retained() == {f"torpor/{sensor.hex}/temp": readings[0]}
    assert eventually(lambda: shown_in_metrics(get("metrics")))[topic].value == 9
    for _ in range(2):
        assert shown_in_json(listed(torpor, broker.uri))[topic].value == 9
    lines = torpor("watch", broker.uri, "--history", "-C", 3, "-W", 60).stdout.splitlines()
    assert ["verified, late" in line for line in lines] == [False, True, True]

    mosquitto.process.stop()
    for value in (10, 11):
        sensor.publish(str(value))
    eventually(lambda: shown_in_metrics(get("metrics"))[topic].value == 11)


def test_a_revocation_clears_what_mqtt_retains(mock, spawn, tmp_path, torpor):
    mosquitto, sensor = Mosquitto(spawn, tmp_path), Signer()
    Path("allow").write_text(sensor.identity + "\n")
    mock.publish(sensor, sensor.reading(1))
    spawn(TORPOR, "bridge", mock.uri, "--allow", "allow", "--mqtt", mosquitto.url, "--retain")
    eventually(mosquitto.retained)
    torpor("remove", sensor.identity, "--allow", "allow")
    eventually(lambda: not mosquitto.retained())


def test_the_page_has_the_present_before_the_past(mock, spawn):
    sensor = Signer()
    for counter in range(1, 9):
        mock.publish(sensor, sensor.reading(counter, str(counter)))
    del mock.log[4:]  # the rest never finishes loading
    get = fetch(spawn(TORPOR, "serve", mock.uri, "--history", "--listen", 0))

    def loaded():
        shown = shown_in_json(json.loads(get("api/sensors"))["sensors"])
        assert [item.value for item in shown.values()] in ([], [8])
        return shown and len(json.loads(get(f"api/sensors/{sensor.identity}/temp"))) == 5

    eventually(loaded)


@pytest.mark.parametrize(
    ("start_broker", "flags"),
    [("loopback", []), ("loopback", ["--backlog", 16]), ("far", ["--backlog", 16])],
    indirect=["start_broker"],
)
def test_restarts_and_registrations_are_no_losses(start_broker, torpor, tmp_path, flags):
    broker = start_broker()
    sensor = Sensor(tmp_path / "sensor", *flags)
    for _ in range(2):
        sensor.publish(broker, "temp 1", "battery 2", "temp 3")
    for _ in range(2):
        (row,) = listed(torpor, broker.uri)
        assert (row["cause"], row["lost"]) == (None, 0)
    torpor("archive", "record", broker.uri, "site.db", "--once")
    assert "gap:" not in torpor("archive", "verify", "site.db").stdout


def test_a_loss_is_told_from_a_registration(broker, torpor):
    sensor = WireSensor(broker.client()).register()
    sensor.publish("1")
    sensor.register().publish("2")
    sensor.next()
    sensor.publish("3")
    (row,) = listed(torpor, broker.uri)
    assert (row["lost"], row["unknown"]) == (1, 1)
    assert "  1+?  " in torpor("list", broker.uri).stdout


@pytest.mark.parametrize(
    ("seen", "lost", "unknown"),
    [((2, 6), 3, 0), ((2, 9), 0, 6), ((2, 10), 0, 7), ((2, 13), 3, 7), ((8, 10), 1, 0)],
)
def test_only_the_numbers_past_a_possible_restart_are_surely_lost(seen, lost, unknown):
    numbers = Numbers()
    for number in seen:
        numbers.add(number)
    assert (numbers.lost, numbers.missing - numbers.lost) == (lost, unknown)
