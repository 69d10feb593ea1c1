"""The allow list, edited on either of two machines."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from support.paths import TORPOR
from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor, code
from torpor.cli import main
from torpor.site import shared
from torpor.site.allow import AllowFile, editing
from torpor.site.names import Label

ONE, TWO, THREE = (digit * 32 for digit in "123")


def torpor(*args, **options):
    return subprocess.run([TORPOR, *args], check=True, capture_output=True, text=True, **options)


@pytest.fixture
def copies(tmp_path):
    return tmp_path / "a/allow", tmp_path / "b/allow"


@pytest.fixture
def sync(database_url, copies, monkeypatch):
    """With no broker running, so that the test decides when each machine hears of the other."""

    def sync(*paths, check=0):
        for path in paths:
            flags = ["--state", database_url, "--allow", path, "--sync"]
            result = run("torpor-broker", *flags, check=check)
        return result

    monkeypatch.setattr(shared, "PATIENCE", 0)
    run("torpor-broker", "--state", database_url, "--print-identity")
    with editing(copies[0]) as file:
        for identity in (ONE, TWO):
            file.add(identity)
            file.names.relabel(identity, Label(f"sensor {identity[0]}"), None)
    sync(*copies)
    return sync


def test_enrolling_and_removing_work_on_either_machine(join, copies):
    first = join("--allow", copies[0]).active()
    second = join("--allow", copies[1]).standing_by()
    sensor = WireSensor(first.client())
    assert code(sensor.try_to_register()) == "4.03"
    eventually(copies[1].exists)

    torpor("enroll", "-", "--allow", copies[1], input=f"identity,name\n{sensor.hex},Cold room\n")
    eventually(lambda: code(sensor.try_to_register()) == "2.01")
    eventually(lambda: sensor.hex in copies[0].read_text())
    torpor("remove", "Cold room", "--allow", copies[0])
    first.process.expect(f"{sensor.hex} removed")

    # A broker without a copy obeys the list too, even on loopback.
    for member in (second, first):
        member.process.kill()
    sensor.client = join().active().client()
    assert code(sensor.try_to_register()) == "4.03"


def test_on_sqlite_the_list_in_a_running_brokers_folder_can_be_edited(spawn, tmp_path):
    broker = Broker(spawn, tmp_path, "--allow", tmp_path / "allow")
    with editing(tmp_path / "allow") as file:
        file.revoke([ONE])
    broker.process.expect("read .* again")
    assert "in use" in run("torpor-broker", "--state", tmp_path, "--rotate-key", check=1).stderr


def test_edits_on_both_machines_are_merged(sync, copies, capsys):
    with editing(copies[0]) as file:
        file.revoke([ONE])
        file.names.end_trust(ONE, 1000, was_trusted=True)
    assert "NOT YET IN FORCE" in capsys.readouterr().err
    with editing(copies[1]) as file:
        file.add(THREE)
        file.names.relabel(THREE, Label("Küche"), None)
    sync(*copies, copies[0])

    assert copies[0].read_text() == copies[1].read_text()
    assert {path.stat().st_mode & 0o777 for path in copies[1].parent.iterdir()} == {0o644}
    file = AllowFile(copies[0])
    assert (list(file.listed), file.revoked) == ([TWO, THREE], {ONE})
    assert file.names.label(THREE).name == "Küche"
    assert file.names.open_revocation(ONE).since == 1000
    capsys.readouterr()
    shared.confirm(copies[0], copies[0].with_suffix(".names"))
    assert not capsys.readouterr().err


def test_an_edit_that_is_not_in_force_ends_with_3(sync, copies):
    result = CliRunner().invoke(main, ["remove", ONE, "--allow", str(copies[0])])
    assert result.exit_code == 3
    assert "--site default --allow" in result.output and "revoked 1 sensor" in result.output


def test_another_sites_copy_is_neither_merged_nor_overwritten(sync, copies, join, database_url):
    south = copies[0].with_name("south")
    south.write_text(f"{THREE}\n")
    broker = join("--site", "south", "--allow", south)
    broker.process.expect("new identity; the other sites are default")
    broker.active()
    text = south.read_text()
    for flags in ([], ["--sync"]):
        refusal = run("torpor-broker", "--state", database_url, "--allow", south, *flags, check=2)
        assert "give --site south" in refusal.stderr
    sync(copies[0])
    assert south.read_text() == text and THREE not in copies[0].read_text()

    copies[1].replace(south)
    broker.process.expect("belongs to site default")
    assert broker.process.stop() == 0
    assert south.read_text() == copies[0].read_text()


def test_no_old_lost_or_foreign_copy_lifts_a_revocation(sync, copies):
    here, there = copies
    old = there.read_text()
    with editing(here) as file:
        file.revoke([ONE])
    sync(here, there)
    cut_short = there.read_text()[:33]
    saved_on_windows = "\ufeff" + (old + THREE).replace("\n", "\r\n")
    for text in (
        old,
        saved_on_windows,
        "",
        cut_short,
        ONE,
        f"{ONE}\n# shared as {'0' * 16}\n",
        None,
    ):
        there.unlink() if text is None else there.write_text(text, newline="")
        sync(there)
        assert AllowFile(there).revoked == {ONE}
        assert AllowFile(there).admits(TWO)
    assert AllowFile(there).admits(THREE)


def test_a_revocation_outlasts_a_reinstatement_that_it_has_not_seen(sync, copies):
    here, there = copies
    with editing(here) as file:
        file.revoke([ONE, TWO])
    sync(here, there)
    with editing(here) as file:
        file.reinstate({ONE, TWO})
    with editing(there) as file:
        file.revoke([ONE])
    sync(here, there)
    assert AllowFile(there).revoked == {ONE}


@pytest.mark.parametrize("fault", ["line", "names"])
def test_of_a_faulty_copy_only_the_revocations_are_shared(sync, copies, fault):
    here, there = copies
    names = here.with_suffix(".names")
    good = names.read_text()
    text = here.read_text() + f"{THREE}\nrevoked {ONE}\n"
    here.write_text(text + "oops\n" * (fault == "line"))
    names.write_text(good[: -5 if fault == "names" else None])
    before = here.read_text()
    assert ("line 5" if fault == "line" else "not JSON") in sync(here, check=1).stderr
    sync(there)
    assert (AllowFile(there).revoked, AllowFile(there).admits(THREE)) == ({ONE}, False)
    assert here.read_text() == before

    here.write_text(text)
    names.write_text(good)
    sync(here, there)
    assert AllowFile(there).admits(THREE)
    assert json.loads(there.with_suffix(".names").read_text()) == json.loads(good)


def test_the_copies_bring_back_what_the_database_has_lost(sync, copies, postgres, database_url):
    with editing(copies[0]) as file:
        file.revoke([ONE])
        file.add(THREE)
    sync(copies[0])
    postgres.sql("DELETE FROM torpor_broker.lists WHERE version > 1", database_url)
    sync(*copies)
    assert (AllowFile(copies[1]).revoked, AllowFile(copies[1]).admits(THREE)) == ({ONE}, True)


def test_read_rules_bind_every_broker_of_the_site(join, database_url, tmp_path):
    rules = tmp_path / "readers"
    rules.write_text("* *\n")
    first = join("--readers", rules).active()
    second = join().standing_by()
    shown, hidden = (WireSensor(first.client()).register() for _ in range(2))
    for sensor in (shown, hidden):
        sensor.publish("1")

    # Written anew, as by a tool that manages settings, and with a slip in it
    draft = tmp_path / "draft"
    draft.write_text(f"* {shown.hex}\noops *1\n")
    draft.replace(rules)
    first.process.expect("took only the good lines")
    first.process.kill()
    client = second.active().client()
    assert [code(client.request("GET", s.path())) for s in (shown, hidden)] == ["2.05", "4.04"]

    second.process.stop()
    moved = run("torpor-broker", "--state", database_url, "--move-to", tmp_path / "home")
    assert f"--readers {tmp_path}/home/readers" in moved.stderr
    assert (tmp_path / "home/readers").read_text() == f"* {shown.hex}\noops *1\n"
