"""The real broker and sensor programs, for tests, benchmarks and the demo."""

import json
import subprocess

from support.paths import program
from support.process import PATIENCE, SANITIZER_REPORT, free_port
from support.wire import Client


def run(name, *args, check=0, **options):
    """Runs a program to its end; `check` is the exit status that it must have, or None."""
    result = subprocess.run(
        [program(name), *map(str, args)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=options.pop("timeout", 2 * PATIENCE),
        **options,
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert check is None or result.returncode == check, result.stdout + result.stderr
    return result


class Broker:
    """A running torpor-broker on loopback. `spawn` is the fixture, or a Group's method."""

    def __init__(self, spawn, state, *flags, executable=None, port=None, **popen):
        self._spawn = spawn
        self._popen = popen
        self.executable = executable or program("torpor-broker")
        self.state = state
        self.flags = flags
        self.port = port or free_port()
        self.uri = f"coap://[::1]:{self.port}"
        self.start()

    def start(self):
        arguments = ["--state", self.state, "--port", self.port, *self.flags]
        self.process = self._spawn(self.executable, *arguments, **self._popen)
        self.identity = self.process.expect(r"broker (\w{32}) listening")[1]

    def crash(self):
        """Kills it with SIGKILL and starts it again."""
        self.process.kill()
        self.start()

    def client(self):
        return Client(self.port)


class Standby(Broker):
    """A further broker on the database of one that is active."""

    def start(self):
        arguments = ["--state", self.state, "--port", self.port, *self.flags]
        self.process = self._spawn(self.executable, *arguments, **self._popen)
        self.process.expect("standing by")


class Sensor:
    """The state folder of a torpor-sensor."""

    def __init__(self, state, *flags):
        self.state = state
        self.flags = flags

    def run(self, *args, **options):
        return run("torpor-sensor", "--state", self.state, *self.flags, *args, **options)

    @property
    def identity(self):
        return self.run("--print-identity").stdout.strip()

    @property
    def jwk(self):
        return json.loads(self.run("--print-key").stdout)

    def publish(self, broker, *lines, flags=(), check=0):
        """Publishes `name value [unit]` lines, each confirmed, and ends."""
        arguments = ["--broker", broker.uri, "--stdin", "--confirm-every", 1, *flags]
        return self.run(*arguments, input="".join(f"{line}\n" for line in lines), check=check)

    def start(self, spawn, broker, *flags):
        """A running sensor that publishes the lines sent to it."""
        arguments = ["--state", self.state, "--broker", broker.uri, "--stdin", *self.flags, *flags]
        return spawn(program("torpor-sensor"), *arguments)
