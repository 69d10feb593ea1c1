"""OSCORE and EDHOC under RIOT's gcoap and nanocoap, against aiocoap and against each other."""

import asyncio
import re
import shutil
import sys
from pathlib import Path

import aiocoap
import pytest
from aiocoap import edhoc
from aiocoap.credentials import CredentialsMap

from support import oscore, remote, zep
from support.oscore_riot import Nodes, provision, shell
from support.paths import ROOT
from support.process import PATIENCE, eventually
from support.riot import RIOTBASE, App

NODE = "2001:db8:1::5"
ORIGIN = f"coap://[{NODE}]"


@pytest.fixture(scope="module")
def example():
    """RIOT's gcoap example, with the manual's Makefile lines and no other change."""
    folder = ROOT / "build/riot/written/gcoap"
    source = Path(RIOTBASE, "examples/networking/coap/gcoap")
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("bin"), dirs_exist_ok=True)
    lines = re.search("```make\n(.*?)```", (ROOT / "doc/oscore.md").read_text(), re.DOTALL)[1]
    assert len(lines.splitlines()) == 2
    makefile = lines.replace("path/to/torpor", str(ROOT)) + (source / "Makefile").read_text()
    (folder / "Makefile").write_text(makefile)
    return folder


class Wired:
    """The example on a tap device. This thread lives on the host at its other end."""

    def __init__(self, host, spawn, elf, folder):
        self.host, self._spawn = host, spawn
        self.command = [*host.prefix, elf, "tap0", "--mtd", folder / "flash"]
        self.node = None

    def boot(self):
        if self.node:
            self.node.kill()
        self.node = self._spawn(*self.command)
        self.node.expect("running the shell")
        self.node.send("ifconfig")
        interface = self.node.expect(r"Iface +(\d+)")[1]
        self.node.send(f"ifconfig {interface} add {NODE}/64")
        self.node.expect("success")
        eventually(lambda: "4.01" in self.aiocoap_client("riot/board"))

    def aiocoap_client(self, path, *flags):
        program = Path(sys.executable).with_name("aiocoap-client")
        client = self._spawn(*self.host.prefix, program, *flags, f"{ORIGIN}/{path}")
        client.wait(120)
        return client.output

    def contexts(self):
        return re.findall("context .*", shell(self.node, "oscore list"))

    def get(self, uri):
        """The first line of the body's hex dump"""
        self.node.send(f"coap get -c {uri}")
        assert self.node.expect(r"response \w+, code (\S+),")[1] == "2.05"
        return self.node.expect(".+")[0]


@pytest.fixture
def wired(example, network, spawn, tmp_path):
    elf, host = App(example, "native64").build(), network.host()
    zep.uplink(host)
    with remote.living_on(host):
        yield Wired(host, spawn, elf, tmp_path)


def credentials_in(path):
    credentials = CredentialsMap()
    credentials.load_from_dict(edhoc.load_cbor_or_edn(path))
    return credentials["coap://*"]


def test_the_example_answers_aiocoap_and_needs_no_handshake_after_a_reboot(wired, tmp_path):
    keys = tmp_path / "keys/node.diag"
    provision(wired.command, "--edhoc", keys)
    wired.boot()
    assert wired.aiocoap_client("riot/board", "--credentials", keys) == "native64"

    async def run():
        async with oscore.Client(ORIGIN, credentials_in(keys)) as client:
            assert await client.get("riot/board") == b"native64"
            assert (await client.ask(aiocoap.PUT, "cli/stats", payload=b"7")).code.is_successful()
            contexts = wired.contexts()
            wired.boot()
            assert await client.get("riot/board") == b"native64"
            assert len(contexts) == 1 and wired.contexts() == contexts

            request = client.start(aiocoap.GET, "rtc", observe=0)
            first = await client.finish(request)
            later = await asyncio.wait_for(anext(aiter(request.observation)), PATIENCE)
            assert later.payload >= first.payload and later.code == aiocoap.CONTENT

    asyncio.run(run())
    assert shell(wired.node, "edhoc remove host").endswith("ok")
    assert "native64" not in wired.aiocoap_client("riot/board", "--credentials", keys)
    assert "credential is unknown" in shell(wired.node, "edhoc list")


def test_the_examples_client_reaches_aiocoap_and_nobody_else(wired, tmp_path):
    keys, origin = tmp_path / "keys/node.diag", f"coap://[{zep.HOST}]"
    provision(wired.command, "--edhoc", keys, "--server", zep.HOST)
    security = credentials_in(keys)

    def use():
        for _ in range(2):
            wired.boot()
            assert wired.get(f"{origin}/secret-value").split()[1:] == ["32", "31"]
            yield wired.contexts()
        wired.node.send(f"coap get -c {origin}:5699/secret-value")
        wired.node.expect("msg send failed")

    async def run():
        async with oscore.server(
            oscore.Value(b"\x32\x31"), 5683, {f"{origin}/*": security}, zep.HOST
        ):
            return await asyncio.to_thread(list, use())

    before, after = asyncio.run(run())
    # Another handshake would have drawn another Sender ID.
    assert len(before) == 1 and before == after


def test_a_firmware_without_a_shell_uses_the_secret_that_another_stored(wired, example, tmp_path):
    provision(wired.command, "--oscore", tmp_path / "node")
    bare = App(example, "native64", DISABLE_MODULE="shell_cmd_torpor_oscore", LTO=1).build()
    wired.command[len(wired.host.prefix)] = bare
    flags = ["--credentials", tmp_path / "node/credentials.json"]
    for _ in range(2):
        wired.boot()
        assert wired.aiocoap_client("riot/board", *flags) == "native64"


