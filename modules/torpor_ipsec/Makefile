SRC := $(wildcard *.c) riot/gnrc.c
SRC += $(if $(filter shell_cmd_torpor_ipsec,$(USEMODULE)),riot/shell.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
