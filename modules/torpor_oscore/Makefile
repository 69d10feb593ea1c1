SRC := $(wildcard *.c) riot/sock.c
SRC += $(if $(filter shell_cmd_torpor_oscore,$(USEMODULE)),riot/shell.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
