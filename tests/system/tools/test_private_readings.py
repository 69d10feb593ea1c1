"""Keys, and private readings in the subscribing commands, from a sensor written to the format."""

import csv
import json
import random
import re
import signal
import stat
import subprocess
from decimal import Decimal
from pathlib import Path

import cbor2
import pytest

from support.mock_broker import COUNTER, TYPE
from support.paths import TORPOR
from support.private_sensor import PrivateSigner, plaintext
from support.process import PATIENCE
from support.tools import Mosquitto
from torpor.explain.objects import explain_object
from torpor.explain.report import Report
from torpor.signed.envelope import parse_cose
from torpor.signed.keyring import Keyring
from torpor.signed.keys import PublicKey
from torpor.signed.orders import Order
from torpor.signed.wraps import Grant, parse_wrap
from torpor.site import reader_key

ALGORITHMS = pytest.mark.parametrize("alg", ["ed25519", "es256"])


@pytest.fixture
def sensor(keys, private_mock):
    signer = PrivateSigner().own(keys["owner"])
    private_mock.register(signer, 1)
    return signer


def watched(torpor, broker, *flags, count=1):
    result = torpor("watch", broker.uri, "--history", "--json", "-C", count, "-W", PATIENCE, *flags)
    return [json.loads(line, parse_float=Decimal) for line in result.stdout.splitlines()]


def test_watch_tells_once_of_a_topic_that_turns_clear(torpor, private_mock, sensor):
    def warnings(count):
        said = torpor("watch", private_mock.uri, "--history", "-C", count, "-W", PATIENCE).stderr
        return re.findall(r"/temp was private, and #(\d+) came in clear", said)

    private_mock.publish(sensor, sensor.reading(2, "1"), "temp")
    private_mock.publish(sensor, sensor.private(3), "temp")
    assert warnings(2) == warnings(2) == []
    private_mock.publish(sensor, sensor.reading(4, "2"), "temp")
    assert "#4 came in clear" in torpor("watch", private_mock.uri, "-C", 1, "-W", PATIENCE).stderr
    private_mock.publish(sensor, sensor.reading(5, "3"), "temp")
    assert warnings(4) == ["4"]


def test_a_key_is_made_once_and_kept_secret(torpor):
    public = torpor("reader", "a.key").stdout
    assert len(bytes.fromhex(public)) == 100
    assert torpor("reader", "a.key").stdout == public != torpor("reader", "b.key").stdout
    assert stat.S_IMODE(Path("a.key").stat().st_mode) == 0o600
    theirs = subprocess.check_output(
        ["openssl", "pkey", "-in", "a.key", "-pubout", "-outform", "der"]
    )
    assert theirs[-32:].hex() == public[:64]


def test_a_key_opens_as_people_save_it(torpor, monkeypatch):
    public = torpor("reader", "a.key").stdout
    Path("b.key").write_bytes(
        b"\xef\xbb\xbf\r\n" + Path("a.key").read_bytes().replace(b"\n", b"\r\n")
    )
    assert torpor("reader", "b.key").stdout == public
    subprocess.run(["openssl", "genpkey", "-algorithm", "X25519", "-out", "c.key"], check=True)
    assert len(torpor("reader", "c.key").stdout.strip()) == 72
    monkeypatch.setenv("TORPOR_PASSPHRASE", "horse")
    public = torpor("reader", "d.key").stdout
    assert torpor("reader", "d.key").stdout == public
    monkeypatch.delenv("TORPOR_PASSPHRASE")
    assert "set TORPOR_PASSPHRASE" in torpor("reader", "d.key", code=2).stderr


def test_a_file_that_is_no_key_is_named_and_left_alone(torpor, keys, mock):
    Path("cut.key").write_text(Path("owner.key").read_text()[:200])
    Path("notes").write_text("shopping")
    causes = {"cut.key": "damaged", "notes": "not a reader's key", "owner.pub": "a public key"}
    for name, cause in causes.items():
        before = Path(name).read_bytes()
        assert cause in torpor("reader", name, code=2).stderr
        assert cause in torpor("watch", mock.uri, "--key", name, code=2).stderr
        assert Path(name).read_bytes() == before


