"""Writes doc/figures.md. `python -m support.figures_page SUITE...` first records fresh results.

doc/figures/<suite>.json holds a suite's results. doc/figures/<suite>.md.j2 is its section of the
page: a Jinja template that sees each result by its name, and all of them as `results`. The
README's table comes from headline.md.j2, which sees each suite by its name.
"""

import json
import re
import sys

import jinja2

from support.paths import ROOT

FRESH = ROOT / "build/bench"
RECORDED = ROOT / "doc/figures"
PAGE = ROOT / "doc/figures.md"
README = ROOT / "README.md"

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RECORDED),
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: f"{value:,}" if isinstance(value, int | float) else value,
    trim_blocks=True,
)
TEMPLATES.filters["fixed"] = lambda value, digits=0: f"{value + 0:,.{digits}f}"


def section(suite, folder=RECORDED):
    results = json.loads((folder / f"{suite}.json").read_text())
    return TEMPLATES.get_template(f"{suite}.md.j2").render(results, results=results).strip()


def page():
    suites = sorted(path.stem for path in RECORDED.glob("*.json"))
    sections = [section(suite) for suite in suites]
    return TEMPLATES.get_template("page.md.j2").render(sections=sections).strip() + "\n"


def readme():
    suites = {path.stem: json.loads(path.read_text()) for path in RECORDED.glob("*.json")}
    table = TEMPLATES.get_template("headline.md.j2").render(suites)
    return re.sub(r"\| Headline figure.*(\n\|.*)*", lambda _: table, README.read_text())


def record(suite, folder=FRESH):
    """Returns why the fresh results cannot replace the recorded ones, if they cannot."""
    try:
        section(suite, folder)
    except jinja2.UndefinedError as lack:
        return f"{suite}: not recorded, since {lack}. Was it run as root, with RIOTBASE?"
    (RECORDED / f"{suite}.json").write_text((folder / f"{suite}.json").read_text())
    return None


def main(suites):
    measured = [suite for suite in suites if (FRESH / f"{suite}.json").exists()]
    problems = [record(suite) for suite in measured if (RECORDED / f"{suite}.md.j2").exists()]
    PAGE.write_text(page())
    README.write_text(readme())
    sys.exit("\n".join(filter(None, problems)) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
