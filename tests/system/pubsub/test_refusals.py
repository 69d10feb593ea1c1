"""What the broker and the sensor must not accept."""

import random
import socket
import threading
import time
from types import SimpleNamespace

import aiocoap
import cbor2
import pytest

from support import wire as w
from support.postgres import on_both_databases
from support.pubsub import Broker
from support.wire import WireSensor, code


def status(sensor, answer, counter=None):
    return sensor.open(answer, counter).get(w.STATUS, 0)


@pytest.mark.parametrize("alg", ["ed25519", "es256"])
def test_the_broker_rebuilds_what_the_sensor_signed(client, alg):
    sensor = WireSensor(client, alg).register()
    now = int(time.time())
    compact = sensor.compact("21.50", time=now)
    assert code(sensor.put(compact)) == "2.04"
    signed = sensor.signed("21.50", counter=sensor.counter, time=now)
    assert client.get(sensor.path()) == signed[:-64] + compact[-64:]


def test_replays_are_refused_and_the_last_reading_stays(wire, client):
    first, second = wire.compact(1), wire.compact(2)
    assert [code(wire.put(update)) for update in (first, second)] == ["2.04", "2.04"]
    served = client.get(wire.path())

    assert status(wire, wire.put(first), wire.counter - 1) == 2
    assert status(wire, wire.put(second)) == 1
    assert code(client.request("PUT", wire.path(), served)) == "4.09"
    assert client.get(wire.path()) == served
    assert len(client.log()) == 2


@on_both_databases
def test_replays_are_refused_after_a_crash(wire, broker):
    recorded = wire.compact(1)
    wire.put(recorded)
    broker.crash()
    assert code(wire.put(recorded)) == "4.09"
    wire.publish(2)


def test_no_bit_of_an_update_can_change(wire, client):
    wire.publish(1)
    served, update = client.get(wire.path()), wire.compact("21.5", time=int(time.time()))
    for position in range(len(update)):
        edited = bytearray(update)
        edited[position] ^= 1 << position % 8
        assert code(wire.put(bytes(edited))) in ("4.00", "4.01"), position
    assert client.get(wire.path()) == served
    assert code(wire.put(update)) == "2.04"


def test_another_key_is_refused(wire, client):
    wire.key = w.Key()
    assert code(wire.put(wire.compact(1))) == "4.01"
    assert code(client.request("PUT", wire.path(), wire.signed(1))) == "4.01"
    assert code(wire.try_to_register()) == "4.03"
    assert client.log() == []


def test_the_signed_form_is_accepted_on_its_own_topic_only(wire, client):
    assert code(client.request("PUT", wire.path(1), wire.signed(1))) == "4.00"
    assert code(client.request("PUT", wire.path(), wire.signed(1), content_format=60)) == "4.15"
    assert code(client.request("PUT", wire.path(), wire.signed(1), content_format=18)) == "2.01"

    signed = wire.signed(2)
    protected, _, payload, signature = cbor2.loads(signed).value
    decorated = cbor2.dumps([protected, {4: b"unsigned"}, payload, signature])
    assert code(client.request("PUT", wire.path(), decorated)) == "2.04"
    assert client.get(wire.path()) == signed


def test_no_other_type_passes_as_a_reading(wire, client):
    payload = cbor2.loads(wire.signed(1)).value[2]
    for kind in (w.BATCH, w.REGISTRATION, w.SUCCESSION, w.COMMAND, w.RECEIPT, w.ACCEPTANCE):
        signed = wire.key.sign(kind, wire.next(), payload, topic="temp")
        assert code(client.request("PUT", wire.path(), signed)) == "4.00"


def test_topics_may_overtake_each_other(wire):
    earlier, later = wire.compact(1, topic=0), wire.compact(2, topic=1)
    assert [code(wire.put(update)) for update in (later, earlier, earlier)] == [
        "2.04",
        "2.04",
        "4.09",
    ]


def test_the_counter_is_recovered_across_its_low_bits_and_its_jumps_are_limited(wire, client):
    wire.counter = 2**40 - 3
    wire.register()
    for value in range(4):
        wire.publish(value)
    assert w.parts(client.get(wire.path()))[0][w.COUNTER] == 2**40 + 2

    wire.counter += 16384
    assert status(wire, wire.put(wire.compact(9))) == 3
    wire.register().publish(9)


def test_stale_and_future_times_are_refused(wire):
    now = int(time.time())
    assert status(wire, wire.put(wire.compact(1, time=now - 4000))) == 4
    answer = wire.put(wire.compact(1, time=2**32 + 5))
    assert status(wire, answer) == 5
    assert wire.open(answer)[w.BROKER_TIME] >= now


def test_a_recorded_registration_is_useless(broker, client):
    sensor = WireSensor(client)
    sensor.hello()
    recorded = sensor.registration()
    assert code(sensor.post(recorded)) == "2.01"
    sensor.alias = sensor.open(sensor.post(recorded))[w.ALIAS]
    sensor.publish(1)

    assert code(sensor.post(recorded)) == "4.09"
    thief = broker.client()
    challenge = thief.request("POST", "/ps/reg", recorded, echo=sensor.echo)
    assert code(challenge) == "4.01"
    assert code(thief.request("POST", "/ps/reg", recorded, echo=w.echo_of(challenge))) == "4.01"
    broker.crash()
    assert code(sensor.post(recorded)) == "4.01"
    sensor.publish(2)