@ALGORITHMS
def test_the_owner_reads_every_type_and_a_stranger_none(torpor, keys, private_mock, alg):
    signer = PrivateSigner(alg=alg).own(keys["owner"])
    private_mock.register(signer, 1)
    template = ["temp", "t", "Cel", "gone", "", "open", 4, "who", 3, "tag", 8]
    values = [Decimal("-21.50"), True, "é" * 8, b"\x80"]
    parts = list(map(plaintext, values))
    parts.insert(1, b"\x80" + bytes(8))
    private_mock.publish(signer, signer.raw(2, template, b"".join(parts), time=1_700_000_000))
    private_mock.publish(signer, signer.private_batch(5, {3: 30, 4: 2**63 - 1}))

    read = watched(torpor, private_mock, "--key", "owner.key", count=3)
    assert [[v["value"] for v in r["values"]] for r in read] == [
        [Decimal("-21.50"), True, "é" * 8, "80"],
        [30],
        [2**63 - 1],
    ]
    assert {(r["private"], r["decrypted"]) for r in read} == {(True, True)}
    unread = watched(torpor, private_mock, count=3)
    assert unread == [r | {"values": [], "decrypted": False, "trust": "pinned"} for r in read]


def test_each_form_of_output_says_private(torpor, private_mock, sensor):
    private_mock.publish(sensor, sensor.private(2))
    uri = private_mock.uri
    assert f"{sensor.identity}/temp  #2  verified, private" in torpor("watch", uri, "-C", 1).stdout
    (row,) = csv.DictReader(torpor("watch", uri, "-C", 1, "--csv").stdout.splitlines())
    assert (row["counter"], row["value"], row["status"][:17]) == ("2", "", "verified, private")
    assert re.search(r"temp \(private\) .* verified, private", torpor("list", uri).stdout)
    assert f"/ps/envelope/{sensor.identity}" not in private_mock.asked
    for command in (["list", uri], ["watch", uri, "-C", 1]):
        output = torpor(*command, "--key", "ben.key", "--key", "owner.key").stdout
        assert "temp 21.50 Cel" in output
        assert "verified, decrypted" in output


def test_a_key_that_does_not_fit_is_told_why_once(torpor, private_mock, sensor):
    for counter in (2, 3):
        private_mock.publish(sensor, sensor.private(counter))
    result = torpor("watch", private_mock.uri, "--history", "-C", 2, "--key", "anna.key")
    assert result.stdout.count("verified, private") == 2
    assert result.stderr.count("stays private: the sensor's owner is ") == 1


def test_old_readings_without_a_key_do_not_each_cost_a_request(torpor, private_mock, sensor):
    private_mock.now = 1_700_000_000
    for counter in range(2, 42):
        private_mock.publish(sensor, sensor.private(counter))
    watched(torpor, private_mock, "--key", "anna.key", count=40)
    assert 0 < private_mock.asked.count(f"/ps/envelope/{sensor.identity}") < 20


def test_both_owners_keep_their_own_time(torpor, keys, private_mock, sensor):
    private_mock.publish(sensor, sensor.private(2, "1"))
    sensor.roll(3)
    private_mock.publish(sensor, sensor.private(3, "2"))
    watched(torpor, private_mock, "--key", "owner.key", count=2)
    private_mock.register(sensor.own(keys["anna"]), 4)
    private_mock.publish(sensor, sensor.private(5, "3"))

    def values(key):
        readings = watched(torpor, private_mock, "--key", key, count=3)
        return [[v["value"] for v in reading["values"]] for reading in readings]

    assert values("owner.key") == [[1], [2], []]
    assert values("anna.key") == [[], [], [3]]


def test_the_pins_hold_no_value_and_no_key(torpor, private_mock, sensor):
    private_mock.publish(sensor, sensor.private(2, "918273645"))
    torpor("list", private_mock.uri, "--key", "owner.key")
    assert watched(torpor, private_mock, "--key", "owner.key")[0]["decrypted"]
    stored = b"".join(path.read_bytes() for path in Path("state").rglob("*") if path.is_file())
    assert sensor.payload in stored
    for secret in (b"918273645", (918273645).to_bytes(4, "big"), sensor.topic_key("temp")):
        assert secret not in stored


def test_a_message_that_mqtt_refuses_waits_encrypted(private_mock, sensor, spawn, tmp_path):
    Path("acl").write_text("topic read #\n")
    mosquitto = Mosquitto(spawn, tmp_path, f"acl_file {tmp_path}/acl")
    private_mock.publish(sensor, sensor.private(2, "918273645"))
    command = [TORPOR, "bridge", private_mock.uri, "--mqtt", mosquitto.url, "--key", "owner.key"]
    bridge = spawn(*command)
    bridge.expect("Not authorized")
    assert bridge.stop() == 0 and "1 refused message kept" in bridge.output
    assert b"918273645" not in Path("state/torpor/pins.db.mqtt").read_bytes()
    Path("acl").write_text("topic readwrite #\n")
    mosquitto.process.signal(signal.SIGHUP)
    with mosquitto.subscribed():
        spawn(*command)
        assert mosquitto.next()[1]["values"][0]["value"] == 918273645


