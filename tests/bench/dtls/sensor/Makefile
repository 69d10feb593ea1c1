# A DTLS echo server with its keys from one of these sources: KEYS=psk, equal_psk, ecc or handover.
# For a board it gives the size, and on native the frames, where KEYS=ecc has a PSK as well.

APPLICATION = bench_dtls_sensor
KEYS ?= handover
include ../../../../torpor.mk

USEMODULE += netdev_default
USEMODULE += auto_init_gnrc_netif
USEMODULE += gnrc_ipv6_default
USEPKG += tinydtls
USEMODULE += sock_dtls
USEMODULE += prng_sha256prng

ifeq (ecc,$(KEYS))
  CFLAGS += -DCONFIG_DTLS_ECC
endif
ifeq (handover,$(KEYS))
  USEMODULE += torpor_dtls_sensor
endif

# A PSK server with what the hand-over brings along: Torpor's AES, the store and the seed
ifeq (equal_psk,$(KEYS))
  USEMODULE += torpor_crypto_seed torpor_flash
  PSEUDOMODULES += tinydtls_aes
  CFLAGS += -DEQUAL_PSK
endif

ifneq (,$(filter native%,$(BOARD)))
  USEMODULE += sock_util socket_zep socket_zep_hello
  CFLAGS += -DCONFIG_DTLS_PSK -DCONFIG_IEEE802154_DEFAULT_ACK_REQ=0
  # RIOT prints a size_t with %d in its ECC code.
  CFLAGS += -Wno-error=format
endif

# STEPS=1 links the same objects with steps.c, which the linker otherwise drops.
ifeq (1,$(STEPS))
  ENTRIES = steps_start steps_connect steps_receive steps_write
  LINKFLAGS += $(ENTRIES:%=-Wl,--undefined=%)
  ifeq (handover,$(KEYS))
    LINKFLAGS += -Wl,--wrap=torpor_rng_system
  endif
endif

include $(RIOTBASE)/Makefile.include
