# A shell that moves data over sock_tcp, for tests and benchmarks.
# TCP is gnrc, lwip or torpor. LINK_LAYER is tap or zep.

TCP ?= torpor
LINK_LAYER ?= tap

include ../Makefile.tests_common

DISABLE_MODULE += test_utils_interactive_sync
USEMODULE += netdev_default shell sock_tcp sock_util ztimer_msec

ifeq (zep,$(LINK_LAYER))
  USEMODULE += socket_zep socket_zep_hello
  CFLAGS += -DCONFIG_GNRC_IPV6_NIB_NO_RTR_SOL=1 -DCONFIG_IEEE802154_DEFAULT_ACK_REQ=0
endif

ifeq (lwip,$(TCP))
  USEMODULE += lwip_ipv6_autoconfig lwip_netdev shell_cmd_lwip_netif sock_udp
  # Tuned to the engine's segment size and window, with memory to match.
  CFLAGS += -DTCP_MSS=1220 -DTCP_WND=6100 -DTCP_SND_BUF=6100 -DMEM_SIZE=65000
  # RIOT's lwip_sock_sendv() frees the data that it lends to TCP, so a retransmission can send
  # whatever the heap holds there by then. This option makes lwIP copy it.
  CFLAGS += -DLWIP_NETIF_TX_SINGLE_PBUF=1
else
  USEMODULE += auto_init_gnrc_netif gnrc_ipv6_default shell_cmds_default
endif

ifeq (torpor,$(TCP))
  USEMODULE += torpor_tcp
endif

ifneq (,$(TORPOR_TCP_PROFILE))
  USEMODULE += torpor_tcp_profile
endif
ifneq (,$(STORE))
  USEMODULE += torpor_store
endif

# A whole command arrives at once.
CFLAGS += -DSTDIO_RX_BUFSIZE=256

include $(RIOTBASE)/Makefile.include
