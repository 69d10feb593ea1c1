"""Lists, the allow file, labels and provisioning."""

import json
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import wire
from support.tools import serial_port
from torpor.signed.kit import Kit

A, B, C = "0123456789abcdef" * 2, "fedcba9876543210" * 2, "00e1" * 8
COLONS = bytes.fromhex(A).hex(":").upper()
PEOPLE = {A: ["Cellar", "North, left"], B: ["Büro", ""]}
COMMANDS = (
    "admit archive bridge controller enroll image inspect label list provision receipt remove send"
)
COMMANDS += " reader replace serve share unshare verify watch"


@pytest.fixture
def enroll(torpor):
    def run(text, *flags, code=0):
        Path("list").write_bytes(text if isinstance(text, bytes) else text.encode())
        return torpor("enroll", "list", "--allow", "site/allow", *flags, code=code)

    return run


def allowed():
    return Path("site/allow").read_text().splitlines()


def names():
    sensors = json.loads(Path("site/allow.names").read_text())["sensors"]
    return {identity: [row["name"], row["location"]] for identity, row in sensors.items()}


@pytest.mark.parametrize(
    "text",
    [
        f'identity,name,location\n{A},Cellar,"North, left"\n{B},Büro,\n',
        f"\ufeffIdentity;NAME;Location\r\n{COLONS};Cellar;North, left\r\n;;\r\n\r\n{B};Büro",
        f"Site 4, spring\n\nlocation\tnotes\t Identity \tname\n"
        f"North, left\tx\t{A}\tCellar\n\t\t{B}\tBüro",
        f"sep=;\ridentity;name;location\r{A};Cellar;North, left\r{B};Büro;\r{A};;\r",
        f'"","identity","name","location"\n"","{A}","Cellar","North,\nleft"\n"", "{B}", "Büro",""',
        f"{A};Cellar;North, left\n{B};Büro\n",
        f"Identity;Sensor name;Room\n{A};Cellar;North, left\n{B};Büro\n",
        f"Sensor ID;Location;Name\n{A};North, left;Cellar\n{B};;Büro\n",
        f"ID;Room;device_name;Location;Identity\n1;x;Cellar;North, left;{A}\n2;x;Büro;;{B}\n",
    ],
)
def test_a_spreadsheet_as_people_save_it(enroll, text):
    assert enroll(text).stdout.split() == allowed() == [A, B]
    assert names() == PEOPLE


@pytest.mark.parametrize(
    "start", ["", "\ufeff", "Sensors scanned in the north building\r\n\r\n", "# box 1\n", "```\n"]
)
def test_a_scanner_s_lines(enroll, start):
    enroll(f"{start}{COLONS}\r\n\r\n {B.upper()}\t\r\n{A}\r\n")
    assert allowed() == [A, B]


