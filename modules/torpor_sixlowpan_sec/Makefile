SRC := $(wildcard *.c riot/*.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
