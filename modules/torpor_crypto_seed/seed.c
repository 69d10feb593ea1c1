/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "torpor/crypto/seed.h"
#include "torpor/store/keys.h"

#define RECORD_KEY     TORPOR_KEYS_CRYPTO
#define RECORD_VERSION 1

/* One record, so that the secret cannot outlive its counter. */
typedef struct {
    uint8_t version;
    uint8_t secret[TORPOR_SEED_SIZE];
    uint8_t boots[7]; /* little-endian */
} record_t;

_Static_assert(sizeof(record_t) == 40, "the record is stored as it lies in memory");

static int load(torpor_store_t *store, record_t *record)
{
    *record = (record_t){ .version = RECORD_VERSION };
    int len = torpor_store_get(store, RECORD_KEY, record, sizeof(*record));
    if (len == -ENOENT) {
        return -ENODEV;
    }
    if (len < 0 && len != -ENOBUFS) {
        return len;
    }
    return len == sizeof(*record) && record->version == RECORD_VERSION ? 0 : -EILSEQ;
}

static int mix_and_save(torpor_store_t *store, record_t *record, const void *input, size_t len)
{
    torpor_hmac_sha256(record->secret, record->secret, sizeof(record->secret), input, len);
    return torpor_store_put(store, RECORD_KEY, record, sizeof(*record));
}

int torpor_seed_provision(torpor_store_t *store, const uint8_t secret[TORPOR_SEED_SIZE])
{
    if (torpor_equal(secret, secret + 1, TORPOR_SEED_SIZE - 1)) {
        return -EINVAL;
    }
    record_t record;
    int result = load(store, &record);
    if (result == 0 || result == -ENODEV) {
        result = mix_and_save(store, &record, secret, TORPOR_SEED_SIZE);
    }
    torpor_wipe(&record, sizeof(record));
    return result;
}

int torpor_seed_ratchet(torpor_store_t *store)
{
    record_t record;
    int result = load(store, &record);
    if (result == 0) {
        result = mix_and_save(store, &record, NULL, 0);
    }
    torpor_wipe(&record, sizeof(record));
    if (result == -ENODEV) {
        return 0;
    }
    return result < 0 ? result : torpor_store_purge(store);
}

int torpor_seed_start(torpor_store_t *store, torpor_rng_t *rng)
{
    record_t record;
    int result = load(store, &record);
    if (result == 0) {
        for (size_t i = 0; i < sizeof(record.boots) && ++record.boots[i] == 0; i++) {
        }
        result = torpor_store_put(store, RECORD_KEY, &record, sizeof(record));
    }
    if (result == 0) {
        torpor_rng_init(rng, &record, sizeof(record));
    }
    torpor_wipe(&record, sizeof(record));
    return result;
}
