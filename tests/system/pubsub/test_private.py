"""torpor-sensor and torpor-broker with private topics, against a reader written from the manual."""

import hashlib
from decimal import Decimal

import cbor2
import pytest

from support import page_reader as page
from support import wire as w
from support.pubsub import Sensor
from support.wire import code

DONE, UNKNOWN, BAD_ARGUMENT, EXPIRED = 0, 2, 3, 4
EXPIRY = 2**32


class Owned:
    """A sensor with an owner and a controller, as its owner sees it through a broker."""

    def __init__(self, state, broker, alg="ed25519"):
        self.owner, self.controller = page.Owner(), w.Key()
        self.broker, self.client = broker, broker.client()
        self.sensor = Sensor(state, "--alg", alg)
        controller = cbor2.dumps(self.controller.cose).hex()
        self.sensor.run("--owner", self.owner.public, "--controller", controller)
        self.hex = self.sensor.identity
        self.identity = bytes.fromhex(self.hex)
        self.commands = 0

    def publish(self, *lines, flags=()):
        return self.sensor.publish(self.broker, *lines, flags=["--private", *flags])

    def cose_key(self):
        return cbor2.loads(self.client.get(f"/ps/key/{self.hex}"))

    def keys(self):
        return self.owner.open(self.client.get(f"/ps/envelope/{self.hex}"), self.cose_key())

    def served(self, topic):
        return self.client.get(f"/ps/data/{self.hex}/{topic}")

    def history(self):
        """The values of every reading that the broker has stored."""
        key, keys = self.cose_key(), self.keys()
        objects = [entry[4] for entry in self.client.log()]
        return [each[2] for signed in objects for each in page.decrypt(signed, key, keys.topic)]

    def queue(self, name, argument, encrypt=True, expiry=EXPIRY):
        self.commands += 1
        if encrypt:
            argument = self.keys().argument(self.commands, expiry, name, argument)
        command = w.command(self.controller, self.identity, self.commands, name, argument, expiry)
        assert code(self.client.request("POST", f"/ps/cmd/{self.hex}", command)) == "2.01"
        return self.commands

    def outcome(self, counter):
        _, (_, digest, outcome) = w.parts(self.client.get(f"/ps/cmd/{self.hex}/{counter}"))
        if isinstance(outcome, int):
            return outcome
        return outcome[0], self.keys().open_answer(digest, outcome[1])


@pytest.fixture
def owned(tmp_path, broker):
    return Owned(tmp_path / "owned", broker)


def epoch_of(signed):
    return int.from_bytes(w.parts(signed)[1][-1][1][4][:2])


@pytest.mark.parametrize("alg", ["ed25519", "es256"])
def test_the_owner_reads_every_type_and_the_broker_holds_none(tmp_path, broker, alg):
    owned = Owned(tmp_path / "owned", broker, alg)
    words = ["", "fifteen letters", "sixteen letters!", "x" * 64]
    lines = ["t -9223372036854775807 Cel", "t 21.50 Cel", "on true", "on false", "raw h'c0ffee00'"]
    owned.publish(*lines, *(f'note "{word}"' for word in words))
    broker.crash()

    values = [value for reading in owned.history() for value in reading.values()]
    assert values == [-(2**63) + 1, Decimal("21.50"), True, False, b"\xc0\xff\xee\0", *words]
    lengths = [len(w.parts(entry[4])[1][-1][2]) for entry in owned.client.log()]
    assert lengths == [9, 9, 1, 1, 16, 16, 16, 32, 80]
    stored = b"".join(path.read_bytes() for path in broker.state.iterdir() if path.is_file())
    assert b"note" in stored and b"teen letters" not in stored


def test_a_distant_sensors_batches_are_private(tmp_path, start_broker):
    owned = Owned(tmp_path / "owned", start_broker())
    owned.publish("a 1", "a 2.5", "a 3", "a -4", flags=["--batch", 4, "--seal"])
    assert w.parts(owned.served("a"))[0][w.TYPE] == page.PRIVATE_BATCH
    assert [reading["a"] for reading in owned.history()] == [1, Decimal("2.5"), 3, -4]


