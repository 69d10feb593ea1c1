"""Each feature, negotiated with the kernel's TCP and seen in use on the wire."""

import errno
import socket
import struct

import pytest
from scapy.layers.inet import TCP

from support.tcp_engine import (
    CE,
    COCOA,
    ECN,
    ECT,
    FAST_OPEN,
    KEEPALIVE,
    NODE,
    PEER,
    SACK,
    Engine,
    data_of,
    option,
    packed,
    parse,
    stream,
)
from support.tcp_kernel import PORT, Wire, attempt, flags, set_tcp
from support.tcp_script import FAST_OPEN_KIND, raw_option

FAST_OPEN_SERVER = (socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 4)


@pytest.fixture
def wire(network):
    host = network.host()
    set_tcp(host, ecn=1, sack=1, fastopen=3)
    with Engine() as engine, Wire(host, engine) as made:
        yield made


def as_client(wire, *options, **settings):
    wire.engine.boot(**{"hold": 0, **settings})
    wire.kernel_listens(*options)
    wire.engine_connects()


def as_server(wire, **settings):
    wire.engine.boot(**{"hold": 0, **settings})
    wire.engine.call("listen", PORT, 1, True)
    wire.kernel_connects()


def drop(_):
    return None


def mark(datagram):
    return datagram[:1] + bytes([datagram[1] | CE << 4]) + datagram[2:]


def sent_twice(packets):
    numbers = [packet.seq for packet in packets if data_of(packet)]
    return len(numbers) - len(set(numbers))


@pytest.mark.parametrize("role", [as_client, as_server])
@pytest.mark.parametrize("segments", [1, 5])
def test_streams_and_both_closes(wire, role, segments):
    role(wire, segments=segments, mss=420)
    wire.upload(5000)
    wire.download(5000)
    (wire.engine_closes if segments == 1 else wire.kernel_closes)()

    ours, theirs = wire.capture(NODE), wire.capture(PEER)
    assert ours[0][TCP].options == [("MSS", 420)]
    assert max(packet.window for packet in ours) == segments * 420
    assert max(len(data_of(packet)) for packet in ours) == 420
    assert max(len(data_of(packet)) for packet in theirs) <= 420
    assert not any("R" in sent for sent in flags(ours + theirs))


def test_datagrams_stay_within_1280_bytes(wire):
    as_client(wire, segments=5, features=SACK)
    wire.upload(10_000)
    wire.download(10_000)
    assert max(map(len, wire.datagrams)) == 1280


def test_refusals_and_resets(wire):
    wire.engine.boot()
    wire.conn = wire.engine.call("connect", packed(PEER), PORT, 0, False)
    wire.until(lambda: wire.call("opened") == -errno.ECONNREFUSED)
    wire.call("close")
    caller = wire.socket()
    attempt(caller.connect, (NODE, PORT))
    wire.until(lambda: caller.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNREFUSED)

    as_client(wire)
    wire.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.sock.close()
    wire.until(lambda: wire.engine.read(wire.conn) == -errno.ECONNRESET)
    wire.engine_connects()
    wire.call("abort")
    with pytest.raises(ConnectionResetError):
        wire.until(lambda: attempt(wire.sock.recv, 1))


@pytest.mark.parametrize("features", [0, SACK], ids=["NewReno", "SACK"])
def test_two_losses_are_repaired_without_a_timeout(wire, features):
    as_client(wire, segments=8, mss=420, features=features)
    wire.change_data_segments(NODE, {10, 12}, drop)
    wire.upload(30 * 420)
    assert sent_twice(wire.capture(NODE)) == wire.status.retransmissions == 2
    assert (option(wire.capture(PEER)[0], "SAckOK") is not None) == bool(features)
    assert any(option(packet, "SAck") for packet in wire.capture(PEER)) == bool(features)


def test_our_sack_blocks_name_what_arrived(wire):
    as_server(wire, segments=8, mss=420, features=SACK)
    wire.change_data_segments(PEER, {2}, drop)
    wire.download(8 * 420)
    third = [packet for packet in wire.capture(PEER) if data_of(packet)][2]
    blocks = [option(packet, "SAck") for packet in wire.capture(NODE) if option(packet, "SAck")]
    assert blocks[0] == (third.seq, (third.seq + len(data_of(third))) % 2**32)


@pytest.mark.parametrize("features", [0, COCOA], ids=["RFC 6298", "CoCoA"])
def test_timer_repairs_a_lone_loss(wire, features):
    as_client(wire, features=features, tail_probe=0)
    wire.change_data_segments(NODE, {1}, drop)
    wire.speed = 20
    wire.upload(100)
    assert sent_twice(wire.capture(NODE)) >= 1 and wire.status.timeouts >= 1


@pytest.mark.parametrize("role", [as_client, as_server])
def test_ecn_in_both_directions(wire, role):
    role(wire, segments=5, mss=420, features=ECN)
    assert flags(wire.capture()[:2]) == ["SEC", "SAE"]
    for source, other, move in ((NODE, PEER, wire.upload), (PEER, NODE, wire.download)):
        wire.datagrams.clear()
        wire.change_data_segments(source, {3}, mark)
        move(30 * 420)
        assert [packet.tc for packet in wire.capture(source) if data_of(packet)][:3] == [ECT] * 3
        assert any("C" in sent for sent in flags(wire.capture(source)))
        echoes = ["E" in sent for sent in flags(wire.capture(other))]
        assert any(echoes) and not echoes[-1]
    assert wire.status.retransmissions == 0


