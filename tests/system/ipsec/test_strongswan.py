import re

import pytest

from support.ike import SECRET
from support.ipsec import COMPRESSED, HOST, NODE, PORT
from support.ipsec_site import Tap, kernel_has_esp, udp, until_heard
from support.paths import ROOT
from support.process import eventually
from support.strongswan import NODE_SETTINGS, SHORT_SPIS, StrongSwan


class Pair:
    """A node and strongSwan, with a UDP socket behind each."""

    def __init__(self, site, suite="ccm8", settings="", behind=HOST, **swan):
        self.behind = behind
        self.swan = StrongSwan(site.host, site.spawn, site.folder, behind=behind, **swan)
        self.node = site.node()
        self.node.run(f"ipsec peer 0 {HOST} {suite} ike tunnel local {NODE}")
        self.node.run(f"ipsec rule 0 protect 0 remote {behind} udp")
        self.node.run(f"{NODE_SETTINGS} retransmit 300 {settings}")
        self.sensor = udp(self.node.host, NODE)
        self.server = udp(site.host, "::")
        self.round = 0

    def check(self):
        self.round += 1
        reading, command = b"reading %d" % self.round, b"command %d" % self.round
        until_heard(lambda: self.sensor.sendto(reading, (self.behind, PORT)), self.server, reading)
        until_heard(lambda: self.server.sendto(command, (NODE, PORT)), self.sensor, command)

    def handshakes(self):
        return self.node.process.output.count("ike: established")

    def sessions(self):
        return self.swan.control("--list-sas").count("ESTABLISHED")


@pytest.mark.parametrize(
    ("suite", "esp", "curve"),
    [
        ("ccm8", "aes128ccm8", "x25519"),
        ("ccm16", "aes128ccm16", "p256"),
        ("cbc-xcbc", "aes128-aesxcbc", "x25519"),
        ("cbc-sha256", "aes128-sha256", "p256"),
    ],
)
def test_udp_through_the_router(site, suite, esp, curve):
    pair = Pair(site, suite, f"curve {curve}", esp=esp)
    mesh = Tap(site.router, "mesh0")
    pair.check()
    # In UDP, with 16-bit SPIs and numbers; only our own CCM leaves out the IV.
    assert mesh.next(NODE, COMPRESSED)[40] == (0x28 if "ccm" in suite else 0x20)
    assert mesh.next(HOST, COMPRESSED)[40] == 0x20
    assert {"expanded", "compressed"} <= set(site.counts())


def test_a_tunnel_to_a_network_behind_strongswan_with_its_own_spis(site):
    site.host.ip("address add 2001:db8:2::5/64 dev lo")
    pair = Pair(site, behind="2001:db8:2::5", options="")
    pair.check()
    assert re.search(r"out SPI 0x\w{5,}", pair.node.run("ipsec list"))


def test_cookies(site):
    pair = Pair(site, options=f"{SHORT_SPIS}\ncookie_threshold_ip = 1\nblock_threshold = 50")
    pair.check()
    # Two handshakes that the node never finishes leave strongSwan wary of its address.
    mesh = Tap(site.router, "mesh0")
    site.router.ip(f"-6 rule add from {NODE} ipproto udp dport 4500 blackhole")
    pair.node.run("ike restart")
    while mesh.next(NODE, 17)[42:44] != (4500).to_bytes(2):
        pass
    pair.node.run("ike restart")
    pair.swan.daemon.expect(r"generating IKE_SA_INIT response 0 \[ N\(COOKIE\)")
    site.router.ip(f"-6 rule del from {NODE} ipproto udp dport 4500 blackhole")
    pair.check()


def test_renewal_by_either_side(site):
    pair = Pair(site, settings="packets 5")
    while pair.handshakes() < 3:
        pair.check()
    eventually(lambda: pair.sessions() == 1)

    before = pair.handshakes()
    pair.swan.control("--rekey", "--child", "readings")
    eventually(lambda: pair.handshakes() > before)
    pair.check()


def test_a_node_that_sleeps_through_a_rekey_loses_nothing(site):
    impatient = f"{SHORT_SPIS}\nretransmit_tries = 1\nretransmit_timeout = 0.2"
    pair = Pair(site, settings="peer-rekey 3", options=impatient)
    pair.check()
    eventually(lambda: "status: dormant" in pair.node.run("ike"))
    site.router.ip(f"-6 rule add to {NODE} blackhole")
    pair.swan.control("--rekey", "--child", "readings")
    eventually(lambda: pair.sessions() == 0)
    site.router.ip(f"-6 rule del to {NODE} blackhole")
    pair.sensor.sendto(b"sent once", (HOST, PORT))
    while pair.server.recv(100) != b"sent once":
        pass


def test_cbc_for_ike_itself_over_a_slow_and_lossy_path(site):
    with site.make_distant():
        pair = Pair(site, ike="aes128-sha256-x25519")
        for _ in range(8):
            pair.check()
        assert "AES_CBC-128/HMAC_SHA2_256_128" in pair.swan.control("--list-sas")


def test_recovery_after_either_side_reboots(site):
    pair = Pair(site, settings="liveness 1 retransmit 100")
    pair.check()
    pair.node.process.kill()
    pair.node.start()
    pair.check()
    eventually(lambda: pair.sessions() == 1)

    pair.swan.daemon.kill()
    pair.swan.start()
    pair.check()
    assert "stopped answering" in pair.node.process.output


@pytest.mark.parametrize(
    ("settings", "cause"),
    [(f"key {bytes(16).hex()}", "refused our key"), ("peer-id other", "wrong key or identity")],
    ids=["key", "identity"],
)
def test_a_mismatch_is_named(site, settings, cause):
    pair = Pair(site)
    pair.node.run(f"ike {settings}")
    eventually(lambda: cause in pair.node.process.output)
    assert "out no keys" in pair.node.run("ipsec list")


def test_the_manuals_example_in_transport_mode(site):
    blocks = (ROOT / "doc/ipsec.md").read_text().split("```")[1::2]
    commands = next(block for block in blocks if "ike key <" in block)
    connection = next(block for block in blocks if "mode = transport" in block)
    swan = StrongSwan(
        site.host, site.spawn, site.folder, connection=connection.replace("...", SECRET.hex())
    )
    node = site.node()
    for command in re.sub("<.*>", SECRET.hex(), commands).strip().splitlines():
        node.run(f"{command} local {NODE}" if command.startswith("ipsec peer") else command)
    swan.daemon.expect("selected proposal: ESP:AES_CCM_8_128/NO_EXT_SEQ")
    if not kernel_has_esp(site.network.host()):
        swan.daemon.expect("unable to install inbound and outbound IPsec SA")
        return

    swan.daemon.expect(rf"CHILD_SA readings.* established .*\[udp/(coap|{PORT})\] === {NODE}/128")
    assert "TRANSPORT" in swan.control("--list-sas")
    sensor, server = udp(node.host, NODE), udp(site.host, HOST)
    until_heard(lambda: sensor.sendto(b"reading", (HOST, PORT)), server, b"reading")
    until_heard(lambda: server.sendto(b"command", (NODE, PORT)), sensor, b"command")
    assert {"expanded", "compressed"} <= set(site.counts())
