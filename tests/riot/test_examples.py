"""Torpor in copies of RIOT's own examples, outside the checkout and without torpor.mk."""

import json
import platform
import re
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from support import process, site, suit, zep
from support.operator_host import Operator
from support.paths import ROOT
from support.riot import RIOTBASE, App

GCOAP, SUIT = "networking/coap/gcoap", "advanced/suit_update"
NODE = "2001:db8:1::5"
SENSOR_LINES = f"""
USEMODULE += torpor_sensor torpor_flash shell_cmd_torpor_sensor
CFLAGS += -DCONFIG_TORPOR_SENSOR_BROKER=\\"{zep.HOST}\\" -DCONFIG_TORPOR_SENSOR_CONFIRM_EVERY=1
CFLAGS += -DSTDIO_RX_BUFSIZE=128
"""
BY_FOLDER = f"EXTERNAL_MODULE_DIRS += {ROOT}/modules"
UPDATE_SECONDS = 10


def copy_example(name, folder, lines):
    """The copy has `lines` at the top of its Makefile, one more C file, and one call in main()."""
    shutil.copytree(f"{RIOTBASE}/examples/{name}", folder, ignore=shutil.ignore_patterns("bin"))
    shutil.copy(ROOT / "tests/riot/examples/with_torpor.c", folder)
    makefile = folder / "Makefile"
    makefile.write_text(lines + SENSOR_LINES + makefile.read_text())
    main = (folder / "main.c").read_text().replace("shell_run(", "open_sensor();\nshell_run(")
    (folder / "main.c").write_text("void open_sensor(void);\n" + main)
    return folder


def as_package(folder):
    """Makefile lines that fetch a commit of the working tree from a local git URL."""

    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, "-C", folder / "origin", *args])

    for part in ("modules", "boards"):
        shutil.copytree(ROOT / part, folder / "origin" / part)
    shutil.copytree(ROOT / "pkg", folder / "pkg")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "modules")
    return (
        f"EXTERNAL_PKG_DIRS += {folder}/pkg\n"
        "USEPKG += torpor\n"
        f"TORPOR_URL = file://{folder}/origin\n"
        f"TORPOR_VERSION = {git('rev-parse', 'HEAD').decode()}"
        f"TORPOR_CLONE = {folder}/clone\n"
    )


class Bench:
    """One native node on a tap device, and the operator's host at its other end."""

    def __init__(self, host, spawn, folder):
        self.host, self.folder, self._spawn = host, folder, spawn
        self.operator = Operator(host, self.spawn, folder)
        (folder / "nvm0").mkdir()
        zep.uplink(host)

    def spawn(self, *args):
        return self._spawn(*self.host.prefix, *args, cwd=self.folder)

    def boot(self, elf):
        self.node = self.spawn(elf, "tap0")
        self.configure()

    def configure(self):
        self.node.expect("(running|Starting) the shell")
        self.interface = self.ask("ifconfig", r"Iface +(\d+)")[1]
        self.ask(f"ifconfig {self.interface} add {NODE}/64", "success")

    def ask(self, line, answer):
        self.node.send(line)
        return self.node.expect(answer)

    def publish(self, level):
        """Gives the counter, once `torpor watch` has verified the reading."""
        process.eventually(
            lambda: self.ask(f"publish {level}", "published: (.*)")[1] == "confirmed"
        )
        reading = json.loads(self.operator.torpor("watch", "--count", 1, "--json")[1])
        assert (reading["status"], reading["identity"]) == ("verified", self.identity)
        assert reading["values"] == [{"name": "level", "value": level, "unit": "%"}]
        return reading["counter"]

    def enrol(self):
        controller = self.operator.make_controller("ed25519")
        assert site.shell(self.node, f"torpor controller {controller}") == "ok"
        self.identity = self.ask("torpor id", r"identity (\w{32})")[1]
        self.operator.start_broker(self.identity)

    def signing_key(self):
        key, signature = self.ask("sign hello", r"key (\w{64})\w* signature (\w+)").groups()
        public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public_key.verify(bytes.fromhex(signature), b"hello")
        return key

    def coap(self, path, *flags):
        return self.host.run("coap-client-notls", "-B", 60, *flags, f"coap://[{NODE}]/{path}")


@pytest.fixture
def bench(network, spawn, tmp_path):
    return Bench(network.host(), spawn, tmp_path)


def test_gcoap_with_the_package_and_lto(bench, tmp_path):
    lines = as_package(tmp_path) + "USEMODULE += torpor_broker\n"
    folder = copy_example(GCOAP, tmp_path / "gcoap", lines)
    elf = App(folder, "native64", LTO=1).build()
    bench.boot(elf)
    bench.enrol()
    counter, key = bench.publish(42), bench.signing_key()

    # A broker must leave gcoap's port alone, although GNRC would let them share it.
    assert "broker: the port is taken" in bench.node.output
    assert bench.coap("riot/board").strip() == "native64"
    bench.ask(f"coap get {bench.operator.uri}/.well-known/core", "response Success, code 2.05")

    bench.node.kill()
    bench.boot(elf)
    assert bench.publish(43) > counter and bench.signing_key() == key


