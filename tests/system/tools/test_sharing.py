"""`torpor share` and `torpor unshare`, at a broker that is honest or lies in every way it can."""

import json
from pathlib import Path

import cbor2
import pytest

from support.mock_broker import COUNTER, Key
from support.private_sensor import PrivateSigner, content_of


class Site:
    """Two sensors of one owner, each with the topics temp and door."""

    def __init__(self, torpor, broker, keys):
        self.torpor, self.broker, self.counter = torpor, broker, 1
        self.one, self.two = (PrivateSigner(seed).own(keys["owner"]) for seed in (1, 2))
        for sensor in (self.one, self.two):
            broker.register(sensor, 1)
            self.publish(sensor, 11)

    def next(self):
        self.counter += 1
        return self.counter

    def publish(self, sensor, value, topics=("temp", "door")):
        for topic in topics:
            self.broker.publish(sensor, sensor.private(self.next(), value, topic), topic)

    def run(self, command, *args, code=0):
        return self.torpor(command, self.broker.uri, *args, "--key", "owner.key", code=code)

    def share(self, reader, *flags, code=0):
        return self.run("share", f"{reader}.pub", "--sensor", self.one.identity, *flags, code=code)

    def states(self):
        lines = map(json.loads, self.run("share", "--json").stdout.splitlines())
        return {(line["reader_name"], *line["topics"]): line["state"] for line in lines}

    def seen_by(self, reader, sensor=None, code=0):
        """The present values that a reader is shown, by topic."""
        flags = ["--key", f"{reader}.key", "--sensor", (sensor or self.one).identity]
        self.last = self.torpor("list", self.broker.uri, "--json", "--quick", *flags, code=code)
        return {v["topic"]: v["value"] for v in json.loads(self.last.stdout)["values"]}

    def obey(self, receipt=True):
        command = self.broker.commands[-1]
        assert content_of(command)[1][2] == "roll"
        self.one.roll(self.one.argument_of(command))
        if receipt:
            self.broker.answer(self.one, command, self.one.receipt(self.next(), command))


@pytest.fixture
def site(torpor, private_mock, keys):
    return Site(torpor, private_mock, keys)


def test_a_reader_gets_what_was_shared_and_no_more(site):
    assert site.seen_by("anna") == {}
    site.share("anna", "--topic", "t*")
    assert site.seen_by("anna") == {"temp": 11}
    assert "/door stays private: this key's grants do not cover" in site.last.stderr
    assert site.seen_by("anna", site.two) == site.seen_by("ben") == {}
    assert site.states() == {("anna", "temp"): "shared"}
    assert not site.broker.commands


def test_a_place_is_shared_and_new_topics_follow_on_renewal(site, torpor, keys):
    rows = [f"{site.one.identity},Hall,Flat 1", f"{site.two.identity},Bath,Flat 2"]
    Path("sheet.csv").write_text("\n".join(["identity,name,location", *rows]))
    torpor("enroll", "sheet.csv", "--allow", "allow")
    flags = ["--sensor", "flat 2", "--allow", "allow", "--name", "Anna B."]
    assert "Bath" in site.run("share", bytes.fromhex(keys["anna"]).hex(":").upper(), *flags).stdout
    site.publish(site.two, 12, ["rain"])
    assert site.seen_by("anna", site.two) == {"temp": 11, "door": 11}
    site.run("share", "--renew")
    assert site.seen_by("anna", site.two) == {"temp": 11, "door": 11, "rain": 12}
    assert site.seen_by("anna") == {}
    assert "pending" in site.run("unshare", "anna b.").stdout


