APPLICATION = torpor_provision

include ../Makefile.apps_common

# As the sensor that will run on this store
ALGORITHM ?= ed25519
USEMODULE += $(ALGORITHM:%=torpor_sign_%)

USEMODULE += shell
USEMODULE += shell_cmd_torpor_sensor
USEMODULE += shell_cmd_torpor_store
USEMODULE += torpor_flash
USEMODULE += torpor_sensor
USEMODULE += $(if $(TORPOR_NO_BACKLOG),,torpor_sensor_backlog)
USEMODULE += torpor_sensor_failover
USEMODULE += torpor_sensor_offline

# The owner of a private sensor. A board with little flash can leave it out.
PRIVATE ?= 1
USEMODULE += $(if $(filter 1,$(PRIVATE)),torpor_sensor_private)

# Room for a whole line that arrives at once
CFLAGS += -DSTDIO_RX_BUFSIZE=512

include $(RIOTBASE)/Makefile.include
