"""Native RIOT on emulated 802.15.4, with a Linux host behind the border router.

node 4 -- relay 3 -- router 1 -- host
            node 2 --/
"""

from support import zep
from support.ipsec import HOST, counts
from support.ipsec_site import Tap, commands
from support.process import eventually
from support.riot import App

LINKS = [(1, 2), (1, 3), (3, 4)]


def firmware():
    """The router's, the relay's and a node's."""
    router = App(
        "apps/border_router",
        "native64",
        BROKER="host",
        USEMODULE="torpor_sixlowpan_sec_router",
        **zep.STATIC_UPLINK,
    )
    return (
        router.build(),
        App("apps/relay", "native64").build(),
        App("tests/riot/ipsec", "native64").build(),
    )


class Mesh:
    """Needs lossless air."""

    def __init__(self, air, programs):
        self.air, self.host, self.programs = air, air.host, programs
        zep.uplink(self.host)
        self.host.run("sh", "-c", "echo 0 > /proc/sys/net/ipv6/auto_flowlabels")
        self.router = air.start(1, programs[0], "tap0", flash=False)

    def _join(self, process, ping=True):
        def reaches_host():
            process.send(f"ping -c 1 -W 500 {HOST}")
            return process.expect(r"(\d) packets received|error|can't")[1] == "1"

        if ping:
            eventually(reaches_host)
        return process

    def relay(self):
        return self._join(self.air.start(3, self.programs[1], flash=False))

    def node(self, number, ping=True, program=None):
        """A node, which with `ping` has reached the host. Its `run` gives a command's output."""
        process = self.air.start(number, program or self.programs[2])
        process.run = commands(process)
        process.run("ipsec rule 5 bypass icmp")
        return self._join(process, ping)

    def say(self, node, source, size):
        """Has a node send to the host, and returns the packet that arrives."""
        wire = Tap(self.host, "tap0")
        node.run(f"say {HOST} x {size}")
        return wire.next(source, 17, 50, 51)

    def counts(self):
        start = len(self.router.lines)
        self.router.send("6sec")
        self.router.expect("no memory")
        return counts("\n".join(line.removeprefix("> ") for line in self.router.lines[start:]))
