SRC := failover.c riot/node.c

include $(RIOTBASE)/Makefile.base