def test_another_encoding_is_named_not_guessed(enroll):
    data = f"identity,name\n{B},Büro\n".encode("cp1252")
    assert "line 2" in enroll(data, code=2).stderr
    enroll(data, "--encoding", "cp1252")
    assert names() == {B: ["Büro", ""]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"identity,name\n{A},a\n\n{B[1:]},b\n", "line 4: 'edcba.*31 hex digits"),
        (f"{A[:-1]}O\n{B}\n", "line 1: .*'o' is not a hex digit"),
        (f"{A}\nsee over\n", "line 2"),
        (f"identity;name\n{A};a\n1,23457E+31;b\n", "line 3: .*spreadsheet rounded"),
        (f"identity,name\n{A},a\n,b\n", "line 3: no identity"),
        (f"identity,name\n{A},a\n{A},b\n", "line 3: .*another name"),
        (f"identity,name\n{A},North, left\n", "line 2: more cells"),
        (f'identity,name\n{A},"a\n{B},b\n', "line 2: a quotation mark"),
        (f"identity,name,Name\n{A},a,b\n", "line 1: two columns"),
        (f"Serial,Location,Name\n{A},a,b\n", "line 1: .*no column called identity"),
        (f"Kennung,Raum,Titel\n{A},a,b\n", "line 1: .*no column called identity"),
        (f"{A},{B}\n", "line 1: two identities"),
        (f"name,serial\na,{A}\n", "line 2"),
        (f"{A},{'x' * 200_000}\n", "line 1"),
        (f"name,identity\n#1,{A}\n#2,{B[1:]}\n", "line 3"),
        ("identity,name\n", "no identities"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_row_is_named_and_nothing_is_written(enroll, text, message):
    enroll(f"{C},Kept\n")
    before = {path: path.read_bytes() for path in Path("site").iterdir()}
    assert re.search(message, enroll(text, code=2).stderr)
    assert {path: path.read_bytes() for path in Path("site").iterdir()} == before


def test_edits_keep_other_lines(enroll, torpor):
    Path("site").mkdir()
    Path("site/allow").write_text(f"# by hand\n{C.upper()}  # the old one")
    Path("site/allow").chmod(0o640)
    enroll(f"{A},Cellar\n{B},Attic\n{C}\n")
    torpor("admit", "--allow", "site/allow", "--count", 9)
    torpor("admit", "--allow", "site/allow", "--for", "2h", "--count", 3)
    torpor("remove", "cellar", "--allow", "site/allow")
    word, until, quota = allowed()[3].split()
    assert (word, quota) == ("open", "3")
    assert int(until) == pytest.approx(time.time() + 7200, abs=300)
    torpor("admit", "--allow", "site/allow", "--close")
    assert "stays revoked" in enroll(f"{A}\n").stderr
    torpor("remove", "Attic", "Nowhere", "--allow", "site/allow", code=2)
    assert allowed() == ["# by hand", f"{C.upper()}  # the old one", B, f"revoked {A}"]
    enroll(f"{A},Attic\n", "--reinstate")
    assert allowed()[2:] == [B, A]
    assert "several" in torpor("remove", "Attic", "--allow", "site/allow", code=2).stderr
    assert Path("site/allow").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("size", [2, 3, 5, 6, 7, 11, 255, 256])
def test_kits_match_another_implementation(size):
    members = [random.Random(number).randbytes(16) for number in range(size)]
    identity, paths = wire.kit(members)
    kit = Kit.of([member.hex() for member in members])
    assert kit == Kit(identity.hex(), {member.hex(): path for member, path in paths.items()})


def test_a_scanned_kit_label_enrols_the_kit(enroll, torpor):
    enroll(f"{A}\n{B}\n{C}\n", "--kit")
    torpor("label", "list", "--kit", "-o", "kit.png")
    scanned = subprocess.check_output(["zbarimg", "-q", "--raw", "--nodbus", "kit.png"], text=True)
    assert allowed() == [Kit.of([A, B, C]).identity] == scanned.lower().split()
    assert "1 already listed" in enroll(scanned).stderr
    assert "not 1" in torpor("label", A, "--kit", code=2).stderr
    assert "one code" in torpor("label", "list", A, "-o", "x.png", code=2).stderr
    assert "█" in torpor("label", A).stdout


def test_provision_keeps_the_list_s_layout_and_the_seed_secret(torpor):
    heard = []

    def answer(*words):
        heard.append(words)
        return "log line\r\n" + (f"identity {B}" if words == ("id",) else "ok")

    public_key = torpor("controller", "--key", "boss.pem").stdout.strip()
    Path("list").write_bytes(f"name;identity\r\nCellar;{A}".encode())
    flags = ["--list", "list", "--name", "=1;2", "--broker", COLONS, "--controller", "boss.pem"]
    with serial_port(answer) as port:
        runs = [torpor("provision", port, "--reset", *flags) for _ in range(2)]
        assert "no column" in torpor("provision", port, *flags, "--location", "x", code=2).stderr
    seed = heard[1][1]
    assert heard[:5] == [
        ("reset",),
        ("seed", seed),
        ("broker", A),
        ("controller", public_key),
        ("id",),
    ]
    assert len(heard) == 10 and len(seed) == 64 and heard[6][1] != seed
    assert runs[0].stdout == B + "\n" and seed not in runs[0].output
    assert Path("list").read_bytes() == f'name;identity\r\nCellar;{A}\r\n"\'=1;2";{B}\r\n'.encode()
    torpor("enroll", "list", "--allow", "site/allow")
    assert names()[B][0] == "=1;2"


def test_provision_fills_in_a_plan(torpor):
    Path("list").write_text("Name,Identity,Room,Notes\nCellar,,North,damp\nAttic,,,\n")
    for identity, flags in ((A, ["--name", "attic", "--location", "Roof"]), (B, []), (C, [])):
        with serial_port(
            lambda word, *_, i=identity: f"identity {i}" if word == "id" else "ok"
        ) as port:
            said = torpor("provision", port, "--list", "list", *flags).stderr
        assert ("planned row: Cellar, North" in said) == (identity == B)
    rows = Path("list").read_text().splitlines()[1:]
    assert rows == [f"Cellar,{B},North,damp", f"Attic,{A},Roof,", f",{C},,"]
    Path("list").write_bytes("name,identity\nBüro,\n".encode("cp1252"))
    assert torpor("provision", "absent", "--list", "list", code=2).stderr.endswith("as UTF-8\n")


def test_columns_that_are_not_understood_are_named(enroll):
    assert "not used: 'raum'" in enroll(f"identity,name,Raum\n{A},a,b\n").stderr


def test_a_device_that_refuses_or_is_absent(torpor):
    with serial_port(lambda *words: f"error: \x1b[2Jno room for {words[1]}") as port:
        message = torpor("provision", port, "--list", "list", code=1).stderr
    assert r"refuses `torpor seed`: \x1b[2Jno room for ..." in message
    with serial_port(lambda *_: "") as port:
        assert "no answer" in torpor("provision", port, "--timeout", 0.3, code=3).stderr
    torpor("provision", "absent", "--list", "list", code=3)
    assert not Path("list").exists()


def test_the_controller_s_key_is_private_and_never_replaced(torpor, monkeypatch):
    monkeypatch.setenv("TORPOR_PASSPHRASE", "secret")
    first = torpor("controller", "--key", "key", "--alg", "es256").stdout
    assert torpor("controller", "--key", "key").stdout == first
    assert Path("key").stat().st_mode & 0o077 == 0
    torpor("controller", "--key", "key", "--alg", "ed25519", code=2)
    monkeypatch.delenv("TORPOR_PASSPHRASE")
    assert "encrypted" in torpor("controller", "--key", "key", code=2).stderr


@pytest.mark.parametrize("name", COMMANDS.split())
def test_help_has_an_example(torpor, name):
    assert f"torpor {name} " in torpor(name, "--help").stdout.partition("Example:")[2]
