/* The input is a CBOR sequence: an authority, a revocation list, and the certificates of a chain. */

#include <string.h>

#include "../../modules/torpor_dtls_gateway/mbedtls/trust.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static torpor_dtls_list_t next_as_list(torpor_cbor_reader_t *script)
{
    torpor_bytes_t item = torpor_cbor_skip(script);

    return torpor_cbor_reader(item.data, item.len);
}

static void check_chain(torpor_dtls_trust_t *trust, torpor_dtls_list_t certificates)
{
    mbedtls_x509_crt parsed;
    torpor_bytes_t der;

    mbedtls_x509_crt_init(&parsed);
    while (torpor_dtls_next_der(&certificates, &der)) {
        mbedtls_x509_crt_parse_der(&parsed, der.data, der.len);
    }
    if (parsed.version != 0) {
        torpor_dtls_chain_t *chain = torpor_dtls_chain_copy(&parsed);
        torpor_dtls_chain_check(trust, chain);
        torpor_dtls_chain_free(chain);
    }
    mbedtls_x509_crt_free(&parsed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    torpor_cbor_reader_t script = torpor_cbor_reader(data, size);
    torpor_dtls_policy_t grant = { .authorities = next_as_list(&script) };
    torpor_rng_t rng;
    const char *cause;

    grant.revocations = next_as_list(&script);
    torpor_rng_init(&rng, "fuzz", strlen("fuzz"));
    torpor_dtls_trust_t *trust = torpor_dtls_trust_new(&grant, &rng, &cause);
    if (trust) {
        check_chain(trust, script);
    }
    torpor_dtls_trust_free(trust);
    return 0;
}
