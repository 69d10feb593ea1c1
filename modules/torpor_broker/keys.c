/*
 * SPDX-License-Identifier: MIT
 */

/* The broker's own key sets. What is stored is their secrets, newest first. */

#include <errno.h>
#include <string.h>

#include "state.h"
#include "torpor/crypto.h"

#define SECRETS_SIZE sizeof(((torpor_broker_key_t *)0)->secrets)

static int _complete(torpor_broker_key_t *key, const uint8_t *secrets)
{
    uint8_t points[2][TORPOR_PUBLIC_SIZE_MAX];

    memcpy(key->secrets, secrets, SECRETS_SIZE);
    for (torpor_curve_t curve = TORPOR_CURVE_25519; curve <= TORPOR_CURVE_P256; curve++) {
        int result = torpor_ecdh_public(curve, points[curve], key->secrets[curve]);
        if (result < 0) {
            return result;
        }
    }
    torpor_key_set_write(key->set, points[TORPOR_CURVE_25519], points[TORPOR_CURVE_P256]);
    torpor_key_set_identity(key->identity, key->set);
    return 0;
}

static int _take(torpor_broker_t *broker, const uint8_t *stored, size_t len)
{
    int result = 0;

    if (len == 0 || len % SECRETS_SIZE != 0 || len > TORPOR_BROKER_KEYS_MAX * SECRETS_SIZE) {
        return -EBADMSG;
    }
    torpor_wipe(broker->keys, sizeof(broker->keys));
    broker->key_count = (uint8_t)(len / SECRETS_SIZE);
    for (unsigned i = 0; i < broker->key_count && result == 0; i++) {
        result = _complete(&broker->keys[i], stored + i * SECRETS_SIZE);
    }
    return result;
}

/* Stores `fresh` new key sets, none or one, followed by the newest `kept` ones. */
static int _replace(torpor_broker_t *broker, size_t fresh, size_t kept)
{
    uint8_t stored[TORPOR_BROKER_KEYS_MAX][2][TORPOR_SECRET_SIZE];
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX];
    size_t len = (fresh + kept) * SECRETS_SIZE;
    int result = len > sizeof(stored) ? -EOVERFLOW : 0;

    for (unsigned curve = 0; curve < 2 * fresh && result == 0; curve++) {
        result = torpor_ecdh_generate((torpor_curve_t)curve, stored[0][curve], point,
                                      broker->config->rng);
    }
    for (size_t i = 0; i < kept && result == 0; i++) {
        memcpy(stored[fresh + i], broker->keys[i].secrets, SECRETS_SIZE);
    }
    result = result < 0 ? result : torpor_slot_put(broker, TORPOR_BROKER_OWN_SLOT, 0, stored, len);
    result = result < 0 ? result : torpor_broker_commit(broker);
    result = result < 0 ? result : _take(broker, (const uint8_t *)stored, len);
    torpor_wipe(stored, sizeof(stored));
    return result;
}

int torpor_broker_load_keys(torpor_broker_t *broker)
{
    int result = torpor_slot_get(broker, TORPOR_BROKER_OWN_SLOT, 0);

    if (result == -ENOENT) {
        return _replace(broker, 1, 0);
    }
    result = result < 0 ? result : _take(broker, broker->scratch, (size_t)result);
    torpor_wipe(broker->scratch, sizeof(broker->scratch));
    return result;
}

int torpor_broker_rotate_key(torpor_broker_t *broker)
{
    return _replace(broker, 1, broker->key_count);
}

int torpor_broker_retire_keys(torpor_broker_t *broker)
{
    return _replace(broker, 0, 1);
}

const uint8_t *torpor_broker_identity(const torpor_broker_t *broker)
{
    return broker->keys[0].identity;
}

const torpor_broker_key_t *torpor_broker_find_key(const torpor_broker_t *broker,
                                                  const uint8_t *identity)
{
    for (unsigned i = 0; i < broker->key_count; i++) {
        if (memcmp(broker->keys[i].identity, identity, TORPOR_IDENTITY_SIZE) == 0) {
            return &broker->keys[i];
        }
    }
    return NULL;
}
