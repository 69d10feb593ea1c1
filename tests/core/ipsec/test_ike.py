"""The initiator against a scripted responder, on a simulated clock."""

import ipaddress
import itertools
import random

import pytest

from support import ike
from support.ike import SECRET, Responder, notify, wrap
from support.ipsec import HOST, NODE, SUITES, datagram, expand, seal, unseal

READING = datagram(NODE, HOST)
COMMAND = datagram(HOST, NODE)
GIVE_UP_MS = 62_000


class Link:
    """Carries IKE between the node and the responder, and gathers the rest."""

    def __init__(self, node):
        self.node = node
        self.responder = Responder()
        self.passes = lambda packet: True
        self.ike, self.traffic, self.text = [], [], ""

    def configure(self, suite="ccm8", flags="", settings="", rules=("",)):
        self.responder.suite = suite
        self.node.run(f"ipsec peer 0 {HOST} {suite} ike local {NODE} {flags}")
        for index, rule in enumerate(rules):
            self.node.run(f"ipsec rule {index} protect 0 {rule}")
        return self.ask(f"ike key {SECRET.hex()} {settings}")

    def ask(self, verb, data=b""):
        answer = self.node.ask(verb, data)
        self.text += answer.text
        for packet in answer.outside:
            if packet[6] != 17:
                self.traffic.append(packet)
                continue
            self.ike.append(packet)
            if (
                self.passes(packet)
                and (reply := self.responder.answer(packet))
                and self.passes(reply)
            ):
                self.ask("receive", reply)
        return answer

    def wait(self, seconds):
        for _ in range(seconds):
            self.ask("wait 1000")

    def request(self, exchange, number, payloads=()):
        session = self.responder.latest
        return self.ask(
            "receive", wrap(session.seal(exchange, 0, number, list(payloads)), session.port)
        )

    @property
    def handshakes(self):
        return self.text.count("ike: established")

    def check_traffic(self):
        session = self.responder.latest
        self.ask("send", READING)
        assert unseal(session.from_node, self.traffic[-1]) == READING
        assert self.ask("receive", seal(session.to_node, COMMAND)).inside == [COMMAND]


@pytest.fixture
def link(node):
    return Link(node)


def replace(kind, change):
    return lambda payloads: [(k, change(body) if k == kind else body) for k, body in payloads]


def without(kind):
    return lambda payloads: [payload for payload in payloads if payload[0] != kind]


@pytest.mark.parametrize(
    ("suite", "mode", "curve"),
    list(
        zip(
            SUITES,
            itertools.cycle(["", "tunnel"]),
            itertools.cycle(["x25519", "x25519", "p256"]),
            strict=False,
        )
    ),
)
def test_two_exchanges_key_every_suite(link, suite, mode, curve):
    link.configure(suite, mode, f"curve {curve}")
    assert len(link.ike) == 2
    assert ike.INITIAL_CONTACT in link.responder.latest.asked
    assert link.responder.latest.to_node.spi < 65536
    link.check_traffic()
    assert expand(link.traffic[-1])[6] in (50, 51)


@pytest.mark.parametrize("cipher", [ike.CCM_8, ike.CBC])
def test_the_longest_messages_fit(link, cipher):
    link.responder.ciphers = [cipher]
    name = "n" * 61 + "@x"
    link.responder.cookie = bytes(64)
    link.responder.identity = b"\x02\0\0\0" + b"h" * 63
    link.configure("cbc-sha256", "udp", f"curve p256 id {name} peer-id {'h' * 63}")
    assert link.responder.latest.asked[ike.ID_I] == b"\x03\0\0\0" + name.encode()
    link.check_traffic()
    link.request(ike.CREATE_CHILD_SA, 0)
    assert link.handshakes == 2


def offers(link):
    """The ciphers of each IKE_SA_INIT request."""
    return [
        list(ike.proposals(ike.unpack(packet[64], packet[76:])[ike.SA]))
        for packet in link.ike
        if packet[66] == ike.SA_INIT
    ]