def test_the_example_links_for_a_board(example):
    assert App(example, "samr21-xpro", USEMODULE="torpor_edhoc_x25519").size()[0] > 0


@pytest.mark.parametrize("trust", ["credential", "identity"])
def test_two_nanocoap_nodes_on_the_radio(tmp_path, trust):
    with zep.Air(tmp_path, lossless=True) as air:
        nodes = Nodes(air)
        assert nodes.get("value") == "21.5"
        assert nodes.get("who") == "nothing"

        nodes.acquaint(trust)
        assert nodes.get("who") == "client"
        assert nodes.get("long") == "0123456789" * 30
        start = len(air.captured)
        nodes.client.send(f"observe {nodes.origin}/value")
        nodes.client.expect("observed 21.5")
        for word in ("warmer", "colder"):
            nodes.server.send(f"notify {word}")
            nodes.client.expect(f"observed {word}")
        assert not [f for f in air.frames(start=start) if re.search(b"21.5|warmer|value", f.data)]

        nodes.reboot()
        assert nodes.get("who") == "client"
        contexts = shell(nodes.client, "oscore list")
        shell(nodes.client, "oscore rekey server")
        assert nodes.get("who") == "client"
        assert shell(nodes.client, "oscore list") != contexts


@pytest.mark.parametrize(
    ("asker", "admitted", "outcome"),
    [
        ("nobody", "client", "unwanted"),
        ("client", "other", "withheld"),
        ("client", "client", "sent"),
    ],
)
def test_gcoap_notifies_only_an_observer_whom_the_handler_admits(
    tmp_path, asker, admitted, outcome
):
    with zep.Air(tmp_path, lossless=True) as air:
        nodes = Nodes(air)
        nodes.origin += ":5685"
        if asker == "client":
            nodes.acquaint()
        nodes.server.send(f"guard {admitted}")
        nodes.server.expect("guarding")
        nodes.client.send(f"observe {nodes.origin}/door")
        nodes.server.expect(f"asked by {asker}", timeout=120)
        nodes.client.expect("answered")
        nodes.server.send("open")
        assert nodes.server.expect(r"notification (\w+)")[1] == outcome
        if outcome == "sent":
            nodes.client.expect("observed open")


def test_provision_introduces_nodes_to_each_other(tmp_path):
    with zep.Air(tmp_path, lossless=True) as air:
        nodes = Nodes(air)
        nodes.stop()
        keys, sheet = tmp_path / "keys", tmp_path / "sensors.csv"
        provision(nodes.command(Nodes.SERVER), "--edhoc", keys / "server.diag", "--list", sheet)
        peer = f"server={keys}/server.credential@{nodes.origin}"
        provision(nodes.command(Nodes.CLIENT), "--edhoc", keys / "client.diag", "--peer", peer)
        provision(nodes.command(Nodes.SERVER), "--peer", f"door={keys}/client.credential")
        nodes.reboot()
        assert nodes.get("who") == "door"
        assert re.search("[0-9a-f]{32}", sheet.read_text())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("oscore add a 00 - 01 02", "16 bytes or more"),
        ("oscore add a 0g - 01 02", "hex digits"),
        (f"oscore add {'a' * 17} {'00' * 16} - 01 02", "a name is"),
        (f"oscore add a {'00' * 16} - 01 02 nowhere", "an address is"),
        (f"oscore add a {'00' * 16} - {'01' * 8} 02", "at most 7"),
        ("oscore remove nobody", "no context"),
        ("edhoc peer a a10102", "CWT Claims Set"),
        ("edhoc", "use list"),
    ],
)
def test_the_shell_names_what_is_wrong(tmp_path, line, cause):
    with zep.Air(tmp_path) as air:
        assert cause in shell(Nodes(air).server, line)


def test_apps_provision_prepares_a_device_that_asks_aiocoaps_file_server(wired, spawn, tmp_path):
    keys = tmp_path / "keys/node.diag"
    elf = App("apps/provision", "native64", USEMODULE="torpor_edhoc").build()
    provision([elf, "--mtd", tmp_path / "flash"], "--edhoc", keys, "--server", zep.HOST)
    wired.boot()
    assert wired.aiocoap_client("riot/board", "--credentials", keys) == "native64"

    (tmp_path / "www").mkdir()
    (tmp_path / "www/value").write_text("21")
    tools, uri = Path(sys.executable).parent, f"coap://[{zep.HOST}]/value"
    spawn(*wired.host.prefix, tools / "aiocoap-fileserver", "--credentials", keys, tmp_path / "www")

    def serves_plain_requests():
        client = spawn(*wired.host.prefix, tools / "aiocoap-client", uri)
        client.wait(120)
        return client.output == "21"

    eventually(serves_plain_requests)
    # The device tries the keys that it made with aiocoap-client, which this server lacks.
    wired.node.send(f"coap get -c {uri}")
    wired.node.expect(r"code 4\.01")
    assert wired.get(uri).split()[1:] == ["32", "31"]


def test_apps_provision_puts_the_store_where_a_board_looks_for_it(example):
    def store(folder, **settings):
        return (
            App(folder, "samr21-xpro", **settings).make("-s", "info-store").stdout.splitlines()[-1]
        )

    assert store("apps/provision", USEMODULE="torpor_edhoc") == store(example)
    assert store("apps/provision", USEMODULE="torpor_edhoc", SENSOR=1) == store(
        "apps/sleepy_sensor"
    )
