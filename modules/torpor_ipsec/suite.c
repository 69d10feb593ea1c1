/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "suite.h"

#define ICV_96  12
#define ICV_128 16

#define CCM(icv) { CIPHER_CCM, MAC_NONE, icv, WITH_CCM ? TORPOR_IPSEC_CCM_KEY_SIZE : 0 }
#define CBC(mac, icv, key)                                                                         \
    { CIPHER_CBC, MAC_##mac, icv, WITH_CBC && WITH_##mac ? TORPOR_AES_KEY_SIZE + (key) : 0 }
#define AH(mac, icv, key) { CIPHER_NONE, MAC_##mac, icv, WITH_AH && WITH_##mac ? (key) : 0 }

const suite_t torpor_ipsec_suites[TORPOR_IPSEC_SUITES] = {
    [TORPOR_IPSEC_CCM_8] = CCM(8),
    [TORPOR_IPSEC_CCM_12] = CCM(12),
    [TORPOR_IPSEC_CCM_16] = CCM(16),
    [TORPOR_IPSEC_CBC_SHA1] = CBC(SHA1, ICV_96, TORPOR_SHA1_SIZE),
    [TORPOR_IPSEC_CBC_XCBC] = CBC(XCBC, ICV_96, TORPOR_AES_KEY_SIZE),
    [TORPOR_IPSEC_CBC_SHA256] = CBC(SHA256, ICV_128, TORPOR_SHA256_SIZE),
    [TORPOR_IPSEC_AH_SHA1] = AH(SHA1, ICV_96, TORPOR_SHA1_SIZE),
    [TORPOR_IPSEC_AH_XCBC] = AH(XCBC, ICV_96, TORPOR_AES_KEY_SIZE),
    [TORPOR_IPSEC_AH_SHA256] = AH(SHA256, ICV_128, TORPOR_SHA256_SIZE),
};

size_t torpor_ipsec_key_size(torpor_ipsec_suite_t suite)
{
    return suite < TORPOR_IPSEC_SUITES ? torpor_ipsec_suites[suite].key_size : 0;
}

void torpor_ipsec_mac_init(mac_t *mac, const job_t *job)
{
    uint8_t kind = job->suite->mac;

    mac->job = job;
    if (WITH_SHA1 && kind == MAC_SHA1) {
        torpor_hmac_sha1_init(&mac->state.sha1, job->sa->extra, TORPOR_SHA1_SIZE);
    }
    else if (WITH_XCBC && kind == MAC_XCBC) {
        torpor_xcbc_init(&mac->state.xcbc, job->sa->extra);
    }
    else if (WITH_SHA256) {
        torpor_hmac_sha256_init(&mac->state.sha256, job->sa->extra, TORPOR_SHA256_SIZE);
    }
}

void torpor_ipsec_mac_update(mac_t *mac, const uint8_t *data, size_t len)
{
    uint8_t kind = mac->job->suite->mac;

    if (WITH_SHA1 && kind == MAC_SHA1) {
        torpor_hmac_sha1_update(&mac->state.sha1, data, len);
    }
    else if (WITH_XCBC && kind == MAC_XCBC) {
        torpor_xcbc_update(&mac->state.xcbc, data, len);
    }
    else if (WITH_SHA256) {
        torpor_hmac_sha256_update(&mac->state.sha256, data, len);
    }
}

void torpor_ipsec_mac_final(mac_t *mac, uint8_t *icv)
{
    const job_t *job = mac->job;
    uint8_t kind = job->suite->mac;
    uint8_t whole[TORPOR_SHA256_SIZE];

    if (WITH_ESN && job->esn) {
        torpor_be_put(whole, 4, sequence_high(job));
        torpor_ipsec_mac_update(mac, whole, 4);
    }
    if (WITH_SHA1 && kind == MAC_SHA1) {
        torpor_hmac_sha1_final(&mac->state.sha1, whole);
    }
    else if (WITH_XCBC && kind == MAC_XCBC) {
        torpor_xcbc_final(&mac->state.xcbc, whole);
    }
    else if (WITH_SHA256) {
        torpor_hmac_sha256_final(&mac->state.sha256, whole);
    }
    memcpy(icv, whole, job->suite->icv_size);
    torpor_wipe(whole, sizeof(whole));
}
