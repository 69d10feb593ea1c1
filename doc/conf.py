"""Sphinx's settings. The site's menu follows the README's table, and the API comes from Doxygen."""

import re
from pathlib import Path
from xml.etree import ElementTree

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

project = html_title = "Torpor"
root_doc = "README"
extensions = ["myst_parser", "breathe"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
highlight_language = "text"
breathe_projects = {project: "../build/doc/xml"}
breathe_default_project = project
breathe_domain_by_extension = {"h": "c"}


def _menu(entries: list[str], *options: str) -> str:
    return "\n".join(["", "```{toctree}", *options, "", *entries, "```", ""])


def _pages(text: str) -> list[str]:
    return re.findall(r"\]\(([\w/-]+)\.md\)", text)


def _write_api(app: Sphinx) -> None:
    folder = Path(app.srcdir, "api")
    folder.mkdir(exist_ok=True)
    names = []
    for file in sorted(Path(app.srcdir).parent.glob("xml/group__*.xml")):
        group = ElementTree.parse(file)
        name, title = group.findtext(".//compoundname"), group.findtext("compounddef/title")
        body = f".. doxygengroup:: {name}\n   :content-only:\n   :members:\n"
        about = f".. doxygengroup:: {name}\n   :desc-only:\n"
        heading = f"{name}: {title}"
        (folder / f"{name}.rst").write_text(f"{heading}\n{'=' * len(heading)}\n\n{about}\n{body}")
        names.append(str(name))
    (folder / "index.md").write_text("# API reference\n" + _menu(sorted(names), ":maxdepth: 1"))


def _add_menus(_: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        for caption, links in re.findall(
            r"^\| (.*?) \| (\[.*) \|$", source[0].split("## Manual")[1], re.MULTILINE
        ):
            source[0] += _menu(_pages(links), ":hidden:", f":caption: {caption}")
        source[0] += _menu(["api/index"], ":hidden:", ":caption: Look up")
    elif page == "doc/spec/index":
        source[0] += _menu(_pages(source[0]), ":hidden:")


def setup(app: Sphinx) -> None:
    for plain in ("csv", "hex"):
        app.add_lexer(plain, TextLexer)
    app.connect("builder-inited", _write_api)
    app.connect("source-read", _add_menus)
