SRC := $(filter-out voucher.c,$(wildcard *.c)) riot/system.c
SRC += $(if $(filter torpor_edhoc_voucher,$(USEMODULE)),voucher.c)
SRC += $(if $(filter shell_cmd_torpor_edhoc,$(USEMODULE)),riot/shell.c)

LTOFLAGS += $(TORPOR_LTO)
# GCC would copy code onto each of the many error paths, even with -Os.
CFLAGS += $(if $(TORPOR_LTO),-fno-thread-jumps -fno-tree-dominator-opts)

include $(RIOTBASE)/Makefile.base
