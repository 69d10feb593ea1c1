"""The applications on emulated 802.15.4, with the broker on the border router."""

import re
import subprocess

import aiocoap
import pytest

from support import site, zep
from support.process import eventually
from support.site import shell, start_client, start_router, start_sensor

SENSOR, OTHER, CLIENT = 2, 3, 4
NOON = 1800000000


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


def reading(client, sensor, rest=""):
    pattern = rf"{sensor.identity}/climate #(\d+) temperature 21\.\d\d Cel: verified{rest}"
    return int(client.expect(pattern)[1])


def counter(sensor, outcome="confirmed"):
    return int(sensor.expect(rf"reading (\d+): {outcome}")[1])


@pytest.mark.parametrize("kind", ["sensor", "full sensor"], ids=["ed25519", "es256"])
def test_readings_reach_the_subscriber(air, kind):
    start_router(air)
    sensor = start_sensor(air, SENSOR, kind)
    counter(sensor)
    client = start_client(air, CLIENT)
    first = reading(client, sensor, ", first use, age unknown")
    assert reading(client, sensor, ", pinned, age unknown") > first
    assert "refused" not in client.output


def test_the_minimal_example_publishes(tmp_path):
    # On a busy host the ordinary radio misses most replies, and this sensor retries once a minute.
    with zep.Air(tmp_path, lossless=True) as air:
        router = start_router(air)
        air.start(SENSOR, site.firmware("minimal"))
        identity = router.expect(r"(\w{32}) registered")[1]
        client = start_client(air, CLIENT, identity)
        client.expect(r"temperature 21\.50 Cel: verified, trusted")


def test_a_wake_up_is_one_frame_and_the_radio_is_off_between(air, tmp_path):
    router = start_router(air)
    sensor = start_sensor(air, SENSOR, interval=3, confirm_every=100)
    counter(sensor)
    counter(sensor, "sent")
    eventually(lambda: len(site.recorded_updates(air, SENSOR)) >= 2)
    start = len(air.captured)
    router.send(f"ping -c 8 -i 400 {zep.address(SENSOR, 'fe80::')}")
    assert router.expect(r"(\d+) packets received")[1] == "0"
    counter(sensor, "sent")
    counter(sensor, "sent")
    frames = eventually(lambda: air.frames(SENSOR, start)[1:] and air.frames(SENSOR, start))
    assert {len(frame.data) for frame in frames} == {113}

    air.save(tmp_path / "air.pcap")
    fields = ["-e", "coap.code", "-e", "wpan.fcs_ok", "-e", "udp.checksum.status"]
    command = ["tshark", "-r", tmp_path / "air.pcap", "-o", "udp.check_checksum:TRUE"]
    command += ["-Y", "coap.type == 1 && frame.len == 113", "-T", "fields", *fields]
    decoded = subprocess.check_output(command, text=True).replace("True", "1")
    assert set(decoded.splitlines()) == {"3\t1\t1"}


def test_a_replay_and_a_forgery_are_refused(air):
    start_router(air)
    sensor = start_sensor(air, SENSOR)
    counter(sensor)
    client = start_client(air, CLIENT)
    reading(client, sensor)
    reading(client, sensor)
    first = site.recorded_updates(air, SENSOR)[0]
    assert site.resend(air, first).code == aiocoap.CONFLICT
    assert site.resend(air, first, site.forged(first)).code == aiocoap.UNAUTHORIZED
    assert site.resend(air, first, first.payload[:-1]).code == aiocoap.BAD_REQUEST
    assert reading(client, sensor) < 256


@pytest.mark.parametrize(
    "message",
    [b"", b"\xf1", b"\xbd", b"\x10" * 17, b"\xb1a" + b"\x01a" * 16],
    ids=["ping", "reserved delta", "cut option", "many options", "many segments"],
)
def test_a_ping_or_a_malformed_message_is_reset(air, message):
    start_router(air)
    header = b"\x40" + (b"\x01" if message else b"\x00") + b"\x12\x34"
    assert site.ask(air, header + message) == b"\x70\x00\x12\x34"
    assert aiocoap.Message.decode(site.ask(air, b"\x40\x01\x12\x35\xb2ps")).code.is_successful()


def test_readings_resume_after_each_node_restarts(air):
    router = start_router(air)
    sensor = start_sensor(air, SENSOR)
    counter(sensor)
    client = start_client(air, CLIENT)
    before = reading(client, sensor)

    sensor.kill()
    again = start_sensor(air, SENSOR)
    assert again.identity == sensor.identity
    after = counter(again)
    assert after > before
    eventually(lambda: reading(client, again) >= after)
    assert router.output.count("registered") == 1

    router.kill()
    last = counter(again, "no ")
    assert start_router(air, window=False).identity == router.identity
    eventually(lambda: reading(client, again) > last)

    client.kill()
    assert reading(start_client(air, CLIENT), again, ", pinned") > last


def test_only_listed_sensors_are_admitted(air):
    router = start_router(air, window=False)
    sensor = start_sensor(air, SENSOR, confirm_every=1)
    sensor.expect("no authentic answer")
    assert shell(router, f"broker allow {sensor.identity.upper()}") == "ok"
    counter(sensor)

    router.kill()
    router = start_router(air, window=False)
    shell(router, "broker status")
    assert f"allowed {sensor.identity}\nsensor {sensor.identity}" in router.output
    assert shell(router, f"broker revoke {sensor.identity}") == "ok"
    assert shell(router, "broker open 600 1") == "ok"
    router.expect(rf"{sensor.identity} .*(revoked|not admitted)")

    counter(start_sensor(air, OTHER))
    start_sensor(air, CLIENT).expect("no authentic answer")
    for line in ("allow 12", "open 5", "open -1 1", "open 99999999999 1"):
        assert shell(router, f"broker {line}").startswith("error: use broker")


def test_the_brokers_time_reaches_the_subscriber(air):
    router = start_router(air)
    client = start_client(air, CLIENT)
    for node in (router, client):
        node.send(f"clock set {NOON}")
    sensor = start_sensor(air, SENSOR)
    assert abs(int(client.expect(rf"{sensor.identity}.* age (-?\d+) s")[1])) < 60


def test_the_backlog_outlasts_an_outage_and_a_reboot(air):
    router = start_router(air)
    sensor = start_sensor(air, SENSOR, "full sensor", confirm_every=1)
    counter(sensor)
    router.kill()
    counter(sensor, "queued")
    sensor.kill()
    start = len(air.captured)
    start_router(air)
    counter(start_sensor(air, SENSOR, "full sensor"))
    # Only a batch is long enough to be fragmented; the sensor did not register again.
    assert any(frame.data[site.MAC_HEADER] >> 3 == 0b11000 for frame in air.frames(SENSOR, start))
    assert not re.search(rb"\x03reg", b"".join(frame.data for frame in air.frames(SENSOR, start)))
