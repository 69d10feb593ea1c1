# The models with 256 KiB of flash. Their drivers block the modes that they cannot work in, and
# nothing else does.
ifneq (,$(filter saml21%18a saml21%18b samr30%18a,$(_TORPOR_MODEL)))
  _TORPOR_KNOWN := 1
  ifneq (,$(filter samr30%,$(_TORPOR_MODEL)))
    TORPOR_IEEE802154 ?= 1
  endif

  _TORPOR_RESERVE := 0x8000
  TORPOR_FLASH_PAGE ?= 256
  TORPOR_FLASH_UNIT ?= 32

  # What a border router's 32 KiB of RAM hold
  TORPOR_NODES ?= 8
endif
