"""Every CONFIG_TORPOR_* option is in Kconfig, and has the same default there as in C."""

import re

import kconfiglib
import pytest

from support.paths import ROOT

OPTION = re.compile(r"\bCONFIG_(TORPOR_\w*[A-Z0-9])\b")
DEFAULT = re.compile(r'#\s*ifndef CONFIG_(TORPOR_\w+)\n#\s*define CONFIG_\1 +\(?(-?\w+|".*")\)?\n')
SUFFIXES = (".c", ".h", ".S", ".mk", ".md")


def sources(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*")):
            is_source = path.suffix in SUFFIXES or path.name.startswith("Makefile")
            if is_source and "bin" not in path.relative_to(ROOT).parts:
                yield path, path.read_text()


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    top = tmp_path_factory.mktemp("kconfig") / "Kconfig"
    top.write_text("".join(f'source "{path}"\n' for path in ROOT.glob("modules/*/Kconfig")))
    menu = kconfiglib.Kconfig(str(top), warn_to_stderr=False)
    assert not menu.warnings
    return {symbol.name: symbol for symbol in menu.unique_defined_syms}


def test_each_option_that_is_used_or_documented_can_be_set(options):
    used = {
        (name, str(path.relative_to(ROOT)))
        for path, text in sources("modules", "apps", "boards", "pkg", "doc")
        for name in OPTION.findall(text)
    }
    settable = {name for name, symbol in options.items() if any(n.prompt for n in symbol.nodes)}
    assert used and not sorted(each for each in used if each[0] not in settable)


def test_each_number_or_string_in_kconfig_is_used(options):
    used = {name for _, text in sources("modules") for name in OPTION.findall(text)}
    assert {name for name, symbol in options.items() if symbol.type != kconfiglib.BOOL} <= used


def test_the_defaults_agree(options):
    def value(text):
        return int(text.rstrip("UL"), 0) if re.match(r"-?\d", text) else None

    pairs = {
        name: (value(default), value(options[name].defaults[-1][0].name))
        for _, text in sources("modules")
        for name, default in DEFAULT.findall(text)
        if name in options and options[name].type in (kconfiglib.INT, kconfiglib.HEX)
    }
    assert len(pairs) > 50
    assert not {name: pair for name, pair in pairs.items() if None not in pair and len({*pair}) > 1}
