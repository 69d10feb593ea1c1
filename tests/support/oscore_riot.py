"""Native nodes with OSCORE: their shells, `torpor provision`, and a pair on the radio."""

import functools
import os
import pty
import re
import signal
import subprocess
import tty

from support import zep
from support.paths import TORPOR
from support.riot import App


def shell(node, line):
    """All that `oscore` or `edhoc` printed."""
    node.send(line)
    lines = [node.expect(".+")[0]]
    while not re.match(r"(> )*(ok|error: .*)$", lines[-1]):
        lines.append(node.expect(".+")[0])
    return "\n".join(lines)


def provision(program, *flags):
    """Starts a node on a terminal, and runs the command against it."""
    device, port = pty.openpty()
    tty.setraw(port)
    node = subprocess.Popen(program, stdin=device, stdout=device, start_new_session=True)
    try:
        subprocess.run([TORPOR, "provision", os.ttyname(port), *flags], check=True)
    finally:
        os.killpg(node.pid, signal.SIGKILL)
        node.wait()
        os.close(device)
        os.close(port)


@functools.cache
def firmware():
    return App("tests/riot/oscore", "native64").build()


class Nodes:
    """Two of tests/riot/oscore, with link-local addresses."""

    SERVER, CLIENT = 1, 2
    origin = f"coap://[{zep.address(SERVER, 'fe80::')}]"

    def __init__(self, air):
        self._air = air
        self._boot()

    def _boot(self):
        self.server, self.client = (
            self._air.start(n, firmware()) for n in (self.SERVER, self.CLIENT)
        )
        self.server.expect("ready")
        self.client.expect("ready")

    def stop(self):
        self.server.kill()
        self.client.kill()

    def reboot(self):
        self.stop()
        self._boot()

    def command(self, number):
        return [firmware(), f"--zep=[::1]:{self._air.port}", "--mtd", self._air.flash(number)]

    def get(self, path):
        self.client.send(f"get {self.origin}/{path}")
        return self.client.expect("got (.*)", timeout=120)[1]

    def acquaint(self, trust="credential"):
        def proof(node):
            if trust == "credential":
                return re.search(r"credential (\w+)", shell(node, "edhoc key"))[1]
            node.send("vouch")
            return node.expect(r"identity (\w+)")[1]

        for node, other, name, address in [
            (self.server, self.client, "client", "-"),
            (self.client, self.server, "server", self.origin.removeprefix("coap://")),
        ]:
            *parts, last = re.findall(".{2,64}", proof(other))
            for line in [*(f"part {part}" for part in parts), f"peer {name} {last} {address}"]:
                assert shell(node, f"edhoc {line}").endswith("ok")
