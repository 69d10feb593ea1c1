"""Payload per frame beside the paper's, and what each suite costs.

The paper is Granjal, Monteiro and Sá Silva, "Network-layer security for the Internet of Things
using TinyOS and BLIP".
"""

import bisect
import ipaddress
import itertools
import os
import tempfile
from pathlib import Path

from support import ipsec_mesh, netns, process, riot, zep
from support.cortex import M0, M4, Cortex
from support.figures import report
from support.ike import SECRET, Responder
from support.ipsec import HOST, NODE, SUITES, Driver, datagram, provision
from support.ipsec_site import Site, Tap, udp
from support.paths import ROOT
from support.strongswan import NODE_SETTINGS, StrongSwan

# The paper's Table V, in bytes
FRAME = 102
ADDRESSING = {"link": 7, "mesh": 23, "outside": 31}
FRAGMENT, MESH_HEADER = 5, 17
CODES = (8, 12, 16)
BOTH = tuple(itertools.product(["AH", "ESP"], CODES))
AH_ONLY = tuple(itertools.product(["AH"], CODES))

# For each range in sections 5.1.1 to 5.1.4: further headers' bytes, mode, scopes, and suites
RANGES = {
    "plain_transport_mesh": (0, "transport", "link mesh", BOTH),
    "plain_transport_outside": (0, "transport", "outside", BOTH),
    "plain_tunnel_mesh": (0, "tunnel", "mesh", BOTH),
    "plain_tunnel_outside": (0, "tunnel", "outside", BOTH),
    "fragment_transport": (FRAGMENT, "transport", "link mesh outside", BOTH),
    "fragment_tunnel_mesh": (FRAGMENT, "tunnel", "mesh", BOTH),
    "fragment_tunnel_outside": (FRAGMENT, "tunnel", "outside", BOTH),
    "meshed_transport": (MESH_HEADER, "transport", "link mesh outside", BOTH),
    "meshed_tunnel_mesh": (MESH_HEADER, "tunnel", "mesh", BOTH),
    "meshed_tunnel_outside_ah": (MESH_HEADER, "tunnel", "outside", [("AH", 8)]),
    "both_transport": (FRAGMENT + MESH_HEADER, "transport", "link mesh outside", BOTH),
    "both_tunnel_mesh": (FRAGMENT + MESH_HEADER, "tunnel", "mesh", BOTH),
    "both_tunnel_mesh_ah": (FRAGMENT + MESH_HEADER, "tunnel", "mesh", AH_ONLY),
    "both_tunnel_outside_ah": (FRAGMENT + MESH_HEADER, "tunnel", "outside", [("AH", 8)]),
}
# No standard AH has an 8-byte code, so the shortest stands in.
OUR_SUITES = {("ESP", code): f"ccm{code}" for code in CODES} | {
    ("AH", 8): "ah-sha1",
    ("AH", 12): "ah-sha1",
    ("AH", 16): "ah-sha256",
}
# Table V's addressing includes a 4-byte UDP header, which we carry inside, and no next header.
OUTER_HEADER_CHANGE = -4 + 1

HOST_BYTES = ipaddress.ip_address(HOST).packed
FIRMWARE = "tests/bench/ipsec/firmware"
WITH_IKE = "torpor_flash torpor_ike torpor_crypto_seed"
STATIC = "torpor_flash torpor_ipsec"
# What a node needs for ESP with CCM in transport mode, with its store in internal flash
SMALLEST = f"{STATIC} torpor_store_internal_only"
LEFT_OUT = "torpor_ipsec_esn torpor_ipsec_tunnel torpor_sixlowpan_sec_udp"
EVERY_SUITE = (
    "torpor_ipsec_ccm torpor_ipsec_cbc torpor_ipsec_ah "
    "torpor_ipsec_sha1 torpor_ipsec_xcbc torpor_ipsec_sha256"
)
STATIC_FAMILY = {"USEMODULE": STATIC}
IKE_FAMILY = {"USEMODULE": f"{WITH_IKE} {EVERY_SUITE}", "COUNTED": 1}


def sealed_sizes(suite, mode):
    """The bytes behind the IPv6 header, for each size of UDP payload that could fit a frame."""
    behind = "2001:db8:2::5" if mode == "tunnel" else HOST
    with Driver() as node:
        provision(node.run, suite, flags=mode.replace("transport", ""), rule=f"remote {behind}")
        return [len(node.send(datagram(NODE, behind, bytes(size)))) - 40 for size in range(FRAME)]


