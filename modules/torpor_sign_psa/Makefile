SRC := $(wildcard riot/*.c)

include $(RIOTBASE)/Makefile.base
