"""What ends a session, and what a replay achieves."""

import socket

from support.delegation import PEER, PORT, SENSOR, SENSOR_NAME, inside, start_gateway
from support.delegation_wire import HELLO, INSTALL, TERMS

SAME_PORT = ("-bind", f"[{PEER}]:40000")


def replay(net, message):
    """Sends on the sensor's own link, behind the gateway's back."""
    with inside(net.router), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as sender:
        sender.sendto(message, (SENSOR, PORT))


def first(radio, kind):
    return next(each for each in radio.payloads() if each[0] == kind)


def test_replayed_install_and_revoked_ticket(site, net, gateway, sensor, radio, greeted):
    old = greeted(site.openssl(site.alice))
    hello, install = first(radio, HELLO), first(radio, INSTALL)
    greeted(site.openssl(site.alice))
    replay(net, hello)
    replay(net, install)
    sensor.expect("refused: replayed or forged install")

    site.dtls("revoke-tickets", SENSOR_NAME)
    gateway.expect("closed .*: its ticket was revoked")
    gateway.expect("ticket .*: the sensor refuses earlier tickets now")
    sensor.send("reboot")
    sensor.expect("ready")
    replay(net, hello)
    sensor.expect("refused: revoked ticket")

    old.send("still there?")
    gateway.expect("dropped .*: no session")
    greeted(site.openssl(site.alice))


def test_after_a_reboot_the_peer_starts_over_from_the_same_port(site, gateway, sensor, greeted):
    peer = greeted(site.openssl(site.alice, *SAME_PORT))
    sensor.send("reboot")
    sensor.expect("ready")
    peer.kill()
    greeted(site.openssl(site.alice, *SAME_PORT))
    gateway.expect("closed .*: a new session replaces it")


def test_a_full_table_refuses_until_a_session_has_gone_quiet(site, net, gateway, sensor, greeted):
    greeted(site.openssl(site.alice))
    greeted(site.openssl(site.alice))
    turned_away = net.peer(site.openssl(site.alice))
    gateway.expect("refused .*: the sensor's session table is full")
    assert turned_away.wait() != 0

    sensor.send("skip 10000")
    sensor.expect("skipped")
    greeted(site.openssl(site.alice))
    sensor.expect("closed alice.example")


def test_an_idle_session_is_forgotten(site, net, spawn, sensor):
    gateway = start_gateway(spawn, net.router, "--state", site.state, "--idle", 1)
    peer = net.peer(site.openssl(site.alice))
    gateway.expect("closed .*: idle")
    peer.send("too late")
    gateway.expect("dropped .*: no session")


def test_policy_changes_end_only_the_sessions_they_concern(site, gateway, sensor, greeted):
    site.dtls("allow", "*.staff.example", "*")
    gateway.expect("policy loaded")
    alice = greeted(site.openssl(site.alice))
    bob = greeted(site.openssl(site.issue("Bob.Staff.example")), "Bob.Staff.example")

    site.revoke(site.alice)
    gateway.expect("closed .*: certificate revoked")
    alice.send("still there?")
    gateway.expect("dropped .*: no session")
    bob.send("still there?")
    bob.expect("hello Bob")

    site.dtls("allow", "*.staff.example", "*", "--remove")
    gateway.expect("closed .*: no longer authorised")


def test_a_damaged_database_leaves_the_policy_in_force(site, gateway, sensor, greeted):
    (site.state / "access.cbor").write_bytes(b"oops")
    gateway.expect("damaged.*the policy stays as it was")
    greeted(site.openssl(site.alice))


def test_rights_travel_to_the_sensor_and_a_change_ends_the_session(
    site, net, gateway, sensor, radio, greeted
):
    def allow(peer, *words):
        site.dtls("allow", peer, SENSOR_NAME, "--resource", *words)
        gateway.expect("policy loaded")

    allow("bob.example", "/leds/*", "--method", "get", "--method", "PUT")
    allow("*.example", "/temp")
    bob = site.openssl(site.issue("bob.example"))
    greeted(bob, "bob.example")
    assert first(radio, TERMS).endswith(b"bob.example\0" + b"\x05\x07/leds/*" + b"\x01\x05/temp")
    greeted(site.openssl(site.alice))
    assert first(radio, HELLO).endswith(b"alice.example")

    site.dtls("allow", "*.example", SENSOR_NAME, "--resource", "/temp", "--remove")
    gateway.expect("closed .*: no longer authorised")
    gateway.expect("policy loaded")
    allow("*", "/" + "x" * 60)
    net.peer(bob)
    gateway.expect("refused .*: rules give this peer more resources than a hand-over holds")
    assert gateway.output.count("closed") == 1
