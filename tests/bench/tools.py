"""What the `torpor` command costs on a large site, and whether its outputs stay true.

Seconds are CPU time, which other work on the machine disturbs least. Names of parts as arguments
run only those.
"""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from support.figures import report
from support.histories.machine import run_histories
from support.histories.programs import MEMORY, Lab
from support.mock_broker import Signer
from support.paths import ROOT, TORPOR
from support.process import Group
from support.pubsub import Broker
from support.wire import WireSensor
from torpor.archive.database import open_archive
from torpor.archive.recorder import Recorder
from torpor.client.address import Topic
from torpor.signed import envelope
from torpor.signed.keys import PublicKey
from torpor.signed.lineage import Lineage
from torpor.signed.readings import read_content
from torpor.subscriber.events import Original, Trust
from torpor.subscriber.pins import Sensor
from torpor.text import timestamp

SMALL, LARGE = 1000, 10_000
UNLIMITED_RATE = 1_000_000
HISTORIES, HISTORIES_PER_SEED, WORKERS = 500, 20, 8
ARCHIVED_SENSORS, ARCHIVED_ROUNDS, FIRST_ROUND, ROUND_SECONDS = 100, 2000, 1_700_000_000, 600


@contextlib.contextmanager
def site(*flags):
    with tempfile.TemporaryDirectory(dir=MEMORY) as folder, Group() as group:
        executable = ROOT / "build/bin/torpor-broker"
        yield Broker(
            group.spawn, Path(folder), "--rate", UNLIMITED_RATE, *flags, executable=executable
        )


def measure(lines, *args):
    """CPU seconds and peak MiB of a run that must verify `lines` lines."""
    # A child of this large process would inherit its peak, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, TORPOR, *map(str, args)]
        output = subprocess.check_output(command, text=True)
        user, system, kibibytes = map(float, usage.read().split())
    assert sum("verified" in line for line in output.splitlines()) == lines
    return user + system, kibibytes / 1024


def verification_seconds(rounds=5000):
    """One Ed25519 signature of a reading, by `cryptography` with the key already loaded."""
    signer = Signer()
    signed, key = envelope.parse(signer.reading(1)), signer.key.private.public_key()
    began = time.process_time()
    for _ in range(rounds):
        key.verify(signed.signature, signed.message)
    return (time.process_time() - began) / rounds


def many_sensors():
    figures, sensors = {}, []
    with site() as broker:
        client = broker.client()
        for size in (SMALL, LARGE):
            while len(sensors) < size:
                sensors.append(WireSensor(client, interval=3600).register())
                sensors[-1].publish("20.5")
            for name, flags in (("watch", ["--count", size]), ("list", [])):
                command = [name, broker.uri, "--pins", broker.state / f"{name}{size}.pins", *flags]
                seconds, mib = measure(size, *command)
                figures |= {f"{name}_{size}_cpu_s": seconds, f"{name}_{size}_mib": mib}
        bare = verification_seconds()
        pinned, _ = measure(LARGE, *command)
        for sensor in sensors:
            sensor.publish("21.5")
        with_news, _ = measure(LARGE, *command)
        bare = (bare + verification_seconds()) / 2
    return figures | {
        "verification_us": bare * 1e6,
        "list_cpu_per_sensor": pinned / LARGE / bare,
        "list_cpu_per_sensor_with_news": with_news / LARGE / bare,
    }


def topic_history():
    """The broker's and the reader's time together, with no verifying to dilute the broker's."""
    seconds = {}
    with site("--history", LARGE) as broker:
        client = broker.client()
        sensors = {size: WireSensor(client).register() for size in (SMALL, LARGE)}
        for size, sensor in sensors.items():
            for _ in range(size):
                sensor.publish("20.5")

        def spent():
            schedstat = Path(f"/proc/{broker.process.popen.pid}/schedstat").read_text()
            return time.process_time() + int(schedstat.split()[0]) / 1e9

        for size, sensor in sensors.items():
            began, rounds = spent(), 3 * LARGE // size
            for _ in range(rounds):
                assert len(client.log(f"/ps/log/{sensor.hex}/temp")) == size
            seconds[size] = (spent() - began) / rounds
    return {
        "topic_history_10000_cpu_s": seconds[LARGE],
        "topic_history_growth_10x": seconds[LARGE] / seconds[SMALL],
    }


def fill_archive(path):
    signers = [Signer(seed) for seed in range(ARCHIVED_SENSORS)]
    with open_archive(path) as db:
        recorder = Recorder(db)
        pins = recorder.pins("")
        for signer in signers:
            lineage = Lineage(signer.identity, PublicKey.from_cose(signer.key.cose))
            pins.sensors[signer.identity] = Sensor(lineage)
            pins.touch(signer.identity)
        for number in range(ARCHIVED_ROUNDS):
            now = FIRST_ROUND + number * ROUND_SECONDS
            for signer in signers:
                data, topic = signer.reading(number + 1, time=now), Topic(signer.identity, "temp")
                content = read_content(envelope.parse(data))
                recorder.original(Original(topic, content, data, Trust.GIVEN, now))
        pins.save()


def export():
    rows = ARCHIVED_SENSORS * ARCHIVED_ROUNDS
    since = FIRST_ROUND + ARCHIVED_ROUNDS // 2 * ROUND_SECONDS
    until = since + ARCHIVED_ROUNDS // 100 * ROUND_SECONDS
    with tempfile.TemporaryDirectory() as folder:
        command = ["archive", "export", Path(folder) / "site.db"]
        fill_archive(command[-1])
        whole, _ = measure(rows, *command)
        part, _ = measure(
            rows // 100, *command, "--since", timestamp(since), "--until", timestamp(until)
        )
    return {"export_cpu_s": whole, "export_slice_ratio": part / whole}


def histories_of(seed):
    with Lab() as lab:
        return run_histories(lab, HISTORIES_PER_SEED, seed)


def histories():
    """Several run at once, since each mostly waits. Only different ones count."""
    played, failed, seeds = set(), [], itertools.count(1)
    with ProcessPoolExecutor(WORKERS) as pool:
        while len(played) < HISTORIES and not failed:
            for outcomes in pool.map(histories_of, itertools.islice(seeds, WORKERS)):
                played.update(tuple(outcome.steps) for outcome in outcomes)
                failed += [outcome for outcome in outcomes if outcome.mismatch]
            print(f"{len(played)} histories, {len(failed)} mismatches", flush=True)
    print(*failed, sep="\n\n")
    return {"histories": len(played), "history_mismatches": len(failed)}


def main():
    parts = {part.__name__: part for part in (many_sensors, topic_history, export, histories)}
    figures = {}
    for name in sys.argv[1:] or parts:
        figures |= {key: round(value, 3) for key, value in parts[name]().items()}
    report("tools", figures)


if __name__ == "__main__":
    main()