def test_a_peer_without_ccm_is_offered_cbc_from_then_on(link):
    link.responder.ciphers = [ike.CBC]
    link.configure(settings="packets 1")
    link.ask("send", READING)
    assert link.text.count("ike: ") == link.handshakes == 2
    assert offers(link) == [[ike.CCM_8], [ike.CCM_8, ike.CBC], [ike.CCM_8, ike.CBC]]
    vectors = [packet[80:96] for packet in link.ike if packet[66] != ike.SA_INIT]
    assert len({iv[8:] for iv in vectors}) == len(vectors) == 3


def test_a_peer_that_ignores_ccm_is_offered_cbc_too(link):
    link.responder.ciphers = [ike.CBC]
    link.passes = lambda packet: ike.pack([notify(14)])[1] not in packet
    link.configure()
    link.ask(f"wait {GIVE_UP_MS + 8000}")
    link.check_traffic()


def test_a_forged_refusal_does_not_choose_the_cipher(link):
    link.responder.ciphers = [ike.CCM_8, ike.CBC]
    link.passes = lambda packet: False
    link.configure()
    link.ask("receive", wrap(ike.plain(link.ike[0][48:64], [notify(14)])))
    link.passes = lambda packet: True
    for request in link.ike[:2]:
        link.ask("receive", link.responder.answer(request))
    assert link.handshakes == 1 and len(link.responder.latest.keys["ei"]) == 19


def test_a_nat_moves_everything_to_port_4500(link):
    link.responder.sees_node_as = "2001:db8:ffff::1"
    link.configure(flags="tunnel")
    link.check_traffic()
    assert link.ike[1][40:44] == expand(link.traffic[-1])[40:44] == bytes.fromhex("11941194")


def test_the_selectors_cover_every_rule(link):
    link.configure(
        flags="tunnel",
        rules=[
            "remote 2001:db8:2::1 udp remote-port 7",
            "remote 2001:db8:2::6 udp remote-port 7 local-port 9",
        ],
    )
    asked = link.responder.latest.asked

    def selector(ports, *addresses):
        return bytes.fromhex(f"01000000 08110028 {ports}") + b"".join(
            ipaddress.ip_address(a).packed for a in addresses
        )

    assert asked[ike.TS_I] == selector("0000ffff", NODE, NODE)
    assert asked[ike.TS_R] == selector("00070007", "2001:db8:2::", "2001:db8:2::7")


def test_a_cookie_is_returned_with_the_same_request(link):
    link.responder.cookie = b"a cookie"
    link.configure()
    first, second, _ = link.ike
    assert second[48 + 28 + 16 :] == first[48 + 28 :]
    link.check_traffic()


def test_endless_cookies_do_not_make_a_flood(link):
    link.passes = lambda packet: False
    link.configure()
    for number in range(20):
        link.ask(
            "receive", wrap(ike.plain(link.ike[0][48:64], [notify(ike.COOKIE, bytes([number]))]))
        )
    assert len(link.ike) == 4


def test_retransmissions_are_the_same_bytes_ever_further_apart(link):
    link.passes = lambda packet: False
    start = link.configure().times[0]
    answer = link.ask("wait 71000")
    assert [(time - start) % 2**32 for time in answer.times] == [2000, 6000, 14000, 30000, 70000]
    assert set(link.ike[:5]) == {link.ike[0]} != {link.ike[5]}
    assert "no answer" in link.text
    assert len(link.ask("wait 86400000").outside) < 450


def test_the_first_packet_waits_for_the_keys(link):
    link.passes = lambda packet: False
    link.configure()
    assert link.ask("send", READING).status == "no keys"
    link.passes = lambda packet: True
    link.wait(2)
    assert [unseal(link.responder.latest.from_node, p) for p in link.traffic] == [READING]


def test_renewal_survives_a_lossy_link_and_never_reuses_an_iv(link):
    chance = random.Random(4)
    link.passes = lambda packet: chance.random() > 0.25
    link.configure(settings="lifetime 60 liveness 20 retransmit 500")
    for _ in range(60):
        link.ask("send", READING)
        link.wait(10)
    link.passes = lambda packet: True
    link.wait(40)
    assert link.handshakes >= 7
    link.check_traffic()
    encrypted = {packet[48:] for packet in link.ike if packet[66] != ike.SA_INIT}
    assert len({message[:16] + message[32:40] for message in encrypted}) == len(encrypted)


