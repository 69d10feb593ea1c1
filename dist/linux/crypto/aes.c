/*
 * SPDX-License-Identifier: MIT
 */

/* AES on Mbed TLS. Its software versions of these calls cannot fail. */

#include <string.h>

#include <mbedtls/aes.h>

#include "torpor/crypto/aes.h"

#define AES_KEY_BITS (8 * TORPOR_AES_KEY_SIZE)

/* Mbed TLS 2's AES context points into itself and so cannot be copied. Only the key is kept, and
 * expanded for each block, which is cheap on a host. */
void torpor_aes_init(torpor_aes_t *aes, const uint8_t key[TORPOR_AES_KEY_SIZE])
{
    *aes = (torpor_aes_t){ 0 };
    memcpy(aes->schedule, key, TORPOR_AES_KEY_SIZE);
}

static void crypt_block(const torpor_aes_t *aes, int direction, uint8_t *out, const uint8_t *in)
{
    const uint8_t *key = (const uint8_t *)aes->schedule;
    mbedtls_aes_context context;
    mbedtls_aes_init(&context);
    if (direction == MBEDTLS_AES_ENCRYPT) {
        mbedtls_aes_setkey_enc(&context, key, AES_KEY_BITS);
    }
    else {
        mbedtls_aes_setkey_dec(&context, key, AES_KEY_BITS);
    }
    mbedtls_aes_crypt_ecb(&context, direction, in, out);
    mbedtls_aes_free(&context);
}

void torpor_aes_encrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE])
{
    crypt_block(aes, MBEDTLS_AES_ENCRYPT, out, in);
}

void torpor_aes_decrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE])
{
    crypt_block(aes, MBEDTLS_AES_DECRYPT, out, in);
}
