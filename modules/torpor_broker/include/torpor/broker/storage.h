/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_broker
 * @{
 *
 * @file
 * @brief       Where a broker keeps its state
 *
 * A sensor has a slot. A slot holds numbered items, and publications in up to 32 places, one for
 * each topic. Calls return 0 or a length, or a negative errno; `-ENOENT` means there is none.
 * The broker calls from one thread at a time. All members may be read.
 */

#include "torpor/cbor.h"
#include "torpor/store.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_BROKER_OWN_SLOT UINT32_MAX /**< holds the broker's keys, as item 0 */
#define TORPOR_BROKER_ANY_SLOT UINT32_MAX /**< asks for the history of all topics */
#define TORPOR_BROKER_ITEMS    96         /**< items in a slot; 256 in a storage with a history */

/** Slots that @ref torpor_broker_flash_storage has keys for */
#define TORPOR_BROKER_FLASH_SLOTS 128

/** One object on a topic */
typedef struct {
    uint64_t sequence;     /**< its position in the history; the storage assigns it */
    uint64_t counter;      /**< of the newest reading in it */
    uint64_t received;     /**< seconds since 1970, or 0 if the broker did not know */
    uint32_t slot;         /**< the sensor */
    uint8_t place;         /**< the topic */
    torpor_bytes_t object; /**< empty marks deleted data */
    uint64_t floor;        /**< the counter of the sensor's last message that was no reading */
    uint64_t previous;     /**< from the history: the sequence number of its topic's row before */
    uint64_t newest;       /**< from `latest`: the sequence number of its topic's last row */
} torpor_publication_t;

/** Receives publications in turn, until it returns false */
typedef bool (*torpor_history_visit_t)(void *context, const torpor_publication_t *publication);

/** A storage back end. Every call gets `context` first. */
typedef struct {
    /** Read an item */
    int (*get)(void *context, uint32_t slot, uint8_t item, void *buf, size_t size);
    /** Write an item, or with a @p len of 0 delete it */
    int (*put)(void *context, uint32_t slot, uint8_t item, const void *data, size_t len);
    /** Add to the history and, if @p latest, make this what the topic serves */
    int (*append)(void *context, const torpor_publication_t *publication, bool latest);
    /** Fill in what the topic named in @p publication serves; its object goes into @p buf */
    int (*latest)(void *context, torpor_publication_t *publication, uint8_t *buf, size_t size);
    /** Delete a topic's publications */
    int (*drop)(void *context, uint32_t slot, uint8_t place);
    /** Make all writes durable. On failure, all since the last commit are undone. */
    int (*commit)(void *context);
    /** Optional: visit the publications past the sequence number of @p after, on its topic or all */
    int (*history)(void *context, const torpor_publication_t *after, torpor_history_visit_t visit,
                   void *visit_context);
    /** With history: the highest sequence number */
    uint64_t (*newest)(void *context);
    void *context; /**< the back end's own */
} torpor_broker_storage_t;

/** Storage in @p store, without a history; every write is durable at once */
torpor_broker_storage_t torpor_broker_flash_storage(torpor_store_t *store);

#ifdef __cplusplus
}
#endif

/** @} */
