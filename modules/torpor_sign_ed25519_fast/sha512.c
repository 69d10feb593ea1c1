/*
 * SPDX-License-Identifier: MIT
 */

/* SHA-512 (FIPS 180-4), arranged for cores with few registers of 32 bits. */

#include <string.h>

#include "internal.h"

#define BLOCK_BYTES  128
#define BLOCK_WORDS  16
#define LENGTH_BYTES 16
#define STATE_WORDS  8
#define ROUNDS       80

/* One half of a word that is rotated right by 0 < n < 32. Swapped halves rotate by 32 more. */
#define ROTATED(half, other, n) ((half) >> (n) ^ (other) << (32 - (n)))

#define SUM0(x, y)   (ROTATED(x, y, 28) ^ ROTATED(y, x, 2) ^ ROTATED(y, x, 7))
#define SUM1(x, y)   (ROTATED(x, y, 14) ^ ROTATED(x, y, 18) ^ ROTATED(y, x, 9))
#define SIGMA0(x, y) (ROTATED(x, y, 1) ^ ROTATED(x, y, 8))
#define SIGMA1(x, y) (ROTATED(x, y, 19) ^ ROTATED(y, x, 29))

#define LOW(word)        ((uint32_t)(word))
#define HIGH(word)       ((uint32_t)((word) >> 32))
#define JOIN(high, low)  ((uint64_t)(high) << 32 | (low))
#define BOTH(half, word) JOIN(half(HIGH(word), LOW(word)), half(LOW(word), HIGH(word)))
#define SHIFTED(word, n) JOIN(HIGH(word) >> (n), ROTATED(LOW(word), HIGH(word), n))

typedef union {
    uint8_t bytes[BLOCK_BYTES];
    uint64_t words[BLOCK_WORDS];
} block_t;

static uint32_t big_endian(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/* Replaces word `round` - 16 of the schedule with word `round`. */
__attribute__((noinline)) static void extend(uint64_t schedule[BLOCK_WORDS], unsigned round)
{
    uint64_t early = schedule[(round - 15) % BLOCK_WORDS];
    schedule[round % BLOCK_WORDS] += BOTH(SIGMA0, early) ^ SHIFTED(early, 7);
    uint64_t late = schedule[(round - 2) % BLOCK_WORDS];
    schedule[round % BLOCK_WORDS] += BOTH(SIGMA1, late) ^ SHIFTED(late, 6);
    schedule[round % BLOCK_WORDS] += schedule[(round - 7) % BLOCK_WORDS];
}

/* One round. It takes a to h from v[1] to v[8] and leaves them in v[0] to v[7], so none moves. */
__attribute__((noinline)) static void mix(uint64_t v[STATE_WORDS + 1], uint64_t sum)
{
    sum += v[8];
    sum += ((v[6] ^ v[7]) & v[5]) ^ v[7];
    sum += BOTH(SUM1, v[5]);
    v[4] += sum;
    sum += ((v[1] ^ v[2]) & (v[2] ^ v[3])) ^ v[2];
    v[0] = sum + BOTH(SUM0, v[1]);
}

/* Overwrites the block. */
static void compress(uint64_t state[STATE_WORDS], block_t *block)
{
    uint64_t window[2 * STATE_WORDS];
    for (unsigned i = 0; i < BLOCK_WORDS; i++) {
        const uint8_t *bytes = block->bytes + 8 * i;
        block->words[i] = JOIN(big_endian(bytes), big_endian(bytes + 4));
    }
    memcpy(window, state, STATE_WORDS * sizeof(*state));
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (round % STATE_WORDS == 0) {
            for (unsigned i = 0; i < STATE_WORDS; i++) {
                window[STATE_WORDS + i] = window[i];
            }
        }
        if (round >= BLOCK_WORDS) {
            extend(block->words, round);
        }
        mix(&window[STATE_WORDS - 1 - round % STATE_WORDS],
            block->words[round % BLOCK_WORDS] + torpor_fast_sha512_rounds[round]);
    }
    for (unsigned i = 0; i < STATE_WORDS; i++) {
        state[i] += window[i];
    }
}

static void put_big_endian(uint8_t bytes[8], uint64_t word)
{
    for (unsigned i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(HIGH(word) >> (24 - 8 * i));
        bytes[4 + i] = (uint8_t)(LOW(word) >> (24 - 8 * i));
    }
}

void torpor_fast_sha512(uint8_t digest[64], const uint8_t *head, size_t head_len,
                        const void *message, size_t len)
{
    uint64_t state[STATE_WORDS];
    block_t block;
    const uint8_t *next = message;
    size_t filled = head_len;
    memcpy(state, torpor_fast_sha512_initial, sizeof(state));
    memcpy(block.bytes, head, head_len);
    for (size_t i = 0; i < len; i++) {
        block.bytes[filled++] = next[i];
        if (filled == BLOCK_BYTES) {
            compress(state, &block);
            filled = 0;
        }
    }

    block.bytes[filled++] = 0x80;
    memset(block.bytes + filled, 0, BLOCK_BYTES - filled);
    if (filled > BLOCK_BYTES - LENGTH_BYTES) {
        compress(state, &block);
        memset(block.bytes, 0, BLOCK_BYTES);
    }
    put_big_endian(block.bytes + BLOCK_BYTES - 8, ((uint64_t)head_len + len) << 3);
    compress(state, &block);
    for (unsigned i = 0; i < STATE_WORDS; i++) {
        put_big_endian(digest + 8 * i, state[i]);
    }
}