def test_what_waits_goes_out_private_if_its_topic_was_or_is(owned):
    batch = ["--batch", 3]
    owned.publish("was 1", flags=batch)
    owned.sensor.publish(owned.broker, "was 2", "was 3", flags=[*batch, "--no-private"])
    kinds = [w.parts(entry[4])[0][w.TYPE] for entry in owned.client.log()]
    assert kinds == [page.PRIVATE_BATCH, w.BATCH]

    owned.sensor.publish(owned.broker, "was 4", flags=batch)
    owned.publish("was 5", "was 6", flags=batch)
    readings = page.decrypt(owned.served("was"), owned.cose_key(), owned.keys().topic)
    assert [values["was"] for _, _, values in readings] == [4, 5, 6]


def test_a_state_folder_stays_private_until_it_is_told_otherwise(owned):
    def kind_after(*flags):
        said = owned.sensor.publish(owned.broker, "t 1", flags=flags).stderr
        return w.parts(owned.served("t"))[0][w.TYPE] == page.PRIVATE_READING, "in clear" in said

    assert [kind_after(), kind_after("--private")] == [(False, True), (True, False)]
    assert kind_after() == (True, False)
    for flags, cause in [(["--jws"], "excludes"), (["--private", "--no-private"], "not both")]:
        assert cause in owned.sensor.publish(owned.broker, "t 1", flags=flags, check=2).stderr
    assert [kind_after("--no-private"), kind_after()] == [(False, False), (False, True)]
    owned.sensor.run("--owner", owned.owner.public, "--private")
    assert kind_after() == (True, False)
    owned.sensor.run("--reset")
    owned.sensor.publish(owned.broker, "t 1")


def test_without_an_owner_nothing_is_published(sensor, broker, client):
    refusal = sensor.publish(broker, "temp 1", flags=["--private"], check=2)
    assert "needs an owner" in refusal.stderr and client.latest() == []


def test_an_owner_that_is_mistyped_or_no_point_is_refused(sensor):
    good = page.Owner().public
    weak = bytes(96) + hashlib.sha256(bytes(96)).digest()[:4]
    for text in (good[:-2], f"{int(good[0], 16) ^ 1:x}{good[1:]}", weak.hex()):
        assert "--owner takes" in sensor.run("--owner", text, check=2).stderr


def test_only_another_owner_changes_the_keys(owned):
    owned.publish("t 1")
    first, envelope = owned.keys(), owned.client.get(f"/ps/envelope/{owned.hex}")
    owned.sensor.run("--owner", owned.owner.public, "--rotate")
    owned.publish("t 2")
    assert owned.client.get(f"/ps/envelope/{owned.hex}") != envelope
    assert owned.keys().first_link == first.first_link

    owned.owner = page.Owner()
    owned.sensor.run("--owner", owned.owner.public)
    owned.publish("t 3")
    assert page.decrypt(owned.served("t"), owned.cose_key(), owned.keys().topic)[0][2] == {"t": 3}
    assert first.first_link not in (owned.sensor.state / "sensor.store").read_bytes()


def test_roll_moves_forward_only_and_erases_the_old_link(owned):
    owned.publish("t 1")
    counters = [owned.queue("roll", epoch) for epoch in (3, 3, 2, 3 + 1025, "next")]
    owned.publish("t 2", "t 3")
    assert [owned.outcome(n) for n in counters] == [(DONE, [])] * 2 + [(BAD_ARGUMENT, [])] * 3
    assert [epoch_of(entry[4]) for entry in owned.client.log()] == [0, 0, 3]
    assert owned.history() == [{"t": 1}, {"t": 2}, {"t": 3}]
    store = (owned.sensor.state / "sensor.store").read_bytes()
    assert owned.keys().link(3) in store and owned.keys().link(0) not in store


def test_only_the_owner_can_make_an_argument_and_only_for_one_command(owned):
    owned.publish("t 1")
    keys = owned.keys()
    expected = {
        owned.queue("roll", 1, encrypt=False): BAD_ARGUMENT,
        owned.queue("roll", keys.argument(1, EXPIRY, "roll", 1), encrypt=False): BAD_ARGUMENT,
        owned.queue("roll", keys.argument(3, EXPIRY, "interval", 1), encrypt=False): BAD_ARGUMENT,
        owned.queue("roll", 1, expiry=1): EXPIRED,
        owned.queue("dance", bytes(94)): (UNKNOWN, []),
        owned.queue("interval", 60, encrypt=False): DONE,
        owned.queue("interval", 70): (DONE, []),
    }
    owned.publish("t 2")
    assert {counter: owned.outcome(counter) for counter in expected} == expected
    assert owned.client.latest()[0][3] == 70


