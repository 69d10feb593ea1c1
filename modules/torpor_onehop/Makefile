SRC := $(wildcard *.c riot/*.c)

include $(RIOTBASE)/Makefile.base
