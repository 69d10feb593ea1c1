/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "torpor/crypto/seed.h"

int torpor_rng_fallback(torpor_rng_t *rng)
{
    return torpor_store_system() ? torpor_seed_start(torpor_store_system(), rng) : -ENODEV;
}
