"""What the gateway keeps from a sensor outside its handshakes."""

import socket

from support.delegation import PEER, PORT, SENSOR, SENSOR_NAME, await_server, inside, start_gateway

ESP, AH, MOBILITY, SHIM6, EXPERIMENT = 50, 51, 135, 140, 253
RECORD = bytes.fromhex("17fefd0001000000000001000100")


def send_behind(net, protocol, tail=b""):
    """A datagram for the guarded port, behind a header of eight bytes."""
    header = bytes([socket.IPPROTO_UDP]).ljust(8, b"\0")
    udp = b"".join(each.to_bytes(2, "big") for each in (1, PORT, 8 + len(tail), 0))
    with inside(net.internet), socket.socket(socket.AF_INET6, socket.SOCK_RAW, protocol) as sender:
        sender.sendto(header + udp + tail, (SENSOR, 0))


def test_no_header_hides_the_guarded_port(site, net, gateway):
    with inside(net.node), socket.socket(socket.AF_INET6, socket.SOCK_RAW, ESP) as receiver:
        receiver.settimeout(60)
        for protocol in (ESP, AH, MOBILITY, SHIM6, EXPERIMENT):
            send_behind(net, protocol)
            gateway.expect("dropped .*: fragment, or a header that could hide a port")
        site.dtls("allow-psk", f"{PEER}/128", SENSOR_NAME)
        gateway.expect("policy loaded")
        send_behind(net, ESP, b"allowed")
        assert receiver.recv(100).endswith(b"allowed")


def test_a_session_without_its_rule_stays_dead_after_a_restart(site, net, spawn):
    rule = ("allow-server", SENSOR_NAME, "cloud.example", "--address", PEER)
    site.dtls(*rule)
    certificate, key = site.issue("cloud.example")
    server = net.peer(
        [
            *("openssl", "s_server", "-dtls1_2", "-accept", f"[{PEER}]:{PORT}"),
            *("-cert", certificate, "-key", key, "-cipher", "AESCCM8:@SECLEVEL=0"),
        ]
    )
    await_server(net.internet)
    gateway = start_gateway(spawn, net.router, "--state", site.state)
    sensor = net.sensor(site.key, port=40000)
    sensor.send(f"connect {PEER} {PORT}")
    sensor.expect("connected cloud.example")
    server.send("before")
    sensor.expect("data cloud.example")

    site.dtls(*rule, "--remove")
    gateway.expect("closed .*: no longer authorised")
    assert gateway.stop() == 0
    gateway = start_gateway(spawn, net.router, "--state", site.state)
    server.send("after")
    gateway.expect("dropped .*: no session")
    with inside(net.internet), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        sender.sendto(RECORD + b"trailer", (SENSOR, 40000))
    gateway.expect("dropped .*: not DTLS")
    sensor.send("send 00")
    sensor.expect("closed cloud.example")
    assert sensor.output.count("data cloud.example") == 1


def test_the_sensors_own_handshake_on_another_port_passes(site, net, gateway, spawn):
    psk = ("-dtls1_2", "-cipher", "PSK-AES128-CCM8:@SECLEVEL=0", "-psk", b"sesame".hex())
    server = net.peer(["openssl", "s_server", "-nocert", "-accept", f"[{PEER}]:{PORT}", *psk])
    await_server(net.internet)
    client = spawn(*net.node.prefix, "openssl", "s_client", "-connect", f"[{PEER}]:{PORT}", *psk)
    client.send("outward")
    server.expect("outward")
    server.send("inward")
    client.expect("inward")


def test_without_a_policy_no_record_passes_on_any_port(site, net, spawn):
    site.dtls("gateway", "north", "--out", site.folder / "north")
    link = ("--access", PEER, "--credential", site.folder / "north")
    gateway = start_gateway(spawn, net.router, *link)
    with inside(net.internet), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        sender.sendto(RECORD, (SENSOR, 40000))
    gateway.expect("dropped .*:40000 .*: no policy")
    send_behind(net, AH)
    gateway.expect("dropped .*: no policy")
