include ../Makefile.tests_common

USEMODULE += shell
USEMODULE += shell_cmd_sys
USEMODULE += shell_cmd_torpor_clock
USEMODULE += shell_cmd_torpor_store
USEMODULE += torpor_fresh_clock
USEMODULE += ztimer_sec

# The system store, and a second one behind it
# The CC2538's last page is its boot configuration.
SLOT_AUX_LEN ?= $(if $(filter cc2538,$(CPU)),0x6800,0x6000)
CFLAGS += -DCONFIG_TORPOR_STORE_SIZE=16384

# The script reboots the node, and waits for its prompt.
DISABLE_MODULE += test_utils_interactive_sync

include $(RIOTBASE)/Makefile.include
