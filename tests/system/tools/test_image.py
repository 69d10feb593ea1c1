"""Store images for a factory line. tests/riot/test_first_boot.py boots a sensor from one."""

import json
from pathlib import Path

import pytest

from support import store_image

LAYOUT = {"memory": "flash", "address": 0x38000, "size": 65536, "page": 4096, "unit": 4}
LAYOUT["algorithm"] = "ed25519"


def test_each_image_has_secrets_of_its_own_and_stays_private(torpor):
    Path("layout").write_text(json.dumps(LAYOUT))
    run = torpor("image", "layout", "-o", "out", "--count", 3, "--kit")
    assert "0x38000" in run.stderr
    secrets = set()
    for identity in run.stdout.split():
        image = Path(f"out/{identity}.bin")
        assert image.stat().st_mode & 0o077 == 0 and image.stat().st_size == LAYOUT["size"]
        secrets |= set(store_image.ask(image, "get 256", "get 1024", "get 1028"))
    assert len(secrets) == 9
    Path("list").write_text(run.stdout)
    (kit,) = torpor("enroll", "list", "--allow", "allow", "--kit").stdout.split()
    assert kit in run.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("make: Entering directory", "make -s info-store"),
        ("[]", "make -s info-store"),
        (json.dumps(LAYOUT | {"page": 0}), "no store has"),
        (json.dumps(LAYOUT | {"size": "big"}), "no store has"),
        (json.dumps(LAYOUT | {"size": 512, "page": 256, "unit": 32}), "do not fit"),
        (json.dumps(LAYOUT | {"algorithm": "rsa"}), "algorithm"),
    ],
)
def test_a_wrong_layout_is_named(torpor, text, cause):
    Path("layout").write_text(text)
    assert cause in torpor("image", "layout", "-o", "out", code=2).stderr
    assert not list(Path().glob("out/*"))


def test_an_image_holds_the_second_address(torpor):
    Path("layout").write_text(json.dumps(LAYOUT))
    identity = torpor("image", "layout", "-o", "out", "--second-address", "2001:db8::b").stdout
    (answer,) = store_image.ask(Path(f"out/{identity.strip()}.bin"), f"get {0x0411}")
    assert b"2001:db8::b".hex() in answer
