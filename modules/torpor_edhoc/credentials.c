/*
 * SPDX-License-Identifier: MIT
 */

/* Credentials, and this end's key. */

#include <errno.h>
#include <string.h>

#include "internal.h"

/* Labels and values as they are encoded */
enum {
    CLAIM_CNF = 0x08,
    CNF_KEY = 0x01,
    KEY_TYPE = 0x01,
    KEY_ID = 0x02,
    KEY_CURVE = 0x20,
    KEY_X = 0x21,
    KEY_Y = 0x22,
    TYPE_OKP = 1,
    TYPE_EC2 = 2,
    CURVE_P256 = 1,
    CURVE_X25519 = 4,
    MAP = 0xa0,
};

/* A reader at the value of `label` in the `map`; a failed one if there is none */
static torpor_cbor_reader_t _member(torpor_cbor_reader_t map, uint8_t label)
{
    for (size_t left = (size_t)torpor_cbor_get_head(&map, TORPOR_CBOR_MAP); left > 0; left--) {
        if (torpor_bytes_equal(torpor_cbor_skip(&map), &label, 1)) {
            return map;
        }
        torpor_cbor_skip(&map);
    }
    map.failed = true;
    return map;
}

static bool _says(const torpor_cbor_reader_t *map, uint8_t label, uint8_t value)
{
    torpor_cbor_reader_t member = _member(*map, label);

    return torpor_bytes_equal(torpor_cbor_skip(&member), &value, 1);
}

static torpor_bytes_t _bytes(const torpor_cbor_reader_t *map, uint8_t label)
{
    torpor_cbor_reader_t member = _member(*map, label);
    torpor_bytes_t value = torpor_edhoc_get_bytes(&member);

    return member.failed ? (torpor_bytes_t){ NULL, 0 } : value;
}

int torpor_edhoc_index(credential_t *credential)
{
    if (credential->len > sizeof(credential->bytes)) {
        return -ERANGE;
    }
    torpor_cbor_reader_t whole = torpor_cbor_reader(credential->bytes, credential->len);
    torpor_cbor_reader_t key = _member(_member(whole, CLAIM_CNF), CNF_KEY);
    torpor_bytes_t x = _bytes(&key, KEY_X);
    torpor_bytes_t kid = _bytes(&key, KEY_ID);

    torpor_cbor_skip(&whole);
    if (!torpor_cbor_done(&whole) || x.len != X_SIZE || kid.len > TORPOR_EDHOC_KID_MAX) {
        return kid.len > TORPOR_EDHOC_KID_MAX ? -ERANGE : -EINVAL;
    }
    credential->x_at = (uint8_t)(x.data - credential->bytes);
    credential->kid_at = kid.data ? (uint8_t)(kid.data - credential->bytes) : 0;
    credential->kid_len = (uint8_t)kid.len;
    if (TORPOR_HAS_25519 && _says(&key, KEY_TYPE, TYPE_OKP) &&
        _says(&key, KEY_CURVE, CURVE_X25519)) {
        credential->curve = TORPOR_CURVE_25519;
        return 0;
    }
    credential->curve = TORPOR_CURVE_P256;
    return TORPOR_HAS_P256 && _says(&key, KEY_TYPE, TYPE_EC2) &&
                   _says(&key, KEY_CURVE, CURVE_P256) ?
               0 :
               -ENOTSUP;
}

static size_t _head_size(const void *record, const credential_t *credential)
{
    return (size_t)(credential->bytes - (const uint8_t *)record);
}

int torpor_edhoc_read(torpor_edhoc_t *edhoc, uint16_t key, void *record, credential_t *credential)
{
    size_t head = _head_size(record, credential);

    memset(record, 0, head);
    int len = torpor_store_get(store_of(edhoc), key, record, head + sizeof(credential->bytes));
    return len < 0 ? len : (size_t)len == head + credential->len ? 0 : -EIO;
}

int torpor_edhoc_write(torpor_edhoc_t *edhoc, uint16_t key, const void *record,
                       const credential_t *credential)
{
    return torpor_store_put(store_of(edhoc), key, record,
                            _head_size(record, credential) + credential->len);
}

int torpor_edhoc_load(torpor_edhoc_t *edhoc, own_t *own)
{
    int result = torpor_edhoc_read(edhoc, RECORD_KEY, own, &own->credential);

    return result == -ENOENT ? -ENODATA : result;
}

