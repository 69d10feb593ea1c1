import re

import pytest

from support import figures_page
from support.paths import ROOT
from torpor.cost.signing import SMALL_LINES

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())


def test_the_readme_shows_the_example_that_the_riot_tests_run():
    assert (ROOT / "apps/minimal/main.c").read_text() in PAGES[0].read_text()
    lines = re.search("torpor.mk\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    assert f"torpor.mk\n{lines}\n" in (ROOT / "apps/minimal/Makefile").read_text()
    assert SMALL_LINES in lines


def test_the_readme_leads_to_every_page():
    indexes = [PAGES[0], ROOT / "doc/spec/index.md"]
    reached = {index.parent / path for index in indexes for path, _ in links(index)}
    assert set(PAGES[1:]) - reached == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_pages_that_the_source_names_exist():
    folders = ["apps", "boards", "dist", "modules", "pkg", "tests"]
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {
        (str(path.relative_to(ROOT)), page.decode(), anchor.decode())
        for path in files
        if not {"bin", "__pycache__"} & set(path.relative_to(ROOT).parts)
        for page, anchor in re.findall(
            rb"doc/(?:torpor(?:-tools)?/)?([\w/-]+\.md)#?([\w-]*)", path.read_bytes()
        )
    }
    known = {str(page.relative_to(ROOT / "doc")): {"", *anchors(page)} for page in PAGES[1:]}
    assert len(named) > 20
    assert sorted(each for each in named if each[2] not in known.get(each[1], ())) == []


def test_the_figures_page_is_what_make_figures_writes():
    assert figures_page.PAGE.read_text() == figures_page.page()
    assert figures_page.README.read_text() == figures_page.readme()


def test_results_that_lack_a_figure_do_not_replace_the_recorded_ones(tmp_path):
    (tmp_path / "broker.json").write_text("{}")
    before = figures_page.page()
    assert "undefined" in figures_page.record("broker", tmp_path)
    assert figures_page.page() == before


def test_every_module_has_a_page():
    listed = set(re.findall(r"`(torpor_\w+)`", (ROOT / "doc/how-it-works.md").read_text()))
    assert listed == {folder.name for folder in (ROOT / "modules").glob("torpor_*")}
