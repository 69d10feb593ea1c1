"""Moving, backups, keys and passwords, for a site in PostgreSQL."""

import os
import shutil
import subprocess

import cbor2
import pytest

from support.paths import ROOT
from support.postgres import PASSWORD, PATIENT
from support.pubsub import Broker, Sensor, run
from support.takeover import Member
from support.wire import WireSensor, code
from torpor.site.allow import AllowFile


def manage(state, *flags, check=0, **options):
    return run("torpor-broker", "--state", state, *flags, check=check, **options)


def test_a_released_site_moves_there_and_back(spawn, database_url, tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/released/c5d2d80-site.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    served = cbor2.loads((tmp_path / "served.cbor").read_bytes())
    log, listed = served["log"], AllowFile(tmp_path / "allow")
    for source, goal, flags in [
        ("crashed", database_url, ["--allow", "allow"]),
        (database_url, "home", []),
    ]:
        manage(source, "--move-to", goal, *flags)
        assert "has moved" in manage(source, "--print-identity", check=None).stderr
        broker = Broker(spawn, goal, *PATIENT, *(["--allow", "home/allow"] * (goal == "home")))
        assert (broker.identity, broker.client().log()) == (served["identity"], log)
        Sensor("freezer").publish(broker, "temp -18 Cel")
        assert "registered" not in broker.process.output
        assert code(WireSensor(broker.client()).try_to_register()) == "4.03"
        log = broker.client().log()
        other = "elsewhere" if goal == database_url else database_url
        assert "in use" in manage(goal, "--move-to", other, check=1).stderr
        assert broker.process.stop() == 0
    back = AllowFile(tmp_path / "home/allow")
    assert (back.listed, back.revoked, back.names) == (listed.listed, listed.revoked, listed.names)
    assert not back.shared


def test_a_move_overwrites_nothing(postgres, database_url, tmp_path):
    identities = [manage(state, "--print-identity").stdout for state in (tmp_path, database_url)]
    assert "already has a site" in manage(tmp_path, "--move-to", database_url, check=1).stderr
    assert "already holds" in manage(database_url, "--move-to", tmp_path, check=1).stderr
    manage(tmp_path, "--move-to", database_url, "--site", "second")
    assert "has moved" in manage(tmp_path, "--move-to", database_url, check=2).stderr
    with pytest.raises(subprocess.CalledProcessError):
        postgres.sql("SELECT torpor_broker.delete_site('second')", database_url)
    flags = ["--print-identity", "--site"]
    assert [
        manage(database_url, *flags, name).stdout for name in ("second", "default")
    ] == identities
    assert "other sites are default, second" in manage(database_url, *flags, "secnod").stderr
    postgres.sql("SELECT torpor_broker.delete_site('secnod', live => true)", database_url)
    assert "new identity" in manage(database_url, *flags, "secnod").stderr
    assert not manage(database_url, *flags, "second").stderr


def test_a_backup_is_taken_live_and_a_restore_keeps_revocations(
    join, postgres, database_url, tmp_path
):
    kept, revoked = WireSensor(None), WireSensor(None)
    allow, backup = tmp_path / "allow", tmp_path / "backup.db"
    allow.write_text(f"{kept.hex}\n{revoked.hex}\n")
    broker = join("--allow", allow).active()
    kept.client = revoked.client = client = broker.client()
    kept.register().publish("1")
    revoked.register()
    manage(database_url, "--backup", backup)
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists" in manage(database_url, "--backup", backup, check=1).stderr
    log = client.log()
    kept.publish("2")
    lost = client.log()[-1][0]
    with allow.open("a") as file:
        print("revoked", revoked.hex, file=file)
    broker.process.expect("removed")

    assert "stop all its brokers" in manage(database_url, "--restore", backup, check=1).stderr
    broker.process.stop()
    advice = manage(database_url, "--restore", backup).stderr
    postgres.sql(advice[advice.index("SELECT") :].splitlines()[0], database_url)
    kept.client = revoked.client = client = join().active().client()
    assert client.log() == log
    assert code(revoked.try_to_register()) == "4.03"
    kept.publish("3")
    assert client.log()[-1][0] > lost

    manage(tmp_path / "folder", "--restore", backup)
    assert broker.identity in manage(tmp_path / "folder", "--print-identity").stdout


def test_keys_are_rotated_and_retired_while_the_broker_runs(join, database_url, tmp_path):
    broker, sensor = join().active(), Sensor(tmp_path)
    old = broker.identity
    assert manage(database_url, "--print-identity").stdout.strip() == old
    sensor.publish(broker, "temp 1")
    for flag in ("--rotate-key", "--retire-keys"):
        new = manage(database_url, flag).stdout.strip()
        assert new != old
        while broker.active().identity != new:
            pass
        sensor.publish(broker, "temp 2", "temp 3")


@pytest.mark.parametrize("place", ["URL", "PGPASSWORD", "PGPASSFILE"])
def test_the_password_is_used_and_never_shown(postgres, spawn, place, tmp_path):
    for password, sign in [
        ("not-" + PASSWORD, "authentication failed"),
        (PASSWORD, "permission denied"),
    ]:
        (tmp_path / "pgpass").write_text(f"*:*:*:guarded:{password}\n")
        (tmp_path / "pgpass").chmod(0o600)
        user = f"guarded:{password}" if place == "URL" else "guarded"
        env = os.environ | {place: tmp_path / "pgpass" if place == "PGPASSFILE" else password}
        broker = Member(spawn, f"postgresql://{user}@{postgres.authority}/postgres", env=env)
        broker.process.expect(sign)
        broker.process.kill()
        assert PASSWORD not in broker.process.output


@pytest.mark.parametrize(
    "state",
    [
        "postgresql://user:se%zzcret@[::1]/db",
        "postgresql://user:a@cret@127.0.0.1/db",
        "postgresql://localhost:cret/x@127.0.0.1/db",
        "postgresql://db?password=p@:cret",
        "postgresql://db:5432?password=p@:cret/x",
        "postgresql://user:secret@[::1/db",
        "postgresql://user:secret@[::1]/db?site=north",
        "PostgreSQL://user:secret@[::1]/db",
        "postgresql:/user:secret@[::1]/db",
        "dbname=db password=secret",
    ],
)
def test_a_mistyped_url_is_neither_shown_nor_made_a_folder(state, tmp_path):
    said = manage(state, check=2, cwd=tmp_path).stderr
    assert "postgresql://" in said
    assert "cret" not in said
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_done_is_named(database_url, postgres, tmp_path):
    assert "no broker has used" in manage(database_url, "--backup", tmp_path / "b", check=1).stderr
    assert "checksums" in manage(database_url, "--discard-damaged", check=2).stderr
    assert "--site" in manage(database_url, "--site", "a b", check=2).stderr
    assert "--site" in manage(tmp_path, "--site", "north", check=2).stderr
    assert "--backup" in manage(tmp_path, "--move-to", tmp_path / "other", check=2).stderr
    manage(database_url, "--print-identity")
    postgres.sql("UPDATE torpor_broker.format SET number = 2", database_url)
    assert "newer release" in manage(database_url, "--print-identity", check=1).stderr
