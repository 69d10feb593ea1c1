import re

from support.paths import ROOT


def test_every_test_that_the_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "doc/spec/tcp.md").read_text()))
    files = [*ROOT.glob("tests/*/tcp/test_*.py"), ROOT / "tests/riot/test_tcp.py"]
    defined = {name for file in files for name in re.findall(r"def (test_\w+)", file.read_text())}
    assert named and named <= defined
