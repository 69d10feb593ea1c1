SRC := $(wildcard *.c) riot/list.c riot/server.c
SRC += $(if $(filter shell_cmd_torpor_broker,$(USEMODULE)),riot/shell.c)

include $(RIOTBASE)/Makefile.base
