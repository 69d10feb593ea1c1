"""Dependencies point downward: between the modules, and among the files of the large cores."""

import graphlib
import itertools
import re
import subprocess

import pytest

from support.headers import HEADERS, includes
from support.paths import ROOT


def read_layers():
    """{name: the other names that it may include}, from the table in the manual."""
    manual = (ROOT / "doc/how-it-works.md").read_text()
    table = re.search(r"## The modules.*?```\n(.*?)```", manual, re.DOTALL)[1]
    allowed = {}
    for row in reversed(table.splitlines()):
        below = set(allowed)
        for chain in re.split(r" {2,}", row)[1:]:
            steps = [step.split(", ") for step in chain.split(" -> ")]
            for place, step in enumerate(steps):
                for name in step:
                    allowed.setdefault(name, set()).update(below, *steps[place + 1 :])
    return allowed


ALLOWED = read_layers()


def family(path):
    module = path.relative_to(ROOT / "modules").parts[0]
    names = [name for name in ALLOWED if f"{module}_".startswith(f"torpor_{name}_")]
    assert names, f"{module} has no place in the layers of doc/how-it-works.md"
    return max(names, key=len)


def points_down(source, name):
    if name.startswith("torpor/") and name not in HEADERS:
        return False  # one of the Linux programs' headers
    target = HEADERS.get(name, (source.parent / name).resolve())
    return not target.exists() or family(target) in {family(source), *ALLOWED[family(source)]}


def test_no_include_points_up():
    sources = sorted(ROOT.glob("modules/**/*.[chS]"))
    upward = [
        f"{source.relative_to(ROOT)} includes {name}"
        for source in sources
        for name in includes(source)
        if not points_down(source, name)
    ]
    assert sources and not upward, "\n".join(upward)


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("store", "torpor/power.h"),
        ("crypto", "torpor/crypto/seed.h"),
        ("crypto", "torpor/store.h"),
        ("ipsec", "torpor/ike.h"),
        ("ipsec", "../torpor_ike/message.h"),
        ("broker", "torpor/rd.h"),
        ("sensor", "torpor/update.h"),
        ("base", "torpor/linux/system.h"),
    ],
)
def test_an_upward_include_is_noticed(module, name):
    assert not points_down(ROOT / f"modules/torpor_{module}/file.c", name)


def symbols(source, which):
    compiled = ROOT / "build/san/obj" / source.relative_to(ROOT).with_suffix(".o")
    listing = subprocess.check_output(["nm", "-gj", which, compiled], text=True)
    return set(listing.split())


@pytest.mark.parametrize("module", ["broker", "dtls_gateway"])
def test_the_files_of_a_core_call_each_other_in_no_circle(module):
    sources = sorted(ROOT.glob(f"modules/torpor_{module}/*.c"))
    defined = {source.name: symbols(source, "--defined-only") for source in sources}
    used = {source.name: symbols(source, "--undefined-only") for source in sources}
    calls = [pair for pair in itertools.permutations(used, 2) if used[pair[0]] & defined[pair[1]]]
    assert calls

    order = graphlib.TopologicalSorter()
    for caller, callee in calls:
        order.add(caller, callee)
    order.prepare()  # raises an error that names the files of a circle
