# A sensor built from what `torpor advise --write $(CHOICE)` wrote.

APPLICATION = tests_advice
include ../../../torpor.mk

include $(CHOICE)/torpor-choice.mk
ifeq (,$(filter torpor_onehop,$(USEMODULE)))
  USEMODULE += netdev_default auto_init_gnrc_netif gnrc_ipv6_default
endif

# In a user's application these files lie beside main.c.
INCLUDES += -I$(CHOICE)

include $(RIOTBASE)/Makefile.include
