/*
 * SPDX-License-Identifier: MIT
 */

/* libcose's back end for Ed25519. Its own for Monocypher predates the version that RIOT ships. */

#include "cose/crypto.h"
#include "torpor/crypto/backend.h"
#include "torpor/sign.h"

int cose_crypto_verify_ed25519(const cose_key_t *key, const uint8_t *sign, size_t signlen,
                               uint8_t *msg, uint64_t msglen)
{
    bool good =
        signlen == TORPOR_SIGNATURE_SIZE && torpor_ed25519_verify(sign, key->x, msg, msglen);

    return good ? COSE_OK : COSE_ERR_CRYPTO;
}
