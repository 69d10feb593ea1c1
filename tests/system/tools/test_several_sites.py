"""One command, several brokers, one view."""

import csv
import json
import urllib.request
from decimal import Decimal
from pathlib import Path

import pytest

from support.paths import TORPOR
from support.process import eventually, free_port
from support.pubsub import Broker
from support.wire import Key, WireSensor
from torpor.site.allow import editing
from torpor.site.limits import EVERYWHERE, Limit
from torpor.site.roster import Roster


@pytest.fixture
def north(spawn, tmp_path):
    return Broker(spawn, tmp_path / "north")


@pytest.fixture
def south(spawn, tmp_path):
    return Broker(spawn, tmp_path / "south")


def sensor_at(broker, *readings):
    sensor = WireSensor(broker.client()).register()
    for value in readings:
        sensor.publish(value)
    return sensor


def move(sensor, broker):
    sensor.client = broker.client()
    return sensor.register()


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def current(result):
    return {each["identity"]: [v["value"] for v in each["values"]] for each in objects(result)}


def test_list_and_the_archive_hold_all_sites(north, south, torpor):
    one, other = sensor_at(north, 1, 2), sensor_at(south, 3)
    for uris in ((north.uri, south.uri), (south.uri, north.uri)):
        assert current(torpor("list", *uris, "--json")) == {one.hex: [2], other.hex: [3]}
    record = ["archive", "record", north.uri, south.uri, "all.db", "--once"]
    assert "added 3 objects" in torpor(*record).stderr
    other.publish(4)
    assert "added 1 object" in torpor(*record).stderr
    assert "4 readings of 2 sensors verified" in torpor("archive", "verify", "all.db").stdout


def test_each_site_brings_its_own_allow_file(north, south, torpor):
    one, other = sensor_at(north, 1), sensor_at(south, 2)
    for sensor, name in ((one, "n"), (other, "s")):
        torpor(
            "enroll", "-", "--allow", f"{name}.allow", stdin=f"identity,name\n{sensor.hex},{name}"
        )
    both = ["--trust", "n.allow", "--trust", "s.allow"]
    listed = torpor("list", north.uri, south.uri, "--json", *both)
    assert current(listed) == {one.hex: [1], other.hex: [2]}
    Path("conf").write_text("allow = n.allow\nallow = s.allow\ntrust = yes\n")
    torpor("--config", "conf", "archive", "record", north.uri, south.uri, "all.db", "--once")
    table = torpor("--config", "conf", "archive", "export", "all.db").stdout
    assert sorted(row["name"] for row in csv.DictReader(table.splitlines())) == ["n", "s"]
    assert "2 sensors verified" in torpor("archive", "verify", "all.db", *both).stdout

    assert "one site" in torpor("--config", "conf", "remove", "n", code=2).stderr
    torpor("remove", one.hex, "--allow", "s.allow", "--since", "2020-01-01")
    assert "revoked since" in torpor("archive", "verify", "all.db", *both, code=1).stdout


def test_a_sites_limits_are_its_own_and_its_replacements_cannot_close_a_circle(tmp_path):
    paths, one, other = [tmp_path / "north", tmp_path / "south"], "1" * 32, "2" * 32
    for path, own, old, high in zip(paths, (one, other), (other, one), (5, 9), strict=True):
        with editing(path) as file:
            file.add(own)
            file.names.place_limits[EVERYWHERE] = (Limit("temp", None, Decimal(high), None, ""),)
            file.names.replacements[old] = own, 1000
    roster = Roster(paths)
    assert [roster.limits(each)[0].high for each in (one, other)] == [5, 9]
    assert roster.last(other) == roster.last(one) == one


def test_a_site_that_is_down_is_named_and_the_others_are_shown(north, south, torpor):
    one = sensor_at(north, 1)
    south.process.stop()
    Path("allow").write_text(f"{one.hex}\n{'5' * 32}\n")
    result = torpor("list", north.uri, south.uri, "--json", "--allow", "allow", code=3)
    assert current(result)[one.hex] == [1] and south.uri in result.stderr
    assert "never heard" not in result.stdout
    assert south.uri in torpor("list", north.uri, south.uri, "--check", code=3).stderr


