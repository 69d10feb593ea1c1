"""A site under Renode: a firefly border router, on a serial line to the operator's Linux host."""

import contextlib
import json
import os
import socket
from dataclasses import dataclass

from support import netns, zep
from support.operator_host import Operator
from support.paths import TORPOR, program
from support.process import Group, eventually
from support.renode import Board, Renode
from support.riot import App

ROUTER_ADDRESS = "2001:db8:1::1"
# Renode's clock runs slower than the host's on a busy machine.
SECONDS = 600


@dataclass
class Site:
    renode: Renode
    router: Board
    operator: Operator
    spawn: object
    link: object

    def shell(self, line):
        """Gives the router a command, and waits for its `ok`."""
        with socket.socket(socket.AF_UNIX) as console:
            console.settimeout(SECONDS)
            console.connect(str(self.renode.folder / "console"))
            # The tail of a packet that the host sent while the router booted can land in the shell.
            console.sendall(f"\n{line}\n".encode())
            answers = (said.strip("> \r\n") for said in console.makefile(errors="replace"))
            assert next(said for said in answers if said.startswith(("ok", "error"))) == "ok"

    def open_routers_broker(self):
        self.shell(f"broker seed {os.urandom(32).hex()}")
        self.operator.uri = f"coap://[{ROUTER_ADDRESS}]"

    def deploy(self, name):
        """Flashes a blank board, provisions it, and lets the router's broker admit it."""
        board = self.renode.add(name, name)
        board.flash(sensor_firmware(name))
        self.shell("broker open 900 1")
        return board, self.provision(board)

    def provision(self, board, *flags):
        """The identity that `torpor provision` prints."""
        flags = [*flags, "--baud", 115200, "--timeout", SECONDS]
        return self.operator.host.run(TORPOR, "provision", board.port, *flags).split()[-1]

    def watch(self):
        flags = ["--json", "--pins", self.renode.folder / "watch.pins"]
        return self.spawn(TORPOR, "watch", self.operator.uri, *flags)


def sensor_firmware(board):
    """Renode's nRF52840 watchdog does not pause in sleep, so the interval stays below its 8 s."""
    return App("apps/sleepy_sensor", board, INTERVAL=5)


def next_reading(watcher):
    return json.loads(watcher.expect(r'^\{.*"counter".*', SECONDS)[0])


def publishes(folder, name):
    """Whether the board's sensor, once provisioned, has a reading verified by `torpor watch`."""
    sensor_firmware(name).build()
    with running(folder) as site:
        site.open_routers_broker()
        _, identity = site.deploy(name)
        reading = next_reading(site.watch())
        return (reading["identity"], reading["status"]) == (identity, "verified")


@contextlib.contextmanager
def running(folder):
    firmware = App("apps/border_router", "firefly", UPLINK="slip", **zep.STATIC_UPLINK)
    firmware.build()
    with netns.Network() as network, Renode(folder) as renode, Group() as group:
        host = network.host()

        def spawn(*args):
            return group.spawn(*host.prefix, *args)

        router = renode.add("router", "firefly")
        eventually(router.port.exists)
        flags = ["--device", router.port, "--tun", "mesh", "--console", folder / "console"]
        link = spawn(program("torpor-gateway"), "serial", *flags)
        link.expect("linking")
        host.ip("link set mesh up")
        host.ip("address add fe80::1/64 dev mesh")
        host.ip(f"address add {zep.HOST}/64 dev mesh")
        host.ip(f"route add {zep.PREFIX}/64 dev mesh")
        router.flash(firmware)
        link.expect("border router: up", SECONDS)
        yield Site(renode, router, Operator(host, spawn, folder), spawn, link)
