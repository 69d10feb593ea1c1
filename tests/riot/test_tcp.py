"""The engine under RIOT's sock_tcp, and the presets on stock GNRC TCP."""

import os
import socket
import subprocess

import pytest
from scapy.layers.inet6 import IPv6

from support import samr21, tcp_riot, zep
from support.ipsec_site import commands
from support.paths import ROOT
from support.riot import BOARD, RIOTBASE, App
from support.samr21.seed import seeded_store
from support.tcp_engine import ECT, data_of, option, stream
from support.tcp_kernel import PORT, inside, set_tcp
from support.tcp_riot import FEATURES, HOST, command, dissect


def upstream(folder, **settings):
    """One of RIOT's own applications on the engine, with none of its files changed."""
    return App(
        f"{RIOTBASE}/{folder}",
        "native64",
        EXTERNAL_MODULE_DIRS=ROOT / "modules",
        USEMODULE="torpor_tcp",
        **settings,
    )


def assert_runs_on_the_engine(elf):
    symbols = subprocess.check_output(["nm", elf], text=True)
    assert "torpor_tcp_poll" in symbols and "_gnrc_tcp_fsm" not in symbols


@pytest.fixture
def host(network):
    made = network.host()
    tcp_riot.tap(made)
    return made


@pytest.mark.board
@pytest.mark.parametrize("board", [BOARD, "microbit"])
def test_sock_contract(board):
    assert "SUCCESS" in App("tests/riot/tcp_sock", board).test()


def test_riots_own_sock_tcp_test(host, spawn):
    app = upstream("tests/net/gnrc_sock_tcp")
    assert_runs_on_the_engine(app.build())
    # Python would otherwise leave a cache of the test's helpers in RIOT's tree.
    env = {**app.env, "PYTHONDONTWRITEBYTECODE": "1"}
    # The target test-as-root only adds sudo, and the namespace shows that we are root.
    script = "TESTS=tests-as-root/01-run.py"
    run = spawn(*host.prefix, "make", "-C", app.folder, "test", script, env=env)
    assert run.wait(600) == 0, run.output
    assert run.output.count(": SUCCESS") == 5, run.output


@pytest.fixture
def echo_example(host):
    elf = upstream("examples/networking/misc/sock_tcp_echo").build()
    assert_runs_on_the_engine(elf)
    with tcp_riot.running(host, elf) as shell:
        yield shell


def test_riots_own_echo_example(host, echo_example):
    shell = echo_example
    number, address = tcp_riot.interface(shell)
    with tcp_riot.server(host, 5, 5):
        for word in ("first", "again", "third"):
            shell.send(f"send {HOST}%{number} {PORT} {word}")
            shell.expect(f'Read: "{word}"')
    shell.send("listen 7")
    shell.expect("Listening")
    for _ in range(3):
        with inside(host, lambda: socket.create_connection((f"{address}%tap0", 7), 60)) as client:
            client.sendall(b"hello")
            assert client.recv(100) == b"hello"
    shell.send("tcp")
    shell.expect(r"sent \d+ received \d+ retransmissions \d+ timeouts \d+ rtt \d+ ms")


def test_every_feature_with_the_kernel_and_a_cookie_across_a_reboot(network, tmp_path):
    elf = tcp_riot.node(features=FEATURES, STORE=1).build()
    host = network.host()
    set_tcp(host, fastopen=3, ecn=1)
    fast_open = (socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 4)
    with tcp_riot.SlowLink(host, 10**7, 0.001) as link, tcp_riot.server(host, 64, 64, fast_open):
        # The same tap device gives the node the same address each time.
        for in_syn in (b"", stream(0, 64)):
            link.segments.clear()
            with tcp_riot.running(host, elf, "--mtd", tmp_path / "flash") as shell:
                number, _ = tcp_riot.interface(shell)
                command(shell, f"fast [{HOST}%{number}]:{PORT} 64")
                sent = [IPv6(datagram) for from_node, datagram in list(link.segments) if from_node]
                syn = next(packet for packet in sent if packet.flags.S)
                assert data_of(syn) == in_syn and option(syn, "SAckOK") is not None
                assert syn.flags.E and syn.flags.C
                command(shell, f"exchange [{HOST}%{number}]:{PORT} 1 19200 19200")
                command(shell, "disconnect")
    assert {from_node for from_node, data in link.segments if IPv6(data).tc == ECT} == {0, 1}


