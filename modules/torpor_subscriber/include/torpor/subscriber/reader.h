/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_subscriber_reader Reader of private topics
 * @ingroup     torpor_subscriber
 * @brief       The key to which an owner grants topics (module `torpor_subscriber_private`)
 *
 * Any thread may call, but no interrupt.
 * @{
 *
 * @file
 */

#include "torpor/reading/private.h"
#include "torpor/store.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Room for a reader's public half in hex, with a closing NUL */
#define TORPOR_READER_TEXT_SIZE (2 * (TORPOR_COORDINATE_SIZE + TORPOR_READER_CHECK_SIZE) + 1)

/** A reader's key. Its members are private; end it with @ref torpor_wipe. */
typedef struct {
    uint8_t secret[TORPOR_SECRET_SIZE];    /**< on X25519 */
    uint8_t point[TORPOR_COORDINATE_SIZE]; /**< its public key */
} torpor_reader_t;

/**
 * @brief   Load the device's reader key, making one if @p store has none
 *
 * @retval  0           done
 * @retval  -ENODEV     there is no key, and the generator has no seed
 * @retval  -EBADMSG    the stored key is damaged
 * @retval  <0          the store's error
 */
int torpor_reader_open(torpor_reader_t *reader, torpor_store_t *store, torpor_rng_t *rng);

/** Write the public half, as `torpor share` takes it */
void torpor_reader_text(char text[TORPOR_READER_TEXT_SIZE], const torpor_reader_t *reader);

#ifdef __cplusplus
}
#endif

/** @} */
