import re

import pytest

from support import figures_page
from support.paths import ROOT
from torpor.cost.signing import SMALL_LINES

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_shows_the_example_that_the_riot_tests_run():
    assert (ROOT / "apps/minimal/main.c").read_text() in PAGES[0].read_text()
    lines = re.search("torpor.mk\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    assert f"torpor.mk\n{lines}\n" in (ROOT / "apps/minimal/Makefile").read_text()
    assert SMALL_LINES in lines


def test_the_readme_leads_to_every_page():
    names = [str(page.relative_to(ROOT)) for page in PAGES[1:]]
    assert [name for name in names if name not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_figures_page_is_what_make_figures_writes():
    assert figures_page.PAGE.read_text() == figures_page.page()
    assert figures_page.README.read_text() == figures_page.readme()


def test_results_that_lack_a_figure_do_not_replace_the_recorded_ones(tmp_path):
    (tmp_path / "broker.json").write_text("{}")
    before = figures_page.page()
    assert "undefined" in figures_page.record("broker", tmp_path)
    assert figures_page.page() == before


def test_every_module_has_a_page():
    listed = set(re.findall(r"`(torpor_\w+)`", (ROOT / "doc/modules.md").read_text()))
    assert listed == {folder.name for folder in (ROOT / "modules").glob("torpor_*")}
