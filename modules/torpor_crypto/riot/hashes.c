/*
 * SPDX-License-Identifier: MIT
 */

#include <assert.h>
#include <stddef.h> /* hashes/sha1.h lacks it */

#include "hashes/sha1.h"
#include "hashes/sha256.h"
#include "torpor/crypto.h"

static_assert(sizeof(sha256_context_t) <= sizeof(torpor_sha256_t), "context too small");
static_assert(sizeof(sha1_context) <= sizeof(torpor_sha1_t), "context too small");

#ifndef __AVR__ /* see mcu/sha256_avr.c */
void torpor_sha256_init(torpor_sha256_t *hash)
{
    sha256_init((void *)hash);
}

void torpor_sha256_update(torpor_sha256_t *hash, const void *data, size_t len)
{
    sha256_update((void *)hash, data, len);
}

void torpor_sha256_final(torpor_sha256_t *hash, uint8_t out[TORPOR_SHA256_SIZE])
{
    sha256_final((void *)hash, out);
    /* RIOT clears it with a memset, which link-time optimisation may drop. */
    torpor_wipe(hash, sizeof(*hash));
}
#endif

void torpor_sha1_init(torpor_sha1_t *hash)
{
    sha1_init((void *)hash);
}

void torpor_sha1_update(torpor_sha1_t *hash, const void *data, size_t len)
{
    sha1_update((void *)hash, data, len);
}

void torpor_sha1_final(torpor_sha1_t *hash, uint8_t out[TORPOR_SHA1_SIZE])
{
    sha1_final((void *)hash, out);
    torpor_wipe(hash, sizeof(*hash));
}
