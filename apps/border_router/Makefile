# The root of the mesh, with a broker. Its settings:
#
#   UPLINK       ethos (the default), slip, cdc-ecm, wifi or ethernet, as in RIOT's example; or none
#   PREFIX_CONF  uhcp, dhcpv6, auto_subnets, or static with IPV6_PREFIX, IPV6_ADDR and
#                IPV6_DEFAULT_ROUTER; the default follows the uplink
#   BROKER       board (the default), or host to leave it to torpor-broker behind the uplink
#   NODES        radio nodes that the tables hold (32; 8 on boards with 32 KiB of RAM)
#   ALGORITHM    ed25519, es256 or both (the default)
#   PRIVATE      1 lets the broker take private topics, for about 1 KiB of RAM (0; 1 on native)
#
# If the firmware does not fit, lower NODES, choose one ALGORITHM, or set BROKER=host.

APPLICATION = torpor_border_router

include ../Makefile.apps_common

UPLINK ?= ethos
ifeq (,$(filter ethos slip cdc-ecm wifi ethernet none,$(UPLINK)))
  $(error UPLINK is `$(UPLINK)`: use `ethos`, `slip`, `cdc-ecm`, `wifi`, `ethernet` or `none`)
endif

ifeq (none,$(UPLINK))
  PREFIX_CONF ?= static
else ifneq (,$(filter cdc-ecm wifi ethernet,$(UPLINK))$(REUSE_TAP))
  PREFIX_CONF ?= dhcpv6
else
  PREFIX_CONF ?= uhcp
endif

prefix_modules_dhcpv6 := gnrc_dhcpv6_client_6lbr dhcpv6_client_ia_na
prefix_modules_uhcp := gnrc_uhcpc
prefix_modules_auto_subnets := gnrc_ipv6_auto_subnets_simple
prefix_modules_static := gnrc_ipv6_static_addr
ifeq (,$(prefix_modules_$(PREFIX_CONF)))
  $(error PREFIX_CONF is `$(PREFIX_CONF)`: use `dhcpv6`, `uhcp`, `auto_subnets` or `static`)
endif

TAP ?= tap0
IPV6_PREFIX ?= 2001:db8::/$(if $(filter dhcpv6 auto_subnets,$(PREFIX_CONF)),32,64)
IPV6_ADDR ?= 2001:db8:1::1
NODES ?= $(or $(TORPOR_NODES),32)

USEMODULE += auto_init_gnrc_netif
USEMODULE += gnrc_icmpv6_echo
USEMODULE += gnrc_sixlowpan_border_router_default
USEMODULE += netdev_default
USEMODULE += ps
USEMODULE += shell
USEMODULE += shell_cmds_default
USEMODULE += torpor_mesh

# `host` leaves the broker to a Linux host behind the uplink.
BROKER ?= board
ifeq (board,$(BROKER))
  ALGORITHM ?= ed25519 es256
  USEMODULE += torpor_broker torpor_flash torpor_fresh_clock $(ALGORITHM:%=torpor_sign_%)
  PRIVATE ?= $(if $(NATIVE),1,0)
  USEMODULE += $(if $(filter 1,$(PRIVATE)),torpor_broker_private)
  CFLAGS += -DCONFIG_TORPOR_BROKER_SENSORS=$(NODES) -DCONFIG_TORPOR_BROKER_OBSERVERS=$(NODES)
else ifneq (host,$(BROKER))
  $(error BROKER is `$(BROKER)`: use `board` or `host`)
endif

ifeq (none,$(UPLINK))
  ifneq (static,$(PREFIX_CONF))
    $(error UPLINK=none needs PREFIX_CONF=static)
  endif
  USEMODULE += $(ZEP)
  CFLAGS += -DSTANDALONE_PREFIX=\"$(IPV6_PREFIX)\"
else
  USEMODULE += $(prefix_modules_$(PREFIX_CONF))
  include Makefile.uplink
endif

include $(RIOTBASE)/Makefile.include
include $(RIOTMAKE)/default-radio-settings.inc.mk

ifneq (,$(filter gnrc_ipv6_static_addr,$(USEMODULE)))
  CFLAGS += -DCONFIG_GNRC_IPV6_STATIC_ADDR=\"$(IPV6_ADDR)\"
  CFLAGS += -DCONFIG_GNRC_IPV6_STATIC_PREFIX=\"$(IPV6_PREFIX)\"
  CFLAGS += -DCONFIG_GNRC_IPV6_STATIC_DEFAULT_ROUTER=\"$(IPV6_DEFAULT_ROUTER)\"
else ifeq (dhcpv6 1,$(PREFIX_CONF) $(STATIC_ROUTES))
  CFLAGS += -DCONFIG_GNRC_DHCPV6_CLIENT_6LBR_STATIC_ROUTE=1
  CFLAGS += -DCONFIG_GNRC_NETIF_IPV6_ADDRS_NUMOF=4
endif

# `make term` needs RIOT's programs for the host's end of the uplink.
.PHONY: host-tools
host-tools:
	$(Q)env -u CC -u CFLAGS $(MAKE) -C $(RIOTTOOLS)
