APPLICATION = torpor_test_events

include ../../../apps/Makefile.apps_common

DEVELHELP = 1

USEMODULE += $(ZEP) shell torpor_flash torpor_onehop torpor_power_standby torpor_power_watchdog
USEMODULE += torpor_sensor $(addprefix torpor_sensor_,backlog commands queue sleepy)

CFLAGS += -DCONFIG_TORPOR_POWER_PATIENCE=8

include $(RIOTBASE)/Makefile.include
