"""Runs each test against Linux's back ends and, on native, against RIOT's."""

import pytest

from core.sign.backend import ED25519, P256, Backend, Pair
from support import riot
from support.paths import built

ON_RIOT = [
    pytest.mark.riot,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not riot.RIOTBASE, reason="RIOTBASE is not set"),
]
RIOT_SETTINGS = {"riot": {}, "riot-fast": {"USEMODULE": "torpor_sign_ed25519_fast"}}


@pytest.fixture(
    scope="session",
    params=["linux", *(pytest.param(name, marks=ON_RIOT) for name in RIOT_SETTINGS)],
)
def backend(request):
    if request.param == "linux":
        program = built("tests/core/sign/sign_driver.c")
    else:
        program = riot.App(
            "tests/riot/sign_driver", "native64", **RIOT_SETTINGS[request.param]
        ).build()
    with Backend(program) as started:
        yield started


@pytest.fixture(params=[ED25519, P256], ids=["ed25519", "es256"])
def pair(request):
    return Pair(request.param)
