/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Inversion by the division steps of Bernstein and Yang, "Fast constant-time gcd computation and
 * modular inversion" (2019). On Cortex-M0+ it takes a fifth of the time of raising to p - 2.
 *
 * The steps turn (f, g) = (p, element) into (±1, 0). Two more numbers follow along modulo p, so
 * that d * element = f and e * element = g throughout. At the end, ±d is the inverse.
 */

#include "internal.h"

/* With limbs of 15 bits every sum of products fits 32 bits, and bit 255 starts a limb. */
#define LIMB_BITS 15
#define LIMB_MASK ((1 << LIMB_BITS) - 1)
#define TOP       17

/* By the paper's theorem 11.2, 741 steps are enough for any numbers of 256 bits. */
#define BATCHES 50

#define INVERSE_OF_19 18971 /* modulo 2^15 */

_Static_assert(BATCHES *LIMB_BITS >= 741, "there are enough steps");
_Static_assert((19 * INVERSE_OF_19 & LIMB_MASK) == 1, "it is the inverse");
_Static_assert(-2 >> 1 == -1, "a right shift keeps the sign");

/* Only the top limb has a sign. */
typedef struct {
    int32_t limb[TOP + 1];
} signed_t;

/* Takes (f, g) to (u f + v g, q f + r g) / 2^15. Neither |u| + |v| nor |q| + |r| exceeds 2^15. */
typedef struct {
    int32_t first[2];  /* u and v */
    int32_t second[2]; /* q and r */
} matrix_t;

static void unpack(signed_t *limbs, const number_t *number)
{
    for (unsigned i = 0, bit = 0; i < TOP; i++, bit += LIMB_BITS) {
        uint32_t bits = number->word[bit / 32] >> bit % 32;
        if (bit % 32 > 32 - LIMB_BITS) {
            bits |= number->word[bit / 32 + 1] << (32 - bit % 32);
        }
        limbs->limb[i] = (int32_t)(bits & LIMB_MASK);
    }
    limbs->limb[TOP] = (int32_t)(number->word[WORDS - 1] >> 31);
}

/* Gives `sign` times `limbs`, which are below 64 p in magnitude, as a field element. */
static void pack(number_t *element, const signed_t *limbs, int32_t sign)
{
    /* Adding 64 p = 64 * 2^255 - 64 * 19 makes the number positive. */
    int32_t carry = -64 * 19;
    number_t low = { { 0 } };
    for (unsigned i = 0, bit = 0; i < TOP; i++, bit += LIMB_BITS) {
        carry += sign * limbs->limb[i];
        uint32_t bits = carry & LIMB_MASK;
        carry >>= LIMB_BITS;
        low.word[bit / 32] |= bits << bit % 32;
        if (bit % 32 > 32 - LIMB_BITS) {
            low.word[bit / 32 + 1] |= bits >> (32 - bit % 32);
        }
    }
    *element = (number_t){ { (uint32_t)(19 * (carry + sign * limbs->limb[TOP] + 64)) } };
    torpor_fast_add(element, element, &low);
}

/* Fifteen steps, which depend only on `delta` and the low limbs. Returns the new `delta`. */
__attribute__((noinline)) static int32_t steps(matrix_t *matrix, int32_t delta, int32_t f,
                                               int32_t g)
{
    int32_t u = 1, v = 0, q = 0, r = 1;
    for (unsigned i = 0; i < LIMB_BITS; i++) {
        /* An odd g gains f. If delta is positive, it loses f instead, and f becomes the old g. */
        int32_t odd = (int32_t)mask_of(g & 1);
        int32_t swap = odd & (int32_t)mask_of(opaque(-delta) >> 31);
        delta = (delta ^ swap) - swap + 1;
        g += ((f & odd) ^ swap) - swap;
        f += g & swap;
        g >>= 1;
        q += ((u & odd) ^ swap) - swap;
        u = 2 * (u + (q & swap));
        r += ((v & odd) ^ swap) - swap;
        v = 2 * (v + (r & swap));
    }
    *matrix = (matrix_t){ { u, v }, { q, r } };
    return delta;
}

/*
 * (x a + y b) / 2^15 modulo p. The multiple of p that makes the division exact is zero for f and g.
 * For d and e it adds less than p to their magnitude, so they stay below 51 p.
 */
__attribute__((noinline)) static void combine(signed_t *result, const signed_t *a,
                                              const signed_t *b, const int32_t factors[2])
{
    int32_t x = factors[0], y = factors[1];
    int32_t sum = x * a->limb[0] + y * b->limb[0];
    int32_t multiple = (sum & LIMB_MASK) * INVERSE_OF_19 & LIMB_MASK;
    sum -= 19 * multiple;
#pragma GCC unroll 16
    for (unsigned i = 1; i < TOP; i++) {
        sum = (sum >> LIMB_BITS) + x * a->limb[i] + y * b->limb[i];
        result->limb[i - 1] = sum & LIMB_MASK;
    }
    sum = (sum >> LIMB_BITS) + x * a->limb[TOP] + y * b->limb[TOP] + multiple;
    result->limb[TOP - 1] = sum & LIMB_MASK;
    result->limb[TOP] = sum >> LIMB_BITS;
}

/* The new `*a` is written to `*spare`, and the two trade places, which saves a copy. */
static void transform(signed_t **a, signed_t *b, signed_t **spare, const matrix_t *matrix)
{
    signed_t *old = *a;
    *a = *spare;
    *spare = old;
    combine(*a, old, b, matrix->first);
    combine(b, old, b, matrix->second);
}

void torpor_fast_invert(number_t *inverse, const number_t *element)
{
    signed_t room[3] = { 0 }, g, e = { { 1 } };
    signed_t *f = &room[0], *d = &room[1], *spare = &room[2];
    int32_t delta = 1;
    unpack(f, &torpor_fast_prime);
    unpack(&g, element);
    for (unsigned i = 0; i < BATCHES; i++) {
        matrix_t matrix;
        delta = steps(&matrix, delta, f->limb[0], g.limb[0]);
        transform(&f, &g, &spare, &matrix);
        transform(&d, &e, &spare, &matrix);
    }
    pack(inverse, d, f->limb[TOP] | 1);
}
