# A freezer's node. It takes ALGORITHM and BROKER as sleepy_sensor does, and DOOR_PIN, which defaults
# to the first button. The first LED stands in for the heater of the command `defrost MINUTES`.
# PRIVATE=1 encrypts all topics but `device`, which are then published only once it has an owner.
# On native the freezer is simulated, and the signal SIGUSR2 moves its door.

APPLICATION = torpor_cold_chain

include ../Makefile.apps_common

ALGORITHM ?= ed25519
USEMODULE += $(ALGORITHM:%=torpor_sign_%)

USEMODULE += $(ZEP) luid saul_default
USEMODULE += torpor_flash torpor_power_standby torpor_sensor
USEMODULE += $(addprefix torpor_sensor_,backlog change commands saul sleepy time)
USEMODULE += $(if $(TORPOR_SUPPLY),torpor_power_supply)
USEMODULE += $(if $(TORPOR_WATCHDOG_NEEDS_FEEDING),,torpor_power_watchdog)
USEMODULE += $(if $(filter 1,$(PRIVATE)),torpor_sensor_private)

ifeq (,$(NATIVE))
  FEATURES_REQUIRED += periph_gpio_irq
  USEMODULE += stdio_null torpor_sensor_provision
  LOG_LEVEL = LOG_NONE
endif

ifneq (,$(BROKER))
  CFLAGS += -DCONFIG_TORPOR_SENSOR_BROKER=\"$(BROKER)\"
endif

# One datagram each way at a time
CFLAGS += -DCONFIG_GNRC_PKTBUF_SIZE=$(if $(NATIVE),4096,2048)

include $(RIOTBASE)/Makefile.include
include $(RIOTMAKE)/default-radio-settings.inc.mk