@pytest.mark.parametrize(
    ("template", "data", "cause"),
    [
        (["temp", "t", 3], b"\1a" + bytes(13) + b"\1", "padding"),
        (["temp", "t", 3], b"\x10" + b"a" * 15, "do not fit"),
        (["temp", "t", 3], b"\1a" + bytes(30), "do not fit"),
        (["temp", "t", 3], b"\1\xff" + bytes(14), "not UTF-8"),
        (["temp", "t", 3], b"\1\x1b" + bytes(14), "control characters"),
        (["temp", "t", 4], b"\2", "do not fit"),
        (["temp", "t", ""], b"\x21" + bytes(8), "out of range"),
        (["temp", "t", ""], b"\x80" + bytes(8), "do not fit"),
        (["temp", "t", ""], bytes(10), "length"),
    ],
)
def test_a_malformed_plaintext_is_refused(torpor, private_mock, sensor, template, data, cause):
    private_mock.publish(sensor, sensor.raw(2, template, data))
    assert cause in torpor("list", private_mock.uri, "--key", "owner.key", code=1).stdout


def test_verify_and_inspect(torpor, private_mock, sensor):
    Path("signer").write_bytes(private_mock.files[f"/ps/key/{sensor.identity}"])
    Path("envelope").write_bytes(sensor.envelope(1))
    Path("good").write_bytes(good := sensor.private(2))
    Path("altered").write_bytes(good[:-67] + bytes([good[-67] ^ 1]) + good[-66:])
    reused = sensor.encrypted(1, "temp", plaintext(5))
    Path("reused").write_bytes(sensor.raw(2, ["temp", "t", ""], b"", encrypted=reused))

    assert torpor("verify", "--key", "signer", "good").stdout.startswith("verified, private: ")
    assert "wrong signature" in torpor("verify", "--key", "signer", "altered", code=1).stdout
    assert "IV" in torpor("verify", "--key", "signer", "reused", code=1).stdout
    assert "signs nothing" in torpor("verify", "--key", "owner.key", "good", code=2).stderr

    assert "verified, private" in torpor("inspect", "good", "--key", "signer").stdout
    both = ["--key", "signer", "--key", "owner.key"]
    assert "neither the sensor's envelope" in torpor("inspect", "good", *both).stdout
    for place in ("envelope", private_mock.uri):
        output = torpor("inspect", "good", *both, "--keys-from", place).stdout
        assert "temp 21.50 Cel" in output
        assert "verified, decrypted" in output
    assert (
        "21.5" not in torpor("inspect", "altered", *both, "--keys-from", "envelope", code=1).stdout
    )
    assert "which is the given key" in torpor("inspect", "envelope", *both).stdout
    assert "no archive" in torpor("inspect", "good", *both, "--keys-from", "good", code=2).stderr
    private_mock.publish(sensor, good)
    torpor("list", private_mock.uri, "--key", "owner.key")
    assert "temp 21.50 Cel" in torpor("inspect", "good", *both).stdout


def test_damaged_objects_raise_nothing_unexpected(sensor):
    """Each is signed again, as a sensor of the broker's own making could do."""
    rng, key = random.Random(1), reader_key.load(Path("owner.key"))
    grant = Grant.of(sensor.identity, key.party, 0, [bytes(16)])
    owned = parse_wrap(sensor.envelope(1)).open(key)
    order = Order(5, sensor.identity, 9, "set", [1, "a"]).encrypted(owned)
    command = order.signed_by(sensor.key.private)
    originals = [
        sensor.envelope(1),
        sensor.raw(2, ["temp", "t", "Cel", "who", 3], plaintext(1) + plaintext("x")),
        sensor.private_batch(5, {3: 30, 4: 40}),
        sensor.key.sign1({TYPE: 9, COUNTER: 1}, grant.payload),
        command,
        sensor.receipt(6, command, answer=[1, 2]),
    ]
    report, signer = Report(), [PublicKey.from_cose(sensor.key.cose)]
    for original in originals * 150:
        protected, _, payload, _ = cbor2.loads(original).value
        damaged = bytearray(payload)
        damaged[rng.randrange(len(damaged))] = rng.choice([0, 0x40, 0x80, 0xF6, rng.randrange(256)])
        signed = parse_cose(sensor.key.sign1(protected, bytes(damaged)))
        explain_object(report, signed, signer, Keyring([key], [lambda _: originals[:1]]))
    assert 100 < report.faults < 800
