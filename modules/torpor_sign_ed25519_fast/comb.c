/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Multiples of the base point B, by the signed comb of Hamburg, "Fast and compact elliptic-curve
 * cryptography" (2012), and the formulas of Hisil, Wong, Carter and Dawson, "Twisted Edwards curves
 * revisited" (2008). They hold for all points, so there is no special case.
 *
 * Each of 260 bits stands for +1 or -1 times its power of two, times B / 2. A comb takes five bits
 * that lie 52 apart, and its table has their sums for the 16 cases in which the highest is set. The
 * other 16 are their negatives.
 */

#include "internal.h"

#define COMBS         CONFIG_TORPOR_SIGN_FAST_COMBS
#define TOOTH_SPACING 52
#define COMB_SPACING  (TOOTH_SPACING / COMBS)

_Static_assert(COMBS == 1 || COMBS == 2 || COMBS == 4,
               "CONFIG_TORPOR_SIGN_FAST_COMBS must be 1, 2 or 4");

/* The point (e / g, h / f). A doubling needs three products of these, and an addition four. */
typedef struct {
    number_t e, f, g, h;
} point_t;

/* The point (x / z, y / z) */
typedef struct {
    number_t x, y, z;
} projective_t;

__attribute__((noinline)) static void multiply(number_t *product, const number_t *a,
                                               const number_t *b)
{
    wide_t wide;
    torpor_fast_product(&wide, a, b);
    torpor_fast_fold(product, &wide);
}

static void project(projective_t *result, const point_t *point)
{
    multiply(&result->x, &point->e, &point->f);
    multiply(&result->y, &point->g, &point->h);
    multiply(&result->z, &point->f, &point->g);
}

__attribute__((noinline)) static void double_point(point_t *point)
{
    projective_t p;
    project(&p, point);
    torpor_fast_add(&point->e, &p.x, &p.y);
    multiply(&point->e, &point->e, &point->e);
    multiply(&p.x, &p.x, &p.x);
    multiply(&p.y, &p.y, &p.y);
    multiply(&p.z, &p.z, &p.z);

    torpor_fast_add(&point->h, &p.y, &p.x);
    torpor_fast_subtract(&point->e, &point->e, &point->h);
    torpor_fast_subtract(&point->g, &p.y, &p.x);
    torpor_fast_add(&point->f, &p.z, &p.z);
    torpor_fast_subtract(&point->f, &point->f, &point->g);
}

static void swap_if(number_t *a, number_t *b, uint32_t mask)
{
    for (unsigned i = 0; i < WORDS; i++) {
        uint32_t difference = (a->word[i] ^ b->word[i]) & mask;
        a->word[i] ^= difference;
        b->word[i] ^= difference;
    }
}

/* Adds the point that `teeth` stand for. Negating it swaps two of its entries, and f with g. */
__attribute__((noinline)) static void add_from(point_t *point, const comb_t *comb, uint32_t teeth)
{
    uint32_t negative = mask_of(teeth / COMB_ENTRIES ^ 1);
    uint32_t index = (teeth ^ negative) % COMB_ENTRIES;
    number_t *a = &point->f, *b = &point->g, *c = &point->e, *spare = &point->h;
    projective_t p;
    project(&p, point);

    multiply(c, &point->e, &point->h);
    torpor_fast_select(spare, comb->product, index);
    multiply(c, c, spare);

    torpor_fast_select(a, comb->difference, index);
    torpor_fast_select(b, comb->sum, index);
    swap_if(a, b, negative);
    torpor_fast_subtract(spare, &p.y, &p.x);
    torpor_fast_add(&p.y, &p.y, &p.x);
    multiply(&p.x, a, spare);
    multiply(&p.y, b, &p.y);

    torpor_fast_subtract(&point->f, &p.z, c);
    torpor_fast_add(&point->g, &p.z, c);
    swap_if(&point->f, &point->g, negative);
    torpor_fast_subtract(&point->e, &p.y, &p.x);
    torpor_fast_add(&point->h, &p.y, &p.x);
}

/* The bits from 256 up are zero. */
static uint32_t teeth_at(const number_t *bits, unsigned first)
{
    uint32_t teeth = 0;
    for (unsigned tooth = 0, at = first; at < 32 * WORDS; tooth++, at += TOOTH_SPACING) {
        teeth |= (bits->word[at / 32] >> at % 32 & 1) << tooth;
    }
    return teeth;
}

__attribute__((noinline)) static void run_combs(point_t *point, const number_t *scalar)
{
    number_t bits = *scalar;
    torpor_fast_accumulate(&bits, &torpor_fast_comb_offset, 0);
    *point = (point_t){ .f = { { 1 } }, .g = { { 1 } }, .h = { { 1 } } };
    for (unsigned column = COMB_SPACING; column-- > 0;) {
        for (unsigned comb = 0; comb < COMBS; comb++) {
            add_from(point, &torpor_fast_combs[comb],
                     teeth_at(&bits, comb * COMB_SPACING + column));
        }
        if (column > 0) {
            double_point(point);
        }
    }
}

void torpor_fast_base_multiple(uint8_t encoded[NUMBER_BYTES], const number_t *scalar)
{
    point_t point;
    number_t *x = &point.e, *y = &point.h, *z = &point.f;
    run_combs(&point, scalar);
    multiply(x, &point.e, &point.f);
    multiply(y, &point.g, &point.h);
    multiply(z, &point.f, &point.g);

    torpor_fast_invert(z, z);
    multiply(x, x, z);
    multiply(y, y, z);
    torpor_fast_canonical(x);
    torpor_fast_canonical(y);
    y->word[WORDS - 1] |= x->word[0] << 31;
    torpor_fast_store(encoded, y);
}
