# Prints verified readings. The shell's `watch [ADDRESS] [ID ...]` starts it, with up to 8 trusted
# identities. Its settings:
#
#   BROKER     an address to start with by itself
#   TOPICS     topics that it can follow (32)
#   REFRESH    seconds between looks for new topics (60)
#   ALGORITHM  ed25519, es256 or both (the default)
#   PRIVATE    1 makes it a reader of private topics (0; 1 on native). The shell's `reader` prints its
#              key for `torpor share`. A board without a random generator needs `reader seed HEX` once.

APPLICATION = torpor_pubsub_client

include ../Makefile.apps_common

ALGORITHM ?= ed25519 es256
USEMODULE += $(ALGORITHM:%=torpor_sign_%)

USEMODULE += $(ZEP)
USEMODULE += auto_init_gnrc_netif
USEMODULE += gnrc_ipv6_default
USEMODULE += netdev_default
USEMODULE += shell
USEMODULE += shell_cmd_gnrc_netif
USEMODULE += shell_cmd_torpor_clock
USEMODULE += shell_cmd_torpor_store
USEMODULE += sock_util
USEMODULE += torpor_flash
USEMODULE += torpor_fresh_clock
USEMODULE += torpor_subscriber

PRIVATE ?= $(if $(NATIVE),1,0)
ifeq (1,$(PRIVATE))
  USEMODULE += torpor_crypto_seed torpor_subscriber_private
  # The shell makes the key.
  CFLAGS += $(if $(NATIVE),,-DTHREAD_STACKSIZE_MAIN=2304)
endif

TOPICS ?= 32
REFRESH ?= 60
CFLAGS += -DTOPICS=$(TOPICS) -DREFRESH_SECONDS=$(REFRESH)

# With BROKER it starts by itself; without, use the shell's `watch`.
ifneq (,$(BROKER))
  CFLAGS += -DBROKER=\"[$(BROKER)]\"
endif

CFLAGS += $(if $(NATIVE),,-DCONFIG_GNRC_PKTBUF_SIZE=3072)

include $(RIOTBASE)/Makefile.include
include $(RIOTMAKE)/default-radio-settings.inc.mk
