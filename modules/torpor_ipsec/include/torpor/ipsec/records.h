/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ipsec
 * @{
 *
 * @file
 * @brief       What IPsec and IKE keep in the store
 *
 * A record is a version byte, then a structure as it lies in memory; the store builds only for
 * little-endian machines. Counters are those of @ref torpor_fresh.
 *
 * Any thread that may use the store may call.
 */

#include "torpor/store.h"
#include "torpor/store/keys.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_IPSEC_RECORD_VERSION 1 /**< first byte of each record */

/** Keys; the number of the rule or peer is added */
enum {
    TORPOR_IPSEC_RECORD_RULE = TORPOR_KEYS_IPSEC,           /**< a rule */
    TORPOR_IPSEC_RECORD_PEER = TORPOR_KEYS_IPSEC + 0x40,    /**< a peer's settings */
    TORPOR_IPSEC_RECORD_KEY_OUT = TORPOR_KEYS_IPSEC + 0x60, /**< an SPI and a key */
    TORPOR_IPSEC_RECORD_KEY_IN = TORPOR_KEYS_IPSEC + 0x80,  /**< an SPI and a key */
    TORPOR_IPSEC_RECORD_COUNTER = TORPOR_KEYS_IPSEC + 0xa0, /**< outbound sequence numbers */
    TORPOR_IPSEC_RECORD_WINDOW = TORPOR_KEYS_IPSEC + 0xc0,  /**< inbound sequence numbers */
    TORPOR_IPSEC_RECORD_IKE = TORPOR_KEYS_IPSEC + 0xe0,     /**< IKE's settings; nothing is added */
    TORPOR_IPSEC_RECORD_PEER_REKEY = TORPOR_KEYS_IPSEC + 0xe1, /**< 32 bits of seconds; likewise */
};

/** Longest structure in a record */
#define TORPOR_IPSEC_RECORD_MAX 192

/**
 * @brief   Read a record of @p size bytes; if there is none, @p value stays as it is
 *
 * @retval  0           done
 * @retval  -EBADMSG    it has another version or size
 */
int torpor_ipsec_load(torpor_store_t *store, uint16_t key, void *value, size_t size);

/** Write a record; returns as @ref torpor_store_put, or `-ENODEV` if @p store is NULL */
int torpor_ipsec_save(torpor_store_t *store, uint16_t key, const void *value, size_t size);

#ifdef __cplusplus
}
#endif

/** @} */
