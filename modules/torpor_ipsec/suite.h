/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The algorithms, and the headers that carry them. */

#include "options.h"
#include "torpor/ipsec/xcbc.h"

#define ICV_MAX 16

enum {
    CIPHER_NONE,
    CIPHER_CCM,
    CIPHER_CBC
};
enum {
    MAC_NONE,
    MAC_SHA1,
    MAC_XCBC,
    MAC_SHA256
};

typedef struct {
    uint8_t cipher;
    uint8_t mac;
    uint8_t icv_size;
    uint8_t key_size; /* 0 if the suite is not built in */
} suite_t;

extern const suite_t torpor_ipsec_suites[TORPOR_IPSEC_SUITES];

static inline const suite_t *suite_of(const torpor_ipsec_peer_t *peer)
{
    return &torpor_ipsec_suites[peer->settings.suite];
}

static inline bool is_ah(const suite_t *suite)
{
    return WITH_AH && suite->cipher == CIPHER_NONE;
}

/* One packet under one association */
typedef struct {
    torpor_packet_t *packet;
    torpor_place_t place; /* of the security header */
    const suite_t *suite;
    const torpor_ipsec_sa_t *sa;
    uint64_t sequence;
    bool esn;
} job_t;

static inline uint32_t sequence_high(const job_t *job)
{
    return WITH_ESN ? job->sequence >> 32 : 0;
}

typedef struct {
    const job_t *job;
    union {
        torpor_hmac_sha1_t sha1;
        torpor_hmac_sha256_t sha256;
        torpor_xcbc_t xcbc;
    } state;
} mac_t;

void torpor_ipsec_mac_init(mac_t *mac, const job_t *job);
void torpor_ipsec_mac_update(mac_t *mac, const uint8_t *data, size_t len);

/* Adds the high half of an extended sequence number, and writes the truncated MAC. */
void torpor_ipsec_mac_final(mac_t *mac, uint8_t *icv);

/* Bytes that sealing adds to a payload of `len` */
size_t torpor_esp_growth(const suite_t *suite, size_t len);
size_t torpor_ah_growth(const suite_t *suite);

/* The packet has room for that growth. */
torpor_ipsec_outcome_t torpor_esp_seal(const job_t *job, torpor_rng_t *rng);
torpor_ipsec_outcome_t torpor_ah_seal(const job_t *job);

torpor_ipsec_outcome_t torpor_esp_open(const job_t *job);
torpor_ipsec_outcome_t torpor_ah_open(const job_t *job);
