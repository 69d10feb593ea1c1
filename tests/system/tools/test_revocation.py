"""Revocations and dates in the site's files, for the broker and the tools alike."""

import random
import shutil
import time
from pathlib import Path

import pytest

from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor, code
from torpor.errors import Refused, Unusable
from torpor.site.allow import AllowFile
from torpor.site.roster import Roster
from torpor.text import parse_moment

ALLOW = Path("allow")
A, B, C = "1204" + "0" * 28, "b101" + "0" * 28, "c" * 32
MARCH, JUNE = parse_moment("2026-03-01"), parse_moment("2026-06-01")


@pytest.fixture
def enroll(torpor):
    return lambda text, *flags, code=0: torpor(
        "enroll", "-", "--allow", ALLOW, *flags, stdin=text, code=code
    )


@pytest.fixture
def site(spawn, enroll):
    """A broker, and two sensors that it has admitted."""
    sensors = [WireSensor(None), WireSensor(None)]
    enroll("".join(f"{sensor.hex}\n" for sensor in sensors))
    broker = Broker(spawn, Path("broker"), "--allow", ALLOW)
    for sensor in sensors:
        sensor.client = broker.client()
        sensor.register()
    return broker, *sensors


def refusal(sensor):
    answer = sensor.try_to_register()
    return "" if code(answer) == "2.01" else answer.payload.decode()


def manage(*flags):
    return run("torpor-broker", "--state", "broker", *flags)


def test_the_two_parsers_agree(spawn):
    ALLOW.touch()
    broker = Broker(spawn, Path("broker"), "--allow", ALLOW)
    rng, verdicts = random.Random(1), set()
    forms = ["{}", "0x{}", "'{}", "\ufeff{}", "{}\u200b", "{}\xa0", "{}\f", " \t{} ", "{}0", "-{}:"]
    forms += ["{} # caf\udce9", "{}#\u2028x", "{}\0", "{} #" + "x" * 65_501, "{} #" + "x" * 65_502]
    others = [
        "open 1 4294967295",
        "open 1 4294967296",
        "OPEN \u0661 1",
        "open 1234567890123 1",
        "x y",
    ]
    for turn, form in enumerate(forms + others):
        sensors = [WireSensor(broker.client()) for _ in range(3)]
        spelled = [sensor.identity.hex(rng.choice("-:"), 4).upper() for sensor in sensors]
        lines = [form.format(sensors[0].hex), spelled[1], f"Revoked\t{spelled[2]}"]
        lines[2] += " stolen" * (turn == 1)
        text = rng.choice(["\n", "\r\n", "\r"]).join(lines)
        Path("draft").write_bytes(text.encode(errors="surrogateescape"))
        Path("draft").replace(ALLOW)
        faulty = broker.process.expect("(took only)|read allow again")[1] is not None
        file = AllowFile(ALLOW, tolerant=True)
        assert bool(file.faults) == faulty, form[:40]
        verdicts.add(faulty)
        for sensor in sensors:
            listed = sensor.hex in file.listed and not faulty
            wanted = "revoked" if sensor.hex in file.revoked else "" if listed else "not admitted"
            assert refusal(sensor) == wanted, form[:40]
        assert refusal(sensors[2]) == "revoked"
    assert verdicts == {True, False}


def test_a_revocation_holds_when_other_lines_are_bad(site, torpor):
    broker, stolen, honest = site
    roster = Roster(ALLOW, strict=True)
    ALLOW.write_text("see over\n" + ALLOW.read_text())
    Path("allow.names").write_text("{")
    assert "line 1" in torpor("remove", stolen.hex, "--allow", ALLOW).stderr
    broker.process.expect(f"{stolen.hex} removed")
    assert (refusal(stolen), refusal(honest)) == ("revoked", "")
    eventually(lambda: roster.is_revoked(stolen.hex))
    assert roster.vouches_for(honest.hex) and Path("allow.names").read_text() == "{"


