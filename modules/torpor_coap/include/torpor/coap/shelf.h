/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_coap
 * @{
 *
 * @file
 * @brief       A server's short memory: answers to repeat, and bodies on their way in blocks
 *
 * The oldest records give way to new ones. A pointer into a shelf holds until its next change.
 * Times are seconds. One thread at a time may use a shelf.
 * All members may be read.
 */

#include "torpor/coap.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_SHELF_OVERHEAD 36 /**< bytes that a record takes beyond its content */

/** A shelf. Set `bytes` and `size`, and `len` to zero. */
typedef struct {
    uint8_t *bytes; /**< the caller's buffer */
    size_t size;    /**< its size */
    size_t len;     /**< bytes used; may be read */
} torpor_shelf_t;

/** What a record is found by */
typedef struct {
    torpor_endpoint_t peer; /**< whose it is */
    uint32_t kind;          /**< the caller's choice */
    uint32_t hash;          /**< likewise */
} torpor_shelf_key_t;

/** The record with this @p key; its `data` is NULL if there is none */
torpor_bytes_t torpor_shelf_get(torpor_shelf_t *shelf, const torpor_shelf_key_t *key, uint32_t now);

/** Make a record of @p len bytes, or give it that length and keep its start; NULL if it cannot fit */
uint8_t *torpor_shelf_reserve(torpor_shelf_t *shelf, const torpor_shelf_key_t *key, size_t len,
                              uint32_t until);

/** Drop the oldest records as far as their time is up, so that searches stay short */
void torpor_shelf_expire(torpor_shelf_t *shelf, uint32_t now);

/** Keep a copy of @p message, which must not point into the shelf; false if it cannot fit */
bool torpor_shelf_keep(torpor_shelf_t *shelf, const torpor_shelf_key_t *key,
                       const torpor_coap_t *message, uint32_t until);

/** Make @p message point to such a copy; false if there is none */
bool torpor_shelf_recall(torpor_shelf_t *shelf, const torpor_shelf_key_t *key,
                         torpor_coap_t *message, uint32_t now);

#ifdef __cplusplus
}
#endif

/** @} */
