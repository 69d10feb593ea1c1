"""Static keys, their numbers across power cuts, and the commands that set them."""

import random
import re

import pytest

from support.ipsec import (
    HOST,
    NODE,
    SPI_IN,
    SPI_OUT,
    association,
    datagram,
    expand,
    provision,
    seal,
)

READING = datagram(NODE, HOST)
COMMAND = datagram(HOST, NODE)
KEY = bytes(range(50, 82)).hex()


@pytest.fixture
def host(node):
    return association("ccm8", SPI_IN, provision(node.run, "ccm8")[1])


def test_the_window_takes_late_packets_once(node, host):
    def outcome(number):
        return node.ask("receive", seal(host, COMMAND, seq_num=number)).status

    assert [outcome(n) for n in (100, 37, 99)] == ["opened"] * 3
    assert [outcome(n) for n in (100, 37, 99, 36)] == ["replayed"] * 4


def test_a_forgery_does_not_move_the_window(node, host):
    assert node.drop("receive", seal(host, COMMAND, seq_num=9999)[:-8] + bytes(8)) == "forged"
    assert node.ask("receive", seal(host, COMMAND, seq_num=1)).status == "opened"


@pytest.mark.parametrize("suite", ["cbc-sha256", "ah-sha1"])
def test_a_host_that_counts_from_1_again_is_named_once(node, suite):
    host = association(suite, SPI_IN, provision(node.run, suite)[1])

    def receive(number):
        answer = node.ask("receive", seal(host, COMMAND, seq_num=number))
        return answer.status, "peer 0 sends old sequence numbers" in answer.text

    assert [receive(n) for n in (500, 500)] == [("opened", False), ("replayed", False)]
    assert [receive(n) for n in (1, 2)] == [("replayed", True), ("replayed", False)]
    assert "restarted, or replayed" in node.run("ipsec list")
    assert receive(501) == ("opened", False)
    assert "restarted" not in node.run("ipsec list")
    assert receive(1) == ("replayed", True)


@pytest.mark.parametrize("suite", ["cbc-sha256", "ah-sha1"])
def test_no_replay_check_lets_one_peer_count_from_1_again(node, suite):
    other = "2001:db8:1::3"
    host = association(suite, SPI_IN, provision(node.run, suite, flags="no-replay-check")[1])
    strict = association(suite, SPI_IN, provision(node.run, suite, peer=other, index=1)[1])
    node.run("reboot")
    for number, outcome in [(500, "opened"), (1, "replayed"), (1, "replayed")]:
        assert node.ask("receive", seal(host, COMMAND, seq_num=number)).inside == [COMMAND]
        packet = seal(strict, datagram(other, NODE), seq_num=number)
        assert node.ask("receive", packet).status == outcome
    genuine = seal(host, COMMAND)
    assert node.drop("receive", genuine[:-1] + bytes([genuine[-1] ^ 1])) == "forged"


def test_no_nonce_repeats_and_no_replay_passes_across_power_cuts(node, host):
    chance = random.Random(3)
    nonces, delivered, refusals = [], [], 0
    for _ in range(150):
        node.run(f"cut {chance.randrange(25)}")
        for _ in range(chance.randrange(1, 8)):
            answer = node.ask("send", READING)
            nonces += [expand(packet)[48:56] for packet in answer.outside]
            packet = seal(host, COMMAND)
            delivered += [packet] * len(node.ask("receive", packet).inside)
            refusals += answer.status == "store failed"
        node.run("reboot")
        for packet in delivered[-3:]:
            assert node.drop("receive", packet) == "replayed"
    assert refusals > 5 and len(delivered) > 150
    assert len(nonces) > 300 and nonces == sorted(set(nonces))


def test_a_cut_while_rekeying_never_restarts_the_numbers_of_a_key(node, host):
    # A repeated key and nonce would give the same bytes again, since the reading is the same.
    sent = []
    for operations in range(70):
        node.run(f"ipsec key 0 out {SPI_OUT} new")
        sent.append(node.send(READING))
        node.run(f"cut {operations}")
        node.ask(f"ipsec key 0 out {SPI_OUT} new")
        node.run("reboot")
        sent += node.ask("send", READING).outside
    assert 70 < len(sent) == len(set(sent))


@pytest.mark.parametrize(("flags", "last"), [("", 2**32 - 1), ("esn", 2**64 - 1)])
def test_an_exhausted_association_stops(node, flags, last):
    provision(node.run, "ccm8", flags=flags)
    node.run(f"number 0x5a0 {last - 1}")
    node.run("reboot")
    assert expand(node.send(READING))[48:56] == last.to_bytes(8)
    assert f"sequence {last}" in node.run("ipsec list")
    assert node.drop("send", READING) == "exhausted"
    node.run("reboot")
    assert node.drop("send", READING) == "exhausted"


