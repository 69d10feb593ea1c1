"""torpor-gateway serial, between a pseudo-terminal and the kernel."""

import contextlib
import socket

import pytest
from scapy.layers.inet6 import ICMPv6EchoReply, ICMPv6EchoRequest, IPv6

from support import slip
from support.paths import program
from support.process import PATIENCE, eventually
from support.pubsub import run


@pytest.fixture
def line():
    with contextlib.closing(slip.Line()) as line:
        yield line


@pytest.fixture
def link(network, spawn, line, tmp_path):
    host = network.host()
    flags = ["--device", line.path, "--tun", "mesh", "--console", tmp_path / "console"]
    link = spawn(*host.prefix, program("torpor-gateway"), "serial", *flags)
    link.expect("linking")
    host.ip("link set mesh up")
    host.ip("address add 2001:db8::1/64 dev mesh")
    return link


def ping(data):
    return bytes(IPv6(src="2001:db8::2", dst="2001:db8::1") / ICMPv6EchoRequest(data=data))


def echoed(line):
    return IPv6(line.receive(lambda frame: ICMPv6EchoReply in IPv6(frame))).data


def test_every_byte_crosses_both_ways_even_when_the_line_is_full(link, line):
    packets = [bytes([n]) + bytes(range(256)) + b"\xc0\xdb" * 480 for n in range(60)]
    for data in packets:
        line.write(slip.encode(ping(data)))
    assert [echoed(line) for _ in packets] == packets


@pytest.mark.parametrize(
    "noise",
    [b"boot loader", ping(b"cut")[:-1], ping(b"long") + b"x", ping(b"x") + b"\xdb", bytes(5000)],
    ids=["text", "cut", "long", "escape", "endless"],
)
def test_a_damaged_frame_is_dropped_and_the_next_is_whole(link, line, noise):
    line.write(noise + slip.END + slip.encode(ping(b"sound")))
    assert echoed(line) == b"sound"


def test_the_console_goes_to_its_client_or_else_to_the_log(link, line, tmp_path):
    line.write(slip.encode(slip.TEXT + b"router: ") + slip.encode(slip.TEXT + b"\x1b[2Jup\r\n"))
    link.expect(r"^router: \?\[2Jup$")
    assert (tmp_path / "console").stat().st_mode & 0o077 == 0
    for _ in range(2):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(PATIENCE)
            client.connect(str(tmp_path / "console"))
            client.sendall(b"secret\n")
            client.shutdown(socket.SHUT_WR)  # as at the end of a pipe, before the echo has come
            assert line.receive(lambda frame: frame[:1] == slip.TEXT) == b"\nsecret\n"
            line.write(slip.encode(b"\nsecret\n"))
            assert client.recv(100) == b"secret\n"

    def logs_again():
        line.write(slip.encode(slip.TEXT + b"later\n"))
        return "later" in link.output

    eventually(logs_again)
    assert link.stop() == 0
    assert "secret" not in link.output


def test_it_ends_when_the_router_is_unplugged(link, line):
    line.close()
    assert link.wait() == 1
    assert "is gone" in link.output


def test_unusable_ports_are_named(link, line):
    def refusal(device, *flags, status):
        arguments = ["serial", "--tun", "mesh", "--device", device, *flags]
        return run("torpor-gateway", *arguments, check=status).stderr

    assert "not a serial port" in refusal("/dev/null", status=2)
    assert "in use" in refusal(line.path, status=1)
    with contextlib.closing(slip.Line()) as other:
        assert "cannot run at 115201 baud" in refusal(other.path, "--baud", 115201, status=2)
