/*
 * SPDX-License-Identifier: MIT
 */

/* Authorities and peers' chains. */

#include <stdlib.h>
#include <string.h>

#include "trust.h"

#if defined(MBEDTLS_USE_PSA_CRYPTO) || (MBEDTLS_VERSION_MAJOR >= 3 && defined(MBEDTLS_PSA_CRYPTO_C))
#  include <psa/crypto.h>
#  define WITH_PSA 1
#endif

#define CBOR_HEAD_MAX 5

/* Kept as DER, which takes a fraction of the memory of the parsed form. */
struct torpor_dtls_chain {
    size_t len;
    uint8_t list[];
};

int torpor_dtls_mbedtls_random(void *rng, unsigned char *out, size_t len)
{
    return torpor_rng_read(rng, out, len) < 0 ? MBEDTLS_ERR_SSL_NO_RNG : 0;
}

const char *torpor_dtls_mbedtls_objection(uint32_t flags)
{
    static const struct {
        uint32_t flags;
        const char *cause;
    } causes[] = {
        { MBEDTLS_X509_BADCERT_MISSING, "no certificate" },
        { MBEDTLS_X509_BADCERT_NOT_TRUSTED, "certificate from an unknown authority" },
        { MBEDTLS_X509_BADCERT_REVOKED, "certificate revoked" },
        { MBEDTLS_X509_BADCERT_EXPIRED, "certificate expired" },
        { MBEDTLS_X509_BADCERT_FUTURE, "certificate not yet valid, or the clock is not set" },
        { MBEDTLS_X509_BADCERT_CN_MISMATCH, "certificate for another name" },
        { UNREADABLE_LIST, "its issuer's revocation list is unusable" },
        { MBEDTLS_X509_BADCRL_EXPIRED, "revocation list expired" },
        { MBEDTLS_X509_BADCRL_FUTURE, "revocation list not yet valid" },
        { MBEDTLS_X509_BADCRL_NOT_TRUSTED, "revocation list badly signed" },
        { MBEDTLS_X509_BADCERT_KEY_USAGE | MBEDTLS_X509_BADCERT_EXT_KEY_USAGE,
          "certificate for another purpose" },
        { MBEDTLS_X509_BADCERT_BAD_MD | MBEDTLS_X509_BADCERT_BAD_PK | MBEDTLS_X509_BADCERT_BAD_KEY,
          "certificate with a weak key or hash" },
    };

    for (size_t i = 0; i < sizeof(causes) / sizeof(*causes); i++) {
        if (flags & causes[i].flags) {
            return causes[i].cause;
        }
    }
    return "certificate not acceptable";
}

static const char *_fill(torpor_dtls_trust_t *trust, const torpor_dtls_policy_t *grant)
{
    torpor_bytes_t der;

#ifdef WITH_PSA
    /* It must precede any use of X.509 or TLS, and may be repeated. */
    if (psa_crypto_init() != PSA_SUCCESS) {
        return "PSA Crypto did not start";
    }
#endif
    for (torpor_dtls_list_t list = grant->authorities; torpor_dtls_next_der(&list, &der);) {
        if (mbedtls_x509_crt_parse_der(&trust->authorities, der.data, der.len) != 0) {
            trust->caveat =
                "Mbed TLS cannot read an authority's certificate; its peers are refused";
        }
    }
    if (mbedtls_ssl_cookie_setup(&trust->cookies, torpor_dtls_mbedtls_random, trust->rng) != 0) {
        return "no entropy";
    }
    return torpor_dtls_revocations_load(trust, grant->revocations);
}

torpor_dtls_trust_t *torpor_dtls_trust_new(const torpor_dtls_policy_t *grant, torpor_rng_t *rng,
                                           const char **cause)
{
    torpor_dtls_trust_t *trust = calloc(1, sizeof(*trust));

    if (!trust) {
        *cause = "out of memory";
        return NULL;
    }
    mbedtls_x509_crt_init(&trust->authorities);
    mbedtls_ssl_cookie_init(&trust->cookies);
    trust->rng = rng;

    *cause = _fill(trust, grant);
    if (*cause) {
        torpor_dtls_trust_free(trust);
        return NULL;
    }
    return trust;
}

const char *torpor_dtls_trust_caveat(const torpor_dtls_trust_t *trust)
{
    return trust->caveat;
}

void torpor_dtls_trust_free(torpor_dtls_trust_t *trust)
{
    if (trust) {
        mbedtls_x509_crt_free(&trust->authorities);
        torpor_dtls_revocations_free(trust);
        mbedtls_ssl_cookie_free(&trust->cookies);
        free(trust);
    }
}

torpor_dtls_chain_t *torpor_dtls_chain_copy(const mbedtls_x509_crt *first)
{
    size_t size = 0;

    for (const mbedtls_x509_crt *certificate = first; certificate;
         certificate = certificate->next) {
        size += CBOR_HEAD_MAX + certificate->raw.len;
    }
    torpor_dtls_chain_t *chain = malloc(sizeof(*chain) + size);
    if (!chain) {
        return NULL;
    }

    torpor_cbor_writer_t writer = torpor_cbor_writer(chain->list, size);
    for (const mbedtls_x509_crt *certificate = first; certificate;
         certificate = certificate->next) {
        torpor_cbor_put_bytes(&writer, certificate->raw.p, certificate->raw.len);
    }
    chain->len = writer.len;
    return chain;
}

const char *torpor_dtls_chain_check(torpor_dtls_trust_t *trust, const torpor_dtls_chain_t *chain)
{
    torpor_dtls_list_t list = torpor_cbor_reader(chain->list, chain->len);
    chain_walk_t walk = { .trust = trust };
    mbedtls_x509_crt parsed;
    torpor_bytes_t der;
    uint32_t flags = 0;
    int result = 0;

    mbedtls_x509_crt_init(&parsed);
    while (result == 0 && torpor_dtls_next_der(&list, &der)) {
        result = mbedtls_x509_crt_parse_der(&parsed, der.data, der.len);
    }
    if (result == 0) {
        result = mbedtls_x509_crt_verify_with_profile(&parsed, &trust->authorities, NULL,
                                                      CERTIFICATE_PROFILE, NULL, &flags,
                                                      torpor_dtls_revocations_check, &walk);
    }
    mbedtls_x509_crt_free(&parsed);

    if (result == 0) {
        return NULL;
    }
    return torpor_dtls_mbedtls_objection(result == MBEDTLS_ERR_X509_CERT_VERIFY_FAILED ? flags : 0);
}

void torpor_dtls_chain_free(torpor_dtls_chain_t *chain)
{
    free(chain);
}