def test_renewal_comes_before_exhaustion_and_loses_nothing(link):
    link.configure(settings="packets 3")
    old = link.responder.latest
    link.passes = lambda packet: packet[66] != ike.INFORMATIONAL
    for _ in range(3):
        link.ask("send", READING)
    assert link.handshakes == 2
    assert ike.INITIAL_CONTACT not in link.responder.latest.asked
    assert [unseal(old.from_node, packet) for packet in link.traffic] == [READING] * 3
    assert link.ask("receive", seal(old.to_node, COMMAND)).status == "opened"

    link.passes = lambda packet: True
    link.wait(2)
    assert list(link.responder.sessions) == [link.responder.latest.spis]
    assert link.ask("receive", seal(old.to_node, COMMAND)).status == "unknown SPI"
    link.check_traffic()


def test_negotiated_associations_refuse_replays(link):
    link.configure()
    packet = seal(link.responder.latest.to_node, COMMAND)
    assert [link.ask("receive", packet).status for _ in range(2)] == ["opened", "replayed"]


def test_keys_end_at_twice_their_lifetime(link):
    link.configure(settings="lifetime 100")
    link.passes = lambda packet: False
    link.ask("wait 199999")
    assert link.ask("send", READING).status == "sealed"
    link.ask("wait 1")
    assert link.ask("send", READING).status == "no keys"


def test_an_idle_or_answered_node_sends_no_probe(link):
    link.configure()
    link.check_traffic()
    link.ask("wait 86000000")
    assert len(link.ike) == 2


def sleep(link, seconds):
    link.passes = lambda packet: False
    link.ask(f"wait {seconds * 1000}")
    link.passes = lambda packet: True


@pytest.mark.parametrize("seconds", [3240, 3600 + 165, 86_400 + 20, 86_400 + 5000, 200_000])
def test_a_node_that_slept_through_the_peers_rekey_loses_nothing(link, seconds):
    link.configure()
    sleep(link, seconds)
    link.responder.reboot()
    link.ask("send", READING)
    link.wait(8)
    assert [unseal(link.responder.latest.from_node, p) for p in link.traffic] == [READING]
    assert link.handshakes == 2 and "status: established" in link.node.run("ike")


def test_a_busy_node_renews_before_the_peer_would_and_holds_nothing_back(link):
    link.configure(settings="peer-rekey 100")
    for second in range(0, 200, 5):
        assert link.ask("send", READING).status == "sealed"
        assert link.handshakes == 1 + second // 80
        link.ask("wait 5000")


def test_a_dormant_node_still_receives(link):
    link.configure()
    link.ask("wait 3240000")
    assert "status: dormant" in link.node.run("ike")
    assert link.ask("receive", seal(link.responder.latest.to_node, COMMAND)).inside == [COMMAND]


def test_a_peer_that_never_rekeys_costs_no_handshake(link):
    link.configure(settings="peer-rekey 0")
    link.ask("reboot")
    link.ask("wait 86000000")
    link.check_traffic()
    assert link.handshakes == 2


def test_failed_handshakes_are_ever_further_apart_despite_traffic(link):
    link.responder.secret = bytes(32)
    link.configure(settings="retransmit 250")
    attempts = []
    for second in range(400):
        link.ask("send", READING)
        attempts += [second] * (len(offers(link)) - len(attempts))
        link.wait(1)
    assert [b - a for a, b in itertools.pairwise(attempts)] == [1, 2, 4, 8, 16, 32, 64, 128, 128]


def test_recovery_after_the_peer_reboots(link):
    link.configure(settings="liveness 10")
    link.ask("send", READING)
    link.wait(10)
    assert link.responder.heard[-1] == (ike.INFORMATIONAL, 0, {})

    link.responder.reboot()
    link.ask("send", READING)
    link.ask(f"wait {10_000 + GIVE_UP_MS}")
    assert "stopped answering" in link.text and link.handshakes == 2
    link.check_traffic()


def test_recovery_after_we_reboot(link):
    link.configure()
    stale = seal(link.responder.latest.to_node, COMMAND)
    link.ask("reboot")
    assert link.handshakes == 2 and ike.INITIAL_CONTACT in link.responder.latest.asked
    assert link.ask("receive", stale).status == "unknown SPI"
    link.check_traffic()


