# The test cases and drivers of tests/core, as one firmware. cases/Makefile lists them.

include ../Makefile.tests_common

DISABLE_MODULE += test_utils_interactive_sync
CFLAGS += -DCONFIG_SKIP_BOOT_MSG=1

USEMODULE += fmt ipv6_addr posix_inet stdin
USEMODULE += torpor_sign_ed25519 torpor_sign_es256 torpor_crypto_25519 torpor_crypto_p256

DIRS += cases
USEMODULE += cases

# 1 builds every test, for QEMU's micro:bit with its memories enlarged.
export ENLARGED ?= 0
ifeq (1,$(ENLARGED))
  ROM_LEN = 0x100000
  RAM_LEN = 0x1000000
  CFLAGS += -DTHREAD_STACKSIZE_MAIN=262144 -DSTDIO_RX_BUFSIZE=16384
else
  CFLAGS += -DTHREAD_STACKSIZE_MAIN=6144 -DSTDIO_RX_BUFSIZE=128
endif

INCLUDES += -I$(TORPORBASE)/tests
export TORPORBASE

include $(RIOTBASE)/Makefile.include