@pytest.mark.parametrize("revoked", ["before the backup", "while stopped", "after the backup"])
def test_a_restore_does_not_readmit_a_stolen_sensor(site, torpor, enroll, revoked):
    broker, stolen, honest = site
    old_list = ALLOW.read_text()
    if revoked == "after the backup":
        manage("--backup", "backup")
    if revoked == "while stopped":
        broker.process.stop()
    torpor("remove", stolen.hex, "--allow", ALLOW)
    if revoked != "while stopped":
        broker.process.expect("read allow again")
        broker.process.kill()
    if revoked != "after the backup":
        manage("--backup", "backup")
        shutil.rmtree("broker")
    ALLOW.write_text(old_list)
    manage("--restore", "backup")
    broker.start()
    assert f"{stolen.hex} stays revoked" in broker.process.output
    assert (refusal(stolen), refusal(honest)) == ("revoked", "")

    torpor("remove", stolen.hex, "--allow", ALLOW)
    broker.process.expect("read allow again")
    enroll(stolen.hex, "--reinstate")
    broker.process.expect("read allow again")
    broker.process.stop()
    manage("--restore", "backup")
    broker.start()
    assert refusal(stolen) == ""


def test_a_revocation_outlasts_the_allow_file(site, torpor, enroll):
    broker, stolen, honest = site
    torpor("remove", stolen.hex, "--allow", ALLOW)
    broker.process.expect("read allow again")
    broker.process.stop()
    ALLOW.unlink()
    broker.start()
    enroll(f"{stolen.hex}\n{honest.hex}\n")
    broker.process.expect("read allow again")
    assert (refusal(stolen), refusal(honest)) == ("revoked", "")


def test_trust_ends_at_a_recorded_time(torpor, enroll):
    enroll(f"{A}\n{B}\n")
    torpor("remove", A, C, "--allow", ALLOW)
    roster = Roster(ALLOW, strict=True)
    assert roster.trust_ended(A) == pytest.approx(time.time(), abs=300)
    assert roster.vouched_at(A, JUNE) and roster.trust_ended(B) is None
    with pytest.raises(Refused, match="not listed"):
        roster.vouched_at(C, JUNE)

    torpor("remove", A, "--allow", ALLOW, "--since", "2026-06-01T02:00+02:00")
    torpor("remove", A, "--allow", ALLOW)
    torpor("remove", A, "--allow", ALLOW, "--since", "2999-01-01", code=2)
    roster = Roster(ALLOW, strict=True)
    assert roster.vouched_at(A, JUNE - 1)
    for when in (JUNE, None):
        with pytest.raises(Refused, match="since 2026-06-01T00:00:00Z"):
            roster.vouched_at(A, when)

    enroll(A, "--reinstate")
    assert Roster(ALLOW).vouched_at(A, time.time())
    with pytest.raises(Refused, match="revoked from 2026-06-01"):
        Roster(ALLOW).vouched_at(A, JUNE)


def test_a_kit_s_revocation_covers_its_members(torpor, enroll):
    kit = enroll(f"{A}\n{B}\n", "--kit").stdout.strip()
    enroll(B)
    torpor("remove", kit, "--allow", ALLOW, "--since", "2026-06-01")
    roster = Roster(ALLOW)
    assert (roster.revoked, roster.enrolled, roster.trust_ended(A)) == ([A], [B], JUNE)


def test_names_and_places_have_dates(enroll):
    enroll(f"{A},Frezer\n")
    enroll(f"{A},Freezer,Cellar\n", "--correct")
    enroll(f"{A},,Attic\n", "--since", "2026-03-01")
    assert "earlier" in enroll(f"{A},,Hall\n", "--since", "2026-02-01", code=2).stderr
    enroll(f"{A},,Hall\n")
    roster = Roster(ALLOW)
    labels = [roster.label(A, at) for at in (MARCH - 1, MARCH, time.time() + 1, None)]
    assert [label.location for label in labels] == ["Cellar", "Attic", "Hall", "Hall"]
    assert {label.name for label in labels} == {"Freezer"}
    assert roster.label_changes(A) and roster.selects(A, ("attic",), JUNE)
    assert not roster.selects(A, ("attic",))


@pytest.mark.parametrize(
    ("pattern", "selected"),
    [("1204", [C]), ("12040", [A]), ("b1:01", [B]), ("Room [1]", [A]), ("room ?", [B])],
)
def test_a_selector_has_one_meaning(enroll, pattern, selected):
    enroll(f"{A},Room [1]\n{B},Room 1\n{C},x,1204\n")
    roster = Roster(ALLOW)
    roster.check_selectors((pattern,))
    assert [i for i in (A, B, C) if roster.selects(i, (pattern,))] == selected


@pytest.mark.parametrize("pattern", ["B-101", "b10", "Attic*", "", "dddd"])
def test_a_selector_that_cannot_match_is_refused(enroll, pattern):
    enroll(f"{B},Cellar\n")
    with pytest.raises(Unusable, match="--sensor"):
        Roster(ALLOW, strict=True).check_selectors((pattern,))
