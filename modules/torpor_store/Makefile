SRC := $(wildcard *.c) riot/flashpage.c riot/region.c riot/system.c
SRC += $(if $(filter mtd,$(USEMODULE)),riot/mtd.c)
SRC += $(if $(filter torpor_store_eeprom,$(USEMODULE)),riot/eeprom.c)
SRC += $(if $(filter torpor_store_ecc,$(USEMODULE)),riot/ecc.c)
SRC += $(if $(filter shell_cmd_torpor_store,$(USEMODULE)),riot/shell.c)
SRC_NOLTO := riot/veto.c

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
