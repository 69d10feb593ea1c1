# A nanocoap client and server with the store. The benchmark adds modules, and measures the growth.

APPLICATION = bench_oscore
include ../../../../torpor.mk

USEMODULE += auto_init_gnrc_netif gnrc_ipv6_default netdev_default
USEMODULE += nanocoap_resources nanocoap_server_auto_init nanocoap_sock torpor_flash

include $(RIOTBASE)/Makefile.include