@pytest.mark.parametrize("proof", ["receipt", "reading"])
def test_a_removal_is_pending_until_the_sensor_proves_it(site, proof):
    site.share("anna")
    site.share("ben")
    assert site.seen_by("anna") == {"temp": 11, "door": 11}
    site.run("unshare", "anna", "--wait", 0, code=3)
    site.publish(site.one, 12)
    assert site.seen_by("anna") == {"temp": 12, "door": 12}
    assert site.states()["anna", "door", "temp"] == "pending"
    site.run("unshare", "anna")
    assert len(site.broker.commands) == 1

    site.obey(receipt=proof == "receipt")
    if proof == "reading":
        site.publish(site.one, 13, ["temp"])
    assert f"removed: holds from #{site.counter}," in site.run("share").stdout
    site.publish(site.one, 14)
    assert site.seen_by("anna") == {}
    assert site.seen_by("ben") == site.seen_by("owner") == {"temp": 14, "door": 14}
    assert len(site.broker.grants(site.one)) == 1


def test_one_topic_is_taken_away_and_given_back(site):
    site.share("anna")
    site.run("unshare", "anna", "--topic", "door")
    site.obey()
    site.run("share", "--renew")
    site.publish(site.one, 12)
    assert site.seen_by("anna") == {"temp": 12}
    assert site.states() == {("anna", "temp"): "shared", ("anna", "door"): "removed"}
    site.share("anna", "--topic", "door")
    assert site.seen_by("anna") == {"temp": 12, "door": 12}
    assert site.states() == {("anna", "door", "temp"): "shared"}


def test_a_reader_added_during_a_removal_needs_a_further_roll_to_go(site):
    site.share("anna")
    site.run("unshare", "anna")
    site.share("ben")
    site.obey()
    site.publish(site.one, 12)
    assert site.seen_by("ben") == {"temp": 12, "door": 12}
    site.run("unshare", "ben")
    assert site.states() == {
        ("anna", "door", "temp"): "removed",
        ("ben", "door", "temp"): "pending",
    }
    site.obey()
    site.publish(site.one, 13)
    assert (site.one.epoch, site.seen_by("ben")) == (2, {})


def test_the_past_is_shared_only_on_request(site, torpor):
    site.share("anna")
    site.run("unshare", "anna")
    site.obey()
    site.publish(site.one, 12)

    def history():
        uri = f"{site.broker.uri}/ps/data/{site.one.identity}/temp"
        return torpor("watch", uri, "--history", "-C", 2, "--key", "ben.key").stdout

    site.share("ben")
    assert history().count("decrypted") == 1
    site.share("ben", "--past")
    assert history().count("decrypted") == 2


def test_many_keys_take_several_grants_which_all_go_again(site):
    topics = [f"t{number}" for number in range(20)]
    site.publish(site.one, 12, topics)
    site.share("anna", "--topic", "t?", "--topic", "t1?")
    assert len(site.broker.grants(site.one)) == 2
    assert site.seen_by("anna") == dict.fromkeys(topics, 12)
    site.run("unshare", "anna")
    assert not site.broker.grants(site.one)


def test_readers_follow_a_sensor_back_to_its_owner(site, keys):
    site.share("anna")
    site.share("ben")
    site.run("unshare", "ben")
    site.broker.register(site.one.own(keys["owner"], seed=2), site.next())
    site.publish(site.one, 12)
    assert site.seen_by("anna") == {}
    assert site.states() == {
        ("anna", "door", "temp"): "undelivered",
        ("ben", "door", "temp"): "removed",
    }
    site.run("share", "--renew")
    assert (site.seen_by("anna"), site.seen_by("ben")) == ({"temp": 12, "door": 12}, {})


