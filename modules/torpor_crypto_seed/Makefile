SRC := seed.c riot/fallback.c

include $(RIOTBASE)/Makefile.base
