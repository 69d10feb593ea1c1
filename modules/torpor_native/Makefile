SRC := riot/idle.c

ifneq (,$(filter socket_zep_hello,$(USEMODULE)))
  SRC += riot/lossless.c
endif

include $(RIOTBASE)/Makefile.base
