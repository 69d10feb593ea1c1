/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/*
 * Nothing in this module branches on a secret or computes an address from one. Outside the kernels
 * it multiplies only in 32 bits and never divides, which keeps Cortex-M3 constant-time.
 */

#include "torpor/sign/ed25519_fast.h"

#define WORDS        8
#define NUMBER_BYTES 32
#define COMB_ENTRIES 16

/*
 * A number below 2^256, low word first. As an element of the field it stands for its remainder
 * modulo p = 2^255 - 19; every value is allowed.
 */
typedef struct {
    uint32_t word[WORDS];
} number_t;

typedef struct {
    number_t low, high;
} wide_t;

/* The kernel: armv6m.S, armv7em.S or portable.c. A result may be one of the operands. */
void torpor_fast_add(number_t *sum, const number_t *a, const number_t *b);
void torpor_fast_subtract(number_t *difference, const number_t *a, const number_t *b);
/* Gives a field element that is congruent to `wide`. */
void torpor_fast_fold(number_t *element, const wide_t *wide);
/* Reads all the entries to copy one. */
void torpor_fast_select(number_t *entry, const number_t entries[COMB_ENTRIES], uint32_t index);
/* The whole product, which must not overlap an operand */
void torpor_fast_product(wide_t *product, const number_t *a, const number_t *b);

/* number.c: whole numbers, and scalars modulo the order L of the base point */
void torpor_fast_load(number_t *number, const uint8_t bytes[NUMBER_BYTES]);
void torpor_fast_store(uint8_t bytes[NUMBER_BYTES], const number_t *number);
/* Adds `addend` and `carry` to `sum`, and returns the carry out. */
uint32_t torpor_fast_accumulate(number_t *sum, const number_t *addend, uint32_t carry);
/* Gives a field element its least value. */
void torpor_fast_canonical(number_t *element);
/* `wide` modulo L. It is overwritten. */
void torpor_fast_scalar_reduce(number_t *scalar, wide_t *wide);
/* a * b + c modulo L */
void torpor_fast_scalar_multiply_add(number_t *scalar, const number_t *a, const number_t *b,
                                     const number_t *c);

/* invert.c: the inverse of a field element other than zero */
void torpor_fast_invert(number_t *inverse, const number_t *element);

/* comb.c: the encoding of `scalar` times the base point, for a scalar below 2^255 */
void torpor_fast_base_multiple(uint8_t encoded[NUMBER_BYTES], const number_t *scalar);

/* sha512.c: the hash of `head`, which is shorter than a block, followed by `message` */
void torpor_fast_sha512(uint8_t digest[64], const uint8_t *head, size_t head_len,
                        const void *message, size_t len);

/* tables.c: make_tables.py says what these are. */
typedef struct {
    number_t sum[COMB_ENTRIES];
    number_t difference[COMB_ENTRIES];
    number_t product[COMB_ENTRIES];
} comb_t;

extern const comb_t torpor_fast_combs[CONFIG_TORPOR_SIGN_FAST_COMBS];
extern const number_t torpor_fast_comb_offset;
extern const number_t torpor_fast_prime;
extern const number_t torpor_fast_order;
extern const number_t torpor_fast_order_negated_inverse;
extern const number_t torpor_fast_radix_squared;
extern const uint64_t torpor_fast_sha512_initial[8];
extern const uint64_t torpor_fast_sha512_rounds[80];

/* Hides what the compiler knows of a value, which it might otherwise use to branch. */
__attribute__((always_inline)) static inline uint32_t opaque(uint32_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* All ones if `bit` is 1, and zero if it is 0 */
__attribute__((always_inline)) static inline uint32_t mask_of(uint32_t bit)
{
    return opaque(0 - bit);
}
