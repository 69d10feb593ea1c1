"""Libreswan has only the kernel's ESP. Without that, the tests end at the authenticated IKE SA."""

import re

import pytest

from support import libreswan
from support.ike import SECRET
from support.ipsec import HOST, NODE, PORT
from support.ipsec_site import kernel_has_esp, udp, until_heard
from support.paths import ROOT
from support.process import eventually


def start(site, settings=""):
    """The manual's node and the manual's Libreswan."""
    blocks = (ROOT / "doc/ipsec.md").read_text().split("```")[1::2]
    commands, connection, secrets = (
        next(block for block in blocks if mark in block)
        for mark in ("ike key <", "authby=secret", ": PSK")
    )
    daemon = libreswan.start(
        site.host, site.spawn, site.folder, connection, secrets.replace("...", SECRET.hex())
    )
    node = site.node()
    for command in re.sub("<.*>", f"{SECRET.hex()} {settings}", commands).strip().splitlines():
        node.run(f"{command} local {NODE}" if command.startswith("ipsec peer") else command)
    return daemon, node


@pytest.mark.parametrize(("curve", "group"), [("x25519", "DH31"), ("p256", "DH19")])
def test_the_manuals_example(site, curve, group):
    daemon, node = start(site, f"curve {curve}")
    daemon.expect(f"cipher=AES_CBC_128 integ=HMAC_SHA2_256_128 prf=HMAC_SHA2_256 group={group}")
    daemon.expect("established IKE SA; authenticated peer using authby=secret .*'@sensor'")
    if not kernel_has_esp(site.network.host()):
        # The node reads the error only after it has decrypted the response and checked its AUTH.
        eventually(lambda: "ike: " in node.process.output)
        assert "refused the traffic" in node.process.output, daemon.output
        return

    daemon.expect("established Child SA")
    sensor, server = udp(node.host, NODE), udp(site.host, HOST)
    until_heard(lambda: sensor.sendto(b"reading", (HOST, PORT)), server, b"reading")
    until_heard(lambda: server.sendto(b"command", (NODE, PORT)), sensor, b"command")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [(f"key {bytes(16).hex()}", "refused our key"), ("peer-id other", "wrong key or identity")],
    ids=["key", "identity"],
)
def test_a_mismatch_is_named(site, settings, cause):
    _, node = start(site, settings)
    eventually(lambda: cause in node.process.output)
    assert "out no keys" in node.run("ipsec list")
