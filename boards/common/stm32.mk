# In a model's name, the letter after the pin count is the size of the flash.
_torpor_flash_is = $(strip $(foreach size,$1,$(filter stm32%$(size),$(_TORPOR_MODEL))))
_TORPOR_ONE_BANK := $(filter $(addprefix stm32,l41% l42% l43% l44% l45% l46% wb% wl%),$(_TORPOR_MODEL))
_TORPOR_TWO_BANKS := $(filter stm32l47% stm32l48% stm32l49% stm32l4a%,$(_TORPOR_MODEL))

ifneq (,$(and $(filter stm32f103%,$(_TORPOR_MODEL)),$(call _torpor_flash_is,e)))
  # RIOT's driver does not route the RTC's alarm through EXTI, so it could not end Stop mode.
  _TORPOR_RESERVE := 0x10000
  TORPOR_FLASH_PAGE ?= 2048
  TORPOR_FLASH_UNIT ?= 4
  ifneq (,$(filter iotlab%,$(BOARD)))
    TORPOR_IEEE802154 ?= 1
  endif

# On the larger L4 models, RIOT finds the second bank only if the flash has 1 MiB in pages of 2 KiB.
else ifneq (,$(_TORPOR_ONE_BANK)$(and $(_TORPOR_TWO_BANKS),$(call _torpor_flash_is,g)))
  _TORPOR_RESERVE := 0x10000
  TORPOR_FLASH_PAGE ?= $(if $(filter stm32wb%,$(_TORPOR_MODEL)),4096,2048)
  TORPOR_FLASH_UNIT ?= 8
  TORPOR_BOOT_BLOCKS ?= STM32_PM_STOP
  # The WL's own radio is LoRa, which carries no IPv6 in RIOT.
  ifneq (,$(filter stm32wl%,$(_TORPOR_MODEL)))
    TORPOR_RADIO ?= at86rf233
  endif

# A store needs two of the F4's sectors of 128 KiB. RIOT numbers them rightly in the first MiB,
# but not on models that can split 1 MiB into two banks.
else ifneq (,$(and $(filter stm32f4%,$(_TORPOR_MODEL)),$(call _torpor_flash_is,e g h i)))
  TORPOR_FLASH_PAGE ?= 131072
  TORPOR_FLASH_UNIT ?= 4
  ifneq (,$(call _torpor_flash_is,e))
    _TORPOR_RESERVE := 0x40000
    TORPOR_NO_BACKLOG ?= 1
  else ifneq (,$(call _torpor_flash_is,h i))
    _TORPOR_SPARE := $(if $(call _torpor_flash_is,h),0x80000,0x100000)
    _TORPOR_RESERVE := $(if $(call _torpor_flash_is,h),0x100000,0x180000)
  else ifeq (,$(filter stm32f42% stm32f43% stm32f469% stm32f479%,$(_TORPOR_MODEL)))
    _TORPOR_RESERVE := 0x80000
  endif
endif

ifdef _TORPOR_RESERVE
  _TORPOR_KNOWN := 1
  TORPOR_WATCHDOG_NEEDS_FEEDING := 1
endif
