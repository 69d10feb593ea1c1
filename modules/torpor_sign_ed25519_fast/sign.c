/*
 * SPDX-License-Identifier: MIT
 */

/* Ed25519 keys and signatures (RFC 8032, sections 5.1.5 and 5.1.6). */

#include <string.h>

#include "internal.h"

#define DIGEST_BYTES 64

/* At least the stack that any function here takes. The tests check that on Cortex-M. */
#define WORKING_STACK 1024

/* The arithmetic leaves secrets all over its stack. One wipe at the end is the cheapest. */
__attribute__((noinline)) static void wipe_stack(void)
{
    uint32_t stack[WORKING_STACK / 4];
    volatile uint32_t *words = stack;
    for (unsigned i = 0; i < WORKING_STACK / 4; i++) {
        words[i] = 0;
    }
}

__attribute__((noinline)) static void hash_to_scalar(number_t *scalar, const uint8_t *head,
                                                     size_t head_len, const void *message,
                                                     size_t len)
{
    uint8_t digest[DIGEST_BYTES];
    wide_t wide;
    torpor_fast_sha512(digest, head, head_len, message, len);
    torpor_fast_load(&wide.low, digest);
    torpor_fast_load(&wide.high, digest + NUMBER_BYTES);
    torpor_fast_scalar_reduce(scalar, &wide);
}

__attribute__((noinline)) static void derive_public(uint8_t public_key[32],
                                                    const torpor_ed25519_expanded_t *key)
{
    number_t secret;
    torpor_fast_load(&secret, key->scalar);
    torpor_fast_base_multiple(public_key, &secret);
}

__attribute__((noinline)) static void sign(uint8_t signature[64],
                                           const torpor_ed25519_expanded_t *key,
                                           const uint8_t public_key[32], const void *message,
                                           size_t len)
{
    number_t nonce, challenge, secret;
    uint8_t points[2 * NUMBER_BYTES];
    hash_to_scalar(&nonce, key->prefix, sizeof(key->prefix), message, len);
    torpor_fast_base_multiple(points, &nonce);
    memcpy(points + NUMBER_BYTES, public_key, NUMBER_BYTES);
    hash_to_scalar(&challenge, points, sizeof(points), message, len);

    torpor_fast_load(&secret, key->scalar);
    torpor_fast_scalar_multiply_add(&challenge, &challenge, &secret, &nonce);
    memcpy(signature, points, NUMBER_BYTES);
    torpor_fast_store(signature + NUMBER_BYTES, &challenge);
}

void torpor_ed25519_fast_expand(torpor_ed25519_expanded_t *key, const uint8_t seed[32])
{
    _Static_assert(sizeof(*key) == DIGEST_BYTES, "the digest fills the key");
    torpor_fast_sha512((uint8_t *)key, seed, NUMBER_BYTES, NULL, 0);
    key->scalar[0] &= 0xf8;
    key->scalar[31] = (key->scalar[31] & 0x7f) | 0x40;
    wipe_stack();
}

void torpor_ed25519_fast_public(uint8_t public_key[32], const torpor_ed25519_expanded_t *key)
{
    derive_public(public_key, key);
    wipe_stack();
}

void torpor_ed25519_fast_sign(uint8_t signature[64], const torpor_ed25519_expanded_t *key,
                              const uint8_t public_key[32], const void *message, size_t len)
{
    sign(signature, key, public_key, message, len);
    wipe_stack();
}
