"""`torpor label`"""

import html
import textwrap
from pathlib import Path

import click
import segno
from wcwidth import wcwidth

from torpor.errors import Unusable
from torpor.parameters import FILE, encoding_option
from torpor.signed.kit import Kit
from torpor.site.identity import is_identity, parse_identity
from torpor.site.names import Label
from torpor.site.sheet import read_sheet
from torpor.text import counted, printable, say

PICTURES = (".png", ".svg", ".pdf")
PICTURE_SCALE = 8
GROUP = 4
TYPE_SIZES = ((9, 40), (7.5, 66), (6, 110))  # points, and the columns of text that they fit
SMALLEST_TYPE = 5
DIRECTION_MARKS = "\u200e\u200f\u061c"  # harmless in an element of their own
SHEET_START = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sensor labels</title>
<style>
body { margin: 0; font: 9pt sans-serif; }
figure { display: inline-flex; align-items: center; width: 62mm; min-height: 28mm; margin: 1mm;
  border: 0.1mm dashed #999; break-inside: avoid; vertical-align: top; }
svg { flex: none; width: 26mm; height: 26mm; shape-rendering: crispEdges; }
figcaption { flex: 1; min-width: 0; padding: 1mm 1mm 1mm 0; line-height: 1.15; }
b, span { display: block; overflow-wrap: anywhere; }
code { display: block; width: 20ch; margin-top: 1mm; font: 7pt monospace; }
</style>
"""


def _code(identity: str) -> segno.QRCode:
    # Capitals fit QR's alphanumeric mode, which makes the code a size smaller.
    return segno.make_qr(identity.upper(), error="m")


def _grouped(identity: str) -> str:
    return " ".join(textwrap.wrap(identity, GROUP))


def _figure(identity: str, label: Label) -> str:
    """Nothing is cut off: long text gets smaller type, and past that a taller label."""
    texts = [printable(text, keep=DIRECTION_MARKS) for text in (label.name, label.location)]
    columns = sum(max(0, wcwidth(letter)) for text in texts for letter in text)
    size = next((size for size, most in TYPE_SIZES if columns <= most), SMALLEST_TYPE)
    name, location = map(html.escape, texts)
    return (
        f"<figure>{_code(identity).svg_inline(omitsize=True)}"
        f'<figcaption style="font-size: {size}pt"><b dir="auto">{name}</b>'
        f'<span dir="auto">{location}</span><code>{_grouped(identity)}</code>'
        "</figcaption></figure>\n"
    )


def _gather(sources: tuple[str, ...], encoding: str) -> dict[str, Label]:
    labels: dict[str, Label] = {}
    for source in sources:
        if is_identity(source):
            labels.setdefault(parse_identity(source), Label())
        elif source == "-" or Path(source).exists():
            labels |= read_sheet(Path(source), encoding)
        else:
            raise Unusable(f"{source!a} is neither an identity nor a file")
    return labels


def _save(labels: dict[str, Label], output: Path) -> None:
    suffix = output.suffix.lower()
    if suffix == ".html":
        figures = "".join(_figure(*item) for item in labels.items())
        output.write_text(SHEET_START + figures, encoding="utf-8")
    elif suffix not in PICTURES:
        raise Unusable(f"--output must end in .html, {', '.join(PICTURES)}")
    elif len(labels) > 1:
        raise Unusable(f"a {suffix} file holds one code; write {len(labels)} to an .html sheet")
    else:
        _code(next(iter(labels))).save(str(output), scale=PICTURE_SCALE)
    say(f"wrote {counted(len(labels), 'label')} to {output}")


@click.command()
@click.argument("sources", metavar="IDENTITY|LIST...", nargs=-1, required=True)
@click.option("--kit", "as_kit", is_flag=True, help="One label, for the box that holds them all.")
@click.option("--output", "-o", type=FILE, help="A sheet (.html), or one code (.png, .svg, .pdf).")
@encoding_option
def command(sources: tuple[str, ...], as_kit: bool, output: Path | None, encoding: str) -> None:
    """Print QR labels for devices or a kit.

    A scanner turns each into a line for `torpor enroll`.

    \b
    Example:
      torpor label sensors.csv -o labels.html
    """
    labels = _gather(sources, encoding)
    if as_kit:
        labels = {Kit.of(labels).identity: Label(f"Kit of {len(labels)}")}
    if output:
        _save(labels, output)
    for identity, label in labels.items():
        if not output:
            _code(identity).terminal(compact=True)
        click.echo(printable(f"{identity}  {label.name}  {label.location}").rstrip())
