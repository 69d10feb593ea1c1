SRC := riot/cause.c riot/sleep.c
SRC += $(patsubst torpor_power_%,riot/%.c,\
         $(filter $(addprefix torpor_power_,off supply watchdog),$(USEMODULE)))

include $(RIOTBASE)/Makefile.base
