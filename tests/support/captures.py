"""Writes capture files, and asks tshark what is in them."""

import struct
import subprocess

from support.paths import ROOT

ETHERNET, RAW_IP, RADIO, RADIO_NO_FCS, RADIO_TAP = 1, 101, 195, 230, 283


def pcap(link, packets, order="<"):
    header = struct.pack(order + "IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link)
    return header + b"".join(struct.pack(order + "4I", 0, 0, len(p), len(p)) + p for p in packets)


def pcapng(frames, order="<"):
    """One section. A frame is a link type, its bytes, and perhaps how many were captured."""

    def block(kind, layout, *fields, data=b""):
        body = struct.pack(order + layout, *fields) + data + bytes(-len(data) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    links = list(dict.fromkeys(frame[0] for frame in frames))
    blocks = [block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)]
    blocks += [block(1, "HHI", link, 0, 65535) for link in links]
    for link, data, *captured in frames:
        kept = data[: captured[0]] if captured else data
        blocks.append(block(6, "5I", links.index(link), 0, 0, len(kept), len(data), data=kept))
    return b"".join(blocks)


def tshark(folder, capture, fields, *options, dissector=None):
    """A row of `fields` for each frame. `dissector` names a script of dist/wireshark."""
    (folder / "for-tshark").write_bytes(capture)
    command = ["tshark", "-n", "-r", folder / "for-tshark", "-T", "fields", *options]
    command += [f"-e{field}" for field in fields]
    command += ["-X", f"lua_script:{ROOT}/dist/wireshark/{dissector}.lua"] if dissector else []
    environment = {"HOME": folder, "PATH": "/usr/bin:/bin"}
    result = subprocess.run(command, capture_output=True, check=True, env=environment)
    return [line.split("\t") for line in result.stdout.decode().splitlines()]
