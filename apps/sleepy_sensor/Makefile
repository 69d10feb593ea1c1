# Publishes the board's first SAUL thermometer, or else its first button. Its settings:
#
#   ALGORITHM  ed25519 (the default), ed25519_fast or es256; AVR has only es256
#   BROKER     the broker's address; by default, the router that answers
#   BROKER2    the address of that broker's standby
#   INTERVAL   seconds between readings (60)
#   NETWORK    onehop, gnrc, lwip or, on native, host; by default the smallest that will do
#   VERBOSE    1 prints the identity and each result (0; 1 on native)
#   HEALTH     1 also publishes the supply and the cause of the last reset (0)
#   PRIVATE    1 encrypts all topics, which are then published only once it has an owner (0)
#   SLEEPY     0 leaves the radio on (1)
#   STANDBY    deep sleep (1; 0 with VERBOSE, SLEEPY=0 or modules other than the sensor's own)
#   WATCHDOG   the watchdog (1 where it rests during sleep)
#   PROVISION  0 lets a chip with a random generator make its key unasked (1; 0 on native)
#
# On native the thermometer is simulated, and the environment variables TORPOR_BROKER,
# TORPOR_INTERVAL and TORPOR_CONFIRM_EVERY override the build.

APPLICATION = torpor_sleepy_sensor

# Modules from the environment, other than the sensor's own parts, may need all of GNRC.
EXTRAS := $(filter-out torpor_power% $(addprefix torpor_sensor_,\
                         backlog change commands events failover jws private rotation seal time),$(USEMODULE))

OTHER_STACK := $(filter lwip host,$(NETWORK))
WIRED := $(OTHER_STACK)$(filter netdev_tap,$(USEMODULE))

include ../Makefile.apps_common

ALGORITHM ?= ed25519
USEMODULE += $(ALGORITHM:%=torpor_sign_%)

USEMODULE += $(if $(WIRED),,$(ZEP))
USEMODULE += torpor_flash
USEMODULE += torpor_power
USEMODULE += torpor_sensor
USEMODULE += torpor_sensor_saul
USEMODULE += $(if $(BROKER2),torpor_sensor_failover)

USEMODULE += $(if $(filter 1,$(PRIVATE)),torpor_sensor_private)

# The other devices of a board would stay powered. Commands may drive any of them.
TORPOR_SENSORS := $(if $(filter torpor_sensor_commands,$(USEMODULE)),,$(TORPOR_SENSORS))
USEMODULE += $(if $(TORPOR_SENSORS),auto_init_saul saul_init_devs $(TORPOR_SENSORS),saul_default)

SLEEPY ?= $(if $(OTHER_STACK),0,1)
ifeq (1,$(SLEEPY))
  USEMODULE += torpor_sensor_sleepy
endif

# The smallest stack that does the job. Only a board with an overlay is known to have IEEE 802.15.4.
FAR_BROKER := $(filter-out fe80:% FE80:%,$(BROKER))$(findstring SENSOR_BROKER,$(CFLAGS))
NEEDS_GNRC := $(FAR_BROKER)$(EXTRAS)$(filter-out 1,$(SLEEPY))$(if $(TORPOR_IEEE802154),,unknown)
NEEDS_GNRC += $(filter torpor_sensor_failover,$(USEMODULE))
NETWORK ?= $(if $(strip $(NEEDS_GNRC)),gnrc,onehop)

ifeq (onehop,$(NETWORK))
  ifneq (,$(filter-out fe80:% FE80:%,$(BROKER)))
    $(error NETWORK=onehop reaches only link-local addresses, and BROKER is `$(BROKER)`)
  endif
  USEMODULE += torpor_onehop
else ifeq (gnrc,$(NETWORK))
  CFLAGS += -DCONFIG_GNRC_SIXLOWPAN_FRAG_RBUF_SIZE=2
  CFLAGS += -DCONFIG_GNRC_IPV6_NIB_OFFL_NUMOF=2
else ifeq (lwip,$(NETWORK))
  ifeq (,$(NATIVE)$(FAR_BROKER)$(BROKER))
    $(error NETWORK=lwip needs the address of a BROKER)
  endif
  USEMODULE += netdev_default
  USEMODULE += lwip_arp lwip_dhcp_auto lwip_ipv4 lwip_ipv6_autoconfig lwip_ipv6_mld
else ifeq (host,$(NETWORK))
  BROKER ?= ::1
  USEMODULE += torpor_native_sock
else
  $(error NETWORK is `$(NETWORK)`: use `onehop`, `gnrc`, `lwip` or, on native, `host`)
endif

# RIOT calls LTO experimental, so it is on only where the tests run the result.
ifeq (samr21-xpro,$(BOARD)$(if $(filter gnrc,$(NETWORK)),$(EXTRAS)))
  LTO ?= 1
endif

INTERVAL ?= 60
HEALTH ?= 0
CFLAGS += -DINTERVAL=$(INTERVAL) -DHEALTH=$(HEALTH)

ifneq (,$(BROKER))
  CFLAGS += -DCONFIG_TORPOR_SENSOR_BROKER=\"$(BROKER)\"
endif

ifneq (,$(BROKER2))
  CFLAGS += -DCONFIG_TORPOR_SENSOR_SECOND_BROKER=\"$(BROKER2)\"
endif

# Printing keeps the UART's clock running, and takes flash.
VERBOSE ?= $(if $(NATIVE),1,0)
ifeq (0,$(VERBOSE))
  USEMODULE += $(if $(filter 1,$(TORPOR_KEEPS_CONSOLE)),,stdio_null)
  LOG_LEVEL = LOG_NONE
endif

# A blank store waits for `torpor provision`.
PROVISION ?= $(if $(NATIVE),0,1)
USEMODULE += $(if $(filter 1,$(PROVISION)),torpor_sensor_provision)

NO_WAKE_SOURCE := $(if $(TORPOR_WAKE_SOURCE)$(NATIVE),,1)
STANDBY ?= $(if $(NO_WAKE_SOURCE)$(EXTRAS)$(filter-out 1,$(SLEEPY))$(filter-out 0,$(VERBOSE)),0,1)
WATCHDOG ?= $(if $(TORPOR_WAKE_SOURCE),$(if $(TORPOR_WATCHDOG_NEEDS_FEEDING),0,1),0)
USEMODULE += $(if $(filter 1,$(STANDBY)),torpor_power_standby)
USEMODULE += $(if $(filter 1,$(WATCHDOG)),torpor_power_watchdog)
USEMODULE += $(if $(TORPOR_SUPPLY),torpor_power_supply)

# One datagram each way at a time. The largest is a registration or, with a backlog, a batch.
CFLAGS += -DCONFIG_GNRC_PKTBUF_SIZE=$(if $(NATIVE),4096,1536)

include $(RIOTBASE)/Makefile.include
include $(RIOTMAKE)/default-radio-settings.inc.mk
