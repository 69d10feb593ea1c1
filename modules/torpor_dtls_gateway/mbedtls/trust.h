/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the files on Mbed TLS share. They build on versions 2.28 and 3.6. */

#define MBEDTLS_ALLOW_PRIVATE_ACCESS

#include <mbedtls/ssl.h>
#include <mbedtls/ssl_cookie.h>
#include <mbedtls/version.h>
#include <mbedtls/x509_crl.h>
#include <mbedtls/x509_crt.h>

#include "torpor/dtls_gateway/tls.h"

#if !defined(MBEDTLS_HAVE_TIME_DATE) || !defined(MBEDTLS_X509_CRL_PARSE_C)
#  error "this configuration of Mbed TLS would not check dates or revocation lists"
#endif

/* SHA-256 or better, curves of 255 bits or more, RSA of 2,048 bits or more. */
#define CERTIFICATE_PROFILE (&mbedtls_x509_crt_profile_next)

/* Marks a certificate whose issuer has a list that Mbed TLS cannot read. */
#define UNREADABLE_LIST MBEDTLS_X509_BADCERT_OTHER

typedef struct {
    torpor_bytes_t issuer;   /* DER, in the grant */
    mbedtls_x509_crl parsed; /* its version is 0 if Mbed TLS cannot read it */
} revocation_list_t;

struct torpor_dtls_trust {
    mbedtls_x509_crt authorities;
    revocation_list_t *lists;
    size_t list_count;
    mbedtls_ssl_cookie_ctx cookies;
    torpor_rng_t *rng;
    const char *caveat;
};

/* The state of one chain's verification. */
typedef struct {
    torpor_dtls_trust_t *trust;
    mbedtls_x509_crt *issuer;
} chain_walk_t;

/* Returns why no list can be used at all. */
const char *torpor_dtls_revocations_load(torpor_dtls_trust_t *trust, torpor_dtls_list_t lists);

void torpor_dtls_revocations_free(torpor_dtls_trust_t *trust);

/* Mbed TLS's callback for each certificate of a chain, from the authority down. */
int torpor_dtls_revocations_check(void *context, mbedtls_x509_crt *certificate, int depth,
                                  uint32_t *flags);

/* A generator in the form that Mbed TLS calls. */
int torpor_dtls_mbedtls_random(void *rng, unsigned char *out, size_t len);

/* The main cause among the flags of a failed verification. */
const char *torpor_dtls_mbedtls_objection(uint32_t flags);

torpor_dtls_chain_t *torpor_dtls_chain_copy(const mbedtls_x509_crt *first);