/* The voucher goes first, so that no cut leaves one for another credential. */
static int _save(torpor_edhoc_t *edhoc, const own_t *own, bool changed)
{
    int result = changed ? torpor_store_delete(store_of(edhoc), RECORD_VOUCHER) : 0;

    return result < 0 ? result : torpor_edhoc_write(edhoc, RECORD_KEY, own, &own->credential);
}

static void _put_credential(torpor_cbor_writer_t *writer, torpor_curve_t curve, torpor_bytes_t kid,
                            const uint8_t *point)
{
    bool p256 = curve == TORPOR_CURVE_P256;
    const uint8_t start[] = {
        MAP + 1, CLAIM_CNF, MAP + 1, CNF_KEY, MAP + 4 + p256, KEY_TYPE, p256 ? TYPE_EC2 : TYPE_OKP,
        KEY_ID
    };
    const uint8_t middle[] = { KEY_CURVE, p256 ? CURVE_P256 : CURVE_X25519, KEY_X };

    torpor_cbor_put_raw(writer, start, sizeof(start));
    torpor_cbor_put_bytes(writer, kid.data, kid.len);
    torpor_cbor_put_raw(writer, middle, sizeof(middle));
    torpor_cbor_put_bytes(writer, point, X_SIZE);
    if (p256) {
        torpor_cbor_put_raw(writer, &(uint8_t){ KEY_Y }, 1);
        torpor_cbor_put_bytes(writer, point + X_SIZE, X_SIZE);
    }
}

int torpor_edhoc_make_key(torpor_edhoc_t *edhoc, torpor_curve_t curve, torpor_bytes_t kid,
                          bool by_value)
{
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX] = { 0 };
    own_t own;
    credential_t *credential = &own.credential;

    if (kid.len > TORPOR_EDHOC_KID_MAX) {
        return -ERANGE;
    }
    int result = torpor_edhoc_load(edhoc, &own);
    bool changed =
        result < 0 || (kid.len > 0 && !torpor_bytes_equal(kid_of(credential), kid.data, kid.len));
    if (result == -ENODATA) {
        result = torpor_ecdh_generate(curve, own.secret, point, edhoc->rng);
    }
    else if (result == 0 && changed) {
        curve = credential->curve;
        result = torpor_ecdh_public(curve, point, own.secret);
    }
    if (result == 0 && changed) {
        torpor_cbor_writer_t writer =
            torpor_cbor_writer(credential->bytes, sizeof(credential->bytes));
        /* The bytes 0 to 23 are sent as they are, without a length. */
        uint8_t short_kid = point[1] % 24;
        _put_credential(&writer, curve, kid.len > 0 ? kid : (torpor_bytes_t){ &short_kid, 1 },
                        point);
        credential->len = (uint8_t)writer.len;
        result = torpor_edhoc_index(credential);
    }
    if (result == 0 && (changed || own.by_value != by_value)) {
        own.by_value = by_value;
        result = _save(edhoc, &own, changed);
    }
    torpor_wipe(&own, sizeof(own));
    return result;
}

int torpor_edhoc_import_key(torpor_edhoc_t *edhoc, const uint8_t secret[TORPOR_SECRET_SIZE],
                            torpor_bytes_t credential, bool by_value)
{
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX];
    own_t own = { .by_value = by_value, .credential.len = (uint8_t)credential.len };

    if (credential.len == 0 || credential.len > sizeof(own.credential.bytes)) {
        return credential.len ? -ERANGE : -EINVAL;
    }
    memcpy(own.secret, secret, sizeof(own.secret));
    memcpy(own.credential.bytes, credential.data, credential.len);
    int result = torpor_edhoc_index(&own.credential);
    if (result == 0 && (result = torpor_ecdh_public(own.credential.curve, point, secret)) == 0) {
        bool fits = memcmp(point, own.credential.bytes + own.credential.x_at, X_SIZE) == 0;
        result = fits ? _save(edhoc, &own, true) : -EINVAL;
    }
    torpor_wipe(&own, sizeof(own));
    return result;
}

int torpor_edhoc_credential(torpor_edhoc_t *edhoc, torpor_edhoc_credential_t *credential)
{
    own_t own;
    int result = torpor_edhoc_load(edhoc, &own);

    if (result == 0) {
        *credential = own.credential;
    }
    torpor_wipe(&own, sizeof(own));
    return result;
}
