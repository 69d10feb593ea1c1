# What Torpor must know of a board: first what <board>.mk says, then what common/<cpu>.mk says of
# its chip. Both only give defaults. A Makefile can set each variable first:
#
#   SLOT_AUX_LEN                   bytes to reserve at the end of the flash
#   TORPOR_FLASH_SPARE             of those, the last bytes that the store must leave alone
#   TORPOR_BACKLOG_LEN             the backlog's bytes, if fewer than half
#   TORPOR_EEPROM_LEN              bytes of EEPROM to use instead
#   TORPOR_FLASH_PAGE, _UNIT       bytes erased and written at once, for `make info-store`
#   TORPOR_SENSORS, TORPOR_RADIO   the SAUL drivers to start, and the driver of an added radio
#   TORPOR_IEEE802154              1 if the interface is such a radio, as torpor_onehop needs
#   TORPOR_KEEPS_CONSOLE           1 if the console is on USB or the debugger. USB costs current;
#                                  with 0, provision over the UART and start the boot loader by hand
#   TORPOR_WAKE_SOURCE             the module that puts ZTIMER_MSEC on a counter that runs in standby
#   TORPOR_BOOT_BLOCKS             the pm_layered modes that RIOT blocks and a sleep may unblock
#   TORPOR_WATCHDOG_NEEDS_FEEDING  set if the watchdog can neither stop nor pause
#   TORPOR_SUPPLY                  the flags for measuring the supply
#   TORPOR_NODES                   the router's default NODES
#
# On an unknown chip the store goes to the start of the SPI NOR flash, unless vfs_default uses that.

ifndef _TORPOR_BOARDS
_TORPOR_BOARDS := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))

# An application needs this before RIOT has read the board's files.
_TORPOR_CHIP := $(shell MAKEFLAGS= $(MAKE) -s -f $(_TORPOR_BOARDS)/common/probe.mk \
                  'RIOTBASE=$(RIOTBASE)' 'BOARD=$(BOARD)' 'EXTERNAL_BOARD_DIRS=$(EXTERNAL_BOARD_DIRS)')
_torpor_chip = $(patsubst $1=%,%,$(filter $1=%,$(_TORPOR_CHIP)))
_torpor_has = $(filter $(addprefix feature=,$1),$(_TORPOR_CHIP))
_TORPOR_MODEL := $(call _torpor_chip,model)

-include $(_TORPOR_BOARDS)/$(BOARD).mk
-include $(_TORPOR_BOARDS)/common/$(call _torpor_chip,cpu).mk

# Only a counter that runs in standby can end it.
ifneq (,$(and $(_TORPOR_KNOWN),$(call _torpor_has,periph_rtt)))
  TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
endif

ifneq (,$(and $(_TORPOR_KNOWN),$(wildcard $(call _torpor_chip,folder)/include/gpio_params.h)))
  TORPOR_SENSORS ?= saul_gpio
endif

# A board without a network gets a radio, unless the application brings an interface.
_TORPOR_INTERFACES := at86rf2% cc1% cc2420 dose enc% ethos kw2xrf mrf24j40% nrf% slipdev% sx12% \
                      usbus_cdc_ecm w5% xbee
ifneq (,$(and $(_TORPOR_KNOWN),$(call _torpor_has,periph_spi)))
  ifeq (,$(call _torpor_has,netif% periph_eth)$(filter $(_TORPOR_INTERFACES),$(USEMODULE)))
    TORPOR_RADIO ?= at86rf233
  endif
endif

# Whoever describes an unknown chip is taken to have such a radio.
TORPOR_IEEE802154 ?= $(if $(filter at86rf2%,$(TORPOR_RADIO))$(if $(_TORPOR_KNOWN),,$(TORPOR_WAKE_SOURCE)),1)

# Whether the console is on USB or the debugger, which `stdio_null` would take away
TORPOR_KEEPS_CONSOLE ?= $(if $(call _torpor_has,highlevel_stdio)$(if $(call _torpor_has,periph_uart periph_lpuart),,$(_TORPOR_CHIP)),1)

endif
