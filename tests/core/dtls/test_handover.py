"""The sensor's core against a gateway written in Python from the specification."""

from dataclasses import replace

import pytest

from support.delegation_wire import ACK, AS_CLIENT, CHALLENGE, CLOSE, FULL, UNWANTED, Handover
from support.paths import built

KEY = bytes(range(100, 116))
ALICE, BOB, CAROL = (bytes([number]) * 18 for number in (1, 2, 3))
HANDOVER = Handover(KEY, ALICE)
STALE = {"refused": "replayed or forged install"}
DAY_MS = 86_400_000


class Sensor:
    def __init__(self, process):
        self.process = process
        self.boots = 0

    def do(self, *words):
        self.process.send(" ".join(w.hex() if isinstance(w, bytes) else str(w) for w in words))
        return dict(each.split("=") for each in self.process.expect(".*")[0].split(";") if each)

    def boot(self):
        self.boots += 1
        self.do("boot", KEY, bytes([self.boots]) * 8)

    def receive(self, message, peer=ALICE):
        return self.do("receive", peer, message)

    def challenge(self, handover=HANDOVER):
        answer = bytes.fromhex(self.receive(handover.hello(), handover.peer)["sent"])
        assert answer[0] == CHALLENGE
        return answer[1:]

    def take(self, handover=HANDOVER, answer=ACK):
        challenge = self.challenge(handover)
        events = self.receive(handover.install(challenge), handover.peer)
        assert events["sent"] == handover.answer(challenge, answer).hex()
        return events

    def next_sequence(self, peer=ALICE):
        events = self.do("write", peer)
        return int(events["sent"][10:22], 16) if events.keys() == {"sent"} else None


@pytest.fixture
def blank(spawn):
    return Sensor(spawn(built("tests/core/dtls/handover_driver.c")))


@pytest.fixture
def sensor(blank):
    blank.boot()
    return blank


def test_a_sensor_without_a_key_takes_nothing(blank):
    assert blank.receive(Handover(bytes(16), ALICE).hello()) == {"refused": "no key or store"}


def test_an_install_before_any_hello_is_refused_even_under_a_key_of_zeros(sensor, monkeypatch):
    monkeypatch.setattr(Handover, "ticket_key", bytes(16))
    assert sensor.receive(replace(HANDOVER, name=b"").install(bytes([1]) * 8)) == STALE


@pytest.mark.parametrize("name", [b"a", b"n" * 64])
def test_a_session_continues_after_the_gateways_last_record(sensor, name):
    events = sensor.take(replace(HANDOVER, name=name, next_sequence=300))
    assert events["connected"] == name.decode()
    assert sensor.next_sequence() == 300


def test_only_a_valid_install_consumes_the_challenge(sensor):
    challenge = sensor.challenge()
    install = HANDOVER.install(challenge)
    for position in range(1, len(install)):
        altered = bytearray(install)
        altered[position] ^= 1
        assert sensor.receive(bytes(altered)) == STALE
    assert sensor.receive(install, BOB) == STALE
    assert sensor.receive(install, ALICE[:-1] + b"\0") == STALE
    assert sensor.challenge(replace(HANDOVER, name=b"root")) == challenge
    assert sensor.receive(install) == STALE

    assert sensor.challenge() == challenge
    assert "connected" in sensor.receive(install)
    assert sensor.receive(replace(HANDOVER, fresh=bytes(9)).install(challenge)) == STALE
    assert sensor.challenge() != challenge


def test_a_duplicate_is_acknowledged_again_and_resets_nothing(sensor):
    challenge = sensor.challenge()
    install = HANDOVER.install(challenge)
    sensor.receive(install)
    assert sensor.next_sequence() == 1
    sensor.challenge()
    assert sensor.receive(install) == {"sent": HANDOVER.answer(challenge).hex()}
    assert sensor.next_sequence() == 2

    sensor.take(replace(HANDOVER, peer=BOB))
    sensor.challenge()
    assert sensor.receive(install) == STALE
    assert sensor.next_sequence() == 3


def test_a_reboot_ends_the_session_for_good(sensor):
    install = HANDOVER.install(sensor.challenge())
    sensor.receive(install)
    sensor.boot()
    sensor.challenge()
    assert sensor.receive(install) == STALE
    assert sensor.next_sequence() is None


def test_every_byte_of_a_ticket_counts(sensor):
    for position in range(1, 17):
        hello = bytearray(HANDOVER.hello())
        hello[position] ^= 1
        assert sensor.receive(bytes(hello)) == {"refused": "forged ticket"}


