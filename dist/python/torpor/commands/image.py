"""`torpor image`"""

from pathlib import Path

import click

from torpor.errors import Unusable
from torpor.parameters import EXISTING_FILE, second_address_option
from torpor.signed.kit import Kit
from torpor.site import controller as controllers
from torpor.site import files, store_image
from torpor.site.identity import parse_identity
from torpor.site.reader_key import read_owner
from torpor.text import counted, say

COUNT_MAX = 100_000


@click.command()
@click.argument("path", metavar="LAYOUT", type=EXISTING_FILE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the images, which hold private keys.",
)
@click.option("--count", type=click.IntRange(1, COUNT_MAX), default=1, help="How many devices.")
@click.option("--broker", metavar="IDENTITY", help="The only broker that they will talk to.")
@second_address_option
@click.option("--controller", type=EXISTING_FILE, help="The key whose commands they will obey.")
@click.option(
    "--owner",
    metavar="KEY",
    help="Who may decrypt their private topics: the output of `torpor reader`, or a file with it.",
)
@click.option("--kit", "as_kit", is_flag=True, help="Make them the members of one kit.")
def command(
    path: Path,
    output: Path,
    count: int,
    broker: str | None,
    second_address: bytes | None,
    controller: Path | None,
    owner: str | None,
    as_kit: bool,
) -> None:
    """Build store images for a factory line, and print their identities.

    LAYOUT is what `make -s info-store` prints for the firmware. Write each image to one device,
    once, and then delete it.

    \b
    Example:
      torpor image layout.json -o images --count 500 > sensors.txt
    """
    text = files.read_text(path)
    with files.naming(path):
        layout = store_image.Layout.parse(text)
    shared = {}
    if broker:
        if not int(pin := parse_identity(broker), 16):
            raise Unusable("a broker's identity is not all zero")
        shared[store_image.REGISTRATION] = store_image.pin_record(pin)
    if second_address:
        shared[store_image.SECOND_ADDRESS] = second_address
    if controller:
        shared[store_image.CONTROLLER] = controllers.read_cose_key(controller)
    party = None if owner is None else read_owner(owner)

    sensors = dict(store_image.new_sensor(layout.algorithm) for _ in range(count))
    kit = Kit.of(sensors) if as_kit else None
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    for identity, records in sensors.items():
        if kit and kit.paths[identity]:
            records[store_image.KIT] = kit.paths[identity]
        if party:
            records[store_image.OWNER] = store_image.owner_record(identity, party, layout.algorithm)
        image = store_image.build(layout, records | shared)
        with controllers.open_private(output / f"{identity}.bin") as file:
            file.write(image)
        click.echo(identity)
    if kit:
        say(f"they are the members of kit {kit.identity}")
    say(f"wrote {counted(count, 'image')} for {layout.memory} address {layout.address:#x}")