def payload_ranges():
    sizes = {
        key: sealed_sizes(*key)
        for key in itertools.product(set(OUR_SUITES.values()), ["transport", "tunnel"])
    }
    esp = sizes["ccm8", "transport"]
    figures = {"esp_overhead_bytes": min(sealed - 8 - size for size, sealed in enumerate(esp))}
    for name, (further, mode, scopes, suites) in RANGES.items():
        payloads = []
        for scope, suite in itertools.product(scopes.split(), suites):
            room = FRAME - further - ADDRESSING[scope] - OUTER_HEADER_CHANGE
            payloads.append(max(bisect.bisect_right(sizes[OUR_SUITES[suite], mode], room) - 1, 0))
        figures |= {f"{name}_least": min(payloads), f"{name}_most": max(payloads)}
    return figures


def handshake(folder):
    """UDP payload of the four messages, as they cross the mesh."""
    with netns.Network() as network, process.Group() as group:
        site = Site(network, group.spawn, folder, ROOT / "build/bin/torpor-gateway")
        StrongSwan(site.host, group.spawn, folder)
        node = site.node()
        taps = {NODE: Tap(site.router, "mesh0"), HOST: Tap(site.router, "mesh0")}
        node.run(f"ipsec peer 0 {HOST} ccm8 ike tunnel local {NODE}")
        node.run("ipsec rule 0 protect 0 udp")
        node.run(f"{NODE_SETTINGS} retransmit 60000")
        node.process.expect("ike: established")
        sent, received = (
            sum(len(tap.next(source, 17)) - 48 for _ in range(2)) for source, tap in taps.items()
        )
    return {"ike_bytes": sent + received, "ike_bytes_sent": sent, "ike_bytes_received": received}


def largest_in_one_frame(mesh, node):
    first_fragment = 0b11000

    def is_fragmented(size):
        start = len(mesh.air.captured)
        mesh.say(node, NODE, size)
        first = process.eventually(
            lambda: [f.data for f in mesh.air.frames(2, start) if HOST_BYTES in f.data]
        )[0]
        return first[21] >> 3 == first_fragment

    return bisect.bisect_left(range(100), True, lo=1, key=is_fragmented) - 1


def frames(folder):
    programs = ipsec_mesh.firmware()
    with netns.Network() as network, zep.Air(folder, host=network.host(), lossless=True) as air:
        mesh = ipsec_mesh.Mesh(air, programs)
        node = mesh.node(2)
        node.run("ipsec rule 0 bypass udp")
        with udp(mesh.host, HOST):
            figures = {"clear_payload_per_frame": largest_in_one_frame(mesh, node)}
        for name, suite, flags in [
            ("payload_per_frame", "ccm8", ""),
            ("standard_esp_payload_per_frame", "ccm8", "standard"),
            ("tunnel_payload_per_frame", "ccm8", "tunnel udp"),
            ("cbc_payload_per_frame", "cbc-sha1", ""),
            ("ah_payload_per_frame", "ah-sha1", ""),
        ]:
            provision(node.run, suite, flags=flags, rule="udp")
            figures[name] = largest_in_one_frame(mesh, node)
    return figures


def firmware(family, modules, **settings):
    """The firmware with these modules, in the build folder that its family shares.

    RIOT recompiles everything when its list of macros changes. If only Torpor's did, RIOT's own
    objects are still right, and keeping them saves most of the benchmark's time.
    """
    app = riot.App(FIRMWARE, M0, **family)
    app.env |= {"USEMODULE": modules, "COUNTED": "", **settings}
    folder = app.output / M0
    header = folder / "riotbuild/riotbuild.h"

    def riots_macros():
        lines = header.read_text().splitlines() if header.exists() else []
        return {line for line in lines if "TORPOR" not in line and "COUNTED" not in line}

    before = riots_macros()
    app.make(header)
    if riots_macros() == before:
        for age, path in enumerate([header.with_suffix(".h.in"), header]):
            os.utime(path, (age, age))
        for stale in [*folder.glob("torpor_*/**/*.o"), *folder.glob("application_*/*.o")]:
            stale.unlink()
    return app


