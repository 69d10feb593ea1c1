import pytest
from scapy.layers.inet import UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment

from support import ipsec_mesh, zep
from support.ipsec import (
    HOST,
    NODE,
    PORT,
    SPI_IN,
    SPI_OUT,
    SUITES,
    association,
    counts,
    datagram,
    in_udp,
    provision,
    repack,
    seal,
    unseal,
)
from support.ipsec_mesh import LINKS, Mesh
from support.ipsec_site import Tap, udp, until_heard
from support.process import eventually
from support.riot import App
from support.strongswan import NODE_SETTINGS, StrongSwan

FAR = zep.address(4)
IPHC_DISPATCH = 0b011


@pytest.fixture(scope="module")
def programs():
    return ipsec_mesh.firmware()


@pytest.fixture(scope="module")
def small():
    return App("tests/riot/ipsec", "native64", SMALL=1).build()


@pytest.fixture(scope="module")
def forwarding_fragments():
    return App("tests/riot/ipsec", "native64", USEMODULE="gnrc_sixlowpan_frag_minfwd").build()


@pytest.fixture(scope="module")
def reporting():
    return App("tests/riot/ipsec", "native64", USEMODULE="gnrc_neterr").build()


@pytest.fixture
def mesh(programs, network, tmp_path):
    with zep.Air(tmp_path, LINKS, network.host(), lossless=True) as air:
        yield Mesh(air, programs)


def drops(node):
    found = counts(node.run("ipsec drops"))
    return {cause: n for cause, n in found.items() if cause not in ("bypassed", "sealed", "opened")}


def deliver(wire, packet, node, pattern):
    wire.send(packet)
    node.expect(pattern)


def assert_dropped(wire, packet, node, cause):
    before = drops(node)
    wire.send(packet)
    eventually(lambda: drops(node) != before)
    assert drops(node) == before | {cause: before.get(cause, 0) + 1}


def test_every_suite_and_mode_through_a_stock_relay(mesh):
    mesh.relay()
    node, wire = mesh.node(4), Tap(mesh.host, "tap0")

    def check(suite, mode, size):
        key_out, key_in = provision(node.run, suite, flags=mode, rule="udp")
        from_node = association(suite, SPI_OUT, key_out, mode and (FAR, HOST))
        to_node = association(suite, SPI_IN, key_in, mode and (HOST, FAR))
        reading = datagram(FAR, HOST, b"x".ljust(size, b"."))
        assert unseal(from_node, mesh.say(node, FAR, size))[40:] == reading[40:]
        command = datagram(HOST, FAR, suite.encode().ljust(size, b"."))
        deliver(wire, seal(to_node, command), node, f"{size} bytes: {suite}")

    for suite in SUITES:
        check(suite, "", 10)
        check(suite, "tunnel", 400)
    assert {"expanded": 18, "compressed": 18}.items() <= mesh.counts().items()
    assert drops(node) == {}


def test_sizes_from_one_frame_to_beyond_the_mtu(mesh):
    node = mesh.node(2)
    provision(node.run, "ccm8", rule="udp")
    assert len(mesh.say(node, NODE, 58)) == 40 + 26 + 8 + 58
    frames = eventually(
        lambda: [f.data for f in mesh.air.frames(2) if b"\x08\x10\x01\0\1" in f.data]
    )
    assert frames[0][21] >> 5 == IPHC_DISPATCH
    assert len(mesh.say(node, NODE, 1206)) == 1280

    wire = Tap(mesh.host, "tap0")
    wire.send(repack(datagram(HOST, NODE), 50, b"short"))
    wire.send(
        repack(datagram(HOST, NODE), 50, bytes.fromhex("00000100 00000001").ljust(1300, b"x"))
    )
    while (error := wire.next("2001:db8:1::1", 58))[40] != 2:
        pass
    assert (int.from_bytes(error[44:48]), error[48 + 6]) == (1280, 50)
    assert {"malformed": 1, "too big": 1}.items() <= mesh.counts().items()