def test_provisioning_again_keeps_the_numbers(node):
    script = [
        f"ipsec peer 0 {HOST} ah-sha256",
        f"ipsec key 0 out 256 {KEY}",
        f"ipsec key 0 in 257 {KEY[::-1]}",
        "ipsec rule 0 protect 0",
    ]
    packet = seal(association("ah-sha256", 257, bytes.fromhex(KEY[::-1])), COMMAND)
    for number, outcome in [(1, "opened"), (2, "replayed")]:
        for line in script:
            node.run(line)
        assert node.send(READING)[43:45] == number.to_bytes(2)
        assert node.ask("receive", packet).status == outcome


@pytest.mark.parametrize(
    "command", ["ipsec delete peer 0", f"ipsec peer 0 {HOST} ccm12", "ipsec key 0 out 300 new"]
)
def test_old_keys_leave_the_flash(node, command):
    key_out, _ = provision(node.run, "ccm8")
    assert node.ask("holds", key_out).status == "1"
    node.run(command)
    assert node.ask("holds", key_out).status == "0"


def test_the_listing_survives_a_reboot_and_shows_no_key(node):
    provision(node.run, "ccm8", flags=f"tunnel local {NODE}", rule="remote ::/0 udp remote-port 7")
    node.run("ipsec RULE 2 Discard LOCAL 2001:DB8::/64 protocol 0x84 # a comment\r")
    node.run("reboot")
    assert node.run("ipsec list").splitlines() == [
        f"peer 0 {HOST} ccm8 tunnel torpor-only local {NODE}",
        "  out SPI 0x1001 sequence 0",
        "  in  SPI 0x2002 sequence 0",
        "  sent 0 received 0",
        "rule 0 protect 0 remote ::/0 udp remote-port 7",
        "rule 2 discard remote ::/0 local 2001:db8::/64 protocol 132",
        "ok",
    ]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ipsec key 1 out 256 new", "RFC 8221"),
        (f"ipsec key 1 in 256 {KEY[:38]}", "RFC 8221"),
        (f"ipsec key 0 out 256 {KEY[:38]}", "must be made here"),
        (f"ipsec key 0 in 256 {KEY}", "ccm8 has 19 bytes"),
        (f"ipsec key 0 in 256 {KEY[:37]}", "hexadecimal"),
        (f"ipsec key 0 in 256 {KEY * 2}", "16 to 48 bytes"),
        (f"ipsec key 0 in 255 {KEY[:38]}", "SPI must be a number from 256"),
        (f"ipsec key 0 in 4294967552 {KEY[:38]}", "SPI must be"),
        ("ipsec key 0 in 256 {key_out}", "another association has this key"),
        ("ipsec key 2 out 256 new", "keyed by IKE"),
        ("ipsec key 0 out 256 new please", "end of the line"),
        ("ipsec peer 0 2001:db8::g ccm8", "an IPv6 address, not '2001:db8::g'"),
        ("ipsec peer 0 ff02::1 ccm8", "unicast"),
        (f"ipsec peer 0 {HOST} 3des", "not '3des'"),
        (f"ipsec peer 0 {HOST} ah-sha1 udp", "AH cannot go in UDP"),
        (f"ipsec peer 0 {HOST} ccm8 ike", "another peer"),
        (f"ipsec peer 0 {HOST} ccm8 torpor-only no-replay-check", "cannot go with CCM"),
        (f"ipsec peer 0 {HOST} ah-sha1 esn no-replay-check", "ike or esn"),
        (f"ipsec peer 2 {HOST} ah-sha1 ike no-replay-check", "ike or esn"),
        ("ike peer-rekey 864001", "peer-rekey must be"),
        ("ike peer-rekey 60 curve p384", "x25519 or p256"),
        (f"ipsec peer 32 {HOST} ccm8", "from 0 to 31"),
        ("ipsec rule 0 protect 3", "not set"),
        ("ipsec rule 0 bypass local-port 7", "needs udp or tcp"),
        ("ipsec rule 0 bypass udp tcp", "one protocol"),
        ("ipsec rule 0 bypass remote ::/129", "0 to 128"),
        ("ipsec rule 0 bypass remote", "an IPv6 address"),
        ("ipsec delete rule 0 1", "end of the line"),
        ("ipsec flush", "expected list"),
        ("ike key 0123", "16 to 48 bytes"),
        ("ike id sensor lifetime 0", "lifetime must be"),
        ("ike id " + "x" * 64, "at most 63"),
        ("ike curve p384", "x25519 or p256"),
    ],
    ids=range(33),
)
def test_a_bad_command_names_its_fault_and_changes_nothing(node, command, cause):
    key_out, _ = provision(node.run, "ccm8")
    node.run("ipsec peer 1 2001:db8::9 ccm8")
    node.run("ipsec peer 2 2001:db8::a ccm8 ike")
    before = node.run("ipsec list"), node.run("ike")
    answer = node.ask(command.format(key_out=key_out.hex()))
    assert answer.status == "1"
    assert re.fullmatch(f"error: .*{re.escape(cause)}.*\n", answer.text)
    assert (node.run("ipsec list"), node.run("ike")) == before
