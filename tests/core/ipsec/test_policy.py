import pytest
from scapy.layers.inet import TCP, UDP
from scapy.layers.inet6 import (
    ICMPv6DestUnreach,
    ICMPv6EchoRequest,
    ICMPv6ND_NS,
    IPv6,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrRouting,
)

from support.ipsec import (
    HOST,
    NODE,
    PORT,
    SPI_IN,
    SPI_OUT,
    association,
    counts,
    datagram,
    in_udp,
    provision,
    repack,
    seal,
    unseal,
)

STRANGER = "2001:db8:9::9"
INBOUND = IPv6(src=HOST, dst=NODE)
COAP = UDP(sport=PORT, dport=PORT) / b"open the valve"
FORGED_AH = bytes.fromhex("1104 0000 00002002 00000001") + bytes(12) + bytes(INBOUND / COAP)[40:]


@pytest.fixture
def host(node):
    """Protects one port and bypasses everything else; gives the host's outbound association."""
    _, key_in = provision(node.run, "ah-sha256", rule=f"udp local-port {PORT}")
    node.run("ipsec rule 5 bypass")
    return association("ah-sha256", SPI_IN, key_in)


def test_a_blank_node_passes_only_neighbour_discovery(node):
    assert node.drop("send", datagram(NODE, HOST)) == "no rule"
    assert node.drop("receive", datagram(HOST, NODE)) == "no rule"
    assert node.drop("receive", bytes(INBOUND / ICMPv6EchoRequest())) == "no rule"
    assert node.drop("receive", datagram(HOST, NODE, sport=500, dport=500)) == "no rule"
    assert node.ask("receive", bytes(INBOUND / ICMPv6ND_NS())).status == "bypassed"
    assert counts(node.run("ipsec drops")) == {"no rule": 4, "bypassed": 1}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("remote 2001:db8:1::/48", True),
        ("remote 2001:db8::/47", True),
        ("remote 2001:db8::/48", False),
        ("remote 2001:db8:1::3", False),
        ("remote 2001:db8:1::3/127", True),
        (f"local {NODE}", True),
        (f"local {HOST}", False),
        ("tcp", False),
        ("protocol 17", True),
        ("udp local-port 1 remote-port 2", True),
        ("udp local-port 2", False),
        ("udp remote-port 1", False),
    ],
)
def test_the_first_matching_rule_decides(node, selector, matches):
    node.run(f"ipsec rule 3 discard {selector}")
    node.run("ipsec rule 4 bypass")
    expected = "discarded" if matches else "bypassed"
    assert node.ask("send", datagram(NODE, HOST, sport=1, dport=2)).status == expected
    assert node.ask("receive", datagram(HOST, NODE, sport=2, dport=1)).status == expected


