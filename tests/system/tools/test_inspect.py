"""`torpor inspect` on what the real programs send and store. Scapy writes the captures."""

import random
import re
from pathlib import Path

import aiocoap
import cbor2
import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import CookedLinux, Ether
from scapy.utils import PcapWriter, wrpcap, wrpcapng

from support.mock_broker import Key, Signer
from support.pubsub import Broker, Sensor
from support.wire import Client, WireSensor
from torpor.cli import main
from torpor.signed.keys import PublicKey

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
# A data frame between short addresses, and IPHC with all elided but the ports.
FRAME = bytes.fromhex("418800 2300 0100 0200")
IPHC = bytes.fromhex("7e33 f0 f0b1 1633 0000")


@pytest.fixture
def inspect(torpor):
    def run(data, *flags, code=0):
        if data is not None:
            Path("input").write_bytes(data)
        return re.sub(" +", " ", torpor("inspect", "input", *flags, code=code).output)

    return run


def test_a_reading_and_why_it_fails(inspect):
    sensor = Signer(1, "es256")
    Path("key").write_bytes(cbor2.dumps(sensor.key.cose))
    Path("other").write_bytes(cbor2.dumps(Key(2, "es256").cose))
    data = sensor.reading(7, time=1_700_000_000)
    text = inspect(data)
    for line in ("algorithm -7 (ES256)", "type 1 (reading)", "#7 temp 21.50 Cel", "not checked"):
        assert line in text
    assert "verdict verified" in inspect(data, "--key", "other", "--key", "key")
    assert "is not the first key" in inspect(data, "--key", "other", code=1)
    assert "was altered" in inspect(data.replace(b"Cel", b"Far"), "--key", "key", code=1)
    halves = (int.from_bytes(half, "big") for half in (data[-64:-32], data[-32:]))
    der = data[:-66] + cbor2.dumps(encode_dss_signature(*halves))
    assert "good but in DER" in inspect(der, "--key", "key", code=1)
    assert "truncated" in inspect(data[:-1], code=2)
    sensor.rotate(8, Key(3))
    assert f"next Ed25519 key {Key(3).identity}" in inspect(sensor.successions[0])


class Tap(Client):
    def __init__(self, port):
        super().__init__(port)
        self.datagrams = []

    def exchange(self, datagram):
        self.socket.send(datagram)
        self.datagrams += [(True, datagram), (False, self.socket.recv(2048))]
        return aiocoap.Message.decode(self.datagrams[-1][1])


@pytest.fixture
def talk(spawn, tmp_path):
    client = Tap(Broker(spawn, tmp_path / "broker").port)
    sensor = WireSensor(client, "es256", topics=("temp", "door"))
    sensor.counter = 65534
    sensor.register().publish("21.50")
    sensor.publish("-3", topic=1)
    forged = bytearray(sensor.compact("7"))
    forged[4] += 1
    sensor.put(bytes(forged))
    return sensor


def packets(sensor, link):
    for up, data in sensor.client.datagrams:
        yield link / (UDP(sport=61617, dport=5683) if up else UDP(sport=5683, dport=61617)) / data


@pytest.mark.parametrize(
    ("write", "link"),
    [
        (wrpcap, Ether(**MACS) / IPv6(src="::1", dst="::1")),
        (wrpcapng, Ether(**MACS) / IP(src="127.0.0.1", dst="127.0.0.1")),
        (wrpcap, CookedLinux() / IPv6(src="::1", dst="::1")),
    ],
    ids=["pcap", "pcapng", "cooked"],
)
def test_compact_readings_in_a_capture_are_rebuilt_and_verified(inspect, talk, write, link):
    write("input", list(packets(talk, link)))
    text = inspect(None, code=1)
    assert re.findall(r"verdict (\w+)", text) == ["verified"] * 3 + ["refused"]
    assert "#65536 temp 21.50 Cel" in text and "#65537 door -3 Cel" in text
    assert "10 CoAP messages in 10 frames" in text
    assert "cut short" in inspect(Path("input").read_bytes()[:30], code=2)


def test_an_update_without_its_registration(inspect, talk):
    update = talk.client.datagrams[4][1]
    assert "values [-2, 2150]" in inspect(update.hex().encode())
    Path("key").write_bytes(cbor2.dumps(talk.key.cose))
    Path("like").write_bytes(talk.signed("1"))
    with PcapWriter("input", linktype=230) as capture:
        capture.write(FRAME + IPHC + update)
    assert "verdict verified" in inspect(None, "--key", "key", "--like", "like")


def test_a_flash_image_shows_no_secret(inspect, spawn, tmp_path):
    sensor = Sensor(tmp_path / "sensor")
    sensor.run("--rotate")
    sensor.publish(Broker(spawn, tmp_path / "broker"), "temp 1")
    image = max((path.read_bytes() for path in sensor.state.iterdir()), key=len)
    text = inspect(image)
    assert f"identity {sensor.identity}, 1 rotation" in text
    assert "sensor's counter: reserved up to" in text and "verdict sound\n" in text
    assert re.search(r"registration: \d+ bytes, not shown", text)
    successor = PublicKey.from_jwk(sensor.jwk).thumbprint
    assert set(re.findall("[0-9a-f]{8,}", text)) == {sensor.identity, successor}
    assert inspect(bytes(byte ^ 0xFF for byte in image)) == text

    assert "is damaged" in inspect(image.replace(bytes.fromhex(sensor.identity), bytes(16)), code=1)
    bank = int(re.search(r"at (\w+), generation \d+: current", text)[1], 16)
    end = bank + int(re.search(r"in ([\d,]+) of", text)[1].replace(",", ""))
    assert "cut short" in inspect(image[:end] + b"\x01\x04\x04\x08" + image[end + 4 :])
    assert "blank" in inspect(b"\xff" * 4096)


def test_an_unknown_option_is_shown_by_its_number(inspect):
    # A GET with an ETag, then option 10, which is unassigned.
    request = bytes.fromhex("40010001 41aa 61bb")
    wrpcap(
        "input", Ether(**MACS) / IPv6(src="::1", dst="::1") / UDP(sport=40000, dport=5683) / request
    )
    text = inspect(None)
    assert "option Etag: aa" in text and "option 10: bb" in text


def test_damaged_input_never_ends_in_a_traceback(talk):
    wrpcap("capture", list(packets(talk, Ether(**MACS) / IPv6(src="::1", dst="::1"))))
    rng = random.Random(1)
    for sample in (Path("capture").read_bytes(), talk.batch([(1, "1")]), talk.registration()):
        for _ in range(100):
            data = bytearray(sample)
            for _ in range(rng.randint(1, 3)):
                data[rng.randrange(len(data))] = rng.randrange(256)
            result = CliRunner().invoke(main, ["inspect", "-"], bytes(data), catch_exceptions=False)
            assert result.exit_code in (0, 1, 2)
