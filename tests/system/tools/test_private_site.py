"""Private readings from the real sensor through the real broker to every tool."""

import csv
import json
import select
import socket
import struct
import threading
import urllib.request
from pathlib import Path

import cbor2
import cwt
import pytest
from scapy.layers.inet import UDP
from scapy.layers.inet6 import IPv6

from support import remote, store_image
from support.captures import RAW_IP, pcap
from support.paths import TORPOR
from support.postgres import PATIENT
from support.process import eventually
from support.pubsub import Broker, Sensor, Standby
from support.tools import Mosquitto, serial_port, shell_of

# Long enough that no signature or ciphertext holds one of them by chance.
NUMBERS = [7_318_264_905_112_233, 8_429_375_016_223_344, 9_530_486_127_334_455]
TEXT, ARGUMENT = "burglar-at-door", 19_283_746


class Wiretap:
    """Stands between one broker and its clients on loopback, and keeps every datagram."""

    def __init__(self, broker):
        self.packets = []
        self._broker = ("::1", broker.port)
        self._front = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        self._front.bind(("::1", 0))
        self._backs = {}
        self._running = True
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self.uri = f"coap://[::1]:{self._front.getsockname()[1]}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for each in (self._front, *self._backs.values()):
            each.close()

    def _relay(self):
        while self._running:
            clients = {back: client for client, back in self._backs.items()}
            for ready in select.select([self._front, *clients], [], [], 0.05)[0]:
                data, peer = ready.recvfrom(4096)
                if ready is not self._front:
                    self.packets.append((5683, clients[ready][1], data))
                    self._front.sendto(data, clients[ready])
                    continue
                if peer not in self._backs:
                    self._backs[peer] = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
                self.packets.append((peer[1], 5683, data))
                self._backs[peer].sendto(data, self._broker)

    def capture(self):
        ip = IPv6(src="::1", dst="::1")
        return pcap(RAW_IP, [bytes(ip / UDP(sport=a, dport=b) / d) for a, b, d in self.packets])


def spellings():
    yield from (TEXT.encode(), TEXT.encode().hex().encode(), cbor2.dumps(ARGUMENT))
    for number in NUMBERS:
        yield from (str(number).encode(), struct.pack(">q", number), struct.pack("<q", number))


def provisioned(torpor, folder, *flags):
    sensor = Sensor(folder, *flags)
    with serial_port(shell_of(sensor)) as port:
        torpor("provision", port, "--owner", "owner.pub", "--controller", "controller.pub")
    return sensor


def publish(sensor, broker, *lines, flags=()):
    sensor.publish(broker, *lines, flags=["--private", *flags])


def exported(torpor, *flags, code=0):
    rows = csv.DictReader(
        torpor("archive", "export", "site.db", *flags, code=code).stdout.splitlines()
    )
    return [(row["value"], row["status"]) for row in rows]


