"""`torpor reader`"""

from pathlib import Path

import click

from torpor.parameters import FILE
from torpor.site import reader_key
from torpor.text import say


@click.command()
@click.argument("path", metavar="FILE", type=FILE)
def command(path: Path) -> None:
    """Make a key for private readings, and print its public half.

    An existing FILE is never replaced. Give the output to a sensor to become its owner, or to an
    owner to become a reader. If TORPOR_PASSPHRASE is set, it encrypts the file.

    \b
    Example:
      torpor reader owner.key > owner.pub
    """
    if not path.exists():
        reader_key.create(path)
        say(f"made {path}; keep a copy, since nothing else decrypts what is meant for it")
    click.echo(reader_key.load(path).party.encode().hex())