def test_engine_and_preset_fill_whole_frames_on_802_15_4(tmp_path):
    engine = tcp_riot.node(features=["sack"], LINK_LAYER="zep").build()
    stock = tcp_riot.node("gnrc", LINK_LAYER="zep", TORPOR_TCP_PROFILE="bulk").build()
    with zep.Air(tmp_path, lossless=True) as air:
        nodes = [air.start(number, elf, flash=False) for number, elf in ((1, engine), (2, stock))]
        for shell in nodes:
            shell.expect("ready")
            name, _ = tcp_riot.interface(shell)
        peer = zep.address(2, "fe80::")
        nodes[1].send(f"serve {PORT} 8400 4200")
        nodes[1].expect("listening")
        command(nodes[0], f"exchange [{peer}%{name}]:{PORT} 1 8400 4200")
        nodes[0].send("tcp")
        retransmissions = int(nodes[0].expect(r"retransmissions (\d+)")[1])
        command(nodes[0], "disconnect")
        nodes[1].expect("result 0")
        air.save(capture := tmp_path / "air.pcap")
        frames = air.frames()
    offers = dissect(capture, "tcp.flags.syn == 1", "tcp.options.mss_val", "tcp.window_size_value")
    assert offers == {(420, 5 * 420), (1188, 5 * 1188)}
    assert dissect(capture, "tcp.len > 0", "tcp.len", "6lowpan.fragment.count") == {(420, 5)}
    # The MSS allows for whole addresses. These are elided, so the last fragment is 32 bytes short.
    later = {len(frame.data) for frame in frames if frame.data[21] >> 3 == 0b11100}
    assert later == {21 + 5 + 96 + 2, 21 + 5 + 96 - 32 + 2}
    # Were bursts not paced, the fragmenter would drop segments.
    begun = [f for f in frames if f.source == zep.eui64(1) and f.data[21] >> 3 == 0b11000]
    syns = dissect(capture, "tcp.flags == 2", "frame.number")
    assert len(begun) + len(syns) == 8400 // 420 + 1 + retransmissions and retransmissions < 5


@pytest.mark.parametrize("build", ["minimal", "seeded", "full"])
def test_the_builds_whose_size_is_given_connect_on_the_samr21_model(tmp_path, build):
    elf = tcp_riot.working_builds(LTO=1)[build].build()
    stock = tcp_riot.node("gnrc", LINK_LAYER="zep", TORPOR_TCP_PROFILE="bulk").build()
    with zep.Air(tmp_path, lossless=True) as air:
        server = air.start(1, stock, flash=False)
        server.expect("ready")
        server.send("serve 7 4 4")
        server.expect("listening")
        with samr21.boot(elf, air, seeded=False) as chip:
            if build != "minimal":
                # This store takes all the reserved flash, where a sensor's takes half.
                chip.load_store(seeded_store(2 * len(chip.store()), os.urandom(32), []))
            chip.expect("echoed", seconds=20)


def test_full_segments_pass_under_ipsec_on_ethernet(network, spawn, tmp_path):
    elf = App("tests/riot/tcp_node", "native64", USEMODULE="torpor_tcp_window torpor_ipsec").build()
    host = network.host()
    host.ip("link add hub up type bridge mcast_snooping 0")
    nodes = []
    for tap in ("tap0", "tap1"):
        host.ip(f"tuntap add {tap} mode tap")
        host.ip(f"link set {tap} up master hub")
        nodes.append(spawn(*host.prefix, elf, tap, "--mtd", tmp_path / tap))
        nodes[-1].expect("ready")
    (number, _), (_, address) = ends = [tcp_riot.interface(node) for node in nodes]
    runs, keys = [commands(node) for node in nodes], []
    for run, (_, peer) in zip(runs, reversed(ends), strict=True):
        run("ipsec rule 1 bypass icmp")
        run(f"ipsec peer 0 {peer} ccm16 torpor-only standard")
        run("ipsec rule 0 protect 0 tcp")
        keys.append(run("ipsec key 0 out 256 new").split()[-2])
    for run, key in zip(runs, reversed(keys), strict=True):
        run(f"ipsec key 0 in 256 {key}")
    nodes[1].send(f"serve {PORT} 10000 10000")
    nodes[1].expect("listening")
    command(nodes[0], f"exchange [{address}%{number}]:{PORT} 1 10000 10000")
    assert "sealed" in runs[0]("ipsec drops")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"NO_PSEUDOMODULES": "gnrc_tcp"}, "replaces stock GNRC TCP"),
        ({"USEMODULE": "torpor_tcp_profile"}, "which torpor_tcp replaces"),
        ({"TCP": "lwip", "USEMODULE": "torpor_tcp"}, "both supply sock_tcp"),
        ({"USEMODULE": "torpor_tcp_weak_random torpor_tcp_fast_open"}, "need a real secret"),
        ({"TCP": "gnrc", "TORPOR_TCP_PROFILE": "fast"}, "choose minimal, transactional or bulk"),
    ],
)
def test_contradictory_builds_fail_with_a_reason(settings, reason):
    result = App("tests/riot/tcp_node", "native64", **settings).make("all", check=False)
    assert result.returncode != 0 and reason in result.stdout
