SRC := $(filter-out voucher.c,$(wildcard *.c)) riot/system.c
SRC += $(if $(filter torpor_edhoc_voucher,$(USEMODULE)),voucher.c)
SRC += $(if $(filter shell_cmd_torpor_edhoc,$(USEMODULE)),riot/shell.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
