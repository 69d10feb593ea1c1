"""tinydtls on a native sensor, behind the gateway on a native border router."""

import contextlib
import time

import pytest

from support import zep
from support.delegation import PORT, SENSOR_NAME, Capture, Site, await_server, divert, start_gateway
from support.delegation_riot import ROUTER, SENSOR, Network, command
from support.paths import program
from support.riot import App

APPLICATION_DATA = 23
ATTEMPTS = 5
YIELD_SEC = 1  # as the sensor's Makefile sets it


@pytest.fixture(scope="module")
def firmware():
    return ROUTER.build(), SENSOR.build()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, zep.address(2))


@pytest.fixture
def net(firmware, site, network, tmp_path):
    host = network.host()
    zep.uplink(host)
    with zep.Air(tmp_path, host=host, lossless=True) as air:
        net = Network(air, *firmware)
        net.provision(site)
        net.load(site)
        yield net
        print(net.router.output, net.sensor.output)


def request_who(net, client):
    peer = net.air.spawn(*client)
    send_request(peer)
    return peer


def send_request(peer):
    """Has a peer that only carries bytes send a CoAP request for /who."""
    peer.popen.stdin.buffer.write(b"\x40\x01\x12\x34\xb3who")
    peer.popen.stdin.buffer.flush()


def ask_who(net, client):
    """Repeats the request, as a CoAP client would."""
    peer = request_who(net, client)
    for _ in range(ATTEMPTS):
        with contextlib.suppress(AssertionError):
            peer.expect("hello alice.example", timeout=5)
            return peer
        send_request(peer)
    peer.expect("hello alice.example")
    return peer


def test_three_clients_and_the_same_records_on_the_air(net, site):
    wire = Capture(net.air.host, "tap0")
    with wire.socket:
        ask_who(net, site.openssl(site.alice))
        records = [each for each in wire.payloads() if each[0] == APPLICATION_DATA]
    assert len(records) >= 2
    for record in records:
        assert any(record in frame.data for frame in net.air.frames())

    ask_who(net, site.gnutls(site.alice))
    # Both places are taken now; the first session gives way once it has been quiet for a second.
    time.sleep(1)
    net.air.spawn(*site.libcoap_client(site.alice)).expect("hello alice.example")


def test_sensor_reaches_libcoap_server_with_nanocoap_and_gcoap(net, site):
    site.dtls("allow-server", SENSOR_NAME, "cloud.example", "--address", zep.HOST)
    net.load(site)
    net.air.spawn(*site.libcoap_server(site.issue("cloud.example"), zep.HOST))
    await_server(net.air.host)

    command(
        net.sensor,
        f"get coaps://[{zep.HOST}]:{PORT}/",
        "cloud.example says: This is a test server made with libcoap",
    )
    # gcoap gives up on a handshake after one attempt, and the emulated radio loses frames.
    for _ in range(ATTEMPTS):
        net.sensor.send(f"ask [{zep.HOST}]:{PORT}")
        with contextlib.suppress(AssertionError):
            net.sensor.expect("answers gcoap", timeout=10)
            break
    assert "cloud.example answers gcoap: 205" in net.sensor.output


def test_vanished_clients_give_way_to_the_sensors_own_connections(net, site):
    site.dtls("allow-server", SENSOR_NAME, "cloud.example", "--address", zep.HOST)
    net.load(site)
    net.air.spawn(*site.libcoap_server(site.issue("cloud.example"), zep.HOST))
    await_server(net.air.host)

    for line, answer in [
        (f"get coaps://[{zep.HOST}]:{PORT}/", "cloud.example says: This is a test server"),
        (f"ask [{zep.HOST}]:{PORT}", "cloud.example answers gcoap: 205"),
    ]:
        for _ in range(2):
            time.sleep(YIELD_SEC)
            ask_who(net, site.openssl(site.alice)).kill()
        time.sleep(YIELD_SEC)
        command(net.sensor, line, answer)


def test_an_idle_sensor_is_reached_right_after_the_router_reboots(net, site):
    net.reboot_router()
    ask_who(net, site.openssl(site.alice))
    assert "refused" not in net.router.output


def test_a_peer_gets_only_the_resources_that_rules_give_it(net, site):
    site.dtls("allow", "bob.example", SENSOR_NAME, "--resource", "/who")
    net.load(site)
    client = site.libcoap_client(site.issue("bob.example"))
    net.air.spawn(*client).expect("hello bob.example")
    for refused in (
        [*client[:-1], client[-1].replace("who", ".well-known/core")],
        [*client[:-1], "-m", "put", client[-1]],
    ):
        time.sleep(YIELD_SEC)
        net.air.spawn(*refused).expect("4.03")
    time.sleep(YIELD_SEC)
    net.air.spawn(*site.libcoap_client(site.alice, ".well-known/core")).expect("</who>")


