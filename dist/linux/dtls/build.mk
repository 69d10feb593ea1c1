# The gateway's layer on Mbed TLS is no portable core, so it lies where the build does not look.
# RIOT compiles the same files.
DTLS_MBEDTLS_SOURCES := $(wildcard modules/torpor_dtls_gateway/mbedtls/*.c)

$(foreach folder,$(VARIANTS),\
  $(eval $(folder)/libtorpor.a: $(DTLS_MBEDTLS_SOURCES:%.c=$(folder)/obj/%.o))\
  $(eval -include $(DTLS_MBEDTLS_SOURCES:%.c=$(folder)/obj/%.d)))

lint: $(DTLS_MBEDTLS_SOURCES:%.c=build/tidy/%.ok)
