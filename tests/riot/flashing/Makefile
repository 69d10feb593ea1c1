# The least firmware that has a store, so that building it for every board is quick
DEVELHELP ?= 0
DISABLE_MODULE += test_utils_interactive_sync

include ../Makefile.tests_common

USEMODULE += stdio_null
USEMODULE += torpor_flash

include $(RIOTBASE)/Makefile.include
