/*
 * SPDX-License-Identifier: MIT
 */

/* A signing key's word for a credential: that key, and the signature of a COSE_Sign1. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/sign/cose.h"

#define OBJECT_MAX (TORPOR_EDHOC_CREDENTIAL_MAX + TORPOR_SIGNATURE_SIZE + 40)

_Static_assert(TORPOR_EDHOC_VOUCHER_MAX == TORPOR_COSE_KEY_MAX + 2 + TORPOR_SIGNATURE_SIZE &&
                   TORPOR_EDHOC_IDENTITY_SIZE == TORPOR_IDENTITY_SIZE,
               "torpor/edhoc.h repeats these sizes, to do without torpor_sign");

static size_t _begin(torpor_cbor_writer_t *object, torpor_curve_t curve,
                     const credential_t *credential)
{
    size_t payload =
        torpor_cose_begin(object, curve, &(torpor_cose_header_t){ .type = TORPOR_TYPE_VOUCHER });

    torpor_cbor_put_raw(object, credential->bytes, credential->len);
    return payload;
}

bool torpor_edhoc_needs_vouchers(torpor_edhoc_t *edhoc)
{
    torpor_edhoc_peer_t peer;

    for (int place = 0; (place = torpor_edhoc_next_peer(edhoc, place, &peer)) >= 0; place++) {
        if (peer.trusted.len == TORPOR_EDHOC_IDENTITY_SIZE) {
            return true;
        }
    }
    return false;
}

bool torpor_edhoc_vouched(torpor_bytes_t voucher, const uint8_t *identity,
                          const credential_t *credential)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(voucher.data, voucher.len);
    torpor_bytes_t encoded_key = torpor_cbor_skip(&reader);
    torpor_bytes_t signature = torpor_cbor_get_bytes(&reader);
    uint8_t buf[OBJECT_MAX];
    torpor_cbor_writer_t object = torpor_cbor_writer(buf, sizeof(buf));
    torpor_public_key_t key;

    if (!torpor_cbor_done(&reader) || signature.len != TORPOR_SIGNATURE_SIZE) {
        return false;
    }
    /* The key is in the form whose hash is the identity, so a stranger's costs no arithmetic. */
    torpor_sha256(buf, encoded_key.data, encoded_key.len);
    reader = torpor_cbor_reader(encoded_key.data, encoded_key.len);
    return memcmp(buf, identity, TORPOR_IDENTITY_SIZE) == 0 &&
           torpor_public_key_get(&reader, &key) == 0 &&
           torpor_cose_attach(&object, _begin(&object, key.curve, credential), &key,
                              signature.data) > 0;
}

int torpor_edhoc_vouch(torpor_edhoc_t *edhoc, const torpor_key_t *signer)
{
    credential_t credential;
    uint8_t encoded[TORPOR_EDHOC_VOUCHER_MAX];
    uint8_t buf[OBJECT_MAX];
    torpor_cbor_writer_t voucher = torpor_cbor_writer(encoded, sizeof(encoded));
    torpor_cbor_writer_t object = torpor_cbor_writer(buf, sizeof(buf));

    torpor_public_key_put(&voucher, &signer->public_key);
    int len = torpor_store_get(store_of(edhoc), RECORD_VOUCHER, buf, sizeof(buf));
    if (len > (int)voucher.len && memcmp(buf, encoded, voucher.len) == 0) {
        return 0;
    }
    if ((len = torpor_edhoc_credential(edhoc, &credential)) < 0) {
        return len;
    }
    size_t payload = _begin(&object, signer->public_key.curve, &credential);
    if ((len = torpor_cose_sign(&object, payload, signer)) < 0) {
        return len;
    }
    torpor_cbor_put_bytes(&voucher, buf + len - TORPOR_SIGNATURE_SIZE, TORPOR_SIGNATURE_SIZE);
    return torpor_store_put(store_of(edhoc), RECORD_VOUCHER, encoded, voucher.len);
}
