# RIOT cannot write this CPU's flash, so the store has the 8 KiB of EEPROM.
TORPOR_EEPROM_LEN ?= 0x2000

# RIOT's Monocypher, and so Ed25519, needs 32 bits.
ALGORITHM ?= es256

TORPOR_SENSORS ?= at30tse75x

# Power-save, in which the radio's symbol counter runs on from the 32 kHz crystal
TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
TORPOR_BOOT_BLOCKS ?= 1,2,3

# What a border router's 32 KiB of RAM hold
TORPOR_NODES ?= 8
