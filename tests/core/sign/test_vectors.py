"""The vectors of NIST, the RFCs and Ed25519's authors, on every back end."""

import pytest

from core.fast import builds
from core.sign import chips, emulated
from core.sign.backend import ON_RIOT, start
from core.sign.vectors import SETS
from support import cortex

CIPHERS = ["aes", "ccm"]
CURVES = ["ed25519", "x25519", "es256", "rfc6979", "p256_ecdh"]


def check(backend, name, step=1):
    """Slow back ends take every `step`th case."""
    make, count = SETS[name]
    cases = list(make())
    assert len(cases) == count
    requests, due = zip(*cases[::step], strict=True)
    assert backend.answers(requests) == list(due)


@pytest.mark.parametrize("name", SETS)
def test_libraries(backend, name):
    check(backend, name)


@pytest.mark.parametrize("name", CIPHERS)
def test_the_firmwares_aes_under_the_sanitizers(name):
    with start("mcu_aes") as backend:
        check(backend, name)


@pytest.mark.parametrize("name", CIPHERS)
@pytest.mark.parametrize("core", ["m0", "m4"])
def test_the_firmwares_aes_on_cortex_m(core, name):
    check(chips.Thumb(cortex.Cortex(cortex.link(core, chips.CIPHER))), name, 3)


@pytest.mark.parametrize(
    ("name", "step"), [("sha256", 5), ("hmac_sha256", 1), ("hkdf", 1), ("aes", 1), ("ccm", 5)]
)
def test_avr(tmp_path, name, step):
    check(chips.Avr(tmp_path), name, step)


@pytest.mark.parametrize("core", cortex.CORES)
def test_the_fast_signer_on_cortex_m(core):
    cases = list(SETS["ed25519"][0]())
    keys, signed = cases[0::3][::32], cases[1::3][::32]
    seeds, messages = zip(*(request[2:] for request, _ in signed), strict=True)
    due = [(key[1], signature[1]) for (_, key), (_, signature) in zip(keys, signed, strict=True)]
    assert builds.sign(builds.Assembled(core), seeds, messages) == due


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize(
    "board", [pytest.param(board, marks=ON_RIOT) for board in (cortex.M0, cortex.M4)]
)
def test_riots_curves_on_cortex_m(board, name):
    check(chips.Thumb(emulated.firmware(board)), name, 50 if name == "ed25519" else 1)
