"""The set-up of doc/failover.md in namespaces, made from the page's own text."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess

from support.paths import ROOT, program
from support.postgres import Cluster
from support.remote import OrdinaryClient, inside

A, B, SHARED, VISITOR = (f"2001:db8::{last}" for last in ("a", "b", "1", "c"))
PASSWORD = "only-for-this-test"


def block(sign):
    """The page's one code block that has `sign` in it."""
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "doc/failover.md").read_text(), re.DOTALL)
    (found,) = (text for text in blocks if sign in text)
    return found


class TwoMachines(contextlib.ExitStack):
    """The machines A and B and a visitor, on one switch. Use it in a `with` block."""

    def __init__(self, network, spawn, folder):
        super().__init__()
        self._spawn, self.folder = spawn, folder
        self._switch = network.host()
        self._switch.ip("link add switch up type bridge mcast_snooping 0")
        self.hosts = {address: network.host() for address in (A, B, VISITOR)}
        for address, host in self.hosts.items():
            port = f"port-{address[-1]}"
            self._switch.ip(
                f"link add {port} up master switch type veth peer eth0 netns {host.name}"
            )
            host.ip(f"address add {address}/64 dev eth0")
            host.ip("link set eth0 up")
        self.databases = {}

    def start_databases(self):
        primary = self._database(A, roles=block("CREATE ROLE"))
        for role in ("torpor", "replicator"):
            primary.sql(f"ALTER ROLE {role} PASSWORD '{PASSWORD}'")
        # Debian gives each cluster such a certificate.
        key, certificate = primary.data / "server.key", primary.data / "server.crt"
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        subprocess.run(
            [*new.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        for path in (key, certificate):
            shutil.chown(path, "postgres")
        (primary.data / "pg_hba.conf").write_text("local all all trust\n" + block("hostssl"))
        with (primary.data / "postgresql.conf").open("a") as file:
            file.write("ssl = on\n" + block("listen_addresses"))
        primary.stop()
        primary.start()

        _, *flags, _, _ = shlex.split(block("pg_basebackup"))
        self._database(B, copy=flags, password=PASSWORD, listen_addresses="*", fsync="on")

    def _database(self, address, **options):
        cluster = Cluster(address=address, host=self.hosts[address], **options)
        self.databases[address] = self.enter_context(cluster)
        return cluster

    def home(self, address):
        """What stands for that machine's folders in /var/lib"""
        return self.folder / address[-1]

    def start_broker(self, address, *more):
        home = self.home(address)
        home.mkdir(exist_ok=True)
        words = shlex.split(re.sub("/var/lib/torpor(-site)?", str(home), block("BROKER_OPTIONS")))
        settings = dict(word.split("=", 1) for word in words)
        (home / "pgpass").write_text(f"*:*:torpor:torpor:{PASSWORD}\n")
        (home / "pgpass").chmod(0o600)
        # The unit's own flags come first.
        flags = ["--state", "/nonexistent", *settings["BROKER_OPTIONS"].split(), *more]
        command = [*self.hosts[address].prefix, program("torpor-broker"), *flags]
        return self._spawn(*command, env=os.environ | settings)

    def visit(self, *command, **popen):
        return self._spawn(*self.hosts[VISITOR].prefix, *command, **popen)

    def client(self, address, on=VISITOR):
        return inside(self.hosts[on], lambda: OrdinaryClient(5683, address))

    def unplug(self, address):
        self._switch.ip(f"link set port-{address[-1]} nomaster")

    def move_address(self, address):
        """Does what keepalived would, which also tells the neighbours."""
        self.hosts[address].ip(f"address add {SHARED}/64 dev eth0 preferred_lft 0")
        self.hosts[VISITOR].ip("neighbour flush dev eth0")
