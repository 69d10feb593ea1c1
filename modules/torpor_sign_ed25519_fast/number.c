/*
 * SPDX-License-Identifier: MIT
 */

/* Whole numbers, and their remainders modulo p and modulo the order L of the base point. */

#include "internal.h"

void torpor_fast_load(number_t *number, const uint8_t bytes[NUMBER_BYTES])
{
    for (unsigned i = 0; i < WORDS; i++, bytes += 4) {
        number->word[i] = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    }
}

void torpor_fast_store(uint8_t bytes[NUMBER_BYTES], const number_t *number)
{
    for (unsigned i = 0; i < NUMBER_BYTES; i++) {
        bytes[i] = (uint8_t)(number->word[i / 4] >> (i % 4 * 8));
    }
}

uint32_t torpor_fast_accumulate(number_t *sum, const number_t *addend, uint32_t carry)
{
    for (unsigned i = 0; i < WORDS; i++) {
        uint64_t total = (uint64_t)sum->word[i] + addend->word[i] + carry;
        sum->word[i] = (uint32_t)total;
        carry = (uint32_t)(total >> 32);
    }
    return carry;
}

/* Subtracts `modulus` unless that leaves less than zero. `overflow` is bit 256 of the number. */
static void reduce_once(number_t *number, uint32_t overflow, const number_t *modulus)
{
    number_t less;
    for (unsigned i = 0; i < WORDS; i++) {
        less.word[i] = ~modulus->word[i];
    }
    uint32_t fits = mask_of(torpor_fast_accumulate(&less, number, 1) | overflow);
    for (unsigned i = 0; i < WORDS; i++) {
        number->word[i] ^= (number->word[i] ^ less.word[i]) & fits;
    }
}

void torpor_fast_canonical(number_t *element)
{
    /* 2^256 is a little more than 2p. */
    reduce_once(element, 0, &torpor_fast_prime);
    reduce_once(element, 0, &torpor_fast_prime);
}

/*
 * Montgomery's reduction: `wide` / 2^256 modulo L. The result is below 2^256, and below L if
 * `wide` is below 2^256 * L.
 */
static void divide_by_radix(number_t *scalar, const wide_t *wide)
{
    wide_t multiple;
    torpor_fast_product(&multiple, &wide->low, &torpor_fast_order_negated_inverse);
    *scalar = multiple.low;
    torpor_fast_product(&multiple, scalar, &torpor_fast_order);
    uint32_t carry = torpor_fast_accumulate(&multiple.low, &wide->low, 0);
    carry = torpor_fast_accumulate(&multiple.high, &wide->high, carry);
    *scalar = multiple.high;
    reduce_once(scalar, carry, &torpor_fast_order);
}

void torpor_fast_scalar_reduce(number_t *scalar, wide_t *wide)
{
    divide_by_radix(scalar, wide);
    torpor_fast_product(wide, scalar, &torpor_fast_radix_squared);
    divide_by_radix(scalar, wide);
}

void torpor_fast_scalar_multiply_add(number_t *scalar, const number_t *a, const number_t *b,
                                     const number_t *c)
{
    static const number_t zero = { { 0 } };
    wide_t wide;
    torpor_fast_product(&wide, a, b);
    torpor_fast_accumulate(&wide.high, &zero, torpor_fast_accumulate(&wide.low, c, 0));
    torpor_fast_scalar_reduce(scalar, &wide);
}
