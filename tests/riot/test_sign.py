"""Signing on RIOT. The tests of tests/core/sign also run against RIOT's back ends."""

import hashlib
import re
import subprocess
from errno import ENODEV

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from core.fast import traces
from core.sign.backend import ED25519, P256, Pair
from support.riot import BOARD, App


@pytest.fixture
def emulated():
    """Imported late, since its packages are installed only with RIOTBASE."""
    from core.sign import emulated

    return emulated


@pytest.mark.board
def test_rfc_vectors_and_the_queue():
    assert "SUCCESS" in App("tests/riot/sign", BOARD).test()


def test_rfc_vectors_and_the_queue_on_the_emulated_microbit(spawn):
    """RIOT's own terminal gives QEMU one second to start, which a busy machine exceeds."""
    elf = App("tests/riot/sign", "microbit", DISABLE_MODULE="test_utils_interactive_sync").build()
    board = ["-machine", "microbit", "-device", f"loader,file={elf}"]
    console = ["-serial", "stdio", "-monitor", "none", "-display", "none"]
    spawn("qemu-system-arm", *board, *console).expect("SUCCESS", timeout=120)


@pytest.mark.parametrize("lto", [False, True], ids=["plain", "lto"])
def test_curve25519_takes_one_path_on_cortex_m0(emulated, lto):
    cpu = emulated.firmware("samr21-xpro", lto)
    pairs = [Pair(ED25519, secret=bytes([fill]) * 32) for fill in (0, 0x55, 0xFF)]
    assert len({emulated.sign(cpu, pair).path for pair in pairs}) == 1
    assert len({emulated.agree(cpu, pair).path for pair in pairs}) == 1


@pytest.mark.parametrize("board", ["samr21-xpro", "iotlab-m3", "nrf52840dk"])
def test_fast_signing_as_riot_builds_it_has_one_trace_and_leaves_no_secret(emulated, board):
    """RIOT's compiler flags are not quite those of tests/core/fast."""
    cpu = emulated.firmware(board, lto=True, **emulated.FAST)
    seen = set()
    for seed, message in traces.secrets(3):
        with cpu.scratch():
            pair, signature = Pair(ED25519, secret=seed), cpu.buffer(64)
            key = emulated.import_key(cpu, pair)
            events = cpu.trace("torpor_sign", key, signature, message, len(message))
            assert signature.read() == pair.sign(message)
            seen.add((events.tobytes(), cpu.stack()))
    assert len(seen) == 1
    assert (traces.long_operations(cpu, events) > 0) == (board == "nrf52840dk")


def test_es256_in_the_assembler_code_for_cortex_m4(emulated):
    cpu, pair = emulated.firmware("nrf52840dk"), Pair(P256)
    for operation in (emulated.sign, emulated.verify, emulated.agree):
        assert operation(cpu, pair).result == 0


def test_avr(emulated):
    output = emulated.run_avr()
    for pair, _, _, signature in emulated.avr_signatures(output):
        assert signature == pair.sign(emulated.MESSAGE)
    assert "verify 0 1" in output

    data = bytearray(160)
    for length in range(len(data) + 1):
        data[:32] = hashlib.sha256(data[:length]).digest()
    assert f"chain {data[:32].hex()}" in output
    sealed = AESCCM(pair.secret[:16], 8).encrypt(bytes(13), emulated.MESSAGE, emulated.MESSAGE)
    assert f"sealed {sealed.hex()}" in output


@pytest.fixture
def boot(tmp_path):
    """Boots one device and gives the error number and the key that it made."""
    elf = App("tests/riot/sign_entropy", "native64").build()

    def run(*flags, provision=False):
        output = subprocess.check_output(
            [elf, *flags], cwd=tmp_path, input="p" if provision else "-", text=True, timeout=120
        )
        error, key = re.search(r"made (\d+) (\w+)", output).groups()
        return int(error), key

    return run


def test_hardware_entropy_gives_a_new_key_at_each_boot(boot):
    errors, keys = zip(*(boot() for _ in range(3)), strict=True)
    assert errors == (0, 0, 0)
    assert len(set(keys)) == 3


def test_without_hardware_a_key_needs_a_provisioned_seed(boot):
    """With --seed, native's hwrng repeats itself, so it must count as absent."""
    assert boot("--seed=1") == (ENODEV, "00" * 64)
    errors, keys = zip(*(boot("--seed=1", provision=n == 0) for n in range(3)), strict=True)
    assert errors == (0, 0, 0)
    assert len(set(keys)) == 3
