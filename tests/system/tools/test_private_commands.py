"""`torpor send` and `torpor receipt` with a sensor that has an owner."""

import json
from pathlib import Path

import cbor2
import pytest

from support.mock_broker import Key
from support.private_sensor import PrivateSigner, content_of

SECRET = "4711-open"


@pytest.fixture
def sensor(keys, private_mock):
    signer = PrivateSigner().own(keys["owner"])
    private_mock.register(signer, 1)
    return signer


@pytest.fixture
def send(torpor, private_mock, sensor):
    def run(*args, code=0):
        return torpor("send", private_mock.uri, sensor.identity, *args, "--no-wait", code=code)

    return run


def test_argument_and_answer_are_for_the_owner_alone(torpor, private_mock, sensor, send):
    counter = send("unlock", SECRET, "--key", "owner.key").stdout.strip()
    (command,) = private_mock.commands
    assert SECRET.encode() not in command
    assert sensor.argument_of(command) == SECRET
    receipt = sensor.receipt(2, command, answer=[-3, {"left": 2}])
    private_mock.answer(sensor, command, receipt)

    # On another machine, which has not seen the command.
    ask = ["receipt", private_mock.uri, sensor.identity, counter, "--pins", "other.db"]
    assert torpor(*ask).stdout.endswith("done  verified, private\n")
    assert "left" not in (stranger := torpor(*ask, "--key", "anna.key")).output
    assert "stays private" in stranger.stderr
    told = torpor(*ask, "--key", "owner.key").stdout
    assert told.endswith('done  status -3  answer {"left": 2}  verified, decrypted\n')
    members = json.loads(torpor(*ask, "--key", "owner.key", "--json").stdout)
    assert (members["answer"], members["decrypted"]) == ({"left": 2}, True)

    Path("signer").write_bytes(cbor2.dumps(sensor.key.cose))
    for data, signer, value in ((command, "controller.pub", SECRET), (receipt, "signer", "left")):
        Path("object").write_bytes(data)
        assert "verified, private" in torpor("inspect", "object", "--key", signer).stdout
        assert value in torpor("inspect", "object", "--key", signer, "--key", "owner.key").stdout


def test_the_length_tells_little_and_has_a_limit(private_mock, send):
    for argument in ("1", "true", "123456789012", "x" * 29):
        send("set", argument, "--key", "owner.key")
    hidden = [content_of(command)[1][3].value for command in private_mock.commands]
    assert {len(ciphertext) for _, _, ciphertext in hidden} == {40}
    assert len({header[5] for _, header, _ in hidden}) == 4
    assert "may take 96" in send("set", "x" * 95, "--key", "owner.key", code=2).stderr


def test_no_argument_goes_in_clear_to_a_sensor_with_an_owner(private_mock, sensor, send):
    assert "would go in clear" in send("unlock", SECRET, code=1).stderr
    assert "its owner is" in send("unlock", SECRET, "--key", "anna.key", code=1).stderr
    del private_mock.files[f"/ps/envelope/{sensor.identity}"]
    assert "would go in clear" in send("unlock", SECRET, code=1).stderr
    fresh = ["unlock", SECRET, "--pins", "fresh.db"]
    assert "no envelope" in send(*fresh, "--key", "owner.key", code=1).stderr
    private_mock.publish(sensor, sensor.private(2))
    assert "would go in clear" in send(*fresh, code=1).stderr
    assert not private_mock.heard
    send("rotate")
    assert content_of(private_mock.commands[0])[1][2:] == ["rotate", None]
    send("interval", "600")
    assert content_of(private_mock.commands[1])[1][2:] == ["interval", 600]


def test_no_argument_is_encrypted_under_the_brokers_envelope(private_mock, keys, sensor, send):
    mole = PrivateSigner()
    mole.key = Key(9)
    private_mock.files[f"/ps/envelope/{sensor.identity}"] = mole.own(keys["owner"]).envelope(5)
    for flags in ([], ["--key", "owner.key"]):
        assert "wrong signature" in send("unlock", SECRET, *flags, code=1).stderr
    assert not private_mock.heard
