SRC := riot/idle.c

include $(RIOTBASE)/Makefile.base