def test_mistakes_are_named_and_share_nothing(site, keys, torpor):
    typo = keys["anna"][:9] + "01"[keys["anna"][9] == "0"] + keys["anna"][10:]
    everything = ["--sensor", "*"]
    for args, code, cause in [
        (["anna.pub"], 2, "--sensor"),
        ([typo, *everything], 2, "wrong digit"),
        ([keys["anna"][:-2], *everything], 2, "not 198"),
        (["carl", *everything], 2, "neither"),
        (["owner.pub", *everything], 2, "owner's own"),
        (["anna.pub", *everything, "--topic", "x*"], 1, "nothing was shared"),
        (["anna.pub", "--sensor", "abcdef"], 1, "nothing was shared"),
    ]:
        assert cause in site.run("share", *args, code=code).stderr
    assert "shares no such sensor" in site.run("unshare", "anna.pub", code=1).stderr
    result = torpor("share", site.broker.uri, "anna.pub", *everything, "--key", "ben.key", code=1)
    assert "its owner is the key" in result.stderr
    assert not site.broker.heard


def test_a_file_with_a_reader_s_name_removes_no_other_reader(site):
    site.share("anna")
    site.share("ben")
    Path("ben").write_text(Path("anna.pub").read_text())
    assert "or ./ben for the file" in site.run("unshare", "ben", code=2).stderr
    Path("ben").unlink()
    Path("ben").mkdir()
    site.run("unshare", "ben")
    assert site.states() == {("anna", "door", "temp"): "shared", ("ben", "door", "temp"): "pending"}


def test_a_clear_topic_is_neither_shared_nor_removed(site):
    site.broker.publish(site.one, site.one.reading(site.next(), "12"), "temp")
    assert "not private" in site.share("anna").stdout
    assert site.states() == {("anna", "door"): "shared", ("anna", "temp"): "not private"}
    site.run("unshare", "anna")
    site.obey()
    assert site.states() == {("anna", "door"): "removed", ("anna", "temp"): "not private"}
    site.publish(site.one, 13)
    site.run("share", "--renew")
    assert site.states() == {("anna", "door", "temp"): "removed"}


def test_an_edited_list_is_refused_and_a_reformatted_one_is_not(site):
    site.share("anna", "--topic", "temp")
    path = Path("owner.key.shares")
    path.write_text(
        json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True), newline="\r\n"
    )
    assert site.states() == {("anna", "temp"): "shared"}
    path.write_text(path.read_text().replace('"temp"', '"door"'))
    assert "edited" in site.run("share", "--renew", code=2).stderr


def test_a_removal_is_recorded_though_the_broker_hides_the_sensor(site):
    site.share("anna")
    envelope = site.broker.files.pop(path := f"/ps/envelope/{site.one.identity}")
    assert "no command is queued" in site.run("unshare", "anna", code=1).stdout
    site.broker.files[path] = envelope
    assert "is queued" in site.run("share", "--renew").stdout
    assert not site.broker.grants(site.one)


# A hostile broker


def forged_envelopes(site, keys):
    """Each would have the owner work with keys that the broker, or another sensor, knows."""
    mole = PrivateSigner(9)
    mole.identity = site.one.identity
    yield mole.own(keys["owner"]).envelope(50), "wrong signature"
    yield site.two.envelope(50), "another sensor"
    yield site.one.private(50), "not an envelope"
    yield b"\xd2\x84", "truncated"


def test_a_swapped_envelope_gets_no_grant_and_shows_no_value(site, keys):
    for envelope, cause in forged_envelopes(site, keys):
        site.broker.files[f"/ps/envelope/{site.one.identity}"] = envelope
        assert cause in site.share("anna", code=1).stderr
        assert site.seen_by("owner") == {}
        assert cause in site.last.stderr
    assert not site.broker.heard


def test_an_old_envelope_is_refused(site, keys):
    old = site.broker.files[path := f"/ps/envelope/{site.one.identity}"]
    site.broker.register(site.one.own(keys["ben"]), site.next())
    site.publish(site.one, 12)
    new, site.broker.files[path] = site.broker.files[path], old
    assert "does not open" in site.share("anna", code=1).stderr
    site.broker.files[path] = new
    assert "passed over" in site.share("anna", code=1).stderr
    site.broker.files[path] = old
    assert "counter 1 after" in site.share("anna", code=1).stderr
    assert not site.broker.heard


