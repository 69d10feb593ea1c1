# Compiles gcoap and nanocoap_sock, and nothing else, against the socket calls in sock.c.

_TORPOR_DIVERT := -include $(dir $(lastword $(MAKEFILE_LIST)))divert.h

%/gcoap/gcoap.o: CFLAGS += $(_TORPOR_DIVERT) -DTORPOR_DIVERTED=torpor_oscore_diverts_gcoap
%/nanocoap/sock.o: CFLAGS += $(_TORPOR_DIVERT) -DTORPOR_DIVERTED=torpor_oscore_diverts_nanocoap_sock
