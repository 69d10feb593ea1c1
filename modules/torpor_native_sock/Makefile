SRC := riot/host.c riot/sock_udp.c

include $(RIOTBASE)/Makefile.base

# RIOT's own POSIX headers, if an application selects them, would hide the host's.
$(BINDIR)/$(MODULE)/riot/host.o: INCLUDES = $(NATIVEINCLUDES)
