"""torpor-broker on loopback beside bare libsodium and libcoap's server, and simulated weeks."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from support import wire
from support.broker_load import PROGRAMS, UPDATES, Site, cost_of, resident_bytes
from support.figures import report
from support.paths import ROOT
from support.process import Group, eventually, free_port

ROUNDS = 5


def stock_server_cost(group, site):
    port = free_port()
    server = group.spawn("coap-server-notls", "-A", "127.0.0.1", "-p", port, "-v", 0)
    eventually(lambda: f"0100007F:{port:04X}" in Path("/proc/net/udp").read_text())
    return cost_of(
        server.popen.pid, wire.Client(port, "127.0.0.1"), site.updates(UPDATES, "example_data")
    )


def main():
    with Group() as group, tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        small, large = (Site(group, Path(folder) / str(size), size) for size in (1000, 10_000))
        rounds = [(*small.measure(UPDATES), *large.measure(UPDATES)) for _ in range(ROUNDS)]
        at_1000, _, at_10000, bare = map(statistics.median, zip(*rounds, strict=True))
        ratios = [verify / update for _, _, update, verify in rounds]
        # Each cost is taken in bare verifications, so that the core's speed cancels here too.
        growths = [(update / verify) / (less / then) for less, then, update, verify in rounds]
        figures = {
            "verify_rate_ratio": round(statistics.median(ratios), 3),
            "verify_rate_ratio_least": round(min(ratios), 3),
            "verify_rate_ratio_most": round(max(ratios), 3),
            "cost_growth_10x": round(statistics.median(growths), 3),
            "bytes_per_sensor": (resident_bytes(large.pid) - large.empty_bytes) // 10_000,
            "libsodium_verify_us": round(bare * 1e6, 1),
            "update_us_1000_sensors": round(at_1000 * 1e6, 1),
            "update_us_10000_sensors": round(at_10000 * 1e6, 1),
            "libcoap_server_us_1000_sensors": round(stock_server_cost(group, small) * 1e6, 1),
            "libcoap_server_us_10000_sensors": round(stock_server_cost(group, large) * 1e6, 1),
        }
    for line in subprocess.check_output(PROGRAMS / "week_bench", text=True).splitlines():
        name, value = line.split()
        figures[name] = int(value)
    report("broker", figures)


main()