@pytest.mark.parametrize(
    ("packet", "cause"),
    [
        (INBOUND / COAP, "unprotected"),
        (INBOUND / IPv6ExtHdrDestOpt() / COAP, "unprotected"),
        (INBOUND / IPv6ExtHdrRouting(segleft=1, addresses=[NODE]) / COAP, "unprotected"),
        (IPv6(src=HOST, dst=NODE, nh=135) / (b"\x11" + bytes(7)) / COAP, "unprotected"),
        (INBOUND / IPv6ExtHdrFragment() / COAP, "fragment"),
        (INBOUND / IPv6ExtHdrFragment(offset=1, nh=17) / bytes(8), "fragment"),
        (INBOUND / IPv6ExtHdrRouting(segleft=1, addresses=[NODE], nh=51) / FORGED_AH, "malformed"),
        (IPv6(src=STRANGER, dst=NODE, nh=51) / FORGED_AH, "unknown SPI"),
        (IPv6(src=HOST, dst=NODE, nh=50) / FORGED_AH[4:], "unknown SPI"),
        (IPv6(src=HOST, dst=NODE, nh=17) / b"\x16", "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_clear_packets_cannot_hide_from_a_protect_rule(node, host, packet, cause):
    assert node.drop("receive", bytes(packet)) == cause


def test_other_traffic_is_untouched(node, host):
    for packet in (
        datagram(HOST, NODE, dport=53),
        bytes(IPv6(src=STRANGER, dst=NODE) / IPv6ExtHdrFragment() / COAP),
    ):
        assert node.ask("receive", packet).inside == [packet]


def test_a_peer_may_send_only_what_its_rules_select(node, host):
    assert node.drop("receive", seal(host, datagram(HOST, NODE, dport=53))) == "mismatch"
    assert node.drop("receive", seal(host, repack(bytes(INBOUND), 59, b"filler"))) == "dummy"


def test_a_tunnel_carries_only_its_own_addresses(node):
    _, key_in = provision(node.run, "ccm8", flags="tunnel", rule="remote 2001:db8:2::/64")
    provision(node.run, "ccm8", peer=STRANGER, index=1)
    gateway = association("ccm8", SPI_IN, key_in, (HOST, NODE))
    assert node.ask("receive", seal(gateway, datagram("2001:db8:2::5", NODE))).status == "opened"
    for inner in (
        datagram(STRANGER, NODE),
        datagram("2001:db8:2::5", "2001:db8::77"),
        repack(datagram("2001:db8:2::5", NODE), 51, FORGED_AH),
    ):
        wrapped = repack(bytes(INBOUND), 41, inner)
        transport = association("ccm8", SPI_IN, key_in)
        gateway.seq_num += 1
        assert node.drop("receive", seal(transport, wrapped, seq_num=gateway.seq_num)) == "mismatch"


def test_an_error_does_not_quote_protected_traffic_in_clear(node, host):
    def error(port):
        return bytes(
            IPv6(src=NODE, dst=HOST)
            / ICMPv6DestUnreach(code=4)
            / datagram(HOST, NODE, bytes(200), dport=port)
        )

    assert node.drop("send", error(PORT)) == "discarded"
    assert node.ask("send", error(53)).status == "bypassed"


def test_a_security_gateway_forwards_through_its_tunnel(node):
    behind = "2001:db8:5::5"
    key_out, _ = provision(
        node.run, "ccm8", flags=f"tunnel local {NODE}", rule="local 2001:db8:5::/64"
    )
    node.run("ipsec rule 1 discard")
    (sealed,) = node.ask("forward", datagram(behind, HOST)).outside
    assert IPv6(sealed).src == NODE
    assert unseal(association("ccm8", SPI_OUT, key_out, (NODE, HOST)), sealed) == datagram(
        behind, HOST
    )
    assert node.drop("forward", datagram(HOST, behind)) == "unprotected"
    assert node.ask("forward", datagram(STRANGER, HOST)).status == "bypassed"


@pytest.mark.parametrize("verb", ["send", "forward"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ("discard", "discarded"),
        (f"discard udp remote-port {PORT}", "discarded"),
        ("protect 0", "sealed"),
        ("protect 0 udp", "mismatch"),
        (f"discard udp remote {STRANGER}", "bypassed"),
    ],
)
def test_an_inside_hosts_ah_obeys_the_rules(node, verb, compressed, rule, outcome):
    provision(node.run, "ccm8", flags=f"tunnel local {NODE}")
    node.run(f"ipsec rule 0 {rule} local 2001:db8:5::/64")
    node.run("ipsec rule 1 bypass")
    packet = seal(association("ah-sha1", 300, bytes(20)), datagram("2001:db8:5::5", HOST))
    answer = node.ask(verb, node.compress(packet) if compressed else packet)
    assert answer.status == outcome
    assert any(b"21.5 C" in sent for sent in answer.outside) == (outcome == "bypassed")


def test_nothing_from_the_inside_passes_as_the_gateways_own(node):
    node.run(f"ipsec peer 0 {HOST} ccm8 ike")
    node.run("ipsec rule 1 discard")
    esp = repack(datagram(NODE, HOST), 50, b"an SPI, a number and more")
    for packet in (
        esp,
        in_udp(esp),
        node.compress(esp),
        datagram(NODE, HOST, sport=500, dport=500),
        bytes(IPv6(src=NODE, dst=HOST) / ICMPv6ND_NS()),
    ):
        assert node.drop("send", packet) == "discarded"
    assert node.ask("send", bytes(IPv6(dst="ff02::1", src=NODE) / ICMPv6ND_NS())).outside
    node.run("ipsec rule 0 bypass protocol 50")
    assert node.ask("send", esp).outside == [esp]


def test_ah_in_a_tunnel_does_not_pass_for_the_rules_protocol(node):
    _, key_in = provision(node.run, "ccm8", flags="tunnel", rule="udp local 2001:db8:5::/64")
    inner = repack(datagram(HOST, "2001:db8:5::5"), 51, FORGED_AH)
    packet = seal(association("ccm8", SPI_IN, key_in), repack(bytes(INBOUND), 41, inner))
    assert node.drop("receive", packet) == "mismatch"


@pytest.mark.parametrize(
    "payload", [COAP, TCP() / b"odd", ICMPv6EchoRequest(data=b"ping")], ids=["udp", "tcp", "icmp"]
)
def test_checksums_are_right_behind_a_nat(node, payload):
    host = association("ccm8", SPI_IN, provision(node.run, "ccm8", flags="udp")[1])
    sent = seal(host, bytes(IPv6(src="fd00::1", dst="2001:db8:ffff::1") / payload))
    translated = in_udp(repack(bytes(INBOUND), 50, sent[40:]))
    assert node.ask("receive", translated).inside == [bytes(INBOUND / payload)]


def test_a_tunnel_in_udp_leaves_checksums_alone(node):
    key_in = provision(node.run, "ccm8", flags="udp tunnel")[1]
    damaged = datagram(HOST, NODE)[:-1] + b"F"
    packet = seal(association("ccm8", SPI_IN, key_in, (HOST, NODE)), damaged)
    assert node.ask("receive", in_udp(packet)).inside == [damaged]


def test_nothing_leaves_in_clear_without_keys(node):
    node.run(f"ipsec peer 0 {HOST} cbc-sha256")
    node.run("ipsec rule 0 protect 0")
    node.run("ipsec rule 1 bypass")
    assert node.drop("send", datagram(NODE, HOST)) == "no keys"
    node.run("ipsec delete peer 0")
    assert node.drop("send", datagram(NODE, HOST)) == "no keys"


def test_the_standard_form_never_exceeds_the_mtu(node):
    provision(node.run, "ccm8")
    assert len(node.ask("expand", node.send(datagram(NODE, HOST, bytes(1206)))).result[0]) == 1280
    assert node.drop("send", datagram(NODE, HOST, bytes(1207))) == "too big"


def test_an_unreadable_record_stops_all_traffic(node, host):
    node.run("number 0x503 1")
    assert int(node.ask("reboot").status) < 0
    assert node.drop("send", datagram(NODE, STRANGER)) == "no rule"
    node.run("ipsec delete rule 3")
    node.run("reboot")
    assert node.ask("send", datagram(NODE, STRANGER)).status == "bypassed"
