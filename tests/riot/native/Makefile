include ../Makefile.tests_common

USEMODULE += ztimer_msec

include $(RIOTBASE)/Makefile.include
