"""A seeded share of the power cuts of `make bench SUITE=fresh`, and proof that they find faults."""

import json
import subprocess

import pytest

from support.paths import ROOT, built
from support.torture import FAULTS, LARGE, SMALL

DRIVER = "tests/core/store/torture_driver.c"


def torture(program, geometry, mode, cuts):
    return json.loads(subprocess.check_output([program, geometry, mode, str(cuts), "1"]))


@pytest.mark.parametrize(
    ("geometry", "mode", "cuts"),
    [(name, mode, 1000) for name in SMALL for mode in ("sweep", "chain", "worn")]
    + [(name, "nested", 1000) for name in ("nrf51", "ecc32_small")]
    + [(name, "chain", 60) for name in LARGE],
)
def test_no_cut_does_harm(geometry, mode, cuts):
    tally = torture(built(DRIVER), geometry, mode, cuts)
    assert [tally[fault] for fault in FAULTS] == [0, 0, 0, 0]
    assert tally["power_cuts"] >= cuts


BROKEN = {
    "a number is handed out before flash covers it": (
        "torpor_fresh/counter.c",
        "counter->last + step);",
        "counter->last + 1);",
        "reused_numbers",
    ),
    "a message is accepted before flash covers it": (
        "torpor_fresh/peer.c",
        "peer->covered = reserve;",
        "peer->covered = reserve + 1;",
        "accepted_replays",
    ),
    "a window reopens after a reboot": (
        "torpor_fresh/peer.c",
        ".seen = ALL_SEEN",
        ".seen = 1",
        "accepted_replays",
    ),
    "a bank is sealed before it is filled": (
        "torpor_store/compact.c",
        "_write_header(store, &next, copied);",
        "_write_header(store, &next, 0); torpor_store_seal(store, next.blocks, store->log.blocks);",
        "lost_records",
    ),
    "a write is appended behind a torn one": (
        "torpor_store/recover.c",
        "store->unsettled = true;\n            committed",
        "committed",
        "failed_calls",
    ),
    "a unit that reads blank is taken to be blank": (
        "torpor_store/store.c",
        "store->resumed ? 0 : unit_of(store)",
        "0",
        "failed_calls",
    ),
    "a block that reads blank is not erased": (
        "torpor_store/compact.c",
        "torpor_store_erase(store, left & -left);",
        "if (!torpor_store_blank(store, left & -left, 0, store->block_size))"
        " torpor_store_erase(store, left & -left);",
        "failed_calls",
    ),
    "a record without its commit mark is trusted": (
        "torpor_store/recover.c",
        "store->unsettled |= sure->end != log->end;",
        "",
        "failed_calls",
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_variant_is_caught(name, tmp_path):
    path, sound, broken, fault = BROKEN[name]
    source = ROOT / "modules" / path
    assert source.read_text().count(sound) == 1
    variant = tmp_path / "variant.c"
    variant.write_text(source.read_text().replace(sound, broken))

    includes = [f"-I{folder}" for folder in (source.parent, *ROOT.glob("modules/*/include"))]
    built_parts = [f"obj/{DRIVER[:-2]}.o", "libtest.a", "libtorpor.a"]
    subprocess.run(
        [
            "cc",
            "-O1",
            "-fsanitize=address,undefined",
            *includes,
            "-o",
            tmp_path / "variant",
            variant,
        ]
        + [ROOT / "build/san" / part for part in built_parts]
        + ["-lsodium"],
        check=True,
    )
    assert torture(tmp_path / "variant", "nrf51", "chain", 50_000)[fault] > 0
