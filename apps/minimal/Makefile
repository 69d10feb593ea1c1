APPLICATION = torpor_minimal
BOARD ?= native64
USEMODULE += $(if $(filter native%,$(BOARD)),socket_zep socket_zep_hello)

include ../../torpor.mk
USEMODULE += torpor_sensor torpor_flash torpor_sensor_provision
USEMODULE += torpor_sensor_sleepy torpor_power torpor_power_standby
# The small build, for a broker one IEEE 802.15.4 hop away. Without these lines you get all of GNRC.
USEMODULE += torpor_onehop stdio_null
CFLAGS += -DCONFIG_GNRC_PKTBUF_SIZE=1536 -DLOG_LEVEL=LOG_NONE
LTO = 1

# A native node has the host's entropy, so it need not wait for a seed.
ifneq (,$(filter native%,$(BOARD)))
  USEMODULE := $(filter-out torpor_sensor_provision,$(USEMODULE))
endif

include $(RIOTBASE)/Makefile.include
