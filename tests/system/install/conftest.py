import os
import subprocess

import pytest

from support.paths import ROOT


@pytest.fixture(scope="session")
def make():
    unset = ("MAKEFLAGS", "MFLAGS", "BOARD")
    environment = {name: value for name, value in os.environ.items() if name not in unset}

    def run(*arguments, folder=ROOT):
        # Compiling every library to bytecode would take as long as all the rest.
        quick = environment | {"PIP_COMPILE": "false"}
        return subprocess.check_output(["make", "-C", folder, *arguments], env=quick, text=True)

    return run
