"""What differs between SQLite and PostgreSQL, and moving and copying what they hold."""

import contextlib
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from support.mock_broker import MockBroker, Signer
from support.paths import ROOT, TORPOR, program
from support.postgres import PASSWORD, Cluster
from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor
from system.archive.helpers import NEW_YEAR, enroll, export, record, values, verify
from torpor.archive.location import parse_location
from torpor.archive.migrate import copy_archive
from torpor.errors import Refused
from torpor.subscriber.sites import Sites


def shown(url):
    """The values in the view, as another program sees them."""
    with contextlib.suppress(psycopg.errors.UndefinedTable), psycopg.connect(url) as connection:
        rows = connection.execute("SELECT number FROM torpor_archive.readings ORDER BY 1")
        return [number for (number,) in rows]


def start_recorder(spawn, uri, url, name):
    return spawn(TORPOR, "archive", "record", uri, url, "--name", name)


@pytest.fixture
def broker_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{program('torpor-broker').parent}:{os.environ['PATH']}")


def test_a_commit_that_was_cut_off_is_undone(daily, torpor):
    script = """
import os, sqlite3
db = sqlite3.connect("site.db")
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE objects SET object = zeroblob(100000)")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert Path("site.db-journal").exists()
    assert verify(torpor) == "5 readings of 1 sensor verified, 0 gaps\n"


def test_recorders_share_an_archive_through_a_crash_of_its_server(mock, spawn, torpor):
    one, other = Signer(1), Signer(2)

    def publish(counters):
        for counter in counters:
            mock.publish(one, one.reading(counter, str(counter)))
            north.publish(other, other.reading(counter, str(100 + counter)))
        return [*range(1, counters.stop), *range(101, 100 + counters.stop)]

    with Cluster() as cluster, MockBroker() as north:
        url, sent = cluster.database(), publish(range(1, 11))
        places = {"a": mock.uri, "b": mock.uri, "c": north.uri}
        recorders = [start_recorder(spawn, uri, url, name) for name, uri in places.items()]
        eventually(lambda: shown(url) == sent)
        cluster.stop()
        sent = publish(range(11, 21))
        for recorder in recorders:
            recorder.expect("/test1: .*trying again")
        assert recorders[0].stop() == 0
        torpor("archive", "verify", url, code=3)
        cluster.start()
        eventually(lambda: shown(url) == sent)
        assert [recorder.stop() for recorder in recorders[1:]] == [0, 0]
        assert verify(torpor, source=url) == "40 readings of 2 sensors verified, 0 gaps\n"


def test_machines_that_call_their_brokers_alike_keep_their_own_places(mock, torpor, url):
    logs = {}
    for counter in (1, 2):
        for seed, name in enumerate(("north", "south")):
            sensor = Signer(seed)
            mock.log, mock.latest, mock.newest = logs.setdefault(name, ([], {}, {}))
            mock.publish(sensor, sensor.reading(counter))
            told = torpor("archive", "record", mock.uri, url, "--once", "--name", name).stderr
            assert told == f"added 1 object to {url}\n"


def test_a_role_for_dashboards_reads_the_view_and_nothing_else(daily, torpor, postgres):
    url = postgres.database()
    torpor("migrate", "site.db", url)
    grants = (ROOT / "doc/spec/archive.md").read_text().split("```sql\n")[1].split("```")[0]
    queries = (ROOT / "doc/archive.md").read_text().split("```sql\n")[1].split("```")[0]
    postgres.sql(grants, url)
    postgres.sql(f"SET ROLE grafana; {queries}", url)
    first = "SELECT extract(epoch FROM min(time))::int FROM torpor_archive.readings"
    assert postgres.sql(f"SET ROLE grafana; {first}", url) == str(NEW_YEAR)
    with pytest.raises(subprocess.CalledProcessError):
        postgres.sql("SET ROLE grafana; SELECT * FROM torpor_archive.decoded", url)
    postgres.sql("DROP OWNED BY grafana; DROP ROLE grafana", url)


def test_no_message_has_the_password(daily, torpor, postgres, monkeypatch):
    url = postgres.database()

    def as_guarded(password):
        return url.replace("torpor@", f"guarded{password}@")

    assert PASSWORD not in torpor("migrate", "site.db", as_guarded(f":{PASSWORD}")).output
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert "5 readings" in verify(torpor, source=as_guarded(""))
    for mistyped, code, cause in (
        (as_guarded(":s3cr"), 3, "password authentication failed"),
        (as_guarded("") + "?password=s3cr", 3, "password authentication failed"),
        (as_guarded("") + "?password=a&s3cr", 2, "does not understand"),
        (as_guarded(":a@s3cr"), 2, "%40"),
        ("postgresql://db?password=a@:s3cr", 2, "%40"),
        (as_guarded(":s3cr/s3cr"), 2, "%2F"),
        (as_guarded(":s3cr%zz"), 2, "does not understand"),
        (as_guarded(":s3cr").replace("postgresql", "postgresql+psycopg"), 2, "neither a file"),
        (f"host={postgres.address} password=s3cr", 2, "neither a file"),
    ):
        told = torpor("archive", "verify", mistyped, code=code).output
        assert cause in told and "s3cr" not in told
    secret = as_guarded(":s3cr")
    for misplaced in (["archive", "verify", "site.db", secret], ["list", secret], [secret]):
        assert "s3cr" not in torpor(*misplaced, code=2).output


def test_a_url_may_name_a_server_that_is_down_before_the_one_that_runs(daily, torpor, url):
    with socket.socket(socket.AF_INET6) as closed:
        closed.bind(("::1", 0))
        both = url.replace("@", f"@[::1]:{closed.getsockname()[1]},")
        assert f"to {both}\n" in torpor("migrate", "site.db", both).stderr
        assert "5 readings" in verify(torpor, source=both)


def test_sqlite_needs_no_driver(daily, torpor, url, monkeypatch):
    script = "import sys; sys.modules['psycopg'] = None; from torpor.cli import main; main()"
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "dist/python"))
    command = [sys.executable, "-c", script, "migrate", "site.db"]
    subprocess.run([*command, "copy.db"], check=True)
    refusal = subprocess.run([*command, url], capture_output=True, text=True)
    assert refusal.returncode == 2 and "torpor[postgresql]" in refusal.stderr


def test_an_archive_moves_there_and_back_and_its_recorder_goes_on(daily, mock, torpor, url):
    def dump(path):
        with contextlib.closing(sqlite3.connect(path)) as db:
            return sorted(line for line in db.iterdump() if line.startswith("INSERT"))

    enroll(torpor, daily, "Büro\\1", "Cellar")
    record(torpor, mock, "--trust", "allow")
    torpor("archive", "prune", "site.db", "--before", "2024-01-02")
    assert "holds no archive" in torpor("migrate", url, "none.db", code=2).stderr
    assert "copied 4 objects" in torpor("migrate", "site.db", url).stderr
    assert "DROP SCHEMA" in torpor("migrate", "site.db", url, code=1).stderr
    torpor("migrate", url, "back.db")
    assert dump("back.db") == dump("site.db")

    # A recorder that had lost its place would fetch the pruned reading again.
    for counter, archive in ((6, url), (7, "again.db")):
        if archive != url:
            torpor("migrate", url, archive)
        mock.publish(daily, daily.reading(counter, str(counter)))
        assert "added 1 " in torpor("archive", "record", mock.uri, archive, "--once").stderr
        assert values(export(torpor, source=archive)) == list(range(2, counter + 1))
        verify(torpor, source=archive)


def test_an_archive_does_not_move_while_its_recorder_runs(daily, mock, torpor, url, monkeypatch):
    async def migrate_meanwhile(*_, **__):
        with pytest.raises(Refused, match="a recorder is writing"), monkeypatch.context() as patch:
            patch.setattr("torpor.archive.postgres.RECORDER_ENDS", "1ms")
            copy_archive(parse_location(origin), parse_location(target))
        refused.append(origin)

    refused = []
    monkeypatch.setattr(Sites, "once", migrate_meanwhile)
    for origin, target in (("site.db", url), (url, "back.db")):
        torpor("archive", "record", mock.uri, origin, "--once")
        assert "copied 5 objects" in torpor("migrate", origin, target).stderr
    assert refused == ["site.db", url]


def test_an_archive_of_the_first_release_moves_whole(torpor, url):
    shutil.unpack_archive(ROOT / "tests/released/c5d2d80-subscribers.tar.xz")
    before, rows = Path("archive.db").read_bytes(), export(torpor, source="archive.db")
    torpor("migrate", "archive.db", url)
    assert export(torpor, source=url) == rows
    assert verify(torpor, source=url) == verify(torpor, source="archive.db")
    assert shown(url) == sorted(float(row["value"]) for row in rows)
    assert Path("archive.db").read_bytes() == before


def test_a_broker_moves_there_and_back(torpor, spawn, tmp_path, postgres, broker_on_path):
    url, broker = postgres.database(), Broker(spawn, tmp_path / "broker")
    WireSensor(broker.client()).register().publish("7")
    assert broker.process.stop() == 0
    torpor("migrate", "broker", url, "--site", "north")
    copy = torpor("backup", "backups", "--state", url, "--site", "north").stdout.strip()
    run("torpor-broker", "--state", "restored", "--restore", f"{copy}/broker.db")
    assert broker.identity in run("torpor-broker", "--state", "restored", "--print-identity").stdout
    torpor("migrate", url, "back", "--site", "north")
    back = Broker(spawn, tmp_path / "back")
    record(torpor, back)
    assert back.identity == broker.identity and values(export(torpor)) == [7]


def test_a_backup_of_a_running_site_can_be_restored(torpor, spawn, tmp_path, broker_on_path):
    broker = Broker(spawn, tmp_path / "broker")
    sensor = WireSensor(broker.client()).register()
    sensor.publish("7")
    torpor("enroll", "-", "--allow", "allow", stdin=f"identity,name\n{sensor.hex},Probe\n")
    Path("torpor.conf").write_text("archive = site.db\nallow = allow\n[backup]\nstate = broker\n")
    backup = ["--config", "torpor.conf", "backup", "backups", "--keep", 2]
    assert "no recorder has made" in torpor(*backup).stderr
    record(torpor, broker)
    made = [Path(torpor(*backup).stdout.strip()) for _ in range(2)]
    assert sorted(Path("backups").iterdir()) == made and made[1].stat().st_mode & 0o077 == 0

    Path("site.db").unlink()
    assert "not copied" in torpor(*backup, code=1).stderr
    assert len(list(Path("backups").iterdir())) == 3

    copy = made[1]
    (row,) = export(torpor, "--allow", copy / "allow", source=copy / "archive.db")
    assert (row["name"], row["value"]) == ("Probe", "7")
    run("torpor-broker", "--state", "restored", "--restore", copy / "broker.db")
    assert run("torpor-broker", "--state", "restored", "--print-identity").stdout.split() == [
        broker.identity
    ]
