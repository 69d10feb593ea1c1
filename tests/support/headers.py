"""The modules' public headers, and what includes what."""

import re

from support.paths import ROOT

FOLDERS = sorted(ROOT.glob("modules/*/include"))
# {name in an #include: file}
HEADERS = {
    str(path.relative_to(folder)): path
    for folder in FOLDERS
    for path in sorted(folder.rglob("*.h"))
}


def includes(path):
    """The names that a file includes in quotes."""
    return re.findall(r'^# *include "(.*)"', path.read_text(), re.MULTILINE)


def is_portable(name):
    """Whether a header needs none of RIOT's, apart from one that follows `#ifdef RIOT_OS`."""
    if name not in HEADERS:
        return False
    needed = re.findall(r'(?<!RIOT_OS)\n# *include "(.*)"', HEADERS[name].read_text())
    return all(map(is_portable, needed))


def including(names):
    return "".join(f'#include "{name}"\n' for name in names)
