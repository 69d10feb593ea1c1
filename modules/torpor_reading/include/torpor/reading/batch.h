/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_reading_batch Batches
 * @ingroup     torpor_reading
 * @brief       One signature over many readings of a topic
 * @{
 *
 * @file
 */

#include "torpor/reading.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Most readings in a batch */
#define TORPOR_BATCH_ENTRIES_MAX 255

/** Numbers that carried no reading */
typedef struct {
    uint64_t first; /**< the lowest */
    uint64_t count; /**< how many */
} torpor_skipped_t;

/** A batch that one thread writes. `writer` and `count` may be read, and `reserve` raised. */
typedef struct {
    torpor_cbor_writer_t writer; /**< holds the object */
    uint64_t counter;            /**< the batch's own */
    uint64_t last;               /**< counter of the last reading added */
    size_t payload_start;        /**< where the payload starts */
    size_t entries_start;        /**< where the first reading starts */
    size_t reserve;              /**< bytes that adding leaves free; raise it for skipped ranges */
    uint8_t field_count;         /**< values in each reading */
    torpor_bytes_t fields;       /**< the template's, within the object */
    uint8_t count;               /**< readings added */
} torpor_batch_t;

/** Start a batch in @p buf, with a fresh @p counter above those of all its readings */
void torpor_batch_begin(torpor_batch_t *batch, void *buf, size_t size, torpor_curve_t curve,
                        const torpor_template_t *form, uint64_t counter);

/**
 * @brief   Add the reading numbered @p counter, with what @ref torpor_values_put wrote
 *
 * @retval  0           added
 * @retval  -ENOBUFS    the batch is full; it is unchanged and can be signed
 * @retval  -EINVAL     the counter is out of order, or the values do not fit the template
 */
int torpor_batch_add(torpor_batch_t *batch, uint64_t counter, torpor_bytes_t values);

/** Append @p count skipped ranges and sign; returns as @ref torpor_cose_sign */
int torpor_batch_sign(torpor_batch_t *batch, const torpor_skipped_t *skipped, size_t count,
                      const torpor_key_t *key);

#ifdef __cplusplus
}
#endif

/** @} */