def test_suit_with_external_module_dirs(bench, tmp_path):
    lines = f"""{BY_FOLDER}
USEMODULE += torpor_update
CFLAGS += -DCONFIG_TORPOR_UPDATE_SECONDS_MAX={UPDATE_SECONDS}
DISABLE_MODULE += test_utils_interactive_sync
"""
    keys = suit.make_key(tmp_path / "keys")
    folder = copy_example(SUIT, tmp_path / "suit", lines)
    bench.boot(App(folder, "native64", SUIT_KEY_DIR=keys).build())
    server = suit.FileServer(bench.spawn, tmp_path / "files", zep.HOST, keys)
    bench.enrol()
    counter, key = bench.publish(42), bench.signing_key()

    def trigger(url):
        """The example reads up to a NUL, whatever the payload's length."""
        bench.coap("suit/trigger", "-m", "post", "-e", f"{url}%00")

    def order(url):
        """Queues an update, and wakes the sensor. Gives a function that fetches the receipt."""
        number = bench.operator.send(bench.identity, "update", url, "--no-wait")[1].strip()
        bench.node.send("publish 1")
        return lambda: bench.operator.torpor("receipt", bench.identity, number, "--wait", "1m")[1]

    # Torpor's refused update must give the worker back to the example's own trigger.
    assert "could not be downloaded" in order(f"{server.root}/absent")()
    slot = tmp_path / "nvm0/SLOT0.txt"
    trigger(server.publish(1, b"first", "/nvm0/SLOT0.txt"))
    bench.node.expect("update successful")
    assert slot.read_bytes() == b"first"

    receipt = order(server.publish(2, b"second", "/nvm0/SLOT0.txt"))
    bench.configure()
    assert "done" in receipt() and slot.read_bytes() == b"second"
    assert bench.publish(43) > counter and bench.signing_key() == key

    # A server that has fallen silent: first for Torpor's update, then for the example's.
    silent = f"coap://[{zep.HOST}]:{suit.PORT + 1}/manifest"
    receipt = order(silent)
    bench.configure()
    bench.publish(44)
    assert "interrupted" in receipt()
    trigger(silent)
    assert "another update is under way" in order(silent)()


def test_gcoap_links_for_a_board_with_lto(tmp_path):
    folder = copy_example(GCOAP, tmp_path / "gcoap", BY_FOLDER)
    symbols = subprocess.check_output(["nm", App(folder, "samr21-xpro", LTO=1).build()], text=True)
    assert " _publish" in symbols and "00000000 A _slot_aux_len" not in symbols


def test_signing_and_the_store_run_with_lto_on_the_emulated_microbit():
    for name in ("sign", "store"):
        assert "SUCCESS" in App(f"tests/riot/{name}", "microbit", LTO=1).test()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has a red zone")
def test_the_modules_bring_the_flag_that_native_needs(tmp_path):
    app = App(copy_example(GCOAP, tmp_path / "gcoap", BY_FOLDER), "native64")
    assert "-mno-red-zone" in app.make("info-debug-variable-CFLAGS").stdout


@pytest.mark.parametrize(("module", "size"), [("", 2304), ("torpor_sensor", 2944)])
def test_the_shell_gets_the_stack_to_make_a_brokers_keys(tmp_path, module, size):
    (tmp_path / "Makefile").write_text(
        f"APPLICATION = broker\n{BY_FOLDER}\n"
        f"USEMODULE += torpor_broker torpor_flash shell_cmds_default {module}\n"
        "include $(RIOTBASE)/Makefile.include\n"
    )
    flags = App(tmp_path, "nrf52840dk").make("info-debug-variable-CFLAGS").stdout
    (stack,) = re.findall(r"THREAD_STACKSIZE_MAIN=(\d+)", flags)
    assert int(stack) >= size


def test_the_readmes_example_links_as_it_is_printed(tmp_path):
    def block(language):
        return re.search(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]

    (tmp_path / "main.c").write_text(block("c"))
    lines = block("make").replace("path/to/torpor", str(ROOT))
    (tmp_path / "Makefile").write_text(
        f"APPLICATION = example\n{lines}include $(RIOTBASE)/Makefile.include\n"
    )
    symbols = subprocess.check_output(["nm", App(tmp_path, "nrf52840dk").build()], text=True)
    assert " torpor_ed25519_sign" in symbols  # LTO inlines the node's own functions
