"""Format 1 stays readable, and is what doc/spec/store.md says."""

import re
from pathlib import Path

import pytest

from support.paths import ROOT
from support.store_image import (
    CLOCK,
    COUNTER,
    DATA,
    PEER,
    ask,
    decode,
    make_sample,
    run,
    with_header,
)

IMAGE = Path(__file__).with_name("format1.bin").read_bytes()
RECORDS = {
    0x0300: (CLOCK, (4354819200).to_bytes(8, "little")),
    0x0400: (COUNTER, (16).to_bytes(4, "little")),
    0x1000: (PEER, (1 << 32).to_bytes(8, "little")),
    0x8000: (DATA, b"new"),
    0x8001: (DATA, b""),
    0xFFFF: (DATA, bytes(range(256)) * 4),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store"


def test_the_released_image_opens_and_its_counter_goes_on(path):
    path.write_bytes(IMAGE)
    keys, *values, number = ask(path, "keys", *(f"get {key}" for key in RECORDS), "next 1024")
    assert list(map(int, keys.split())) == list(RECORDS)
    assert values == [value.hex() for _, value in RECORDS.values()]
    assert number == "17"


def test_the_same_calls_still_write_the_same_image(path):
    assert make_sample(path) == IMAGE


def test_the_specification_decodes_the_image():
    assert decode(IMAGE) == RECORDS


def test_the_example_in_the_specification_is_from_the_image():
    page = (ROOT / "doc/spec/store.md").read_text()
    rows = re.findall(r"^([0-9a-f]{4})  ((?:[0-9a-f]{8} ?)+)", page, re.MULTILINE)
    assert len(rows) > 5
    for address, words in rows:
        assert IMAGE[int(address, 16) :].startswith(bytes.fromhex(words))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_header(IMAGE, 4096, version=2), "the store has a newer format"),
        (IMAGE + b"\xff" * 8192, "the store was made with another size or geometry"),
        (IMAGE.replace(b"new", b"mew"), "the store is damaged"),
        (IMAGE[:4096], "the content is not a store"),
        (b"", "the content is not a store"),
        (b"notes\n" * 1365 + b"\n\n", "the content is not a store"),
    ],
    ids=["newer", "grown", "damaged", "truncated", "empty", "foreign"],
)
def test_an_unusable_file_is_named_and_left_alone(path, content, cause):
    path.write_bytes(content)
    result = run(path, ["next 1024"])
    assert result.returncode == 1
    assert f"{path}: {cause}" in result.stderr
    assert path.read_bytes() == content
