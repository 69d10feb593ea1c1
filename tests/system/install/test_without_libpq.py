"""`make POSTGRESQL=no`"""

import os
import shutil
import subprocess

import pytest

from support.paths import ROOT
from support.pubsub import Broker
from support.wire import WireSensor


@pytest.mark.slow
def test_the_broker_works_without_libpq(spawn, tmp_path):
    """Links the objects that are already built, in a folder of its own."""
    shutil.copytree(ROOT / "build/san/obj", tmp_path / "build/san/obj")
    shutil.copytree(ROOT / "build/setup", tmp_path / "build/setup")
    for name in ("Makefile", "dist", "modules", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    subprocess.run(
        ["make", "-s", "POSTGRESQL=no", "build/san/bin/torpor-broker"],
        cwd=tmp_path,
        env=env,
        check=True,
    )
    plain = tmp_path / "build/san/bin/torpor-broker"
    assert "libpq" not in subprocess.check_output(["ldd", plain], text=True)
    WireSensor(Broker(spawn, tmp_path / "state", executable=plain).client()).register().publish("1")
    refusing = spawn(plain, "--state", "postgresql:///torpor")
    assert refusing.wait() == 2
    assert "this build has no PostgreSQL" in refusing.output
