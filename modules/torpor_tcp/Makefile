SRC := $(wildcard *.c riot/*.c)

ifeq (,$(filter torpor_store,$(USEMODULE)))
  SRC := $(filter-out cookies.c,$(SRC))
endif
ifeq (,$(filter shell_cmds_default,$(USEMODULE)))
  SRC := $(filter-out riot/shell.c,$(SRC))
endif

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
