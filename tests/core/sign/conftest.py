"""Runs each test against Linux's back ends and, on native, against RIOT's."""

import pytest

from core.sign.backend import ED25519, ON_RIOT, P256, RIOT_SETTINGS, Pair, start


@pytest.fixture(
    scope="session",
    params=["linux", *(pytest.param(name, marks=ON_RIOT) for name in RIOT_SETTINGS)],
)
def backend(request):
    with start(request.param) as started:
        yield started


@pytest.fixture(scope="session", params=["linux", "mcu_aes", pytest.param("riot", marks=ON_RIOT)])
def cipher(request):
    with start(request.param) as started:
        yield started


@pytest.fixture(params=[ED25519, P256], ids=["ed25519", "es256"])
def pair(request):
    return Pair(request.param)
