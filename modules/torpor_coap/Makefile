SRC := $(wildcard *.c)
SRC += $(if $(filter torpor_coap_udp,$(USEMODULE)),riot/datagram.c riot/client.c)

include $(RIOTBASE)/Makefile.base
