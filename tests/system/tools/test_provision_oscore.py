"""What `torpor provision` refuses for OSCORE and EDHOC before it opens the device's port."""

from pathlib import Path

import cbor2
import pytest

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
