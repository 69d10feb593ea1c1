"""Background programs whose output a test can wait for."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import threading
import time

PATIENCE = 60
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")


class Process:
    """A program in its own process group, with stdout and stderr gathered in `lines`."""

    def __init__(self, args, **popen):
        self.popen = subprocess.Popen(
            [str(arg) for arg in args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
            **popen,
        )
        self.lines = []
        self._seen = 0
        self._ended = False
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.popen.stdout:
            with self._changed:
                self.lines.append(line.rstrip("\n"))
                self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    @property
    def output(self):
        return "\n".join(self.lines)

    def expect(self, pattern, timeout=PATIENCE):
        """The match in the next line that has one."""
        deadline = time.monotonic() + timeout
        with self._changed:
            while True:
                while self._seen < len(self.lines):
                    self._seen += 1
                    if match := re.search(pattern, self.lines[self._seen - 1]):
                        return match
                if self._ended or not self._changed.wait(deadline - time.monotonic()):
                    tail = "\n".join(self.lines[-60:])
                    raise AssertionError(f"{self.popen.args[0]} never said {pattern!r}:\n{tail}")

    def send(self, line):
        self.popen.stdin.write(line + "\n")
        self.popen.stdin.flush()

    def wait(self, timeout=PATIENCE):
        code = self.popen.wait(timeout)
        self._reader.join(timeout)
        return code

    def stop(self, how=signal.SIGTERM):
        """Signals the whole group, since native RIOT forks."""
        self.signal(how)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(10)
        # Native RIOT's child ignores all gentler signals.
        self.signal(signal.SIGKILL)
        return self.wait(10)

    def signal(self, how):
        if not self._ended or self.popen.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, how)

    def kill(self):
        return self.stop(signal.SIGKILL)


class Group:
    """Stops every process it started when its `with` block ends."""

    def __init__(self):
        self._processes = []

    def spawn(self, *args, **popen):
        self._processes.append(Process(args, **popen))
        return self._processes[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.stop()
        for process in self._processes:
            assert not SANITIZER_REPORT.search(process.output), process.output


def free_port():
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
        probe.bind(("::1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout=PATIENCE):
    """The first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result
