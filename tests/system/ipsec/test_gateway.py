"""The router and the Linux node with static keys; scapy is the standard host."""

import subprocess

import pytest
from scapy.layers.inet6 import ICMPv6PacketTooBig, IPv6

from support.ipsec import (
    COMPRESSED,
    HOST,
    NODE,
    PORT,
    SPI_IN,
    SPI_OUT,
    association,
    counts,
    datagram,
    in_udp,
    key_size,
    provision,
    repack,
    seal,
    unseal,
)
from support.ipsec_site import ROUTER, Node, Site, Tap, udp
from support.paths import program
from support.process import eventually

GATEWAY = program("torpor-gateway")


@pytest.mark.parametrize(
    ("suite", "mode"),
    [("cbc-sha1", ""), ("ah-sha256", ""), ("cbc-sha256", "tunnel"), ("ah-sha1", "tunnel")],
)
def test_node_to_outside_host(site, suite, mode):
    node = site.node()
    key_out, key_in = provision(node.run, suite, flags=mode, rule="udp")
    sensor, wire = udp(node.host, NODE), Tap(site.host, "eth0")

    sensor.sendto(b"21.5 C", (HOST, PORT))
    assert unseal(
        association(suite, SPI_OUT, key_out, mode and (NODE, HOST)), wire.next(NODE, 50, 51)
    ).endswith(b"21.5 C")

    to_node = association(suite, SPI_IN, key_in, mode and (HOST, NODE))
    first, second = (seal(to_node, datagram(HOST, NODE, text)) for text in (b"first", b"second"))
    stranger = seal(association(suite, 0x7777, key_in), datagram(HOST, NODE))
    for packet in (
        first,
        first,
        second[:-1] + bytes([second[-1] ^ 1]),
        stranger,
        datagram(HOST, NODE),
        second,
    ):
        wire.send(packet)
    assert [sensor.recv(100) for _ in range(2)] == [b"first", b"second"]
    assert {"replayed": 1, "forged": 1, "unknown SPI": 1, "unprotected": 1}.items() <= counts(
        node.run("ipsec drops")
    ).items()
    assert {"expanded": 1, "compressed": 5}.items() <= site.counts().items()


def test_a_socket_takes_what_came_through_a_nat(site):
    node = site.node()
    to_node = association("cbc-sha256", SPI_IN, provision(node.run, "cbc-sha256", flags="udp")[1])
    sensor, sent = udp(node.host, NODE), seal(to_node, datagram(HOST, "2001:db8:ffff::1"))
    Tap(site.host, "eth0").send(in_udp(repack(datagram(HOST, NODE), 50, sent[40:])))
    assert sensor.recv(100) == b"21.5 C"


def pair_up(one, other, suite):
    """Each is a node, its peer's address, the peer's flags and the rule's selector."""
    keys = []
    for node, peer, flags, rule in (one, other):
        node.run(f"ipsec peer 0 {peer} {suite} torpor-only {flags}")
        node.run(f"ipsec rule 0 protect 0 udp {rule}")
        keys.append(node.run("ipsec key 0 out 256 new").split()[1])
    for (node, *_), key in zip((other, one), keys, strict=True):
        node.run(f"ipsec key 0 in 256 {key}")


def exchange(one, other):
    for sender, receiver in ((one, other), (other, one)):
        sender.sendto(b"hello", receiver.getsockname())
        assert receiver.recv(100) == b"hello"


def test_node_to_node_across_a_reboot(site):
    first, second = site.node(), site.node("2001:db8::3", "mesh1")
    pair_up((first, second.address, "", ""), (second, NODE, "", ""), "ccm8")
    sockets = udp(first.host, NODE), udp(second.host, second.address)
    exchange(*sockets)
    first.process.kill()
    first.start()
    exchange(*sockets)
    assert "expanded" not in site.counts()


@pytest.mark.parametrize("suite", ["ccm12", "ah-xcbc"])
def test_a_tunnel_that_ends_at_a_security_gateway(site, suite):
    end, behind = "2001:db8:2::1", "2001:db8:2::5"
    site.forward(site.host)
    site.router.ip(f"route add {end} via {HOST}")
    node, gateway = site.node(), Node(site, site.host, behind, end, "wan0")
    pair_up(
        (node, end, "tunnel", "remote 2001:db8:2::/64"),
        (gateway, NODE, f"tunnel standard local {end}", "local 2001:db8:2::/64"),
        suite,
    )
    exchange(udp(node.host, NODE), udp(gateway.host, behind))
    assert {"expanded": 1, "compressed": 1}.items() <= site.counts().items()