def footprints():
    base_flash, base_ram = riot.App(FIRMWARE, M0, USEMODULE="").size()
    flash, ram = firmware(STATIC_FAMILY, SMALLEST, DISABLE_MODULE=LEFT_OUT).size()
    figures = {"flash_reduced": flash - base_flash, "ram_reduced": ram - base_ram}
    flash, ram = firmware(STATIC_FAMILY, STATIC).size()
    figures |= {"flash_default": flash - base_flash, "ram_default": ram - base_ram}
    figures["flash_beside_store"] = (
        flash - firmware(STATIC_FAMILY, "torpor_flash torpor_crypto").size()[0]
    )
    flash, ram = firmware(IKE_FAMILY, WITH_IKE).size()
    figures |= {
        "flash_with_ike": flash - base_flash,
        "ram_with_ike": ram - base_ram,
        "firmware_flash": flash,
        "firmware_ram": ram,
    }
    for suite in [name for name in SUITES if "ccm" not in name]:
        kind, mac = suite.split("-")
        seed = " torpor_crypto_seed" * (kind == "cbc")
        flash, ram = firmware(
            STATIC_FAMILY, f"{STATIC} torpor_ipsec_{kind} torpor_ipsec_{mac}{seed}"
        ).size()
        figures |= {f"flash_{kind}_{mac}": flash - base_flash, f"ram_{kind}_{mac}": ram - base_ram}
    return figures


def ccm_instructions(cpu):
    """64 bytes with ESP's nonce, header and tag sizes, and the key schedule ready."""
    aes, text = cpu.buffer(176), cpu.buffer(64 + 8)
    cpu.call("torpor_aes_init", aes, bytes(16))
    members = [cpu.buffer(11).address, 11, cpu.buffer(8).address, 8, 8]
    ccm = b"".join(member.to_bytes(4, "little") for member in members)
    run = cpu.call("torpor_ccm_seal", aes, ccm, text, text, 64, text.address + 64)
    assert run.result == 0
    return run.instructions


def ike_instructions(cpu):
    """A whole handshake with X25519, against the tests' responder."""
    responder, request = Responder(), cpu.buffer(512)
    cpu.call("bench_ike_start", request, ipaddress.ip_address(NODE).packed, SECRET, len(SECRET))
    runs = [cpu.call("bench_ike_step", b"", 0)]
    for _ in range(2):
        message = request.read()
        sent = datagram(NODE, HOST, message[: int.from_bytes(message[24:28])], 500, 500)
        response = responder.answer(sent)[48:]
        runs.append(cpu.call("bench_ike_step", response, len(response)))
    assert runs[-1].result == 1
    return {
        "ike_m0": sum(run.instructions for run in runs),
        "stack_ike_m0": max(run.stack for run in runs),
    }


def instructions():
    cpu = Cortex(firmware(IKE_FAMILY, f"{WITH_IKE} {EVERY_SUITE}", COUNTED="1").build())
    figures = {
        "ccm_64_bytes_m0": ccm_instructions(cpu),
        "ccm_64_bytes_m4": ccm_instructions(
            Cortex(riot.App("tests/bench/ipsec/cipher", M4).build())
        ),
    }
    clear = datagram(HOST, HOST, bytes(64))
    for number, suite in enumerate(SUITES, 1):
        packet = cpu.buffer(clear.ljust(256, b"\0"))
        cpu.call("bench_key", number, HOST_BYTES)
        sealed = cpu.call("bench_output", packet, len(clear), packet.size)
        opened = cpu.call("bench_input", packet, sealed.result, packet.size)
        assert packet.read()[: opened.result] == clear
        name = suite.replace("-", "_")
        figures |= {
            f"seal_{name}_m0": sealed.instructions,
            f"open_{name}_m0": opened.instructions,
            f"stack_{name}_m0": max(sealed.stack, opened.stack),
        }
    return figures | ike_instructions(cpu)


def main():
    figures = payload_ranges()
    with tempfile.TemporaryDirectory() as folder:
        if netns.available():
            figures |= handshake(Path(folder))
            figures |= frames(Path(folder)) if riot.RIOTBASE else {}
        else:
            print("not measured, since network namespaces need root: IKE and frames")
    if riot.RIOTBASE:
        figures |= footprints() | instructions()
    report("ipsec", figures)


if __name__ == "__main__":
    main()
