#!/bin/sh
# Programs an ATmega's fuse EESAVE, so that a chip erase keeps the EEPROM. The arguments are avrdude
# and its flags.
set -eu

EESAVE=8 # in the high fuse; 0 means programmed

fuse=$("$@" -qq -U hfuse:r:-:h | tr -d '\r')
case $fuse in
0x[0-9a-fA-F][0-9a-fA-F]) ;;
*)
    echo "Not flashed: cannot read the fuse EESAVE, without which flashing erases the store." \
        "TORPOR_MAY_ERASE=1 flashes anyway." >&2
    exit 1
    ;;
esac
if [ $((fuse & EESAVE)) -ne 0 ]; then
    echo "Programming the fuse EESAVE, so that flashing keeps the store"
    "$@" -qq -U "hfuse:w:$(printf 0x%02x $((fuse & ~EESAVE))):m"
fi
