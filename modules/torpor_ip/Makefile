LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
