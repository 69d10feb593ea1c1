APPLICATION = torpor_provision

include ../Makefile.apps_common

USEMODULE += shell
USEMODULE += shell_cmd_torpor_store
USEMODULE += torpor_flash

# With USEMODULE=torpor_edhoc or torpor_oscore it stores their keys.
ifneq (,$(filter torpor_edhoc% torpor_oscore%,$(USEMODULE)))
  # They need a network stack to link, but it gets no interface.
  USEMODULE += gnrc_ipv6
  SENSOR ?= 0
endif

# Whether the application has torpor_sensor. A sensor's store is half as large as any other, and
# neither opens the other's.
SENSOR ?= 1

ifeq (1,$(SENSOR))
  # As the sensor that will run on this store
  ALGORITHM ?= ed25519
  USEMODULE += $(ALGORITHM:%=torpor_sign_%)

  USEMODULE += shell_cmd_torpor_sensor
  USEMODULE += torpor_sensor
  USEMODULE += $(if $(TORPOR_NO_BACKLOG),,torpor_sensor_backlog)
  USEMODULE += torpor_sensor_failover
  USEMODULE += torpor_sensor_offline

  # The owner of a private sensor. A board with little flash can leave it out.
  PRIVATE ?= 1
  USEMODULE += $(if $(filter 1,$(PRIVATE)),torpor_sensor_private)
else ifneq (0,$(SENSOR))
  $(error SENSOR is `$(SENSOR)`: use 1 or 0)
endif

# Room for a whole line that arrives at once
CFLAGS += -DSTDIO_RX_BUFSIZE=512

include $(RIOTBASE)/Makefile.include
