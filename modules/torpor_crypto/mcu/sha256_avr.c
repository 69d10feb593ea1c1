/*
 * SPDX-License-Identifier: MIT
 */

/*
 * SHA-256 (FIPS 180-4) for AVR. The compiler turns the rotations in RIOT's into loops over single
 * bits, which makes the nonce a tenth of an ES256 signature. These move whole bytes first.
 */

#include "torpor/crypto.h"

#ifdef __AVR__

#  include <assert.h>
#  include <avr/pgmspace.h>
#  include <string.h>

#  define WORDS       8
#  define ROUNDS      64
#  define BLOCK_SIZE  64
#  define BLOCK_WORDS (BLOCK_SIZE / 4)
#  define LENGTH_SIZE 8
#  define END_MARK    0x80

#  define INLINE static inline __attribute__((always_inline))

typedef struct {
    uint32_t state[WORDS];
    uint32_t block[BLOCK_WORDS];
    uint64_t bits;
    uint8_t used;
} context_t;

static_assert(sizeof(context_t) <= sizeof(torpor_sha256_t), "context too small");

static const uint32_t initial_state[WORDS] PROGMEM = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static const uint32_t round_constants[ROUNDS] PROGMEM = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

/* The empty statement keeps the compiler from merging rotations again. */
INLINE uint32_t step(uint32_t word, unsigned bits)
{
    word = word >> (bits % 32) | word << (-bits % 32);
    __asm__("" : "+r"(word));
    return word;
}

/* Rotates right: by the nearest multiple of eight, then by at most three single bits. */
INLINE uint32_t rotate(uint32_t word, int bits)
{
    int bytes = (bits + 3) / 8;
    int rest = bits - 8 * bytes;
    word = step(word, 8 * bytes);
    word = rest * rest >= 1 * 1 ? step(word, rest > 0 ? 1 : 31) : word;
    word = rest * rest >= 2 * 2 ? step(word, rest > 0 ? 1 : 31) : word;
    return rest * rest >= 3 * 3 ? step(word, rest > 0 ? 1 : 31) : word;
}

INLINE uint32_t shift(uint32_t word, int bits)
{
    return rotate(word, bits) & (UINT32_MAX >> bits);
}

/* The message schedule is a ring in the block itself. */
static uint32_t schedule(uint32_t *block, uint8_t round)
{
    uint32_t *word = &block[round % BLOCK_WORDS];
    if (round >= BLOCK_WORDS) {
        uint32_t old = block[(uint8_t)(round - 15) % BLOCK_WORDS];
        *word += rotate(old, 7) ^ rotate(old, 18) ^ shift(old, 3);
        uint32_t recent = block[(uint8_t)(round - 2) % BLOCK_WORDS];
        *word += rotate(recent, 17) ^ rotate(recent, 19) ^ shift(recent, 10);
        *word += block[(uint8_t)(round - 7) % BLOCK_WORDS];
    }
    return *word;
}

static void compress(context_t *context)
{
    enum {
        A,
        B,
        C,
        D,
        E,
        F,
        G,
        H
    };
    uint32_t v[WORDS];
    memcpy(v, context->state, sizeof(v));
    for (uint8_t round = 0; round < ROUNDS; round++) {
        uint32_t sum = schedule(context->block, round) + pgm_read_dword(&round_constants[round]);
        sum += v[H] + (rotate(v[E], 6) ^ rotate(v[E], 11) ^ rotate(v[E], 25));
        sum += (v[E] & (v[F] ^ v[G])) ^ v[G];
        v[H] = v[G];
        v[G] = v[F];
        v[F] = v[E];
        v[E] = v[D] + sum;
        sum += rotate(v[A], 2) ^ rotate(v[A], 13) ^ rotate(v[A], 22);
        sum += (v[A] & (v[B] | v[C])) | (v[B] & v[C]);
        v[D] = v[C];
        v[C] = v[B];
        v[B] = v[A];
        v[A] = sum;
    }
    for (uint8_t i = 0; i < WORDS; i++) {
        context->state[i] += v[i];
    }
    torpor_wipe(v, sizeof(v));
}

/* Where a big-endian byte lies in little-endian words */
INLINE uint8_t swapped(uint8_t index)
{
    return index ^ 3;
}

static void absorb(context_t *context, uint8_t byte)
{
    ((uint8_t *)context->block)[swapped(context->used)] = byte;
    if (++context->used == BLOCK_SIZE) {
        compress(context);
        context->used = 0;
    }
}

void torpor_sha256_init(torpor_sha256_t *hash)
{
    context_t *context = (void *)hash;
    memcpy_P(context->state, initial_state, sizeof(initial_state));
    context->bits = 0;
    context->used = 0;
}

void torpor_sha256_update(torpor_sha256_t *hash, const void *data, size_t len)
{
    context_t *context = (void *)hash;
    context->bits += 8UL * len;
    for (size_t i = 0; i < len; i++) {
        absorb(context, ((const uint8_t *)data)[i]);
    }
}

void torpor_sha256_final(torpor_sha256_t *hash, uint8_t out[TORPOR_SHA256_SIZE])
{
    context_t *context = (void *)hash;
    absorb(context, END_MARK);
    while (context->used != BLOCK_SIZE - LENGTH_SIZE) {
        absorb(context, 0);
    }
    for (uint8_t i = LENGTH_SIZE; i-- > 0;) {
        absorb(context, ((const uint8_t *)&context->bits)[i]);
    }
    for (uint8_t i = 0; i < TORPOR_SHA256_SIZE; i++) {
        out[i] = ((const uint8_t *)context->state)[swapped(i)];
    }
    torpor_wipe(hash, sizeof(*hash));
}

#endif