@pytest.mark.parametrize("alg", ["ed25519", "es256"])
def test_no_value_is_anywhere_and_a_stranger_verifies_each(torpor, keys, spawn, tmp_path, alg):
    broker = Broker(spawn, tmp_path / "broker")
    sensor = provisioned(torpor, tmp_path / "sensor", "--alg", alg)
    identity, owner = sensor.identity, ["--key", "owner.key"]
    with Wiretap(broker) as tap:
        publish(sensor, tap, f"meter {NUMBERS[0]} Wh", f'note "{TEXT}"', "open true")
        send = ["send", tap.uri, identity, "interval", ARGUMENT, "--no-wait", *owner]
        counter = torpor(*send).stdout.strip()
        publish(
            sensor,
            tap,
            *(f"meter {n} Wh" for n in NUMBERS[1:]),
            flags=["--backlog", 8, "--batch", 2],
        )
        receipt = torpor("receipt", tap.uri, identity, counter, *owner).stdout
        assert "done  verified, decrypted" in receipt
        torpor("archive", "record", tap.uri, "site.db", "--once", *owner)
        assert str(NUMBERS[2]) in torpor("list", tap.uri, *owner).stdout
    Path("capture").write_bytes(tap.capture())

    history, after = [], 0
    while page := cbor2.loads(broker.client().get(f"/ps/log?after={after}")):
        history, after = history + [row[4] for row in page], page[-1][0]
    key = cwt.COSEKey.from_jwk(sensor.jwk | {"alg": "EdDSA" if alg == "ed25519" else "ES256"})
    payloads = [cbor2.loads(cwt.COSE.new().decode(data, key)) for data in history]
    assert sum(len(p[2]) if len(p) == 5 else 1 for p in payloads) == 5
    assert any(len(p) == 5 and len(p[2]) == 2 for p in payloads)
    assert "5 readings of 1 sensor verified" in torpor("archive", "verify", "site.db").stdout

    broker.process.stop()
    Path("log").write_text(broker.process.output)
    places = [p for p in Path().rglob("*") if p.is_file() and p.parts[0] != "sensor"]
    assert {"capture", "site.db", "broker.db", "pins.db"} <= {place.name for place in places}
    assert [(p, s) for p in places for s in spellings() if s in p.read_bytes()] == []

    values = [str(NUMBERS[0]), TEXT, "true", *map(str, NUMBERS[1:])]
    elsewhere = ["--pins", "none.db"]
    assert exported(torpor) == [("", "verified, private")] * 5
    assert exported(torpor, *owner, *elsewhere) == [(v, "verified, decrypted") for v in values]
    locked = torpor("inspect", "capture").stdout
    assert "verified, private" in locked
    assert not [s for s in spellings() if s in locked.encode()]
    opened = torpor("inspect", "capture", *owner, *elsewhere).stdout
    assert [v for v in (*values, str(ARGUMENT)) if v not in opened] == []


def test_the_advice_for_a_sensor_without_a_controller_works(torpor, keys, spawn, tmp_path):
    broker, sensor = Broker(spawn, tmp_path / "broker"), Sensor(Path("sensor"))
    share = ["share", broker.uri, "--sensor", "*", "--key", "owner.key"]
    publish(sensor, broker, "temp 1", flags=["--owner", keys["owner"]])
    assert "first give the sensor" in torpor(*share, "anna.pub", code=1).stderr
    publish(sensor, broker, "temp 2", flags=["--controller", torpor("controller").stdout.strip()])
    assert torpor(*share, "--renew").stdout.split()[-1] == "shared"


