"""OSCORE and EDHOC: bytes, power cuts, frames, instructions and flash."""

import json
import math
import subprocess
import tempfile

import aiocoap

from support import riot, zep
from support.cortex import M0, M4, Cortex
from support.figures import report
from support.oscore import Filter, Outcome
from support.oscore_riot import Nodes
from support.paths import ROOT
from support.process import eventually

DRIVERS = ROOT / "build/tests/core/oscore"
POWER_CUTS = 100_000
PORT = 1
READINGS = 10
# A confirmable GET of /value with a token of two bytes, and four bytes in reply
REQUEST = bytes.fromhex("42011000 aabb b576616c7565")
VALUE = b"21.5"
WORK_SPACE = 32768


def reply_to(request):
    head = 4 + (request[0] & 0xF)
    return bytes([0x60 | request[0] & 0xF, aiocoap.CONTENT]) + request[2:head] + b"\xff" + VALUE


def exchange(client, server):
    """The datagrams that carry REQUEST and its reply, a handshake included if one is needed."""
    wire = client.must("out", PORT, REQUEST).sent
    while True:
        got = server.must("in", PORT, wire[-1])
        wire += server.must("out", PORT, reply_to(got.result)).sent if got.result else got.sent
        got = client.must("in", PORT, wire[-1])
        if got.result:
            assert got.result == reply_to(REQUEST)
            return wire
        wire += got.sent


def sizes():
    program = DRIVERS / "filter_driver"
    with Filter(program, 1) as client, Filter(program, 2) as server:
        client.must("trust", PORT, server.make_key())
        server.must("trust", 0, client.make_key())
        first, later = exchange(client, server), exchange(client, server)
    post, answer, combined, _ = (aiocoap.Message.decode(each).payload for each in first)
    # CoAP puts `true` before message_1, and the request's ciphertext behind message_3.
    message_3 = len(combined) - len(aiocoap.Message.decode(later[0]).payload)
    return {
        "request_overhead_bytes": len(later[0]) - len(REQUEST),
        "response_overhead_bytes": len(later[1]) - len(reply_to(REQUEST)),
        "edhoc_bytes": len(post) - 1 + len(answer) + message_3,
        "message_1_coap_bytes": len(first[0]),
        "message_2_coap_bytes": len(first[1]),
        "message_3_added_bytes": len(first[2]) - len(later[0]),
    }


def power_cuts():
    line = f"{POWER_CUTS} 2 none\n"
    return json.loads(subprocess.check_output([DRIVERS / "cuts_driver"], input=line, text=True))


def frames():
    """All that two nodes send each other for a first reading, and then for several more."""
    server, client = zep.eui64(Nodes.SERVER), zep.eui64(Nodes.CLIENT)

    def later_readings():
        """Where they begin, once the capture has them all. Their requests are of one length."""
        sent[:] = [each for each in air.frames() if each.destination in (server, client)]
        lengths = [len(each.data) * (each.source == client) for each in sent]
        if len(sent) > 1 and lengths[-1] == 0 and lengths.count(lengths[-2]) == READINGS:
            return lengths.index(lengths[-2])
        return None

    with tempfile.TemporaryDirectory() as folder, zep.Air(folder, lossless=True) as air:
        nodes, sent = Nodes(air), []
        nodes.acquaint()
        for _ in range(1 + READINGS):
            assert nodes.get("value") == VALUE.decode()
        first = eventually(later_readings)
    return {
        "frames_per_exchange": math.ceil((len(sent) - first) / READINGS),
        "frames_with_handshake": first,
        "request_frame_bytes": len(sent[-2].data),
        "response_frame_bytes": len(sent[-1].data),
    }


class Emulated:
    """One end in the emulator, with the calls of a Filter. It adds up what they cost."""

    def __init__(self, cpu):
        self._cpu, self.state, self._link = cpu, cpu.buffer(WORK_SPACE), cpu.buffer(512)
        self.instructions = self.stack = 0
        assert cpu.call("bench_open", self.state).result == 0

    def must(self, command, _, datagram):
        self._cpu.engine.mem_write(self._link.address, bytes(4))
        buffer = self._cpu.buffer(datagram)
        run = self._cpu.call(f"bench_{command}put", self.state, self._link, buffer, len(datagram))
        assert run.result >= 0
        self.instructions += run.instructions
        self.stack = max(self.stack, run.stack)
        sent = self._link.read()
        length = int.from_bytes(sent[:4], "little")
        return Outcome(0, buffer.read()[: run.result], [sent[4 : 4 + length]] * bool(length))


def instructions(core, board):
    cpu = Cortex(riot.App("tests/bench/oscore/counted", board).build())
    figures = {}

    def measure(ends, name, roles):
        for end in ends:
            end.instructions = end.stack = 0
        exchange(*ends)
        for role, end in zip(roles, ends, strict=True):
            figures[f"{name}_{role}_{core}"] = end.instructions
        figures[f"{name}_stack_{core}"] = max(end.stack for end in ends)

    for name in ("vouched", "handshake"):
        ends = Emulated(cpu), Emulated(cpu)
        for end, other in (ends, ends[::-1]):
            assert cpu.call("bench_trust", end.state, other.state, name == "vouched").result == 0
        measure(ends, name, ("client", "server"))
    measure(ends, "exchange", ("client", "server"))
    return figures


def flash():
    def size(modules, **settings):
        return riot.App("tests/bench/oscore/firmware", M0, USEMODULE=modules, **settings).size()

    plain, oscore, edhoc = size(""), size("torpor_oscore"), size("torpor_edhoc")
    curve = size("torpor_oscore torpor_crypto_p256")
    figures = {
        "oscore_added_flash": oscore[0] - plain[0],
        "oscore_added_ram": oscore[1] - plain[1],
        "curve_added_flash": curve[0] - oscore[0],
        "edhoc_added_flash": edhoc[0] - curve[0],
        "edhoc_added_ram": edhoc[1] - oscore[1],
    }
    for name, whole in (("oscore", oscore), ("edhoc", edhoc)):
        figures[f"{name}_flash"], figures[f"{name}_ram"] = whole
        provisioning = size(f"torpor_{name}", CFLAGS="-DPROVISIONING")
        figures[f"{name}_provisioning_flash"] = provisioning[0] - whole[0]
    return figures


def main():
    figures = sizes() | power_cuts()
    if riot.RIOTBASE:
        figures |= frames() | instructions("m0", M0) | instructions("m4", M4) | flash()
    report("oscore", figures)


if __name__ == "__main__":
    main()
