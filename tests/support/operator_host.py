"""An operator's Linux host with torpor-broker and a controller's key, in a namespace of its own."""

import subprocess

from support import zep
from support.paths import TORPOR, program


class Operator:
    """`spawn` starts programs on `host`, which has the address zep.HOST."""

    def __init__(self, host, spawn, folder):
        self.host, self._spawn, self.folder = host, spawn, folder
        self.uri = f"coap://[{zep.HOST}]"
        self.key = folder / "controller.pem"

    def start_broker(self, identity):
        (self.folder / "allow").write_text(identity + "\n")
        options = ["--state", self.folder / "state", "--allow", self.folder / "allow"]
        self.broker = self._spawn(program("torpor-broker"), "--listen", zep.HOST, *options)

    def make_controller(self, algorithm):
        """The public key, as the provisioning shell takes it."""
        return self.host.run(TORPOR, "controller", "--key", self.key, "--alg", algorithm).strip()

    def torpor(self, command, *args):
        """The exit code, and all that the command has printed."""
        line = [*self.host.prefix, TORPOR, command, self.uri, *args, "--pins", self.folder / "pins"]
        result = subprocess.run(list(map(str, line)), capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    def send(self, identity, *order):
        return self.torpor("send", identity, *order, "--key", self.key)
