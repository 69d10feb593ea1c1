"""A sensor without GNRC's IPv6, against a router with it."""

import subprocess

import pytest

from support import site, zep
from support.process import eventually
from support.site import start_client, start_router, start_sensor

SENSOR, CLIENT = 2, 4
KIND = "small sensor"


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


def test_it_finds_the_router_and_its_frames_are_well_formed(air, tmp_path):
    start_router(air)
    sensor = start_sensor(air, SENSOR, KIND)
    sensor.expect("confirmed")
    start_client(air, CLIENT).expect(rf"{sensor.identity}/climate .*: verified")
    sensor.expect("sent")

    air.save(tmp_path / "air.pcap")
    command = ["tshark", "-r", tmp_path / "air.pcap", "-o", "udp.check_checksum:TRUE", "-T"]
    command += ["fields", "-Y", f"ipv6.src == {zep.address(SENSOR, 'fe80::')}"]
    command += ["-eicmpv6.type", "-eicmpv6.checksum.status", "-ecoap.code", "-eudp.checksum.status"]
    decoded = {
        tuple(line.split()) for line in subprocess.check_output(command, text=True).splitlines()
    }
    assert decoded == {("133", "1"), ("2", "1"), ("3", "1")}


def test_a_link_local_broker_needs_no_solicitation_and_a_far_one_is_refused(air):
    start_router(air)
    sensor = start_sensor(air, SENSOR, KIND, zep.address(site.ROUTER, "fe80::"))
    sensor.expect("confirmed")
    assert {len(frame.destination) for frame in air.frames(SENSOR)} == {8}
    sensor.kill()
    start = len(air.captured)
    start_sensor(air, CLIENT, KIND, zep.HOST).expect("queued")
    assert not air.frames(CLIENT, start)


def test_the_backlog_arrives_after_the_router_is_back(air):
    router = start_router(air)
    sensor = start_sensor(air, SENSOR, KIND, confirm_every=1)
    sensor.expect("confirmed")
    router.kill()
    sensor.expect("queued")
    start = len(air.captured)
    start_router(air)
    sensor.expect("confirmed")
    assert any(frame.data[site.MAC_HEADER] >> 3 == 0b11000 for frame in air.frames(SENSOR, start))


def test_unfinished_and_corrupt_packets_leave_room_for_the_reply(air):
    sensor = start_sensor(air, SENSOR, KIND, confirm_every=1)
    eventually(lambda: air.frames(SENSOR))

    def pester():
        for frame in site.udp_frames(site.STRANGER, SENSOR, bytes(1200), (5683, 0xF0B1))[:2]:
            air.inject(frame)
        (frame,) = site.udp_frames(site.ROUTER, SENSOR, b"\x40\x00\x12\x34", (5683, 0xF0B1))
        air.inject(frame[:-1] + b"\x35")
        return sensor.output.count("confirmed") >= 3

    start_router(air)
    eventually(pester)
    # An intact ping would have been reset.
    assert not any(frame.data[-6:-2] == b"\x70\x00\x12\x35" for frame in air.frames(SENSOR))
