# A nanocoap client and server in which each resource decides whether it needs protection.

include ../Makefile.tests_common
DISABLE_MODULE += test_utils_interactive_sync

USEMODULE += auto_init_gnrc_netif gnrc_ipv6_default netdev_default socket_zep
USEMODULE += nanocoap_resources nanocoap_server_auto_init nanocoap_sock nanocoap_sock_observe
USEMODULE += nanocoap_server_observe event_thread shell sock_util
# gcoap, on a port of its own, since it keeps its observers by other rules
USEMODULE += gcoap
CFLAGS += -DCONFIG_GCOAP_PORT=5685
USEMODULE += torpor_edhoc torpor_edhoc_voucher torpor_flash torpor_oscore_optional
# For its identity, and for the signing key that vouches
USEMODULE += torpor_sensor torpor_sensor_offline shell_cmd_torpor_sensor

# The lossless radio of the tests sends no acknowledgements in time.
CFLAGS += -DCONFIG_IEEE802154_DEFAULT_ACK_REQ=0

include $(RIOTBASE)/Makefile.include
