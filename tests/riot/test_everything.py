"""One border router with the broker, IPsec, its compression and the DTLS gateway."""

import aiocoap

from support import site, zep
from support.delegation import SENSOR_NAME, Site
from support.delegation_riot import SENSOR, Network
from support.ipsec import (
    HOST,
    SPI_IN,
    SPI_OUT,
    association,
    counts,
    datagram,
    provision,
    seal,
    unseal,
)
from support.ipsec_site import Tap, commands
from support.process import eventually
from support.riot import App

ROUTER_ADDRESS = "2001:db8:1::1"
PUBLISHER = 3
ESP = 50
MODULES = "torpor_ipsec torpor_sixlowpan_sec_router torpor_dtls_gateway"


def fetch_under_esp(run, wire, path):
    """Asks the broker from the host. A request in clear goes first, and must be dropped."""
    key_out, key_in = provision(run, "ccm8", flags="standard", rule="udp local-port 5683")
    request = aiocoap.Message(code=aiocoap.GET, uri_path=path)
    request.mtype, request.mid = aiocoap.CON, 1
    packet = datagram(HOST, ROUTER_ADDRESS, request.encode())
    wire.send(packet)
    wire.send(seal(association("ccm8", SPI_IN, key_in), packet))
    answer = unseal(association("ccm8", SPI_OUT, key_out), wire.next(ROUTER_ADDRESS, ESP))
    return aiocoap.Message.decode(answer[48:])


def compressed(router):
    router.send("6sec")
    return int(router.expect(r"compressed: (\d+)")[1])


def test_traffic_passes_through_all_of_them(network, tmp_path):
    router = App(
        "apps/border_router", "native64", USEMODULE=MODULES, DEVELHELP=1, **zep.STATIC_UPLINK
    )
    programs = router.build(), SENSOR.build()
    host, operator = network.host(), Site(tmp_path, zep.address(2))
    zep.uplink(host)
    with zep.Air(tmp_path, host=host, lossless=True) as air:
        net, wire = Network(air, *programs), Tap(host, "tap0")
        run = commands(net.router)
        run("ipsec rule 4 bypass udp remote fe80::/64")

        assert site.shell(net.router, "broker open 900 1") == "ok"
        sensor = site.start_sensor(air, PUBLISHER, interval=60)
        sensor.expect(": confirmed", 180)
        answer = fetch_under_esp(run, wire, ("ps", "data", sensor.identity, "climate"))
        assert answer.code == aiocoap.CONTENT and sensor.identity.encode() in answer.payload
        assert counts(run("ipsec drops"))["unprotected"] == 1

        net.provision(operator)
        net.load(operator)
        peer = air.spawn(*operator.openssl(operator.alice))
        peer.popen.stdin.buffer.write(b"\x40\x01\x12\x34\xb3who")
        peer.popen.stdin.buffer.flush()
        peer.expect("hello alice.example")

        # ESP could hide the guarded port, so it reaches a delegating sensor only by a rule.
        esp = seal(association("ccm8", SPI_IN, bytes(19)), datagram(HOST, zep.address(2)))
        wire.send(esp)
        net.router.expect("a header that could hide a port")
        operator.dtls("allow-psk", f"{HOST}/128", SENSOR_NAME)
        net.load(operator)
        wire.send(esp)
        assert eventually(lambda: compressed(net.router)) == 1
