"""Unmodified peers reach the Linux sensor through the gateway, and it reaches them."""

import socket

import pytest

from support.delegation import (
    PEER,
    PORT,
    SENSOR,
    SENSOR_NAME,
    Capture,
    await_server,
    inside,
    start_gateway,
    torpor,
)

COAP_GET_ROOT = "40011234"
HANDSHAKE, APPLICATION_DATA = 22, 23
# Newer OpenSSL does not offer 8-byte tags by default, and libcoap's tools cannot ask for them.
EITHER_SUITE = ("sensor", SENSOR_NAME, "--suite", "ccm8", "--suite", "ccm")


def test_openssl_and_the_same_records_on_both_sides(site, net, gateway, sensor, radio, greeted):
    wire = Capture(net.router, "wan")
    with wire.socket:
        peer = greeted(site.openssl(site.alice))
        outer = [each for each in wire.payloads() if each[0] == APPLICATION_DATA]

    assert "Ciphersuite: ECDHE-ECDSA-AES128-CCM8" in peer.output
    assert "Verification: OK" in peer.output
    assert len(outer) == 2
    assert [each for each in radio.payloads() if each[0] == APPLICATION_DATA] == outer
    assert HANDSHAKE not in {each[0] for each in radio.payloads()}
    gateway.expect(rf"established sensor \[{SENSOR}\]:{PORT} peer \[{PEER}\]:\d+: alice.example")


def test_gnutls(site, gateway, sensor, greeted):
    assert "(AES-128-CCM-8)" in greeted(site.gnutls(site.alice)).output


def test_libcoap_client_and_its_closure(site, net, gateway, sensor):
    site.dtls(*EITHER_SUITE)
    gateway.expect("policy loaded")
    net.peer(site.libcoap_client(site.alice)).expect("hello alice.example")
    sensor.expect("closed alice.example")


def test_a_sensor_may_prefer_full_tags(site, gateway, sensor, greeted):
    site.dtls("sensor", SENSOR_NAME, "--suite", "ccm")
    gateway.expect("policy loaded")
    greeted(site.openssl(site.alice, suite="ECDHE-ECDSA-AES128-CCM"))


def test_sensor_reaches_libcoap_server(site, net, spawn):
    site.dtls(*EITHER_SUITE)
    site.dtls("allow-server", SENSOR_NAME, "cloud.example", "--address", PEER)
    net.peer(site.libcoap_server(site.issue("cloud.example")))
    await_server(net.internet)
    gateway = start_gateway(spawn, net.router, "--state", site.state)
    sensor = net.sensor(site.key, port=0)

    sensor.send(f"connect {PEER} {PORT}")
    sensor.expect("connected cloud.example")
    sensor.send(f"send {COAP_GET_ROOT}")
    assert b"libcoap" in bytes.fromhex(sensor.expect(r"data cloud.example (\w+)")[1])

    # A restarted gateway knows no sessions. The sensor must learn that, or it would send for ever.
    assert gateway.stop() == 0
    start_gateway(spawn, net.router, "--state", site.state)
    sensor.send(f"send {COAP_GET_ROOT}")
    sensor.expect("closed cloud.example")


@pytest.mark.parametrize(
    ("port", "cause"), [(PORT, "certificate for another name"), (7, "no rule names this server")]
)
def test_wrong_server_is_refused(site, net, gateway, sensor, radio, port, cause):
    site.dtls(*EITHER_SUITE)
    gateway.expect("policy loaded")
    site.dtls("allow-server", SENSOR_NAME, "cloud.example", "--address", PEER)
    gateway.expect("policy loaded")
    net.peer(site.libcoap_server(site.issue("other.example")))
    await_server(net.internet)

    sensor.send(f"connect {PEER} {port}")
    gateway.expect(f"refused .*: {cause}")
    assert [source for source, _, _ in radio.datagrams()] == [SENSOR]


def test_failing_peers_cost_the_sensor_nothing(site, net, gateway, sensor, radio, greeted):
    torpor("ca", "init", site.folder / "stranger", "--name", "Stranger")
    torpor("ca", "init", site.folder / "namesake")
    revoked = site.issue("alice.example")
    site.revoke(revoked)
    gateway.expect("policy loaded")
    unknown = "certificate from an unknown authority"
    cases = [
        (site.issue("alice.example", ca=site.folder / "stranger"), unknown),
        (site.issue("alice.example", ca=site.folder / "namesake"), unknown),
        (site.issue("alice.example", "--start", "2020-01-01"), "certificate expired"),
        (site.issue("alice.example", "--start", "2999-01-01"), "certificate not yet valid"),
        (revoked, "certificate revoked"),
        (site.issue("mallory.example"), "certificate not authorised: mallory.example"),
        (None, "no certificate"),
    ]
    for identity, cause in cases:
        peer = net.peer(site.openssl(identity))
        gateway.expect(f"refused .*: {cause}")
        assert peer.wait() != 0
        assert "alert" in peer.output
    net.peer(site.openssl_psk("guess", "guess"))
    gateway.expect("refused .*: no cipher suite")
    with inside(net.internet), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"\xd2" + bytes(16), (SENSOR, PORT))
        gateway.expect("dropped .*: not DTLS")
        sender.sendto(bytes.fromhex("17fefd0001000000000001000100"), (SENSOR, PORT))
        gateway.expect("dropped .*: no session")
        sender.sendto(bytes(3000), (SENSOR, PORT))
        gateway.expect("dropped .*: fragment")

    assert radio.datagrams() == []
    greeted(site.openssl(site.alice))
    assert radio.datagrams() != []


def test_other_traffic_passes(net, gateway):
    with inside(net.node), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as server:
        server.bind((SENSOR, 5683))
        server.settimeout(60)
        with inside(net.internet), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as client:
            client.settimeout(60)
            client.sendto(b"ping", (SENSOR, 5683))
            server.sendto(*server.recvfrom(100))
            assert client.recv(100) == b"ping"


def test_psk_passes_where_a_rule_says_so(site, net, gateway, spawn):
    site.dtls("allow-psk", "2001:db8:1::/64", SENSOR_NAME)
    gateway.expect("policy loaded")
    server = spawn(
        *net.node.prefix,
        *("openssl", "s_server", "-dtls1_2", "-nocert", "-accept", f"[{SENSOR}]:{PORT}"),
        *("-cipher", "PSK-AES128-CCM8:@SECLEVEL=0", "-psk", b"sesame".hex()),
    )
    await_server(net.node)
    net.peer(site.openssl_psk("Client_identity", "sesame")).send("straight through")
    server.expect("straight through")
