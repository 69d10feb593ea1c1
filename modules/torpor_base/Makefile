SRC := bytes.c utf8.c $(if $(filter ztimer_msec,$(USEMODULE)),riot/uptime.c)

LTOFLAGS += $(TORPOR_LTO)

include $(RIOTBASE)/Makefile.base
