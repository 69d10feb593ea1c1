# Include this before $(RIOTBASE)/Makefile.include, then pick modules with USEMODULE.

TORPORBASE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))

ifeq (,$(RIOTBASE))
  $(error RIOTBASE is not set: point it at your checkout of RIOT 2026.07)
endif

EXTERNAL_MODULE_DIRS += $(TORPORBASE)/modules
EXTERNAL_BOARD_DIRS += $(TORPORBASE)/boards

# An interrupt on native64 overwrites the 128 bytes below the stack pointer. A function that keeps
# its variables there, as the curve arithmetic does, then computes a wrong result.
ifneq (,$(and $(filter native native64,$(BOARD)),$(filter x86_64,$(shell uname -m))))
  CFLAGS += -mno-red-zone
endif

ifneq (,$(filter native%,$(BOARD)))
  DEFAULT_MODULE += torpor_native
endif