def test_a_later_ticket_revokes_earlier_ones_and_their_sessions(sensor):
    sensor.take()
    pending = HANDOVER.install(sensor.challenge())
    assert "remembered" in sensor.receive(replace(HANDOVER, generation=70000).hello())
    assert sensor.receive(pending) == STALE
    assert sensor.next_sequence() is None
    sensor.boot()
    assert sensor.receive(HANDOVER.hello()) == {"refused": "revoked ticket"}
    sensor.take(replace(HANDOVER, generation=70000, gateway=5))


def test_a_generation_that_cannot_be_stored_is_not_confirmed(sensor):
    sensor.do("break-store")
    assert sensor.receive(replace(HANDOVER, generation=1).hello()) == {"refused": "no key or store"}


def test_a_full_table_yields_its_quietest_session(sensor):
    sensor.take()
    sensor.take(replace(HANDOVER, peer=BOB, name=b"bob"))
    sensor.do("wait", 9999)
    sensor.take(replace(HANDOVER, peer=CAROL), FULL)
    sensor.next_sequence(ALICE)
    sensor.do("wait", 1)
    assert sensor.take(replace(HANDOVER, peer=CAROL))["closed"] == "bob"


def test_idle_and_closed_sessions_end(sensor):
    sensor.take()
    sensor.do("wait", DAY_MS - 1)
    assert sensor.next_sequence() == 1
    sensor.do("wait", DAY_MS)
    assert sensor.next_sequence() is None
    sensor.take()
    assert "closed" in sensor.take(replace(HANDOVER, action=CLOSE))


def test_a_client_session_must_have_been_asked_for(sensor):
    sensor.take(replace(HANDOVER, action=AS_CLIENT), UNWANTED)
    sensor.do("connect", ALICE)
    sensor.take(replace(HANDOVER, action=AS_CLIENT))


@pytest.mark.parametrize(
    "message", [b"\xd2" * 16, b"\xd2" * 82, b"\xd4" * 61, b"\xd4" * 63, b"\xd1", b"\xdf" * 62]
)
def test_malformed(sensor, message):
    assert sensor.receive(message) == {"refused": "malformed"}


GET, POST, PUT = 1, 2, 3
RIGHTS = b"\x01\x05/temp" + b"\x05\x07/leds/*"
LIMITED = replace(HANDOVER, rights=RIGHTS)


def permitted(sensor, code, path, peer=ALICE):
    return sensor.do("request", peer, code, path) == {"permitted": "1"}


def test_rights_limit_their_session_and_no_other(sensor):
    sensor.take(LIMITED)
    sensor.take(replace(HANDOVER, peer=BOB))
    for code, path in [(GET, "/temp"), (GET, "/leds/1"), (PUT, "/leds/a/b")]:
        assert permitted(sensor, code, path)
    for code, path in [
        *((code, "/temp") for code in (0, POST, PUT, 33, 69)),
        *((GET, path) for path in ("/", "/tem", "/temp/", "/TEMP", "/leds", "/leds/../key")),
    ]:
        assert not permitted(sensor, code, path)
        assert permitted(sensor, code, path, BOB)


def test_rights_cannot_be_stripped_or_changed_on_the_radio(sensor):
    install = LIMITED.install(sensor.challenge(LIMITED))
    as_name = replace(HANDOVER, name=HANDOVER.name + b"\0" + RIGHTS)
    for forged in (HANDOVER, as_name, replace(HANDOVER, rights=b"\x7f" + RIGHTS[1:])):
        sensor.challenge(forged)
        assert sensor.receive(install) == STALE
    sensor.challenge(LIMITED)
    assert "connected" in sensor.receive(install)


def test_the_largest_terms_fit_and_larger_ones_are_refused(sensor):
    largest = replace(HANDOVER, name=b"n" * 64, rights=b"\x01\x3e" + b"/" * 62)
    sensor.take(largest)
    assert permitted(sensor, GET, "/" * 62)
    for hello in (
        largest.hello() + b"/",
        replace(LIMITED, name=b"n" * 65).hello(),
        LIMITED.hello().removesuffix(RIGHTS),
    ):
        assert sensor.receive(hello) == {"refused": "malformed"}


def test_a_ticket_with_a_lifetime_needs_the_time_and_cannot_be_prolonged(sensor):
    expired = {"refused": "expired ticket, or the clock is not set"}
    timed = replace(HANDOVER, expiry=500_000)
    assert sensor.receive(timed.hello()) == expired
    sensor.do("hour", 499_999)
    assert "connected" in sensor.take(timed)
    sensor.do("hour", 500_000)
    assert sensor.receive(timed.hello()) == expired
    for other in (HANDOVER, replace(timed, expiry=500_001)):
        hello = other.hello().replace(other.ticket, timed.ticket)
        assert sensor.receive(hello) == {"refused": "forged ticket"}
