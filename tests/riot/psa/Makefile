APPLICATION = tests_torpor_psa

include ../Makefile.tests_common

DISABLE_MODULE += test_utils_interactive_sync

ALGORITHM ?= ed25519
USEMODULE += $(ALGORITHM:%=torpor_sign_%)
USEMODULE += shell shell_cmd_torpor_sensor
USEMODULE += torpor_flash torpor_native_sock torpor_sensor torpor_sensor_private torpor_sign_psa

# Room for an owner, whose line arrives at once
CFLAGS += -DSTDIO_RX_BUFSIZE=256

# With this, element.c holds the keys.
ifeq (1,$(ELEMENT))
  USEMODULE += psa_secure_element
  CFLAGS += -DCONFIG_TORPOR_SIGN_PSA_LOCATION=PSA_KEY_LOCATION_PRIMARY_SECURE_ELEMENT
endif

include $(RIOTBASE)/Makefile.include
