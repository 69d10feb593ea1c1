"""The boards of doc/boards.md, and what links for them."""

import re

from support.riot import App

# The first of each family stands for the others where building all would take too long.
FAMILIES = {
    "SAM R21": "samr21-xpro hamilton",
    "SAM R30": "samr30-xpro",
    "CC2538": "firefly cc2538dk generic-cc2538-cc2592-dk omote openmote-b openmote-cc2538 "
    "remote-pa remote-reva remote-revb",
    "nRF52": "nrf52840dk adafruit-feather-nrf52840-express arduino-nano-33-ble microbit-v2 "
    "nrf52840-mdk nrf52840-mdk-dongle nrf52840dongle particle-xenon reel",
    "KW41Z": "frdm-kw41z openlabs-kw41z-mini phynode-kw41z usb-kw41z",
    "STM32F1": "iotlab-m3 iotlab-a8-m3",
    "STM32F4": "nucleo-f401re nucleo-f429zi",
    "STM32L4, WB, WL": "nucleo-l476rg p-nucleo-wb55 nucleo-wl55jc",
    "GD32VF103": "sipeed-longan-nano seeedstudio-gd32",
    "ATmega RFR2": "atmega256rfr2-xpro avr-rss2",
    "external flash": "mulle",
}
FAMILIES = {family: names.split() for family, names in FAMILIES.items()}
BOARDS = [board for names in FAMILIES.values() for board in names]
ONE_OF_EACH = [names[0] for names in FAMILIES.values()]

OVERFLOW = re.compile(r"region `(\w+)' overflowed by (\d+) bytes")
MISSING = re.compile(r"unsatisfied feature requirements: (\w+)")


def built_for(folder, board, **settings):
    if board in FAMILIES["GD32VF103"]:
        settings["FEATURES_REQUIRED"] = "picolibc"  # Debian has no newlib for RISC-V
    return App(folder, board, **settings)


def app(name, board, **settings):
    return built_for(f"apps/{name}", board, **settings)


def shortage(application):
    """None if it links, or the memory or feature that it lacks. Any other failure is an error."""
    result = application.make("-j2", "all", check=False)
    if result.returncode == 0:
        return None
    if missing := MISSING.search(result.stdout):
        return f"lacks {missing[1]}"
    overflow = OVERFLOW.search(result.stdout)
    assert overflow, result.stdout[-6000:]
    return f"lacks {int(overflow[2]):,} B of {'RAM' if overflow[1] == 'ram' else 'flash'}"
