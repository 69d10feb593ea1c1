/*
 * SPDX-License-Identifier: MIT
 */

/* Public keys as COSE_Key (RFC 9052, section 7; RFC 9053, section 7). */

#include <errno.h>
#include <string.h>

#include "torpor/sign/cose.h"

enum {
    LABEL_Y = -3,
    LABEL_X = -2,
    LABEL_CURVE = -1,
    LABEL_TYPE = 1,
    LABEL_ALGORITHM = 3
};
enum {
    TYPE_OKP = 1,
    TYPE_EC2 = 2
};
enum {
    CURVE_P256 = 1,
    CURVE_ED25519 = 6
};
#define MEMBER(label) (1U << ((label) - LABEL_Y))

typedef struct {
    unsigned seen;
    int64_t type;
    int64_t curve;
    int64_t algorithm;
    torpor_bytes_t x;
    torpor_bytes_t y;
} members_t;

bool torpor_public_key_equal(const torpor_public_key_t *a, const torpor_public_key_t *b)
{
    return a->curve == b->curve &&
           memcmp(a->bytes, b->bytes, torpor_curve_public_size(a->curve)) == 0;
}

void torpor_public_key_put(torpor_cbor_writer_t *writer, const torpor_public_key_t *key)
{
    bool p256 = key->curve == TORPOR_CURVE_P256;
    torpor_cbor_put_head(writer, TORPOR_CBOR_MAP, p256 ? 4 : 3);
    torpor_cbor_put_int(writer, LABEL_TYPE);
    torpor_cbor_put_int(writer, p256 ? TYPE_EC2 : TYPE_OKP);
    torpor_cbor_put_int(writer, LABEL_CURVE);
    torpor_cbor_put_int(writer, p256 ? CURVE_P256 : CURVE_ED25519);
    torpor_cbor_put_int(writer, LABEL_X);
    torpor_cbor_put_bytes(writer, key->bytes, TORPOR_COORDINATE_SIZE);
    if (p256) {
        torpor_cbor_put_int(writer, LABEL_Y);
        torpor_cbor_put_bytes(writer, key->bytes + TORPOR_COORDINATE_SIZE, TORPOR_COORDINATE_SIZE);
    }
}

void torpor_identity(uint8_t identity[TORPOR_IDENTITY_SIZE], const torpor_public_key_t *key)
{
    uint8_t buf[TORPOR_COSE_KEY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(buf, sizeof(buf));
    torpor_public_key_put(&writer, key);
    torpor_sha256(buf, buf, writer.len);
    memcpy(identity, buf, TORPOR_IDENTITY_SIZE);
}

static void get_member(torpor_cbor_reader_t *reader, members_t *members)
{
    int64_t label = 0;
    if (torpor_cbor_peek(reader) == TORPOR_CBOR_TEXT) {
        torpor_cbor_skip(reader);
    }
    else {
        label = torpor_cbor_get_int(reader);
    }

    if (label == LABEL_TYPE) {
        members->type = torpor_cbor_get_int(reader);
    }
    else if (label == LABEL_CURVE) {
        members->curve = torpor_cbor_get_int(reader);
    }
    else if (label == LABEL_ALGORITHM) {
        members->algorithm = torpor_cbor_get_int(reader);
    }
    else if (label == LABEL_X) {
        members->x = torpor_cbor_get_bytes(reader);
    }
    else if (label == LABEL_Y) {
        members->y = torpor_cbor_get_bytes(reader);
    }
    else {
        torpor_cbor_skip(reader);
        return;
    }
    if (members->seen & MEMBER(label)) {
        reader->failed = true;
    }
    members->seen |= MEMBER(label);
}

static bool allows(const members_t *members, int algorithm, int fully_specified)
{
    return !(members->seen & MEMBER(LABEL_ALGORITHM)) || members->algorithm == algorithm ||
           members->algorithm == fully_specified;
}

static int assemble(torpor_public_key_t *key, const members_t *members)
{
    const unsigned required = MEMBER(LABEL_TYPE) | MEMBER(LABEL_CURVE) | MEMBER(LABEL_X);
    if ((members->seen & required) != required) {
        return -EINVAL;
    }
    if (members->type == TYPE_OKP && members->curve == CURVE_ED25519) {
        if ((members->seen & MEMBER(LABEL_Y)) ||
            !allows(members, TORPOR_ALG_EDDSA, TORPOR_ALG_ED25519)) {
            return -EINVAL;
        }
        key->curve = TORPOR_CURVE_25519;
    }
    else if (members->type == TYPE_EC2 && members->curve == CURVE_P256) {
        if (members->y.len != TORPOR_COORDINATE_SIZE ||
            !allows(members, TORPOR_ALG_ES256, TORPOR_ALG_ESP256)) {
            return -EINVAL;
        }
        key->curve = TORPOR_CURVE_P256;
        memcpy(key->bytes + TORPOR_COORDINATE_SIZE, members->y.data, TORPOR_COORDINATE_SIZE);
    }
    else {
        return -ENOTSUP;
    }
    if (members->x.len != TORPOR_COORDINATE_SIZE) {
        return -EINVAL;
    }
    memcpy(key->bytes, members->x.data, TORPOR_COORDINATE_SIZE);
    return torpor_public_key_check(key);
}

int torpor_public_key_get(torpor_cbor_reader_t *reader, torpor_public_key_t *key)
{
    members_t members = { 0 };
    for (size_t left = torpor_cbor_get_head(reader, TORPOR_CBOR_MAP); left > 0; left--) {
        get_member(reader, &members);
    }
    memset(key, 0, sizeof(*key));
    int result = reader->failed ? -EINVAL : assemble(key, &members);
    if (result < 0) {
        memset(key, 0, sizeof(*key));
        reader->failed = true;
    }
    return result;
}
