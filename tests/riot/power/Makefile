# The watchdog, and a store on EEPROM that an ADC line guards.

include ../Makefile.tests_common

FEATURES_REQUIRED += arch_native
DISABLE_MODULE += test_utils_interactive_sync

USEMODULE += shell
USEMODULE += torpor_fresh
USEMODULE += torpor_power
USEMODULE += torpor_power_supply
USEMODULE += torpor_power_watchdog
USEMODULE += torpor_store_eeprom

CFLAGS += -DCONFIG_TORPOR_POWER_PATIENCE=2 -DEEPROM_SIZE=4096

include $(RIOTBASE)/Makefile.include

# Set late, so that the build does not ask native for an ADC: main.c is one.
CFLAGS += -DCONFIG_TORPOR_POWER_SUPPLY_LINE=3 -DCONFIG_TORPOR_POWER_SUPPLY_REFERENCE=1200
