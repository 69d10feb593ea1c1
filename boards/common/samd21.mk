# The models with 256 KiB of flash
ifneq (,$(filter samd21%18a samr21%18a,$(_TORPOR_MODEL)))
  _TORPOR_KNOWN := 1
  ifneq (,$(filter samr21%,$(_TORPOR_MODEL)))
    TORPOR_IEEE802154 ?= 1
  endif

  _TORPOR_RESERVE := 0x8000
  TORPOR_FLASH_PAGE ?= 256
  TORPOR_FLASH_UNIT ?= 32

  TORPOR_BOOT_BLOCKS ?= SAMD21_PM_STANDBY
  TORPOR_SUPPLY ?= internal

  # What a border router's 32 KiB of RAM hold
  TORPOR_NODES ?= 8
endif
