SRC := $(wildcard *.c mcu/*.c riot/*.c)

include $(RIOTBASE)/Makefile.base