def test_only_checked_packets_reach_the_application(mesh):
    node, wire = mesh.node(2), Tap(mesh.host, "tap0")
    to_node = association("ah-sha1", SPI_IN, provision(node.run, "ah-sha1", rule="udp")[1])
    good = seal(to_node, datagram(HOST, NODE, b"first"))
    deliver(wire, good, node, "heard 5 bytes: first")

    clear = datagram(HOST, NODE, b"bad")
    genuine = seal(to_node, clear)
    # GNRC reads AH's length in units of eight bytes; with 1 there, it finds this datagram.
    skippable = bytes.fromhex("11010000 00002002 00000009 00000000") + clear[40:]
    to_itself = bytes.fromhex("11020301 00000000") + clear[24:40] + clear[40:]
    for cause, packet in [
        ("replayed", good),
        ("forged", genuine[:52] + bytes(12) + genuine[64:]),
        ("malformed", repack(clear, 51, skippable)),
        ("unknown SPI", genuine[:44] + b"\0\0\x77\x77" + genuine[48:]),
        ("unprotected", clear),
        (
            "fragment",
            bytes(
                IPv6(src=HOST, dst=NODE)
                / IPv6ExtHdrFragment()
                / UDP(sport=PORT, dport=PORT)
                / b"bad"
            ),
        ),
        ("no rule", repack(clear, 6, bytes(20))),
    ]:
        assert_dropped(wire, packet, node, cause)
    wire.send(repack(clear, 43, to_itself))
    deliver(wire, seal(to_node, datagram(HOST, NODE, b"last")), node, "heard 4 bytes: last")
    assert "bytes: bad" not in node.output and node.output.count("bytes: first") == 1


def test_numbers_and_keys_survive_a_power_cut(mesh):
    node, wire = mesh.node(2), Tap(mesh.host, "tap0")
    command = seal(
        association("ccm8", SPI_IN, provision(node.run, "ccm8", rule="udp")[1]),
        datagram(HOST, NODE),
    )
    deliver(wire, command, node, "heard")
    nonces = []
    for _ in range(2):
        node.run(f"say {HOST} reading")
        nonces.append(wire.next(NODE, 50)[48:56])
        node.kill()
        node = mesh.node(2)
    assert nonces[0] < nonces[1]
    assert_dropped(wire, command, node, "replayed")
    assert drops(node) == {"replayed": 1} and "heard" not in node.output


def test_a_host_with_static_keys_reboots_or_lies_behind_a_nat(mesh):
    node, wire = mesh.node(2), Tap(mesh.host, "tap0")
    to_node = association("cbc-sha1", SPI_IN, provision(node.run, "cbc-sha1", rule="udp")[1])
    before, after = (seal(to_node, datagram(HOST, NODE), seq_num=number) for number in (500, 1))
    deliver(wire, before, node, "heard")
    deliver(wire, after, node, "peer 0 sends old sequence numbers")

    provision(node.run, "cbc-sha1", flags="no-replay-check udp", rule="udp")
    for number in (500, 1):
        sent = seal(to_node, datagram(HOST, "2001:db8:ffff::1", b"n%d" % number), seq_num=number)
        deliver(wire, in_udp(repack(before, 50, sent[40:])), node, f"bytes: n{number}")


def pair_up(suite, *ends):
    keys = []
    for node, peer, rule in ends:
        node.run(f"ipsec peer 0 {peer.replace(' ', f' {suite} torpor-only ', 1)}")
        node.run(f"ipsec rule 0 protect 0 udp {rule}")
        keys.append(node.run("ipsec key 0 out 256 new").split()[-2])
    for (node, *_), key in zip(reversed(ends), keys, strict=True):
        node.run(f"ipsec key 0 in 256 {key}")


def converse(one, one_address, other, other_address):
    for sender, receiver, address in ((one, other, other_address), (other, one, one_address)):
        sender.run(f"say {address} hello")
        receiver.expect("5 bytes: hello")


def test_node_to_node_across_the_mesh(mesh):
    mesh.relay()
    near, far = mesh.node(2), mesh.node(4)
    pair_up("ccm8", (near, f"{FAR} ", ""), (far, f"{NODE} ", ""))
    converse(near, NODE, far, FAR)
    assert "expanded" not in mesh.counts()
    assert not any(b"hello" in frame.data for frame in mesh.air.frames())


def test_neighbours_and_a_tunnel_that_ends_at_a_6lowpan_router(mesh):
    gateway, far = mesh.node(3), mesh.node(4)
    on_link = zep.address(3, "fe80::"), zep.address(4, "fe80::")
    pair_up("ah-xcbc", (gateway, f"{on_link[1]} ", ""), (far, f"{on_link[0]} ", ""))
    converse(gateway, on_link[0], far, on_link[1])

    end = zep.address(3)
    pair_up(
        "ccm8",
        (gateway, f"{FAR} tunnel local {end}", f"local {HOST}"),
        (far, f"{end} tunnel", f"remote {HOST}"),
    )
    server = udp(mesh.host, HOST)
    far.run(f"say {HOST} reading")
    assert server.recv(100) == b"reading"
    server.sendto(b"command", (FAR, PORT))
    far.expect("7 bytes: command")
    assert not any(b"reading" in frame.data for frame in mesh.air.frames(4))


