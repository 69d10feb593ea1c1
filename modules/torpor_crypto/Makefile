SRC := $(wildcard *.c mcu/*.c riot/*.c)

# OSCORE uses little of this module, and is optimised together with it. See lto.mk for the exception.
ifneq (,$(filter torpor_oscore,$(USEMODULE)))
  SRC_NOLTO := riot/entropy.c
  SRC := $(filter-out $(SRC_NOLTO),$(SRC))
  LTOFLAGS += $(TORPOR_LTO)
endif

include $(RIOTBASE)/Makefile.base
