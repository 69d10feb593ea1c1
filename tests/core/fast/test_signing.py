"""The fast signer's results against libsodium's, and what its running gives away."""

import random
import subprocess
import sys

import pytest
from nacl import bindings, signing

from core.fast import traces
from core.fast.builds import MODULE, SIGN, Assembled, sign
from core.fast.patterns import ORDER
from support.cortex import CORES

# The first hash has 32 bytes before the message and the second 64. Padding takes 17 or more.
BLOCK_EDGES = [0, 1, 47, 48, 63, 64, 65, 79, 80, 95, 96, 97, 175, 176, 192, 224, 1000]


def assert_signs_as_libsodium(build, lengths):
    rng = random.Random(repr(lengths))
    seeds = [bytes(32), b"\xff" * 32] + [rng.randbytes(32) for _ in lengths[2:]]
    messages = [rng.randbytes(length) for length in lengths]
    keys = map(signing.SigningKey, seeds)
    assert sign(build, seeds, messages) == [
        (bytes(key.verify_key), key.sign(message).signature)
        for key, message in zip(keys, messages, strict=True)
    ]


def test_keys_and_signatures_are_those_of_libsodium(build):
    assert_signs_as_libsodium(build, BLOCK_EDGES)


@pytest.mark.parametrize(("core", "combs"), [("m0", 1), ("m4", 2)])
def test_a_smaller_table_gives_the_same(core, combs):
    assert_signs_as_libsodium(Assembled(core, combs), [40] * 8)


def test_extreme_scalars_give_the_points_of_libsodium(build):
    """No hash will ever give these. The last two make the combs' bits all zero and all one."""
    offset = (2**260 - 1) * pow(2, -1, ORDER) % ORDER
    scalars = [1, 2, ORDER - 1, ORDER + 1, 2**255 - 1, ORDER - offset, 2**255 - 1 - offset]
    encoded = [scalar.to_bytes(32, "little") for scalar in [0, ORDER, *scalars]]
    neutral = (1).to_bytes(32, "little")
    wanted = [neutral, neutral, *map(bindings.crypto_scalarmult_ed25519_base_noclamp, encoded[2:])]
    assert build.results("torpor_fast_base_multiple", 32, [(each,) for each in encoded]) == wanted


def test_the_signature_may_overwrite_an_unaligned_message():
    cpu, key = Assembled("m0").cpu, signing.SigningKey(bytes(32))
    expanded, both = cpu.buffer(64), cpu.buffer(bytes(range(65)))
    cpu.call("torpor_ed25519_fast_expand", expanded, bytes(key))
    cpu.call(SIGN, both.address + 1, expanded, bytes(key.verify_key), both.address + 1, 64)
    assert both.read()[1:] == key.sign(bytes(range(1, 65))).signature


def test_the_tables_are_what_the_script_prints():
    printed = subprocess.check_output([sys.executable, MODULE / "make_tables.py"], text=True)
    assert (MODULE / "tables.c").read_text() == printed


@pytest.mark.parametrize("core", CORES)
def test_no_instruction_or_address_depends_on_the_key_or_the_message(core):
    assert traces.differences_across(Assembled(core).cpu, 4) == 0


def test_the_trace_shows_a_secret_address():
    cpu = Assembled("m4").cpu
    start = cpu.symbols["torpor_fast_select"] & ~1
    # add r1, r1, r2, lsl #5; ldr r1, [r1]; bx lr: no branch, but it reads only the wanted entry.
    leak = bytes.fromhex("01eb4211 0968 7047")
    cpu.patch(start, leak)
    one, other = (traces.trace(cpu, *case) for case in traces.secrets(2))
    assert traces.differences(one[one < 2**32], other[other < 2**32]) == 0
    assert traces.differences(one, other) > 0


def test_cortex_m3_runs_no_long_multiplication_or_division():
    assert traces.variable_time_instructions(Assembled("m3").cpu) == 0
    assert traces.variable_time_instructions(Assembled("m4").cpu) > 0


@pytest.mark.parametrize("core", CORES)
def test_no_secret_stays_on_the_stack(core):
    cpu, left = Assembled(core).cpu, set()
    for seed, message in traces.secrets(3):
        with cpu.scratch():
            key, public, signature = cpu.buffer(64), cpu.buffer(32), cpu.buffer(64)
            cpu.call("torpor_ed25519_fast_expand", key, seed)
            stacks = [cpu.stack()]
            cpu.call("torpor_ed25519_fast_public", public, key)
            stacks.append(cpu.stack())
            cpu.call(SIGN, signature, key, public, message, len(message))
            left.add((*stacks, cpu.stack()))
    assert len(left) == 1
