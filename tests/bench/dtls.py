"""Delegated DTLS beside tinydtls's own handshakes. doc/figures.md gives the method."""

import tempfile
import time
from collections import deque
from pathlib import Path

from support import delegation_riot, netns, zep
from support.cortex import M0, Cortex
from support.delegation import PORT, Site
from support.delegation_wire import Handover
from support.delegation_world import REFUSED, populate, simulate
from support.figures import report
from support.paths import ROOT
from support.riot import RIOTBASE, App

SCHEDULES = 1000
SOURCES = ("psk", "ecc", "handover")
BUILDS = ("equal_psk", *SOURCES)
SERVER, CLIENT = range(2)
SENSOR_KEY = bytes(16)
RECORD = bytes(32)
CAPTURE_LAG = 1
OUTBOX_SIZE = 2048
MAC_HEADER = 21
FRAGMENT = 0xC0
SENSOR, RADIO_PEER = 2, 3
WHOLE_SENSOR = "torpor_dtls_sensor_store torpor_crypto_seed torpor_flash"


def simulated(folder):
    site = populate(folder)
    driver = ROOT / "build/tests/core/dtls/world_driver"
    (faults,) = simulate(driver, site, f"faults 0 {SCHEDULES}")
    attempts = [f"connect {name} 0 1" for name in REFUSED]
    *refusals, later = simulate(driver, site, *attempts, "wait 120000")
    assert [each["log"] for each in refusals] == [f"refused: {why}" for why in REFUSED.values()]
    return {
        "fault_schedules": faults["schedules"],
        **{f"fault_{name}": faults[name] for name in ("losses", "replays", "reboots", "nonces")},
        "repeated_nonces": faults["repeats"],
        "sensor_datagrams_refused_peer": later["toward_sensor"],
    }


class Steps:
    """Counts the server's instructions."""

    def __init__(self, source):
        app = sensor_app(source, M0)
        app.make("-j2", "all", "STEPS=1")
        (elf,) = (app.output / M0).glob("*.elf")
        self.ends = Cortex(elf), Cortex(elf)
        self.instructions = 0
        self.connected = False
        for cpu in self.ends:
            assert cpu.call("steps_start", SENSOR_KEY).result == 0

    def call(self, end, function, *arguments):
        outbox = self.ends[end].buffer(OUTBOX_SIZE)
        run = self.ends[end].call(function, outbox, *arguments)
        rest, datagrams = outbox.read(), []
        while length := rest[0]:
            datagrams.append(rest[1 : 1 + length])
            rest = rest[1 + length :]
        return run, datagrams

    def deliver(self, end, datagram):
        run, answers = self.call(end, "steps_receive", datagram, len(datagram))
        self.instructions += run.instructions if end == SERVER else 0
        self.connected = bool(run.result)
        return answers

    def shake_hands(self):
        under_way = deque((SERVER, each) for each in self.call(CLIENT, "steps_connect")[1])
        while not self.connected:
            end, datagram = under_way.popleft()
            under_way.extend((1 - end, each) for each in self.deliver(end, datagram))

    def hand_over(self):
        handover = Handover(SENSOR_KEY, peer=bytes(18))
        (answer,) = self.deliver(SERVER, handover.hello())
        challenge = answer[1:]
        assert self.deliver(SERVER, handover.install(challenge)) == [handover.answer(challenge)]
        assert self.connected


def instructions():
    figures = {}
    for source in BUILDS:
        steps = Steps(source)
        (steps.hand_over if source == "handover" else steps.shake_hands)()
        figures[f"{source}_instructions_m0"] = steps.instructions
    run, records = steps.call(SERVER, "steps_write", RECORD, len(RECORD))
    assert len(records) == 1
    ratio = figures["handover_instructions_m0"] / figures["equal_psk_instructions_m0"]
    return {
        **figures,
        "record_instructions_m0": run.instructions,
        "sensor_instructions_ratio_psk": round(ratio, 4),
    }


def sensor_app(source, board, **settings):
    return App("tests/bench/dtls/sensor", board, KEYS=source, **settings)


def sizes():
    apps = {source: sensor_app(source, M0) for source in BUILDS}
    # This board has no source of entropy, so only the firmware with the store works on it.
    apps["handover"] = sensor_app("handover", M0, USEMODULE=WHOLE_SENSOR)
    figures = {}
    for source, app in apps.items():
        figures[f"{source}_flash"], figures[f"{source}_ram"] = app.size()
    over_psk = figures["handover_flash"] - figures["equal_psk_flash"]
    return {**figures, "flash_over_psk_same_aes": over_psk}


def tally(source, frames):
    sent = [frame for frame in frames if frame.source == zep.eui64(SENSOR)]
    sent_bytes = sum(len(frame.data) for frame in sent)
    return {
        f"{source}_frames": len(frames),
        f"{source}_frame_bytes_sent": sent_bytes,
        f"{source}_frame_bytes_received": sum(len(frame.data) for frame in frames) - sent_bytes,
    }


def handshake_frames(folder, source):
    """Between two neighbours with link-local addresses, where headers compress best."""
    elf = sensor_app("ecc", "native64").build()
    suite = {"PSK": 1} if source == "psk" else {}
    with zep.Air(folder, lossless=True) as air:
        air.start(SENSOR, elf, env=suite, flash=False).expect("sensor ready")
        server = f"[{zep.address(SENSOR, 'fe80::')}]:{PORT}"
        air.start(RADIO_PEER, elf, env={**suite, "SERVER": server}, flash=False).expect(
            "connected", 20
        )
        time.sleep(CAPTURE_LAG)
    ends = {zep.eui64(SENSOR), zep.eui64(RADIO_PEER)}
    return tally(source, [each for each in air.frames() if {each.source, each.destination} == ends])


def handover_frames(folder, source):
    """From a host beyond the border router, whose whole address is in every datagram."""
    site = Site(folder, zep.address(SENSOR))
    elves = delegation_riot.ROUTER.build(), delegation_riot.SENSOR.build()
    with netns.Network() as network:
        host = network.host()
        zep.uplink(host)
        with zep.Air(folder, host=host, lossless=True) as air:
            net = delegation_riot.Network(air, *elves)
            net.provision(site)
            net.load(site)
            start = len(air.captured)
            peer = air.spawn(*site.openssl(site.alice))
            peer.expect("CONNECTION ESTABLISHED")
            peer.kill()
            time.sleep(CAPTURE_LAG)
    frames = net.frames_with_peer(start)
    assert all(frame.data[MAC_HEADER] < FRAGMENT for frame in frames), "fragments went uncounted"
    assert len({frame.data[MAC_HEADER:-2] for frame in frames}) == len(frames), "a frame was lost"
    return tally(source, frames)


def main():
    with tempfile.TemporaryDirectory() as folder:
        figures = simulated(Path(folder))
    if RIOTBASE:
        for source in SOURCES:
            with tempfile.TemporaryDirectory() as folder:
                measure = handover_frames if source == "handover" else handshake_frames
                figures |= measure(Path(folder), source)
        figures |= instructions() | sizes()
    report("dtls", figures)


if __name__ == "__main__":
    main()