def protect_by_ike(node):
    node.run(f"ipsec peer 0 {HOST} ccm8 ike tunnel")
    node.run("ipsec rule 0 protect 0 udp")


def test_ike_with_strongswan(mesh, spawn, tmp_path):
    node, server = mesh.node(2), udp(mesh.host, HOST)
    swan = StrongSwan(mesh.host, spawn, tmp_path)
    protect_by_ike(node)
    node.run(f"say {HOST} early")
    node.run(NODE_SETTINGS)
    assert server.recv(100) == b"early"

    def check(text):
        until_heard(lambda: node.run(f"say {HOST} {text}"), server, text.encode())
        server.sendto(text.encode(), (NODE, PORT))
        node.expect(f"bytes: {text}")

    check("x25519")
    node.run("ike curve p256 liveness 1 retransmit 200")
    check("p256")
    node.kill()
    # strongSwan's route into the tunnel now swallows the host's echo replies.
    node = mesh.node(2, ping=False)
    check("node-rebooted")
    swan.daemon.kill()
    swan.start()
    check("host-rebooted")


def test_ike_with_cbc_after_the_host_forgot_a_dormant_node(mesh, spawn, tmp_path):
    node, server = mesh.node(2), udp(mesh.host, HOST)
    swan = StrongSwan(mesh.host, spawn, tmp_path, ike="aes128-sha256-x25519")
    protect_by_ike(node)
    node.run(f"{NODE_SETTINGS} peer-rekey 2")
    eventually(lambda: "status: dormant" in node.run("ike"))
    swan.daemon.kill()
    swan.start()
    node.run(f"say {HOST} once")
    assert server.recv(100) == b"once"


def test_ike_where_gnrc_reports_on_every_packet(reporting, mesh, spawn, tmp_path):
    node, server = mesh.node(2, program=reporting), udp(mesh.host, HOST)
    StrongSwan(mesh.host, spawn, tmp_path)
    protect_by_ike(node)
    node.run(NODE_SETTINGS)
    until_heard(lambda: node.run(f"say {HOST} reading"), server, b"reading")
    assert counts(node.run("ipsec drops"))["sealed"] > 0


def test_a_gateway_does_not_forward_ah_around_its_rules(mesh):
    gateway, far = mesh.node(3), mesh.node(4)
    provision(far.run, "ah-sha1", rule="udp")
    gateway.run(f"ipsec rule 0 discard local {HOST} udp")
    far.run(f"say {HOST} forbidden")
    eventually(lambda: drops(gateway) == {"discarded": 1})


def test_the_smallest_build_protects_and_checks(small, mesh):
    node, wire = mesh.node(2, program=small), Tap(mesh.host, "tap0")
    key_out, key_in = provision(node.run, "ccm8", rule="udp")
    reading = unseal(association("ccm8", SPI_OUT, key_out), mesh.say(node, NODE, 10))
    assert reading[40:] == datagram(NODE, HOST, b"x".ljust(10, b"."))[40:]

    to_node = association("ccm8", SPI_IN, key_in)
    command = seal(to_node, datagram(HOST, NODE, b"first"))
    deliver(wire, command, node, "heard 5 bytes: first")
    clear = datagram(HOST, NODE, b"bad")
    for cause, packet in [
        ("replayed", command),
        ("forged", seal(to_node, clear)[:-8] + bytes(8)),
        ("unprotected", clear),
    ]:
        assert_dropped(wire, packet, node, cause)
    assert "bytes: bad" not in node.output


def test_the_smallest_build_refuses_what_it_left_out(small, mesh):
    node = mesh.node(2)
    provision(node.run, "ccm8", flags="tunnel", rule="udp")
    node.kill()
    node = mesh.node(2, ping=False, program=small)
    assert "no usable policy" in node.output
    for flag in ("tunnel", "esn", "udp", "ike"):
        node.send(f"ipsec peer 1 {HOST} ccm8 {flag}")
        node.expect("not built in")


def test_forwarded_fragments_do_not_pass_around_a_gateways_rule(forwarding_fragments, mesh):
    gateway, far = mesh.node(3, program=forwarding_fragments), mesh.node(4)
    far.run("ipsec rule 0 bypass udp")
    gateway.run(f"ipsec rule 0 discard local {HOST} udp")
    server = udp(mesh.host, HOST)

    far.run(f"say {HOST} forbidden 150")
    eventually(lambda: drops(gateway) == {"discarded": 1})
    gateway.run("ipsec delete rule 0")
    far.run(f"say {HOST} allowed")
    assert server.recv(200) == b"allowed"
