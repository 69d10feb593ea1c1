/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/lineage.h"

/* Where x lies in the shortest encoding of a COSE_Key, on either curve */
#define COSE_KEY_X_AT 8

int torpor_provision_broker(torpor_store_t *store, const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    torpor_registration_t registration = { .uncopied = 1 };

    if (memcmp(registration.pin, identity, TORPOR_IDENTITY_SIZE) == 0) {
        return -EINVAL;
    }
    memcpy(registration.pin, identity, TORPOR_IDENTITY_SIZE);
    return torpor_registration_save(store, &registration);
}

/* The broker must hear of the new value: no real interval matches the one left in its place. */
static int _put_and_announce(torpor_store_t *store, uint16_t key, const void *value, size_t len)
{
    torpor_registration_t registration = { 0 };
    int result = torpor_registration_load(store, &registration);

    if (result == 0 && registration.alias[0]) {
        memset(registration.interval, 0xff, sizeof(registration.interval));
        result = torpor_registration_save(store, &registration);
    }
    torpor_wipe(&registration, sizeof(registration));
    return result < 0 ? result : torpor_store_put(store, key, value, len);
}

int torpor_provision_controller(torpor_store_t *store, torpor_bytes_t cose_key)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose_key.data, cose_key.len);
    torpor_public_key_t key;
    int result = torpor_public_key_get(&reader, &key);

    if (result < 0 || !torpor_cbor_done(&reader)) {
        return result < 0 ? result : -EINVAL;
    }
    uint8_t shortest[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(shortest, sizeof(shortest));
    torpor_public_key_put(&writer, &key);
    return _put_and_announce(store, RECORD_CONTROLLER, shortest, writer.len);
}

int torpor_provision_controller_unchecked(torpor_store_t *store, torpor_bytes_t cose_key)
{
    bool p256 = cose_key.len == TORPOR_COSE_KEY_MAX;
    torpor_public_key_t key = { .curve = p256 ? TORPOR_CURVE_P256 : TORPOR_CURVE_25519 };
    uint8_t shortest[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(shortest, sizeof(shortest));

    if (cose_key.len < COSE_KEY_X_AT + TORPOR_COORDINATE_SIZE) {
        return -EINVAL;
    }
    memcpy(key.bytes, cose_key.data + COSE_KEY_X_AT, TORPOR_COORDINATE_SIZE);
    memcpy(key.bytes + TORPOR_COORDINATE_SIZE,
           cose_key.data + cose_key.len - TORPOR_COORDINATE_SIZE, TORPOR_COORDINATE_SIZE);
    torpor_public_key_put(&writer, &key);
    return torpor_bytes_equal(cose_key, shortest, writer.len) ?
               _put_and_announce(store, RECORD_CONTROLLER, shortest, writer.len) :
               -EINVAL;
}

int torpor_provision_kit(torpor_store_t *store, torpor_bytes_t path)
{
    if (path.len == 0 || path.len > TORPOR_KIT_PATH_MAX || path.len % TORPOR_IDENTITY_SIZE != 0) {
        return -EINVAL;
    }
    return _put_and_announce(store, RECORD_KIT, path.data, path.len);
}
