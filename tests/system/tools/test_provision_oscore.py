"""`torpor provision` for OSCORE and EDHOC: what it refuses, and what it writes for aiocoap."""

from pathlib import Path

import cbor2
import pytest
from aiocoap import edhoc

from support.oscore import Party
from support.tools import serial_port
from torpor.site.object_security import Peer

CREDENTIAL = cbor2.dumps({8: {1: {1: 1, 2: b"k", -1: 4, -2: bytes(32)}}})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--edhoc a.diag --oscore b", "not both"),
        ("--edhoc a.json", "ends in .diag"),
        ("--server ::1", "needs --edhoc or --oscore"),
        ("--edhoc a.diag --server broker.example", "not an address"),
        ("--edhoc a.diag --server [::1]:70000", "a port is"),
        ("--oscore .", "not empty"),
        ("--peer lamp", "NAME=WHO"),
        ("--peer lamp=absent", "neither an identity nor a credential file"),
        ("--peer lamp=text", "text: not an EDHOC credential"),
        (f"--edhoc a.diag --peer host={'a' * 32}", "a name of its own"),
        ("--allow north --allow south", "give one file"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(torpor, flags, cause):
    Path("text").write_text("not a credential")
    before = set(Path().iterdir())
    assert cause in torpor("provision", "no-such-port", *flags.split(), code=2).stderr
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    "address", ["2001:DB8::5", "[2001:db8::5]", "coap://[2001:db8:0::5]:5683/"]
)
@pytest.mark.parametrize(
    "content", [CREDENTIAL, b"\xef\xbb\xbf" + CREDENTIAL.hex(" ").upper().encode() + b"\r\n\r\n"]
)
def test_a_peer_is_the_same_however_it_is_written(tmp_path, content, address):
    (tmp_path / "a@b").write_bytes(content)
    peer = Peer.parse(f"lamp={tmp_path}/a@b@{address}")
    assert peer == Peer("lamp", CREDENTIAL, "[2001:db8::5]:5683")


@pytest.mark.parametrize(
    ("server", "origin"),
    [("[FE80:0::1%tap0]", "[fe80::1]"), ("192.0.2.1:56830", "192.0.2.1:56830")],
)
def test_aiocoaps_server_finds_its_key_under_its_own_origin(torpor, server, origin):
    key = f"credential {Party().credential.hex()}\r\nok"
    with serial_port(lambda word, *_: key if word == "key" else "ok") as port:
        torpor("provision", port, "--edhoc", "node.diag", "--server", server, "--no-seed")
    entries = edhoc.load_cbor_or_edn(Path("node.diag"))
    assert entries == dict.fromkeys(["coap://*", f"coap://{origin}/*"], entries["coap://*"])


def test_a_silent_device_is_told_which_firmware_takes_its_keys(torpor, monkeypatch):
    monkeypatch.setattr("torpor.site.shell.KNOCK_SECONDS", 0)
    for flags, hint in [
        (["--edhoc", "node.diag"], "USEMODULE=torpor_edhoc make -C apps/provision"),
        (["--oscore", "node"], "USEMODULE=torpor_oscore make -C apps/provision"),
        ([], "while its store is blank"),
    ]:
        assert hint in torpor("provision", "loop://", "--timeout", "0.1s", *flags, code=3).stderr