def test_watch_goes_on_while_one_site_restarts(north, south, spawn):
    one, other = sensor_at(north, 1), sensor_at(south, 2)
    watch = spawn(TORPOR, "watch", north.uri, south.uri, "--count", 4)
    eventually(lambda: watch.output.count("verified") == 2)
    south.process.stop()
    one.publish(3)
    watch.expect("temp 3 Cel")
    south.start()
    other.publish(4)
    assert watch.wait() == 0
    assert [watch.output.count(f"temp {value} Cel") for value in (1, 2, 3, 4)] == [1] * 4


def test_each_site_resumes_where_it_stopped(north, south, torpor):
    one, other = sensor_at(north, 1), sensor_at(south, 2)
    torpor("watch", north.uri, south.uri, "--resume", "-C", 2, "-W", 60)
    one.publish(3)
    other.publish(4)
    other.publish(5)
    result = torpor("watch", south.uri, north.uri, "--resume", "--json", "-C", 3, "-W", 60)
    assert sorted(each["values"][0]["value"] for each in objects(result)) == [3, 4, 5]


def test_a_sensor_that_has_moved_is_one_sensor(north, south, torpor):
    sensor = sensor_at(north, 1, 2)
    move(sensor, south).publish(3)
    copied = sensor.signed(4)
    for broker in (north, south):
        assert broker.client().request("PUT", sensor.path(), copied).code.is_successful()
    sensor.publish(5)
    for uris in ((north.uri, south.uri), (south.uri, north.uri)):
        pins = ["--pins", f"pins{uris[0][-5:]}"]
        (listed,) = objects(torpor("list", *uris, "--json", *pins))
        assert [value["value"] for value in listed["values"]] == [5] and listed["lost"] == 0
        result = torpor("watch", *uris, "--history", "--json", "-C", 5, "-W", 60, *pins)
        assert sorted(each["values"][0]["value"] for each in objects(result)) == [1, 2, 3, 4, 5]


def test_a_key_that_one_site_has_retired_is_refused_at_another(north, south, torpor, spawn):
    sensor = sensor_at(south, 1)
    thief = WireSensor(south.client())
    thief.key, thief.identity, thief.hex = sensor.key, sensor.identity, sensor.hex
    move(sensor, north).rotate().publish(2)
    torpor("list", north.uri)
    thief.counter = sensor.counter + 10
    thief.register().publish(666)
    watch = spawn(TORPOR, "watch", south.uri, north.uri)
    eventually(lambda: "refused" in watch.output and "temp 2 Cel" in watch.output)
    assert "temp 666" not in watch.output


def test_serve_and_bridge_show_all_sites(north, south, spawn):
    one, other = sensor_at(north, 1), sensor_at(south, 2)
    commands = {"api/sensors": ["serve", "--listen"], "metrics": ["bridge", "--metrics"]}
    started = {
        p: spawn(TORPOR, *c, "127.0.0.1:0", north.uri, south.uri) for p, c in commands.items()
    }
    for path, running in started.items():
        url = running.expect(r"http://127\.0\.0\.1:\d+")[0]

        def shown(url=f"{url}/{path}"):
            with urllib.request.urlopen(url) as answer:
                text = answer.read().decode()
            return one.hex in text and other.hex in text

        eventually(shown)


def test_sites_that_cannot_be_told_apart_are_refused(torpor):
    uri = f"coap://[::1]:{free_port()}"
    assert "given twice" in torpor("list", uri, f"coap://[::1]:9,{uri}", code=2).stderr
    topic = f"{uri}/ps/data/{Key().thumbprint.hex()}/temp"
    assert "must be the only one" in torpor("watch", topic, "coap://[::1]:9", code=2).stderr
