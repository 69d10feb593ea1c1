ifneq (,$(filter cc2538%53,$(_TORPOR_MODEL)))
  _TORPOR_KNOWN := 1
  TORPOR_IEEE802154 ?= 1

  # The last page holds the boot configuration, so the store has the 32 KiB before it.
  _TORPOR_RESERVE := 0x8800
  _TORPOR_SPARE := 0x800
  TORPOR_FLASH_PAGE ?= 2048
  TORPOR_FLASH_UNIT ?= 4

  # PM1. The two lower modes lose half of the RAM, and RIOT puts variables there.
  TORPOR_BOOT_BLOCKS ?= 2,3
  TORPOR_WATCHDOG_NEEDS_FEEDING := 1

  # What a border router's 32 KiB of RAM hold
  TORPOR_NODES ?= 8
endif
