"""Collects the C test cases, and accounts for the RIOT tests when RIOTBASE is not set."""

import functools
import os
import subprocess

import pytest

from support import board_report, netns, process, remote, riot
from support.paths import ROOT, built
from support.postgres import Cluster
from support.pubsub import Broker

NO_RIOT = "RIOTBASE is not set"

# A site that is installed on this machine must not reach into the tests.
os.environ["TORPOR_CONFIG"] = os.devnull


class CaseFailed(Exception):
    pass


class CCase(pytest.Item):
    def runtest(self):
        result = subprocess.run([built(self.path), self.name], capture_output=True, text=True)
        if result.returncode != 0:
            raise CaseFailed(result.stdout + result.stderr)

    def repr_failure(self, excinfo):
        if excinfo.errisinstance(CaseFailed):
            return str(excinfo.value)
        return super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, 0, self.name


class CFile(pytest.File):
    def collect(self):
        for name in subprocess.check_output([built(self.path), "--list"], text=True).split():
            yield CCase.from_parent(self, name=name)


def pytest_collect_file(file_path, parent):
    if file_path.match("tests/core/*/test_*.c"):
        return CFile.from_parent(parent, path=file_path)
    return None


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ROOT / "tests/riot"):
            item.add_marker(pytest.mark.riot)
            item.add_marker(pytest.mark.timeout(900))
            item.add_marker(pytest.mark.skipif(not riot.RIOTBASE, reason=NO_RIOT))


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    for reason in sorted({report.longrepr[2] for report in skipped}):
        terminalreporter.section(reason)
        names = {report.nodeid.split("[")[0] for report in skipped if report.longrepr[2] == reason}
        terminalreporter.line("\n".join(sorted(names)))
    if riot.HARDWARE and riot.RIOTBASE:
        terminalreporter.section("report to send back")
        terminalreporter.line("\n".join(board_report.lines(terminalreporter.stats)))


@pytest.fixture
def spawn():
    """Starts programs that end with the test; a sanitizer's report fails it."""
    with process.Group() as group:
        yield group.spawn


@pytest.fixture
def network():
    """Makes network namespaces that end with the test."""
    if not netns.available():
        pytest.skip("network namespaces need root")
    with netns.Network() as made:
        yield made


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL cluster that tests share. One that stops the server makes its own Cluster."""
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def database_url(postgres):
    """An empty PostgreSQL database."""
    return postgres.database()


@pytest.fixture
def far(network):
    """Two hosts, `far.server` and `far.client`, that are 100 ms apart and lose some packets."""
    with remote.Path(network.host(), network.host()) as path:
        yield path


@pytest.fixture(params=["loopback", "far"])
def start_broker(request, spawn, tmp_path):
    """Runs a test twice: beside the broker that it starts, and at the other end of `far`."""
    if request.param == "loopback":
        yield functools.partial(Broker, spawn, tmp_path / "broker")
        return
    path = request.getfixturevalue("far")
    with remote.living_on(path.client):
        yield functools.partial(remote.DistantBroker, path, spawn, tmp_path / "broker")
