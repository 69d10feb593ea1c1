_TORPOR_KNOWN := 1
TORPOR_IEEE802154 ?= 1

# RIOT cannot write this CPU's flash, so the store has the EEPROM.
TORPOR_EEPROM_LEN ?= 0x2000
TORPOR_FLASH_PAGE ?= 256
TORPOR_FLASH_UNIT ?= 4

# RIOT's Monocypher, and so Ed25519, needs 32 bits.
ALGORITHM ?= es256

# Power-save, in which the radio's symbol counter runs on from the 32 kHz crystal
TORPOR_BOOT_BLOCKS ?= 1,2,3

# What a border router's 32 KiB of RAM hold
TORPOR_NODES ?= 8
