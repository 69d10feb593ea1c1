/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_fresh_number Stored numbers
 * @ingroup     torpor_fresh
 * @brief       The records of counters, peers and clocks: 1 to 8 bytes, little-endian
 *
 * Any thread that may use the store may call.
 * @{
 *
 * @file
 */

#include "torpor/store.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @brief   Read a number, which is 0 if @p key has no value, and UINT64_MAX on failure
 *
 * @retval  0           on success
 * @retval  -EBADMSG    the record is not a number
 */
int torpor_number_load(torpor_store_t *store, uint16_t key, uint64_t *number);

/** Write a number; returns as @ref torpor_store_put */
int torpor_number_save(torpor_store_t *store, uint16_t key, torpor_record_kind_t kind,
                       uint64_t number);

#ifdef __cplusplus
}
#endif

/** @} */