def test_readers_through_a_removal_restarts_and_a_new_owner(torpor, keys, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker")
    sensor = provisioned(torpor, Path("sensor"))
    everything = ["--sensor", "*", "--key", "owner.key"]
    record = ["archive", "record", broker.uri, "site.db", "--once"]
    publish(sensor, broker, "temp 1")
    anna = spawn(TORPOR, "watch", broker.uri, "--key", "anna.key", "--pins", "anna.db")
    anna.expect("verified, private")
    for reader in ("anna.pub", "ben.pub"):
        torpor("share", broker.uri, reader, *everything)
    publish(sensor, broker, "temp 2")
    anna.expect("temp 2 .*verified, decrypted")

    assert "pending" in torpor("unshare", broker.uri, "anna", *everything).stdout
    broker.crash()
    publish(sensor, broker, "temp 3", "temp 4")
    assert "removed: holds from" in torpor("share", broker.uri, *everything).stdout
    anna.expect("stays private: .* epoch 1")
    anna.expect("verified, private")
    assert "temp 4" not in anna.output
    torpor(*record)

    sensor.run("--owner", keys["anna"])
    publish(sensor, broker, "temp 5")
    anna.expect("temp 5 .*verified, decrypted")
    assert anna.stop() == 0
    torpor(*record)

    def values(key, *flags):
        return [v for v, _ in exported(torpor, "--key", key, "--pins", "none.db", *flags, code=1)]

    assert values("owner.key") == values("ben.key", "--keys-from", broker.uri) == [*"1234", ""]
    assert values("anna.key") == ["", "", "", "", "5"]
    assert values("anna.key", "--keys-from", "anna.db") == [*"123", "", "5"]


def test_sharing_passes_over_a_standby(torpor, keys, spawn, database_url):
    active = Broker(spawn, database_url, *PATIENT)
    both = f"{Standby(spawn, database_url, *PATIENT).uri},{active.uri}"
    sensor, flags = provisioned(torpor, Path("sensor")), ["--sensor", "*", "--key", "owner.key"]
    publish(sensor, active, "temp 1 Cel")
    torpor("share", both, "anna.pub", *flags)
    assert "temp 1 Cel" in torpor("list", both, "--key", "anna.key").stdout
    assert "pending" in torpor("unshare", both, "anna", *flags).stdout
    publish(sensor, active, "temp 2 Cel", "temp 3 Cel")
    assert "removed: holds from" in torpor("share", both, *flags).stdout


def test_a_topic_is_shared_from_afar(torpor, keys, spawn, far, tmp_path):
    broker = remote.DistantBroker(far, spawn, tmp_path / "broker")
    sensor = provisioned(torpor, tmp_path / "sensor")
    uri = f"{broker.uri}/ps/data/{sensor.identity}/temp"
    with remote.living_on(far.server):
        publish(sensor, broker, "temp 21.5 Cel")
    with remote.living_on(far.client):
        torpor("share", uri, "anna.pub", "--key", "owner.key")
        assert "temp 21.5 Cel" in torpor("watch", uri, "-C", 1, "--key", "anna.key").stdout


def test_bridge_and_serve(torpor, keys, spawn, tmp_path):
    broker, mosquitto = Broker(spawn, tmp_path / "broker"), Mosquitto(spawn, tmp_path)
    sensor = provisioned(torpor, tmp_path / "sensor")
    publish(sensor, broker, f"meter {NUMBERS[0]} Wh")

    def page(process, path):
        with urllib.request.urlopen(process.url + path) as response:
            return response.read().decode()

    with mosquitto.subscribed():
        flags = ["--key", "owner.key", "--mqtt", mosquitto.url, "--metrics", 0]
        bridge = spawn(TORPOR, "bridge", broker.uri, *flags)
        serve = spawn(TORPOR, "serve", broker.uri, "--key", "anna.key", "--listen", 0)
        _, reading = mosquitto.next()
    assert (reading["values"][0]["value"], reading["decrypted"]) == (NUMBERS[0], True)
    for process in (bridge, serve):
        process.url = process.expect(r"(http://[^/\s]+)")[1]
    eventually(lambda: 'field="meter"' in page(bridge, "/metrics"))

    def shown():
        sensors = json.loads(page(serve, "/api/sensors"))["sensors"]
        return [(s["states"][:2], [v["value"] for v in s["values"]]) for s in sensors]

    eventually(lambda: shown() == [(["verified", "private"], [])])
    torpor("share", broker.uri, "anna.pub", "--sensor", "*", "--key", "owner.key")
    publish(sensor, broker, f"meter {NUMBERS[1]} Wh")
    eventually(lambda: shown() == [(["verified", "decrypted"], [NUMBERS[1]])])


@pytest.mark.parametrize("alg", ["ed25519", "es256"])
def test_a_sensor_from_a_factory_image_is_owned(torpor, keys, spawn, tmp_path, alg):
    sensor = Sensor(tmp_path / "sensor", "--alg", alg)
    sensor.run("--print-identity")
    store = sensor.state / "sensor.store"
    _, _, unit, _, page, *_ = store_image.HEADER.unpack_from(store.read_bytes())
    layout = {"memory": "file", "address": 0, "size": store.stat().st_size, "page": page}
    Path("layout").write_text(json.dumps(layout | {"unit": unit, "algorithm": alg}))
    identity = torpor("image", "layout", "-o", "out", "--owner", keys["owner"]).stdout.strip()
    store.write_bytes(Path(f"out/{identity}.bin").read_bytes())
    assert "epoch 0; the keys are not shown" in torpor("inspect", store).stdout
    broker = Broker(spawn, tmp_path / "broker")
    publish(sensor, broker, "temp 21.5 Cel")
    assert "temp 21.5 Cel" in torpor("list", broker.uri, "--key", "owner.key").stdout
