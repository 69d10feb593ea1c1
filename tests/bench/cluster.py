"""torpor-broker on PostgreSQL: takeovers under load, and what a reading costs."""

import concurrent.futures
import os
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.broker_load import CORE, UPDATES, Site, cpu_seconds, resident_bytes
from support.figures import report
from support.paths import ROOT
from support.postgres import Cluster
from support.process import Group, eventually
from support.takeover import FAULTS, Member, Trial
from support.wire import Client, code

SITES = 6
TAKEOVERS_A_SITE = 17
SENSORS = 10_000
ROUNDS = 5
CONFIRMED = 2000
DEPTH = 50
# Debian's settings, on a disk
SERVER = {"room": "/var/tmp", "fsync": "on", "shared_buffers": "128MB"}


def optimised(name):
    return ROOT / "build/bin" / name


def takeovers(cluster, url, number):
    with tempfile.TemporaryDirectory() as folder, Group() as group:
        flags = ["--site", f"site{number}"]
        trial = Trial(group.spawn, cluster, url, folder, *flags, programs=optimised, seed=number)
        for turn in range(TAKEOVERS_A_SITE):
            trial.take_over(FAULTS[(number + turn) % len(FAULTS)])
        counts = {
            "readings_acknowledged": len(trial.acknowledged),
            "replays_sent": trial.replays,
            "commands": trial.commands,
        }
        return trial.seconds, trial.finish() | counts


def takeover_figures(cluster):
    url = cluster.database()
    with concurrent.futures.ThreadPoolExecutor(SITES) as pool:
        results = list(pool.map(lambda number: takeovers(cluster, url, number), range(SITES)))
    seconds = {fault: [s for times, _ in results for s in times[fault]] for fault in FAULTS}
    counts = Counter()
    for _, found in results:
        counts.update(found)
    figures = {"takeovers": sum(map(len, seconds.values())), **counts}
    figures["takeover_seconds"] = round(max(map(max, seconds.values())), 2)
    for fault, times in seconds.items():
        figures[f"{fault}_takeovers"] = len(times)
        figures[f"{fault}_seconds_median"] = round(statistics.median(times), 2)
        figures[f"{fault}_seconds_most"] = round(max(times), 2)
    return figures


def family(cluster):
    pid = cluster.process.popen.pid
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def server_seconds(cluster):
    """Of all the server's processes, with those that have ended, such as autovacuum's workers."""
    server, *children = family(cluster)
    ended = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[13:15]
    try:
        return sum(map(cpu_seconds, [server, *children])) + sum(map(int, ended)) / os.sysconf(
            "SC_CLK_TCK"
        )
    except (FileNotFoundError, ProcessLookupError):
        return server_seconds(cluster)


def one_round(cluster, url, site):
    """The vacuum and the checkpoint that the updates make necessary are paid for at once."""
    before, log_before = server_seconds(cluster), cluster.sql("SELECT pg_current_wal_lsn()")
    broker, bare = site.measure(UPDATES)
    others = set(family(cluster))
    cluster.sql("VACUUM ANALYZE torpor_broker.log; CHECKPOINT", url)
    eventually(lambda: set(family(cluster)) <= others)
    server = (server_seconds(cluster) - before) / UPDATES
    written = int(cluster.sql(f"SELECT pg_current_wal_lsn() - '{log_before}'"))
    return bare / (broker + server), broker, server, bare, written / UPDATES


def confirmed(cluster, site):
    """CPU and elapsed seconds for a reading that is answered, and so committed by itself."""
    updates = [(sensor, sensor.compact("21.50")) for sensor in site.sensors[:CONFIRMED]]
    before, started = cpu_seconds(site.pid) + server_seconds(cluster), time.monotonic()
    for sensor, update in updates:
        assert code(sensor.put(update)) == "2.04"
    elapsed = time.monotonic() - started
    return (
        cpu_seconds(site.pid) + server_seconds(cluster) - before
    ) / CONFIRMED, elapsed / CONFIRMED


def large_takeover(group, cluster, url, site):
    """With a longer history, made in SQL from copies of each topic's last row."""
    cluster.sql(
        f"""SET search_path = torpor_broker;
        INSERT INTO log SELECT site, topic, sequence - n * 1000000000::bigint, ordinal - 1 - n,
            0, 0, 0, 0, latest, object
        FROM generate_series({DEPTH - 2}, 1, -1) n,
            (SELECT DISTINCT ON (topic) * FROM log ORDER BY topic, ordinal DESC) newest;
        VACUUM ANALYZE log""",
        url,
    )
    size = "SELECT pg_total_relation_size('torpor_broker.log') / count(*) FROM torpor_broker.log"
    row_bytes = int(cluster.sql(size, url))
    flags = ["--listen", "127.0.0.1"]
    standby = Member(group.spawn, url, *flags, executable=optimised("torpor-broker")).standing_by()
    sensor = site.sensors[0]
    sensor.client, update = Client(standby.port, "127.0.0.1"), sensor.compact("1")
    started = time.monotonic()
    site.broker.process.kill()
    eventually(lambda: code(sensor.put(update)) == "2.04")
    return time.monotonic() - started, row_bytes


def cost_figures(cluster):
    url = cluster.database()
    for pid in family(cluster):
        os.sched_setaffinity(pid, CORE)
    with Group() as group:
        site = Site(group, url, SENSORS)
        rounds = [one_round(cluster, url, site) for _ in range(ROUNDS)]
        ratio, broker, server, bare, written = map(statistics.median, zip(*rounds, strict=True))
        memory = (resident_bytes(site.pid) - site.empty_bytes) // SENSORS
        confirmed_cpu, confirmed_elapsed = confirmed(cluster, site)
        seconds, row_bytes = large_takeover(group, cluster, url, site)
    return {
        "verify_rate_ratio": round(ratio, 3),
        "verify_rate_ratio_least": round(min(rounds)[0], 3),
        "verify_rate_ratio_most": round(max(rounds)[0], 3),
        "libsodium_verify_us": round(bare * 1e6, 1),
        "broker_us": round(broker * 1e6, 1),
        "postgresql_us": round(server * 1e6, 1),
        "confirmed_us": round(confirmed_cpu * 1e6),
        "confirmed_elapsed_us": round(confirmed_elapsed * 1e6),
        "wal_bytes_per_reading": round(written),
        "disk_bytes_per_reading": row_bytes,
        "bytes_per_sensor": memory,
        "takeover_seconds_10000_sensors": round(seconds, 2),
    }


def main():
    with Cluster(**SERVER) as cluster:
        report("cluster", takeover_figures(cluster) | cost_figures(cluster))


if __name__ == "__main__":
    main()