def test_an_envelope_of_a_retired_key_is_refused(site):
    site.one.rotate(site.next(), Key(7))
    site.broker.serve_keys(site.one)
    assert "retired key" in site.share("anna", code=1).stderr
    assert not site.broker.heard


def test_swapped_grants_open_nothing(site):
    site.share("anna", "--topic", "temp")
    ((annas, annas_grant),) = site.broker.grants(site.one).items()
    site.run("share", "ben.pub", "--sensor", site.two.identity)
    ((bens, bens_grant),) = site.broker.grants(site.two).items()
    header, terms = content_of(annas_grant)
    terms[1] = content_of(bens_grant)[1][1]
    readdressed = Key(9).sign1(header, cbor2.dumps(terms))
    for grant in (annas_grant, bens_grant, readdressed):
        site.broker.files[bens.replace(site.two.identity, site.one.identity)] = grant
        assert site.seen_by("ben") == {}
    site.broker.files[annas] = bens_grant
    assert site.seen_by("anna") == {}


def test_a_reader_that_the_broker_adds_gets_no_key(site, keys):
    site.run("share", "ben.pub", "--sensor", site.two.identity)
    for path, grant in site.broker.grants(site.two).items():
        site.broker.files[path.replace(site.two.identity, site.one.identity)] = grant
    site.share("anna")
    site.run("unshare", "anna")
    site.obey()
    site.run("share", "--renew")
    site.publish(site.one, 12)
    assert site.seen_by("ben") == {}


def test_swapped_topics_and_forms_are_refused(site):
    site.share("anna")
    one, latest = site.one, site.broker.latest
    genuine = latest[one.identity, "temp"]
    protected, _, payload, signature = cbor2.loads(genuine).value
    as_clear = protected.replace(bytes.fromhex("3a000100000a"), bytes.fromhex("3a0001000001"))
    for data, cause in [
        (latest[one.identity, "door"], "another topic"),
        (latest[site.two.identity, "temp"], "wrong signature"),
        (genuine[:-67] + bytes([genuine[-67] ^ 1]) + genuine[-66:], "wrong signature"),
        (cbor2.dumps(cbor2.CBORTag(18, [as_clear, {}, payload, signature])), "wrong signature"),
        (one.reading(99, "12", key=Key(9)), "wrong signature"),
        (one.envelope(99), "not a reading"),
    ]:
        latest[one.identity, "temp"] = data
        for reader in ("owner", "anna"):
            assert site.seen_by(reader, code=1) == {"door": 11}
            assert cause in site.last.stdout


def test_no_false_proof_makes_a_removal_hold(site):
    site.share("anna")
    site.run("unshare", "anna")
    (roll,), one = site.broker.commands, site.one
    header, terms = content_of(roll)
    other = Key(9).sign1(header, cbor2.dumps([*terms[:2], "interval", 1]))
    site.two.roll(1)
    site.broker.latest[one.identity, "temp"] = site.two.private(50)
    for receipt in (site.two.receipt(50, roll), one.receipt(50, other), one.receipt(50, roll, 4)):
        site.broker.answer(one, roll, receipt)
        assert site.states() == {("anna", "door", "temp"): "pending"}
    del site.broker.files[f"/ps/cmd/{one.identity}/{header[COUNTER]}"]
    assert "does not have the command" in site.run("share").stdout
    site.run("share", "--renew")
    assert one.argument_of(site.broker.commands[1]) == 1


def test_the_broker_is_sent_no_key(site):
    site.share("anna")
    site.share("ben")
    secrets = [site.one.link, site.one.command_key, site.one.answer_key, site.one.topic_key("temp")]
    site.run("unshare", "anna")
    site.obey()
    heard = b"".join(site.broker.heard)
    assert len(site.broker.heard) == 5
    assert not [s for s in [*secrets, site.one.link, site.one.topic_key("temp")] if s in heard]
