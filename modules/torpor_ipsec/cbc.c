/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/ipsec/cbc.h"

#define BLOCK TORPOR_AES_BLOCK_SIZE

/* The block before `block` is the previous ciphertext, or the IV. */
static void _chain(uint8_t *block)
{
    const uint8_t *previous = block - BLOCK;
    for (size_t i = 0; i < BLOCK; i++) {
        block[i] ^= previous[i];
    }
}

void torpor_cbc_encrypt(const torpor_aes_t *aes, uint8_t *text, size_t len)
{
    for (size_t at = 0; at < len; at += BLOCK) {
        _chain(text + at);
        torpor_aes_encrypt(aes, text + at, text + at);
    }
}

void torpor_cbc_decrypt(const torpor_aes_t *aes, uint8_t *text, size_t len)
{
    while (len) {
        len -= BLOCK;
        torpor_aes_decrypt(aes, text + len, text + len);
        _chain(text + len);
    }
}