def test_ecn_pauses_a_one_segment_window(wire):
    as_client(wire, features=ECN)
    wire.change_data_segments(NODE, {1}, mark)
    wire.upload(10)
    wire.until(lambda: wire.call("delivered") == 0)
    wire.call("write", stream(0, 10))
    assert wire.engine.poll() == [] and wire.engine.idle == 1000
    wire.engine.now += 1000
    wire.upload(10, written=10)
    assert "C" in flags(wire.capture(NODE))[-1]


def quick_exchange(wire):
    wire.datagrams.clear()
    wire.engine_connects(stream(0, 64))
    wire.upload(64, written=64)
    wire.download(64)
    wire.engine_closes()
    return wire.capture()


def test_fast_open_as_client_across_a_reboot(wire):
    wire.kernel_listens(FAST_OPEN_SERVER)
    wire.engine.boot(features=FAST_OPEN)
    request, grant, *_ = quick_exchange(wire)
    assert (raw_option(request, FAST_OPEN_KIND), data_of(request)) == (b"", b"")

    wire.engine.call("save")
    wire.engine.boot(features=FAST_OPEN, secret=bytes(range(16)))
    syn, syn_ack, *rest = quick_exchange(wire)
    assert raw_option(syn, FAST_OPEN_KIND) == raw_option(grant, FAST_OPEN_KIND)
    assert data_of(syn) == stream(0, 64) and syn_ack.ack == (syn.seq + 65) % 2**32
    assert not any(data_of(packet) for packet in rest if packet.src == NODE)


def test_fast_open_falls_back_when_a_middlebox_drops_it(wire):
    wire.kernel_listens(FAST_OPEN_SERVER)
    wire.engine.boot(features=FAST_OPEN)
    quick_exchange(wire)
    wire.tamper = lambda data: data if raw_option(parse(data), FAST_OPEN_KIND) is None else None
    wire.speed = 20
    dropped, plain, *_ = quick_exchange(wire)
    assert data_of(dropped) and plain[TCP].options == [("MSS", 1220)] and not data_of(plain)


def test_fast_open_as_server(wire):
    wire.engine.boot(features=FAST_OPEN)
    wire.engine.call("listen", PORT, 1, True)
    for in_syn in (0, 64):
        wire.datagrams.clear()
        assert wire.kernel_connects(stream(0, 64)) == in_syn
        wire.download(64, written=in_syn)
        wire.kernel_closes()
        syn, syn_ack, *_ = wire.capture()
        assert syn_ack.ack == (syn.seq + 1 + in_syn) % 2**32


def test_zero_window_is_probed(wire):
    as_client(wire, (socket.SOL_SOCKET, socket.SO_RCVBUF, 2048), segments=5)
    wire.call("write", stream(0, 6100))
    wire.speed = 20

    def probe_was_answered():
        probe, answer = map(parse, wire.datagrams[-2:])
        return answer.window == 0 and (probe.seq + 1) % 2**32 == answer.ack and not data_of(probe)

    wire.until(probe_was_answered)
    wire.upload(8000, written=6100)


def test_the_kernels_probes_of_our_window_are_answered(wire):
    as_client(wire, mss=420)
    written = wire.sock.send(stream(0, 2000))
    wire.until(lambda: parse(wire.datagrams[-1]).window == 0)
    closed = len(wire.capture(NODE))
    wire.until(lambda: len(wire.capture(NODE)) > closed)
    wire.download(2000, written=written)


def test_keepalive_tells_a_live_peer_from_one_that_forgot(wire):
    as_server(wire, features=KEEPALIVE)
    for _ in range(2):
        wire.step()
    wire.datagrams.clear()
    wire.engine.now += 7_200_000
    wire.until(lambda: len(wire.datagrams) == 2)
    probe, answer = wire.capture()
    assert (probe.seq + 1) % 2**32 == answer.ack and flags([answer]) == ["A"]

    wire.tamper = drop
    wire.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.sock.close()
    wire.until(lambda: len(wire.datagrams) == 3)
    wire.tamper = lambda datagram: datagram
    wire.engine.now += 7_200_000
    wire.until(lambda: wire.engine.read(wire.conn) == -errno.ECONNRESET)


def test_heartbeat_reaches_the_application(wire):
    as_client(wire)
    wire.call("heartbeat", 120_000, b"ping")
    for _ in range(2):
        wire.until(lambda: wire.call("delivered") == 0)
        wire.step()
        wire.engine.now += 120_000
        assert wire.until(lambda: attempt(wire.sock.recv, 100)) == b"ping"


def test_acks_ride_on_requests(wire):
    as_client(wire, segments=5, hold=50)
    wire.datagrams.clear()
    for _ in range(30):
        wire.upload(64)
        wire.download(64)
    assert [len(data_of(packet)) for packet in wire.capture(NODE)] == [64] * 30
