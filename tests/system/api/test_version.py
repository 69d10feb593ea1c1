import re
import subprocess

import pytest

from support.headers import HEADERS
from support.paths import ROOT, TORPOR, program

HEADER = HEADERS["torpor/base.h"].read_text()
VERSION = re.search(r'#define TORPOR_VERSION_STRING +"(.*?)"', HEADER)[1]
PROGRAMS = [TORPOR, *(program(each.name) for each in sorted(ROOT.glob("dist/linux/torpor-*")))]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_every_program_tells_the_version(path):
    assert subprocess.check_output([path, "--version"], text=True) == f"{path.name} {VERSION}\n"


def test_the_number_and_the_debian_package_agree_with_it():
    assert f"TORPOR_VERSION_NUM({VERSION.replace('.', ', ')})" in HEADER
    assert (ROOT / "dist/debian/changelog").read_text().startswith(f"torpor ({VERSION})")
