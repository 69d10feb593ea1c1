# On native, RIOT's software acknowledgements come late and can trip an assertion.
DEVELHELP ?= 0
CFLAGS += -DCONFIG_IEEE802154_DEFAULT_ACK_REQ=0

include ../Makefile.tests_common

# The test drives the shell.
DISABLE_MODULE += test_utils_interactive_sync

USEMODULE += auto_init_gnrc_netif
USEMODULE += gnrc_icmpv6_echo
USEMODULE += gnrc_ipv6_default
USEMODULE += netdev_default
USEMODULE += socket_zep socket_zep_hello
USEMODULE += shell

USEMODULE += torpor_dtls_sensor
USEMODULE += shell_cmd_torpor_dtls_sensor
USEMODULE += torpor_dtls_sensor_terms torpor_fresh_clock shell_cmd_torpor_clock

USEMODULE += gcoap_dtls
USEMODULE += nanocoap_dtls nanocoap_sock
CFLAGS += -DCONFIG_DTLS_PEER_MAX=2 -DCONFIG_GCOAP_DTLS_MINIMUM_AVAILABLE_SESSIONS=0
CFLAGS += -DCONFIG_TORPOR_DTLS_SENSOR_YIELD_SEC=1 -DCONFIG_SOCK_DTLS_RETRIES=5
CFLAGS += -DCONFIG_NANOCOAP_BLOCKSIZE_DEFAULT=COAP_BLOCKSIZE_256
DTLS_MAX_BUF = 300

include $(RIOTBASE)/Makefile.include
include $(RIOTMAKE)/default-radio-settings.inc.mk