def test_clear_and_private_cannot_stand_in_for_each_other(client):
    wire = w.WireSensor(client, topics=["secret", "open"])
    wire.extra = {6: [["secret", "secret", "Cel", bytes(18)], ["open", "open", "Cel"]]}
    wire.register()
    assert code(wire.put(wire.compact(1))) == "4.03"
    assert code(wire.put_object(wire.signed(1))) == "4.03"
    assert code(wire.put_object(wire.batch([(wire.next(), 1)]))) == "4.03"
    # These values have the nine bytes of a private number.
    for topic, refusal in enumerate(["4.01", "4.00"]):
        clear = wire.compact(2**16, topic, time=2**8)
        assert code(wire.put(bytes([clear[0] | 0x40]) + clear[1:])) == refusal

    def private(identity, iv_counter=None):
        counter = wire.next()
        iv = (iv_counter or counter).to_bytes(8) + bytes(8)
        encrypted = [b"", {1: page.A128CTR, 4: bytes(18), 5: iv}, bytes(9)]
        payload = cbor2.dumps([identity, ["secret", "secret", "Cel"], encrypted])
        return wire.key.sign(page.PRIVATE_READING, counter, payload, topic="secret")

    assert code(wire.put_object(private(bytes(16)))) == "4.00"
    assert code(wire.put_object(private(wire.identity, iv_counter=1))) == "4.00"
    good = private(wire.identity)
    assert [code(wire.put_object(good)), code(wire.put_object(good))] == ["2.04", "4.09"]


def test_an_envelope_is_stored_with_its_registration_or_not_at_all(client):
    wire = w.WireSensor(client).register()
    path = f"/ps/envelope/{wire.hex}"

    def envelope(key=wire.key, ahead=1):
        payload = cbor2.dumps([wire.identity, bytes(16), bytes(32)])
        signed = key.sign(page.ENVELOPE, wire.counter + ahead, payload)
        assert code(wire.post(signed)) == "2.04"
        return signed

    wire.extra = {9: True}
    for send in (lambda: None, lambda: envelope(w.Key()), lambda: envelope(ahead=0)):
        send()
        assert code(wire.post(wire.registration())) == "4.08"
    good = envelope()
    assert code(client.request("GET", path)) == "4.04"
    assert code(wire.post(wire.registration())) == "2.01"
    assert client.get(path) == good

    wire.extra = {}
    wire.register()
    assert code(client.request("GET", path)) == "4.04"


def test_the_broker_keeps_only_the_controllers_newest_grants(owned, broker):
    owned.publish("t 1")
    keys, reader = owned.keys(), page.Owner().points[0]
    path = f"/ps/grant/{owned.hex}"

    def grant(counter, part=0, count=1, key=owned.controller, to=reader):
        return key.sign(page.GRANT, counter, keys.grant(to, part, [bytes(16)] * count))

    def post(signed):
        return code(owned.client.request("POST", path, signed))

    def get(part):
        answer = owned.client.request("GET", f"{path}/{page.fingerprint(reader).hex()}/{part}")
        return answer.payload if code(answer) == "2.05" else code(answer)

    first, largest = grant(1), grant(2**32, part=127, count=16)
    assert post(grant(1, key=w.Key())) == "4.01"
    assert post(grant(1, count=17)) in ("4.00", "4.13")
    assert [post(first), post(first), post(grant(1)), post(largest)] == [
        "2.04",
        "2.04",
        "4.09",
        "2.04",
    ]
    broker.crash()
    assert [get(0), get(1), get(127), get("0/0")] == [first, "4.04", largest, "4.04"]

    counters = iter(range(2**32 + 1, 2**33))
    assert [post(grant(next(counters), count=0)), post(first), get(0)] == ["2.04", "4.09", "4.04"]
    assert {post(grant(next(counters), part)) for part in range(127)} == {"2.04"}
    assert post(grant(next(counters), to=page.Owner().points[0])) == "5.03"
    assert post(grant(next(counters), part=5)) == "2.04"