@pytest.mark.parametrize(
    ("extra", "wanted"),
    [
        ({1: bytes(16)}, "4.03"),
        ({3: bytes(16)}, "4.03"),
        ({5: bytes(32)}, "4.00"),
        ({5: b"short"}, "4.00"),
        ({6: []}, "4.00"),
        ({6: [["a", "a", ""], ["a", "b", ""]]}, "4.00"),
        ({6: [['a>;x="y', "a", ""]]}, "4.00"),
        ({6: [["a", "a", "\x1b[2J"]]}, "4.00"),
        ({6: [[f"t{n}", "a", ""] for n in range(33)]}, "4.00"),
        ({8: {1: 1, -1: 6, -2: bytes(32)}}, "4.00"),
    ],
)
def test_a_bad_registration_changes_nothing(client, extra, wanted):
    sensor = WireSensor(client)
    sensor.extra = extra
    assert code(sensor.try_to_register()) == wanted
    assert client.get("/ps") == b""


def test_truncated_oversized_and_malformed_messages_change_nothing(wire, client):
    wire.publish(1)
    before = client.get("/ps"), client.log()
    wire.hello()
    keys = wire.to_sensor
    messages = {"/ps/reg": wire.registration(), wire.alias: wire.compact(2)}
    messages[wire.path()] = wire.signed(3)
    rng = random.Random(1)
    for path, message in messages.items():
        method = "POST" if path == "/ps/reg" else "PUT"
        garbage = [rng.randbytes(rng.randrange(200)) for _ in range(50)]
        for payload in [*(message[:end] for end in range(len(message))), message + b"\0", *garbage]:
            answer = wire.client.request(method, path, payload, echo=wire.echo)
            assert code(answer) in ("4.00", "4.01", "4.04"), (path, payload.hex())
        too_large = wire.client.request(method, path, bytes(1300))
        assert (code(too_large), too_large.opt.size1) == ("4.13", 1024)
        assert code(wire.client.request(method, path, message, block1=(1, False, 4))) == "4.08"
    for datagram in (b"", b"\x40", b"\x4f\x01\0\0", b"\x40\x01\0\1\xf1", rng.randbytes(3000)):
        wire.client.socket.send(datagram)

    assert (client.get("/ps"), client.log()) == before
    assert code(client.request("GET", wire.alias)) == "4.05"
    assert code(client.request("PUT", "/ZZ", b"x")) == "4.04"
    assert code(client.request("GET", wire.path(), if_none_match=True)) == "4.02"
    assert code(client.request("GET", wire.path(), accept=50)) == "4.06"
    wire.client, wire.to_sensor = client, keys
    wire.publish(4)


def test_an_update_with_no_response_gets_none(wire):
    for update in (wire.compact(1), b"garbage"):
        datagram = wire.client.encode("PUT", wire.alias, update, confirmable=False, no_response=26)
        wire.client.socket.send(datagram)
    assert w.parts(wire.client.get(wire.path()))[1][0][2] == 1
    assert wire.client.notifications == []


@pytest.fixture
def tampered(broker):
    """A relay to the broker that records requests and lets `edit` change each answer."""
    front = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    front.bind(("::1", 0))
    relay = SimpleNamespace(uri=f"coap://[::1]:{front.getsockname()[1]}", requests=[], edit=None)
    back = broker.client()

    def serve():
        while (received := front.recvfrom(2048))[0]:
            relay.requests.append(received[0])
            answer = back.exchange(received[0])
            if relay.edit:
                relay.edit(answer)
            answer.direction = aiocoap.message.Direction.OUTGOING
            front.sendto(answer.encode(), received[1])

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield relay
    front.sendto(b"", front.getsockname())
    thread.join()


def test_the_sensor_ignores_forged_and_recorded_replies(sensor, tampered):
    def forge_alias(answer):
        answer.payload = answer.payload.replace(b"\x02\x6200", b"\x02\x62VV")

    tampered.edit = forge_alias
    assert "no authentic answer" in sensor.publish(tampered, "temp 1", check=1).stderr

    replies = []
    tampered.edit = lambda answer: replies.append(answer.payload)
    assert "confirmed" in sensor.publish(tampered, "temp 2").stdout

    tampered.edit = lambda answer: setattr(answer, "payload", replies[-1])
    result = sensor.publish(tampered, "temp 3", check=1)
    assert "no authentic answer" in result.stderr
    assert "confirmed" not in result.stdout


def test_the_sensor_keeps_to_its_pinned_broker(sensor, broker, spawn, tmp_path):
    impostor = Broker(spawn, tmp_path / "impostor")
    sensor.publish(broker, "temp 1")
    assert "not the pinned one" in sensor.publish(impostor, "other 1", check=1).stderr
    assert impostor.client().get("/ps") == b""

    sensor.run("--pin", impostor.identity.upper())
    assert "not the pinned one" in sensor.publish(broker, "temp 2", check=1).stderr
    sensor.publish(impostor, "temp 3")


def test_a_sealed_reading_is_hidden_on_the_way(sensor, tampered, client):
    value = cbor2.dumps(1234567890123)
    sensor.publish(tampered, "temp 1234567890123")
    plain = tampered.requests[-1]
    sensor.publish(tampered, "temp 1234567890123", flags=["--seal"])
    sealed = tampered.requests[-1]
    served = client.get(f"/ps/data/{sensor.identity}/temp")

    assert value in plain
    assert value not in sealed
    assert served[-64:] not in sealed
    assert len(sealed) == len(plain) + 8
    assert len(client.log()) == 2
    assert code(client.exchange(sealed[:-1] + bytes([sealed[-1] ^ 1]))) == "4.01"
