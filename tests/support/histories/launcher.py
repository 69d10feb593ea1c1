"""Runs `torpor` commands in forks of one process, which saves starting Python for each.

They run on the test's clock, and pause less between polls. Nothing else about them is changed.
"""

import importlib
import json
import os
import signal
import sys
import time

from support.histories.clock import Clock
from torpor.cli import main
from torpor.site import roster
from torpor.subscriber import feed

HASTE = [
    (feed, "POLL_SECONDS", 0.15),
    (feed, "RETRY_SECONDS", (0.05, 0.1)),
    (roster, "CHECK_SECONDS", 0.05),
]


def start(output, args):
    if pid := os.fork():
        return pid
    for descriptor, ending in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(output + ending, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    code = 1
    try:
        main(args)
    except SystemExit as end:
        code = end.code
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(code)


def stop(pid):
    os.kill(pid, signal.SIGTERM)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def serve_requests():
    time.time = Clock(sys.argv[1]).time
    for module, name, value in HASTE:
        setattr(module, name, value)
    for command in ("watch", "serve", "bridge"):
        importlib.import_module(f"torpor.commands.{command}")
    for line in sys.stdin:
        action, *args = json.loads(line)
        print("answer", {"start": start, "stop": stop}[action](*args), flush=True)


if __name__ == "__main__":
    serve_requests()
