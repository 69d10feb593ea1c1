"""Throw-away PostgreSQL clusters from Debian's package. The `postgres` fixture shares one."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.process import PATIENCE, Process

PORT = 15432
# PostgreSQL refuses to run as root.
AS_ROOT = os.geteuid() == 0
UNPRIVILEGED = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
# The role `torpor` is an ordinary one that needs no password, and `guarded` needs this one.
PASSWORD = "only-for-this-test"
ACCESS = """
local all all trust
host all guarded all scram-sha-256
host all torpor all trust
"""
ROLES = f"""
CREATE ROLE torpor LOGIN;
CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}' IN ROLE torpor;
"""
# Flags for a broker whose test must not see a takeover, however long the machine stalls
PATIENT = ("--takeover", PATIENCE)

on_both_databases = pytest.mark.parametrize("broker", ["sqlite", "postgresql"], indirect=True)


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    return max(found, key=lambda path: float(path.parts[-3]))


def _room():
    """Deleting a cluster's thousands of files from a disk can take many seconds."""
    return "/dev/shm" if shutil.disk_usage("/dev/shm").free > 2**31 else "/tmp"


class Cluster:
    """A running server; use it in a `with` block. `settings` go into postgresql.conf.

    It listens on a loopback address of its own, so no two compete for a port, or else at `address`
    on `host`, a netns.Host. With `copy`, it is made by pg_basebackup with those flags.
    """

    def __init__(
        self, *, address=None, host=None, room=None, roles=ROLES, copy=(), password="", **settings
    ):
        self.port = 5432 if host else PORT
        octets = random.SystemRandom().sample(range(2, 255), 3)
        self.address = address or "127.{}.{}.{}".format(*octets)
        self._prefix = ["nsenter", f"--net=/run/netns/{host.name}"] if host else []
        self._numbers = itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="torpor-postgres-", dir=room or _room()))
        self.data = self.folder / "data"
        env = os.environ | {"HOME": str(self.folder), "PGPASSWORD": password}
        self._place = {"cwd": self.folder, "env": env}
        if AS_ROOT:
            shutil.chown(self.folder, "postgres")
        if copy:
            flags = ["-D", self.data, "--no-sync", "--checkpoint=fast"]
            self._run("pg_basebackup", *copy, *flags)
        else:
            self._run(
                "initdb",
                "-D",
                self.data,
                "-NU",
                "postgres",
                "-E",
                "UTF8",
                "--locale=C",
                "--auth=trust",
            )
            (self.data / "pg_hba.conf").write_text(ACCESS)
        settings = {
            "listen_addresses": self.address,
            "port": self.port,
            "unix_socket_directories": self.folder,
            "dynamic_shared_memory_type": "mmap",
            "shared_buffers": "16MB",
            "fsync": "off",
        } | settings
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{key} = '{value}'\n" for key, value in settings.items())
        self.start()
        if not copy:
            self.sql("SET synchronous_commit = local;" + roles)

    def _command(self, name, *args):
        return [*self._prefix, *(UNPRIVILEGED if AS_ROOT else []), program(name), *args]

    def _run(self, name, *args):
        command = self._command(name, *args)
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, timeout=PATIENCE, **self._place
        )

    def start(self):
        self.process = Process(self._command("postgres", "-D", self.data), **self._place)
        self.process.expect("ready to accept (read.only )?connections")

    def stop(self):
        """Ends it as a crash would: at once, and without a checkpoint."""
        self.process.signal(signal.SIGQUIT)
        self.process.wait()

    def sql(self, statements, url="/postgres"):
        """What the superuser's statements print, in the database of `url`; `|` parts columns."""
        database = url.rpartition("/")[2].partition("?")[0]
        where = ["-h", self.folder, "-p", str(self.port), "-U", "postgres", "-d", database]
        command = [program("psql"), *where, "-XAtq", "-v", "ON_ERROR_STOP=1"]
        return subprocess.check_output(
            command, input=statements, text=True, timeout=PATIENCE
        ).strip()

    @property
    def authority(self):
        return (
            f"[{self.address}]:{self.port}"
            if ":" in self.address
            else f"{self.address}:{self.port}"
        )

    def database(self):
        """The URL of a new, empty database that the role `torpor` owns."""
        name = f"test{next(self._numbers)}"
        self.sql(f"SET synchronous_commit = local; CREATE DATABASE {name} OWNER torpor")
        return f"postgresql://torpor@{self.authority}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
