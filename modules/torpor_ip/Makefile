SRC := packet.c $(if $(filter torpor_ip_filter,$(USEMODULE)),riot/filter.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