@pytest.fixture
def mesh(network):
    """Gives a site a neighbour that sends whatever the test likes."""

    def join(site):
        host = network.host()
        network.link(site.router, host, "mesh0")
        site.router.ip("address add 2001:db8::1/64 dev mesh0")
        site.router.ip("link set mesh0 mtu 1280")
        site.router.ip("-6 rule add iif mesh0 lookup 100")
        host.ip(f"address add {NODE}/64 dev mesh0")
        host.ip("route add default via 2001:db8::1")
        return Tap(host, "mesh0")

    return join


def compressed(body):
    return repack(datagram(NODE, HOST), COMPRESSED, body)


def test_unknown_and_malformed_packets_are_counted_and_dropped(site, mesh):
    radio, wire = mesh(site), Tap(site.host, "eth0")
    for body in (b"\x43" + bytes(20), b"\x08\x01", b"\x08\x01\x00\x00\x01good"):
        radio.send(compressed(body))
    assert wire.next(NODE, 50, COMPRESSED).endswith(b"good")
    assert {"unknown": 1, "malformed": 1, "expanded": 1}.items() <= site.counts().items()


def test_packet_too_big_quotes_the_standard_form(network, spawn, tmp_path, mesh):
    site = Site(network, spawn, tmp_path, GATEWAY, "--mtu", "1280")
    radio, wire = mesh(site), Tap(site.host, "eth0")

    def too_big(tap, source):
        while ICMPv6PacketTooBig not in (error := IPv6(tap.next(source, 58))):
            pass
        return error.mtu, bytes(error)[48 + 6]

    def esp(size):
        return repack(
            datagram(HOST, NODE), 50, bytes.fromhex("00000100 00000001").ljust(size - 40, b"x")
        )

    wire.send(esp(1283))
    assert len(radio.next(HOST, COMPRESSED)) == 1280
    wire.send(esp(1284))
    assert too_big(wire, ROUTER) == (1280, 50)

    site.router.ip("link set eth0 mtu 1280")
    radio.send(compressed(b"\x08\x01\x00\x00\x01".ljust(1240, b"x")))
    assert too_big(radio, "2001:db8::1") == (1280, 50)
    eventually(lambda: site.counts().get("too big") == 2)


def gateway(*args, text=b""):
    return subprocess.run([GATEWAY, *args], input=text, capture_output=True)


@pytest.mark.parametrize(
    ("start", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n\r\n"), (b"# sensors\r", b"\r")]
)
def test_provisioning_from_a_file(tmp_path, start, line_end):
    lines = [f"IPsec peer 0 {HOST} AH-SHA1", f"ipsec\tkey 0 in 300 0x{'AB' * key_size('ah-sha1')}"]
    assert (
        gateway(
            "ipsec-node",
            "--state",
            tmp_path,
            text=start + line_end.join(line.encode() for line in lines),
        ).returncode
        == 0
    )
    assert (
        b"in  SPI 0x012c" in gateway("ipsec-node", "--state", tmp_path, text=b"ipsec list").stdout
    )


@pytest.mark.parametrize(
    "bad", [b"ipsec rule 0 portect 0", b"ipsec list" + b" " * 2000, b"i\0p\0"], ids=range(3)
)
def test_provisioning_stops_at_a_bad_line(tmp_path, bad):
    result = gateway("ipsec-node", "--state", tmp_path, text=bad + b"\nipsec rule 1 bypass\n")
    assert (result.returncode, result.stdout[:7]) == (2, b"error: ")
    assert gateway("ipsec-node", "--state", tmp_path, text=b"ipsec list").stdout == b"ok\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "ipsec-node"),
        (["esp"], "no role named 'esp'"),
        (["ipsec", "--mesh", "2001:db8::/64"], "needs --tun"),
        (["ipsec", "--mesh", "2001:db8::/200"], "--mesh takes a prefix"),
        (["ipsec", "--mtu", "100"], "from 1280"),
        (["ipsec-node", "--inside", "clear0"], "needs --state"),
    ],
)
def test_bad_command_lines(args, cause):
    result = gateway(*args)
    assert result.returncode == 2 and cause in result.stderr.decode()
