# A firmware that calls sock_tcp as client and server, to measure what a TCP adds.
# TCP is none, gnrc, lwip or torpor; lwip_none is lwIP without its TCP.

TCP ?= torpor
DEVELHELP = 0

include ../Makefile.tests_common

DISABLE_MODULE += test_utils_interactive_sync
USEMODULE += netdev_default

ifneq (,$(filter lwip%,$(TCP)))
  USEMODULE += lwip_ipv6_autoconfig lwip_netdev lwip_sixlowpan lwip_udp
  # lwIP calls abort(), which needs these after link-time optimisation has dropped them.
  LINKFLAGS += -Wl,--undefined=_getpid_r -Wl,--undefined=_kill_r
else
  USEMODULE += auto_init_gnrc_netif gnrc_ipv6_default
endif

ifeq (,$(filter %none,$(TCP)))
  USEMODULE += sock_tcp
endif
ifeq (torpor,$(TCP))
  USEMODULE += torpor_tcp
endif

include $(RIOTBASE)/Makefile.include
