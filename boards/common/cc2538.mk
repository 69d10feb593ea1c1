# The last page holds the boot loader's settings, so the store has the 32 KiB before it.
ifndef SLOT_AUX_LEN
  SLOT_AUX_LEN = 0x8800
  TORPOR_FLASH_SPARE = 0x800
endif

# PM1. The two lower modes lose half of the RAM, and RIOT puts variables there.
TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
TORPOR_BOOT_BLOCKS ?= 2,3
TORPOR_WATCHDOG_NEEDS_FEEDING := 1

# What a border router's 32 KiB of RAM hold
TORPOR_NODES ?= 8
