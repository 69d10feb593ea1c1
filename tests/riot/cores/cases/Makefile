# The cores go in without their adapters, so that no network stack starts beside the tests.

vpath %.c $(TORPORBASE)

core = $(patsubst $(TORPORBASE)/%,%,$(wildcard $(1:%=$(TORPORBASE)/modules/torpor_%/*.c)))

CORES := broker coap crypto_seed dtls_access dtls_handover fresh reading sensor sensor_tcp session
CORES += store subscriber

TESTS := fresh/test_clock fresh/test_counter sign/test_keys store/emulated_flash
TESTS += subscriber/test_links tcp/test_coap_frames

ifeq (1,$(ENLARGED))
  CORES += dtls_gateway dtls_sensor ike ip ipsec rd sixlowpan_sec
  TESTS += crypto/test_seed dtls/test_access fresh/test_receiver
  TESTS += dtls/software_sensor pubsub/site pubsub/test_sensor rd/test_directory
  TESTS += store/test_damage store/test_store store/test_wear_out
  TESTS += subscriber/stage subscriber/test_honest_broker subscriber/test_lying_broker
  SRC += $(wildcard drivers/*.c) linux/database.c dist/linux/ipsec/node.c dist/linux/system/words.c
endif

SRC += $(call core,$(CORES)) $(TESTS:%=tests/core/%.c) tests/support/check.c tests/support/hex.c

INCLUDES += -I$(CURDIR)/linux $(addprefix -I,$(wildcard $(TORPORBASE)/modules/*/include))
INCLUDES += -I$(TORPORBASE)/dist/linux/include

CFLAGS += -D_GNU_SOURCE -D_Exit=case_failed
CFLAGS += $(addprefix -DMODULE_TORPOR_SENSOR_,BACKLOG CHANGE COMMANDS EVENTS JWS KEYS ROTATION SEAL)
CFLAGS += $(addprefix -DMODULE_TORPOR_IPSEC_,AH CBC CCM ESN GATEWAY SHA1 SHA256 TUNNEL XCBC)
CFLAGS += -DMODULE_TORPOR_IPSEC_EXCHANGE -DMODULE_TORPOR_SIXLOWPAN_SEC_AH -DMODULE_TORPOR_SIXLOWPAN_SEC_UDP
CFLAGS += -DMODULE_TORPOR_READING_TYPED -DMODULE_TORPOR_DTLS_SENSOR_TERMS
CFLAGS += -DCONFIG_TORPOR_BROKER_BLOCK_SIZE=1024

# The tests cast from a first member to its struct.
CFLAGS += -Wno-cast-align

include $(RIOTBASE)/Makefile.base