def test_requests_are_answered_in_order_and_repeats_alike(link):
    link.configure()
    assert link.request(ike.INFORMATIONAL, 1).outside == []
    first = link.request(ike.INFORMATIONAL, 0).outside
    assert first == link.request(ike.INFORMATIONAL, 0, [(ike.DELETE, b"\1\0\0\0")]).outside != []
    assert link.request(ike.INFORMATIONAL, 1).outside != []
    assert link.request(ike.INFORMATIONAL, 0).outside == []
    link.check_traffic()


def test_the_peer_asking_for_new_keys_gets_a_new_handshake(link):
    link.configure()
    link.request(ike.CREATE_CHILD_SA, 0)
    assert (ike.CREATE_CHILD_SA, ike.RESPONSE, {35: b""}) in link.responder.heard
    assert link.handshakes == 2
    link.check_traffic()


def test_a_deleted_association_is_made_again(link):
    link.configure()
    link.request(ike.INFORMATIONAL, 0, [(ike.DELETE, b"\1\0\0\0")])
    assert link.ask("send", READING).status == "no keys"
    link.wait(8)
    link.check_traffic()


def test_a_changed_peer_or_key_starts_afresh(link):
    link.configure()
    link.responder.suite = "ccm16"
    link.ask(f"ipsec peer 0 {HOST} ccm16 ike local {NODE}")
    link.check_traffic()
    link.ask(f"ike key {bytes(16).hex()}")
    assert "refused our key" in link.text
    assert link.ask("send", READING).status == "no keys"
    assert link.ask("holds", SECRET[:16]).status == "0"


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("secret", bytes(32), "wrong key or identity"),
        ("identity", b"\x02\0\0\0mallory", "wrong key or identity"),
        ("edit_auth", without(ike.ID_R), "wrong key or identity"),
        ("edit_auth", replace(ike.AUTH, lambda body: body[:-1]), "wrong key or identity"),
        ("edit_auth", without(ike.AUTH), "unusable"),
        ("edit_auth", without(ike.SA), "unusable"),
        ("edit_auth", without(ike.TS_R), "unusable"),
        ("edit_auth", replace(ike.SA, lambda body: body[:19] + b"\x0b" + body[20:]), "unusable"),
        ("edit_auth", without(ike.NOTIFY), "suite or mode"),
        ("edit_auth", lambda payloads: [*payloads[:2], notify(38)], "refused the traffic"),
        ("edit_init", lambda _: [notify(14)], "curve, suite"),
        ("edit_init", replace(ike.KE, lambda body: body[:4] + bytes(32)), "unusable"),
        ("edit_init", replace(ike.NONCE, lambda body: body[:15]), "unusable"),
        ("edit_init", replace(ike.NONCE, lambda _: bytes(257)), "unusable"),
        ("edit_init", replace(ike.SA, lambda body: body[:28] + body[20:28]), "unusable"),
    ],
    ids=range(15),
)
def test_a_wrong_response_gives_no_keys(link, fault, value, cause):
    setattr(link.responder, fault, value)
    link.configure()
    assert cause in link.text
    assert link.ask("send", READING).status == "no keys"


@pytest.mark.parametrize("cipher", [ike.CCM_8, ike.CBC])
def test_forged_refusals_and_damaged_responses_do_not_end_a_handshake(link, cipher):
    link.responder.ciphers = [cipher]
    link.passes = lambda packet: False
    link.configure()
    for _ in range(3):
        link.ask("receive", wrap(ike.plain(link.ike[-1][48:64], [notify(14)])))
    assert len(link.ike) == 2
    link.ask("receive", link.responder.answer(link.ike[1]))
    response = link.responder.answer(link.ike[2])[48:]
    for at in range(len(response)):
        link.ask("receive", wrap(response[:at] + bytes([response[at] ^ 1]) + response[at + 1 :]))
    assert link.handshakes == 0
    link.ask("receive", wrap(response))
    link.check_traffic()


def test_no_handshake_without_entropy(link):
    link.node.run("unseed")
    link.configure()
    assert link.ike == [] and "no seed" in link.text
