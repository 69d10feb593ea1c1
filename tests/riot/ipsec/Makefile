# A router with every suite, or with SMALL=1 the least leaf. Its application knows only `sock`.

# RIOT's emulated radio fails an assertion when frames arrive back to back.
DEVELHELP ?= 0
DISABLE_MODULE += test_utils_interactive_sync

include ../Makefile.tests_common

USEMODULE += torpor_flash torpor_ipsec
USEMODULE += auto_init_gnrc_netif gnrc_icmpv6_echo netdev_default sock_udp sock_util
USEMODULE += ps shell shell_cmds_default

ifeq (1,$(SMALL))
  USEMODULE += gnrc_ipv6_default gnrc_sixlowpan_default
  DISABLE_MODULE += torpor_ipsec_esn torpor_ipsec_tunnel torpor_sixlowpan_sec_udp
else
  USEMODULE += torpor_ike torpor_crypto_25519 torpor_crypto_p256 torpor_mesh
  USEMODULE += torpor_ipsec_ah torpor_ipsec_cbc torpor_ipsec_ccm
  USEMODULE += torpor_ipsec_sha1 torpor_ipsec_sha256 torpor_ipsec_xcbc

  # With these, GNRC skips AH unverified, reassembles fragments and follows source routes.
  USEMODULE += gnrc_ipv6_ext gnrc_ipv6_ext_frag gnrc_rpl_srh
endif

ifneq (,$(filter native%,$(BOARD)))
  USEMODULE += socket_zep socket_zep_hello
  # A busy host cannot acknowledge an emulated frame in time.
  CFLAGS += -DCONFIG_IEEE802154_DEFAULT_ACK_REQ=0
endif

# A whole command arrives at once.
CFLAGS += -DSTDIO_RX_BUFSIZE=256

include $(RIOTBASE)/Makefile.include