def test_psk_works_beside_it(net, site):
    command(net.sensor, "psk sesame", "psk added")
    ask_who(net, site.openssl(site.alice))
    site.dtls("allow-psk", f"{zep.HOST}/128", SENSOR_NAME)
    net.load(site)

    # RIOT's tinydtls repeats no handshake message that the radio loses. A new ClientHello from the
    # same port takes the place of the stuck handshake.
    client = [*site.openssl_psk("tester", "sesame"), "-bind", f"[{zep.HOST}]:20000"]
    for _ in range(ATTEMPTS):
        peer = request_who(net, client)
        with contextlib.suppress(AssertionError):
            peer.expect("hello", timeout=10)
            break
        peer.kill()
    assert "hello PSK" in peer.output

    net.reboot_router()
    assert "policy loaded" in net.router.output


def test_refusals_reach_no_radio(net, site):
    revoked = site.issue("alice.example")
    site.revoke(revoked)
    net.load(site)
    start = len(net.air.captured)
    for identity, cause in [
        (site.issue("alice.example", "--start", "2020-01-01"), "certificate expired"),
        (revoked, "certificate revoked"),
        (site.issue("mallory.example"), "certificate not authorised"),
    ]:
        net.air.spawn(*site.openssl(identity))
        net.router.expect(f"refused .*: {cause}")
    assert net.frames_with_peer(start) == []

    command(net.router, "clock reset", "time: unknown")
    net.air.spawn(*site.openssl(site.alice))
    net.router.expect("refused .*: certificate not yet valid, or the clock is not set")


def test_replays_and_a_reboot(net, site):
    start = len(net.air.captured)
    ask_who(net, site.openssl(site.alice))
    sent = [frame for frame in net.frames_with_peer(start) if frame.source == zep.eui64(1)]
    hello, install = sent[0], max(sent, key=lambda frame: len(frame.data))

    net.reboot_sensor()
    net.replay([hello, install], "refused: replayed or forged install")

    site.dtls("revoke-tickets", SENSOR_NAME)
    net.load(site)
    net.router.expect("the sensor refuses earlier tickets now")
    net.reboot_sensor()
    net.provision(site)
    net.replay([hello], "refused: revoked ticket")
    ask_who(net, site.openssl(site.alice))


def test_router_fetches_tickets_that_expire_and_the_sensor_takes_full_tags(net, site):
    site.dtls("ticket-lifetime", SENSOR_NAME, "2days")
    command(net.sensor, f"clock set {int(time.time())}", r"time: \d+")
    site.dtls("sensor", SENSOR_NAME, "--suite", "ccm")
    site.dtls("gateway", "attic", "--out", site.folder / "attic.key")
    access = ["dtls-access", "--state", site.state, "--listen", zep.HOST]
    net.air.spawn(program("torpor-gateway"), *access).expect("listening")
    credential = (site.folder / "attic.key").read_text().strip()
    command(net.router, f"dtls_gateway credential {credential}", "dtls_gateway: ok")
    command(net.router, f"dtls_gateway server [{zep.HOST}]", "waiting for the access-control")
    net.router.expect("policy loaded")
    ask_who(net, site.openssl(site.alice, suite="ECDHE-ECDSA-AES128-CCM"))

    command(net.sensor, f"clock set {int(time.time()) + 2 * 86400}", r"time: \d+")
    net.air.spawn(*site.openssl(site.alice, suite="ECDHE-ECDSA-AES128-CCM"))
    net.sensor.expect("refused: expired ticket")


def test_linux_gateway_before_the_router(net, site, network, spawn, tmp_path):
    # The router's own gateway gets a policy without this sensor, and so passes its traffic.
    (tmp_path / "other").mkdir()
    net.load(Site(tmp_path / "other", zep.address(9)))
    host, internet = net.air.host, network.host()
    host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
    network.link(host, internet, "wan")
    host.ip("address add 2001:db8:7::1/64 dev wan")
    internet.ip("address add 2001:db8:7::2/64 dev wan")
    internet.ip("route add default via 2001:db8:7::1")
    divert(host, "wan", "tap0", f"{zep.PREFIX}/64")
    gateway = start_gateway(spawn, host, "--state", site.state)
    net.reboot_router()

    spawn(*internet.prefix, *site.libcoap_client(site.alice)).expect("hello alice.example")
    gateway.expect("established")


def test_hooks_survive_link_time_optimisation_and_the_gateway_links_for_a_board():
    elf = App("tests/bench/dtls/sensor", "samr21-xpro", KEYS="handover", LTO=1).build()
    assert b"replayed or forged install" in elf.with_suffix(".bin").read_bytes()
    App("apps/border_router", "nrf52840dk", BROKER="host", USEMODULE="torpor_dtls_gateway").build()
