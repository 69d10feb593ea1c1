/*
 * SPDX-License-Identifier: MIT
 */

/* The kernel for cores other than Cortex-M. It is constant-time if their multiplier is. */

#include "internal.h"
#include "kernel.h"

#ifdef TORPOR_FAST_KERNEL_PORTABLE

#  define WRAP 38 /* 2^256 modulo p */

/* Adds `carry` times 2^256. If that overflows, so little is left that the low word has room. */
static void wrap(number_t *element, uint32_t carry)
{
    uint64_t sum = carry * WRAP;
    for (unsigned i = 0; i < WORDS; i++) {
        sum += element->word[i];
        element->word[i] = (uint32_t)sum;
        sum >>= 32;
    }
    element->word[0] += (uint32_t)sum * WRAP;
}

void torpor_fast_add(number_t *sum, const number_t *a, const number_t *b)
{
    number_t result = *a;
    wrap(&result, torpor_fast_accumulate(&result, b, 0));
    *sum = result;
}

static void complement(number_t *result, const number_t *number)
{
    for (unsigned i = 0; i < WORDS; i++) {
        result->word[i] = ~number->word[i];
    }
}

/* a - b = ~(~a + b), in the field as in whole numbers */
void torpor_fast_subtract(number_t *difference, const number_t *a, const number_t *b)
{
    number_t result;
    complement(&result, a);
    torpor_fast_add(&result, &result, b);
    complement(difference, &result);
}

void torpor_fast_fold(number_t *element, const wide_t *wide)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < WORDS; i++) {
        sum += wide->low.word[i] + (uint64_t)wide->high.word[i] * WRAP;
        element->word[i] = (uint32_t)sum;
        sum >>= 32;
    }
    wrap(element, (uint32_t)sum);
}

void torpor_fast_select(number_t *entry, const number_t entries[COMB_ENTRIES], uint32_t index)
{
    *entry = (number_t){ { 0 } };
    for (uint32_t candidate = 0; candidate < COMB_ENTRIES; candidate++) {
        uint32_t mask = mask_of(((candidate ^ index) - 1) >> 31);
        for (unsigned i = 0; i < WORDS; i++) {
            entry->word[i] |= entries[candidate].word[i] & mask;
        }
    }
}

void torpor_fast_product(wide_t *product, const number_t *a, const number_t *b)
{
    number_t *window = &product->high;
    *window = (number_t){ { 0 } };
    for (unsigned row = 0; row < WORDS; row++) {
        uint64_t sum = window->word[0] + (uint64_t)a->word[0] * b->word[row];
        product->low.word[row] = (uint32_t)sum;
        for (unsigned i = 1; i < WORDS; i++) {
            sum = (sum >> 32) + window->word[i] + (uint64_t)a->word[i] * b->word[row];
            window->word[i - 1] = (uint32_t)sum;
        }
        window->word[WORDS - 1] = (uint32_t)(sum >> 32);
    }
}

#endif
